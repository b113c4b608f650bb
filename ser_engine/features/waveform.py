"""Validate and resample the input of a feature function."""

from numbers import Real

import numpy as np
import soxr
from numpy.typing import ArrayLike

from ser_engine.errors import EngineError

MIN_RATE = 1_000
MAX_RATE = 768_000


def validate_waveform(samples: ArrayLike, rate: float) -> np.ndarray:
    """Return `samples` as float32 of shape (n_samples,). Signed integers are PCM, scaled to [-1, 1)."""
    waveform = np.asarray(samples)
    if waveform.ndim != 1 or waveform.size == 0 or waveform.dtype.kind not in "fi":
        raise EngineError(
            f"samples must be a non-empty 1-D array of floats or signed integers; got {waveform.dtype} of "
            f"shape {waveform.shape}. Average the channels of a stereo recording first."
        )
    if not isinstance(rate, Real) or not MIN_RATE <= float(rate) <= MAX_RATE:
        raise EngineError(f"rate must be a number in Hz, from {MIN_RATE:,} to {MAX_RATE:,}; got {rate!r}.")
    if waveform.dtype.kind == "i":
        return waveform.astype(np.float32) / -float(np.iinfo(waveform.dtype).min)
    if not np.isfinite([waveform.min(), waveform.max()]).all():
        raise EngineError("samples contains NaN or infinity. Check how the audio was read or generated.")
    return np.ascontiguousarray(waveform, dtype=np.float32)


def resample_waveform(samples: ArrayLike, rate: float, target_rate: int) -> np.ndarray:
    """Validate `samples` and resample them from `rate` to `target_rate`, both in Hz."""
    waveform = validate_waveform(samples, rate)
    if rate == target_rate:
        return waveform
    waveform = soxr.resample(waveform, rate, target_rate, quality="HQ")
    return (
        waveform if len(waveform) else np.zeros(1, np.float32)
    )  # The input was shorter than one output sample.
