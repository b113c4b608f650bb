"""The auditory model of Jepsen, Ewert and Dau (JASA 124, 2008), as the front end of `auditory-bdt`."""

import numpy as np
from numpy.typing import ArrayLike

from ser_engine.features.auditory.layout import CHANNEL_HZ, COLUMNS, KEPT, MODULATION_HZ
from ser_engine.features.waveform import validate_waveform

__all__ = ["CHANNEL_HZ", "COLUMNS", "KEPT", "MODULATION_HZ", "auditory_features"]


def auditory_features(samples: ArrayLike, rate: float) -> np.ndarray:
    """Compute the means over time of the model's 283 output signals, then their standard deviations.

    The audio is scaled to 65 dB SPL first, so its level has no effect.

    Parameters
    ----------
    samples : array-like of shape (n_samples,)
        Mono audio, as floats or as signed integer PCM.
    rate : float
        The sample rate in Hz, from 1,000 to 768,000.

    Returns
    -------
    ndarray of shape (566,)
        In model units and in the order of `COLUMNS`: by channel, and within it by modulation filter.

    Raises
    ------
    EngineError
        If `samples` is silent, not finite or not 1-D, or `rate` is out of range.
    """
    # numba and the filter design take a second to load, which a run with cached features avoids.
    from ser_engine.features.auditory.model import compute_auditory_features

    return compute_auditory_features(validate_waveform(samples, rate), rate)
