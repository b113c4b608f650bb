"""Decode AAC, MP4 and WebM audio with PyAV."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from ser_engine.audio.samples import (
    CONVERT_ADVICE,
    EMPTY,
    MAX_CLIP_SECONDS,
    TRUNCATED,
    InvalidAudioError,
    check_rate,
    mix_to_pcm,
)

if TYPE_CHECKING:
    from av import AudioStream
    from av.container import InputContainer

# FFmpeg gets an open file and a fixed demuxer, so it never probes for a playlist. With no protocol allowed,
# it cannot follow a reference to another file or a URL either.
_OPTIONS = {"protocol_whitelist": "none"}
_MAX_MISSING_SECONDS = 0.15  # A stated duration may include the encoder's delay and padding.


def identify_demuxer(header: bytes) -> str | None:
    """Return FFmpeg's name for the format that starts with `header`, or None if it is left to libsndfile."""
    if header[4:8] == b"ftyp":
        return "mp4"
    if header.startswith(b"\x1a\x45\xdf\xa3"):
        return "webm"
    is_adts = len(header) > 1 and header[0] == 0xFF and header[1] & 0xF6 == 0xF0  # MP3 has a non-zero layer.
    return "aac" if is_adts else None


def decode_container(path: Path, demuxer: str) -> tuple[NDArray[np.int16], int]:
    """Return the first audio stream of the file at `path` as mono samples, and their rate in Hz."""
    import av

    try:
        with (
            path.open("rb") as file,
            av.open(file, "r", demuxer, container_options=_OPTIONS) as container,
        ):
            if not container.streams.audio:
                raise InvalidAudioError("has no audio track. Replace it.")
            stream = container.streams.audio[0]
            if stream.codec_context is None:
                raise InvalidAudioError(f"has an audio track in an unknown codec. {CONVERT_ADVICE}")
            check_rate(rate := stream.codec_context.sample_rate)
            samples = mix_to_pcm(_decode_blocks(container, stream, rate))
            # The duration of a raw AAC stream is only an estimate.
            stated_seconds = 0 if demuxer == "aac" else _get_stated_seconds(container, stream)
    except av.FFmpegError as error:
        raise InvalidAudioError(
            f"is damaged or truncated ({error.strerror}). Copy or export it again."
        ) from error
    if len(samples) / rate < stated_seconds - _MAX_MISSING_SECONDS:
        raise InvalidAudioError(TRUNCATED)
    if not len(samples):
        raise InvalidAudioError(EMPTY)
    return samples, rate


def _decode_blocks(
    container: InputContainer, stream: AudioStream, rate: int
) -> Iterator[NDArray[np.float32]]:
    import av

    converter, frame_count, formats = av.AudioResampler(format="flt"), 0, set()
    for frame in container.decode(stream):
        formats.add((frame.layout.name, frame.format.name))
        if frame.sample_rate != rate or len(formats) > 1:
            raise InvalidAudioError(f"changes its sample rate or its channels. {CONVERT_ADVICE}")
        if (frame_count := frame_count + frame.samples) > MAX_CLIP_SECONDS * rate:
            raise InvalidAudioError(f"lasts over {MAX_CLIP_SECONDS:,} s, which is the limit. Split it.")
        for converted in converter.resample(frame):
            yield np.asarray(converted.to_ndarray(), np.float32).reshape(converted.samples, -1)


def _get_stated_seconds(container: InputContainer, stream: AudioStream) -> float:
    """Return the stream's duration according to the header, or 0 if it states none."""
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    if container.duration and len(container.streams) == 1:  # WebM states only the time at which it ends.
        return (container.duration - max(container.start_time or 0, 0)) / 1e6
    return 0
