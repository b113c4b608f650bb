"""Decode WAV, FLAC, Ogg, MP3 and libsndfile's other formats, and detect what it would read in part."""

import re
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

from ser_engine.audio.samples import (
    CONVERT_ADVICE,
    EMPTY,
    TRUNCATED,
    InvalidAudioError,
    check_duration,
    check_rate,
    mix_to_pcm,
)
from ser_engine.audio.segments import WHOLE_FILE, Segment

_BLOCK_SAMPLES = 1 << 20
_UNKNOWN_FRAME_COUNT = 2**63 - 1
_UNKNOWN_BYTE_COUNT = 0x7F000000  # A program that writes to a pipe declares about 2 or 4 GB.
_MAX_OGG_PAGE_BYTES = 65_536
_MAX_TRAILING_BYTES = 512
_MAX_CHUNK_COUNT = 100
_TAG_PATTERN = re.compile(rb"(?s).?(LIST|ID3|id3 |TAG|APETAGEX)")  # After an optional byte of padding.


def is_seekable_exactly(path: Path) -> bool:
    """Return whether a part of the file at `path` decodes to the same samples as within the whole."""
    with soundfile.SoundFile(path) as file:
        return file.subtype.startswith(("PCM", "FLOAT", "DOUBLE", "ULAW", "ALAW"))


def decode_file(path: Path, header: bytes, segment: Segment = WHOLE_FILE) -> tuple[NDArray[np.int16], int]:
    """Return `segment` of the file as mono samples, and their rate. `header` is its start, after any tag."""
    with soundfile.SoundFile(path) as file:
        _check_header(file, path, header)
        frames = segment.locate_frames(file.frames, file.samplerate)
        check_duration(len(frames) / file.samplerate)
        if frames.start:
            file.seek(frames.start)
        samples = _read_frames(file, len(frames))
        if file.format == "MP3" and not re.search(b"Xing|Info", header):  # That frame states the length.
            _check_fully_decoded(path)
        elif len(samples) < len(frames):
            raise InvalidAudioError(TRUNCATED)
        return samples, file.samplerate


def _read_frames(file: soundfile.SoundFile, frame_count: int) -> NDArray[np.int16]:
    if file.channels == 1 and file.subtype == "PCM_16":
        return file.read(frame_count, dtype="int16")
    # soundfile seeks between blocks, which corrupts the MP3 decoder's state.
    block_frames = frame_count if file.format == "MP3" else _BLOCK_SAMPLES // file.channels
    return mix_to_pcm(
        file.read(min(block_frames, frame_count - start), dtype="float32", always_2d=True)
        for start in range(0, frame_count, block_frames)
    )


def _check_header(file: soundfile.SoundFile, path: Path, header: bytes) -> None:
    if _is_ogg_truncated(path) if file.format == "OGG" else _is_logged_as_truncated(file.extra_info):
        raise InvalidAudioError(TRUNCATED)
    if header.startswith(b"RIFF") and (byte_count := _count_unstated_bytes(path, header)):
        raise InvalidAudioError(
            f"has a wrong header: it states {file.frames / file.samplerate:.2f} s, but {byte_count:,} more "
            "bytes follow, as when a recorder is interrupted. Repair it: sox --ignore-length IN.wav OUT.wav"
        )
    if file.frames == 0:
        raise InvalidAudioError(EMPTY)
    if file.frames == _UNKNOWN_FRAME_COUNT:
        raise InvalidAudioError(f"does not state its length, and may be truncated. {CONVERT_ADVICE}")
    check_rate(file.samplerate)


def _count_unstated_bytes(path: Path, header: bytes) -> int:
    """Return the number of bytes after a WAV file's ``data`` chunk, unless they are metadata or padding."""
    size, offset = path.stat().st_size, 12
    if header[36:44] == b"data" + ((size - 44) % 2**32).to_bytes(4, "little"):  # The usual, complete file.
        return 0
    with path.open("rb") as file:
        for _ in range(_MAX_CHUNK_COUNT):
            file.seek(offset)
            header = file.read(8)
            chunk_size = int.from_bytes(header[4:], "little")
            offset += 8 + chunk_size + chunk_size % 2
            if header.startswith(b"data"):
                break
        if size - offset <= _MAX_TRAILING_BYTES:
            return 0
        file.seek(offset - chunk_size % 2)  # Some programs omit the byte of padding.
        tail = file.read(_BLOCK_SAMPLES)
    header = tail[chunk_size % 2 :][:8]
    is_chunk = re.fullmatch(rb"[\w ]{4}", header[:4]) and int.from_bytes(header[4:], "little") < size - offset
    return 0 if is_chunk or _TAG_PATTERN.match(tail) or not tail.strip(b"\0") else size - offset


def _is_logged_as_truncated(log: str) -> bool:
    """Check libsndfile's `log`, the only place where it reports a truncated WAV or AIFF file."""
    if "should be" not in log:
        return False
    sizes = re.findall(r"(?m)^ *(?:Riff size|data|SSND) *: (\d+) \(should be (\d+)\)", log)
    # The size of the whole file is ignored, except in RF64: some programs overstate it.
    # Some programs include the header in a chunk's size, hence the tolerance of 64 bytes.
    return any(int(actual) + 64 < int(declared) < _UNKNOWN_BYTE_COUNT for declared, actual in sizes)


def _is_ogg_truncated(path: Path) -> bool:
    """Return whether the last page is incomplete or lacks the end-of-stream flag (RFC 3533, section 6)."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _MAX_OGG_PAGE_BYTES))
        _, signature, remainder = file.read().rpartition(b"OggS\0")
    page = signature + remainder
    if not signature or len(page) < 27:
        return True
    flags, segment_count = page[5], page[26]
    return not flags & 4 or len(page) < 27 + segment_count + sum(page[27 : 27 + segment_count])


def _check_fully_decoded(path: Path) -> None:
    """Reject an MP3 that is longer than libsndfile estimates from its first frame, where decoding stops."""
    with path.open("rb") as stream, soundfile.SoundFile(stream) as file:
        if len(file.read(dtype="int16")) == file.frames and path.stat().st_size - stream.tell() > 2048:
            raise InvalidAudioError(f"states no length, so only a part of it can be read. {CONVERT_ADVICE}")
