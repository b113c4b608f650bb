"""Measure and restore the RMS level."""

import math

import numpy as np

from ser_engine.errors import EngineError

_BLOCK_SAMPLES = 1 << 16  # The rounding error of a float32 sum grows with its length.


def compute_mean_product(first: np.ndarray, second: np.ndarray) -> float:
    """Return the mean of ``first * second``, both of shape (n_samples,), independently of BLAS threads."""
    blocks = (slice(start, start + _BLOCK_SAMPLES) for start in range(0, len(first), _BLOCK_SAMPLES))
    return sum(float(np.einsum("i,i", first[block], second[block])) for block in blocks) / len(first)


def compute_rms(samples: np.ndarray) -> float:
    """Return the root mean square of `samples`, of shape (n_samples,)."""
    return math.sqrt(compute_mean_product(samples, samples))


def restore_rms(samples: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """Return `samples` as float32, scaled to the RMS of `reference`."""
    rms, reference_rms = compute_rms(samples), compute_rms(reference)
    if reference_rms and not rms:
        raise EngineError("The result is silent, so the input's RMS cannot be restored.")
    return np.multiply(samples, reference_rms / (rms or 1), dtype=np.float32)
