"""The limits, checks and mixing that apply to decoded audio of any format."""

from collections.abc import Iterable
from functools import reduce

import numpy as np
from numpy.typing import NDArray

MIN_CLIP_SECONDS = 0.05
MAX_CLIP_SECONDS = 1200
MIN_RATE = 4_000
MAX_RATE = 192_000
FULL_SCALE = 32768

CONVERT_ADVICE = "Convert it to WAV or FLAC."
EMPTY = "is empty. Replace it."
TRUNCATED = "is truncated: the file ends before the recording does. Copy or export it again."
_MAX_DITHER_RANGE = 4  # Audio editors add dither to silence.
# The power of the channels' sum over the sum of their powers: 1 if they are uncorrelated, 0 if inverted.
_MIN_POWER_RATIO = 0.1


class InvalidAudioError(Exception):
    """A defect of an audio file. `read_pcm` prepends the path to the message."""


def check_rate(rate: int) -> None:
    """Raise `InvalidAudioError` unless `rate`, in Hz, is within the limits."""
    if not MIN_RATE <= rate <= MAX_RATE:
        raise InvalidAudioError(f"has {rate:,} Hz; expected {MIN_RATE:,} to {MAX_RATE:,}. Resample it.")


def check_duration(seconds: float) -> None:
    """Raise `InvalidAudioError` unless a clip may last `seconds`."""
    if seconds < MIN_CLIP_SECONDS:
        raise InvalidAudioError(f"lasts {seconds:.2g} s; the minimum is {MIN_CLIP_SECONDS} s. Replace it.")
    if seconds > MAX_CLIP_SECONDS:
        raise InvalidAudioError(f"lasts {seconds:,.1f} s; the limit is {MAX_CLIP_SECONDS:,} s. Split it.")


def check_not_silent(samples: NDArray[np.int16]) -> None:
    """Raise `InvalidAudioError` if `samples` is constant, apart from dither."""
    if not len(samples) or int(samples.max()) - int(samples.min()) <= _MAX_DITHER_RANGE:
        raise InvalidAudioError("is silent. Replace it.")


def mix_to_pcm(blocks: Iterable[NDArray[np.float32]]) -> NDArray[np.int16]:
    """Average the channels of `blocks`, each of shape (n_frames, n_channels), and quantise the result.

    A block of one channel may be overwritten.
    """
    parts, channel_power, sum_power = [np.empty(0, np.float32)], 0.0, 0.0
    with np.errstate(invalid="ignore", over="ignore"):  # `_quantise_samples` reports non-finite values.
        for block in blocks:
            flat_block, channel_count = block.ravel(), block.shape[1]
            total = reduce(np.add, block.T[1:], block[:, 0])
            channel_power += float(flat_block @ flat_block)
            sum_power += float(total @ total)
            parts.append(np.divide(total, channel_count, out=total))
    samples = _quantise_samples(parts[1] if len(parts) == 2 else np.concatenate(parts))
    if sum_power < _MIN_POWER_RATIO * channel_power:
        raise InvalidAudioError("has channels that cancel each other out. Export one of them.")
    return samples


def _quantise_samples(mono: NDArray[np.float32]) -> NDArray[np.int16]:
    maximum, minimum = float(mono.max(initial=0)), float(mono.min(initial=0))
    if not np.isfinite([maximum, minimum]).all():
        raise InvalidAudioError("contains NaN or infinite samples. Export it again.")
    mono *= FULL_SCALE / max(1, -minimum, maximum * FULL_SCALE / (FULL_SCALE - 1))
    return np.rint(mono, out=mono).astype(np.int16)
