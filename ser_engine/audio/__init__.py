"""Decode a recording to the 16-bit mono samples that both listeners and systems receive.

`reading` has the public functions. It decodes through `sndfile`, or through `containers` for the formats
that libsndfile lacks. `samples` has the checks that both share, and `segments` addresses a part of a file.
"""

from ser_engine.audio.reading import (
    compute_audio_checksum,
    compute_audio_digest,
    compute_pcm_digest,
    read_audio,
    read_pcm,
    read_sample_rate,
    read_verified_audio,
)
from ser_engine.audio.samples import FULL_SCALE, MAX_CLIP_SECONDS, MAX_RATE, MIN_CLIP_SECONDS, MIN_RATE

__all__ = [
    "FULL_SCALE",
    "MAX_CLIP_SECONDS",
    "MAX_RATE",
    "MIN_CLIP_SECONDS",
    "MIN_RATE",
    "compute_audio_checksum",
    "compute_audio_digest",
    "compute_pcm_digest",
    "read_audio",
    "read_pcm",
    "read_sample_rate",
    "read_verified_audio",
]
