"""Read a recording, or a segment of one, and compute its checksum."""

import hashlib
from functools import lru_cache
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

from ser_engine.audio import containers, sndfile
from ser_engine.audio.samples import EMPTY, FULL_SCALE, InvalidAudioError, check_duration, check_not_silent
from ser_engine.audio.segments import WHOLE_FILE, Segment, describe_path, split_segment
from ser_engine.errors import EngineError

_CACHED_FILE_COUNT = 4


def read_pcm(path: str | Path) -> tuple[NDArray[np.int16], int]:
    """Decode a recording to 16-bit mono PCM.

    A 16-bit mono file is returned bit for bit. Channels are averaged. Audio beyond full scale, which float
    and lossy formats can hold, is attenuated instead of clipped.

    Parameters
    ----------
    path : str or Path
        A WAV, FLAC, Ogg, MP3, AAC, MP4 or WebM file, or another format that libsndfile reads. The ``path``
        of a corpus's clip may address a segment of a file.

    Returns
    -------
    samples : ndarray of shape (n_samples,), dtype int16
    rate : int
        The sample rate in Hz.

    Raises
    ------
    EngineError
        If the file is unreadable, empty, silent or truncated, or its duration or rate is out of range.
    """
    file, segment = split_segment(path)
    try:
        samples, rate = _decode_segment(Path(file), segment)
        check_duration(len(samples) / rate)
        check_not_silent(samples)
        return samples, rate
    except InvalidAudioError as error:
        raise EngineError(f"{describe_path(path)} {error}") from None
    except OSError as error:
        raise EngineError(f"{file} cannot be opened: {error.strerror}.") from error
    except soundfile.LibsndfileError as error:
        raise EngineError(
            f"{file} is damaged, truncated or of an unknown format ({error.error_string.rstrip('.')}). "
            "Export it again as WAV, FLAC, Ogg or MP3."
        ) from error


def read_audio(path: str | Path) -> tuple[NDArray[np.float32], int]:
    """Decode a recording as `read_pcm` does, and scale it to [-1, 1).

    Parameters
    ----------
    path : str or Path
        The audio file.

    Returns
    -------
    samples : ndarray of shape (n_samples,), dtype float32
    rate : int
        The sample rate in Hz.
    """
    samples, rate = read_pcm(path)
    return np.divide(samples, FULL_SCALE, dtype=np.float32), rate


def read_verified_audio(path: str | Path, checksum: str) -> tuple[NDArray[np.float32], int]:
    """Decode a recording as `read_audio` does. Raise `EngineError` unless `checksum` is its checksum."""
    samples, rate = read_pcm(path)
    if compute_audio_checksum(samples, rate) != checksum:
        raise EngineError(f"{describe_path(path)} has changed since it was checked. Start again.")
    return np.divide(samples, FULL_SCALE, dtype=np.float32), rate


def read_sample_rate(path: str | Path) -> int:
    """Return the sample rate in Hz of a file that `read_pcm` has accepted."""
    file = Path(split_segment(path)[0])
    try:
        if containers.identify_demuxer(_read_header(file)):
            return read_pcm(path)[1]
        with soundfile.SoundFile(file) as sound_file:
            return sound_file.samplerate
    except (OSError, soundfile.LibsndfileError) as error:
        raise EngineError(f"{describe_path(path)} has changed since it was checked. Start again.") from error


def compute_pcm_digest(samples: NDArray[np.int16]) -> str:
    """Return the SHA-256 of `samples` as little-endian 16-bit integers, equal for all lossless formats."""
    return hashlib.sha256(np.ascontiguousarray(samples, dtype="<i2").data).hexdigest()


def compute_audio_digest(pcm_digest: str, rate: int) -> str:
    """Return the checksum that identifies a recording, from its `pcm_sha256` and its `rate` in Hz."""
    return hashlib.sha256(f"{pcm_digest} at {rate} Hz".encode()).hexdigest()


def compute_audio_checksum(samples: NDArray[np.int16], rate: int) -> str:
    """Return the `audio_sha256` of the `samples` and `rate` that `read_pcm` returned."""
    return compute_audio_digest(compute_pcm_digest(samples), rate)


def _decode_segment(path: Path, segment: Segment) -> tuple[NDArray[np.int16], int]:
    if not (status := path.stat()).st_size:
        raise InvalidAudioError(EMPTY)
    demuxer = containers.identify_demuxer(header := _read_header(path))
    if segment != WHOLE_FILE and (demuxer or not sndfile.is_seekable_exactly(path)):
        samples, rate = _decode_cached(path, status.st_mtime_ns, status.st_size)
        frames = segment.locate_frames(len(samples), rate)
        return samples[frames.start : frames.stop].copy(), rate
    return (
        containers.decode_container(path, demuxer) if demuxer else sndfile.decode_file(path, header, segment)
    )


@lru_cache(maxsize=_CACHED_FILE_COUNT)
def _decode_cached(path: Path, _modified_ns: int, _size: int) -> tuple[NDArray[np.int16], int]:
    """Decode a lossy file once for all of its segments. The other arguments invalidate the cache."""
    return _decode_segment(path, WHOLE_FILE)


def _read_header(path: Path) -> bytes:
    """Return the first bytes of the file after any ID3v2 tag."""
    with path.open("rb", buffering=0) as file:
        header = file.read(64)
        if header.startswith(b"ID3"):
            file.seek(
                10 + sum(byte << shift for byte, shift in zip(header[6:], (21, 14, 7, 0), strict=False))
            )
            return file.read(64)
        return header
