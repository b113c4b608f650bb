"""Reverberation from a synthetic or a measured impulse response."""

import numpy as np
import scipy  # Loads scipy.fft on first use, which `clean` never needs.
from numpy.typing import ArrayLike

from ser_engine.conditions.level import restore_rms
from ser_engine.conditions.noise import Seed, generate_noise
from ser_engine.conditions.options import check_options
from ser_engine.features.waveform import validate_waveform


def generate_impulse_response(rate: int, *, rt60: float, drr: float = 0, rng: Seed = None) -> np.ndarray:
    """Generate a unit impulse followed by exponentially decaying white noise.

    Parameters
    ----------
    rate : int
        The sample rate in Hz.
    rt60 : float
        The time in which the noise decays by 60 dB, where the response ends; from 0.05 to 10 s.
    drr : float, default=0
        The direct-to-reverberant ratio: the impulse's energy over that of the noise, from −40 to 40 dB.
    rng : Generator or int, optional

    Returns
    -------
    ndarray of shape (round(rt60 * rate) + 1,), dtype float32
    """
    check_options(rt60=rt60, drr=drr)
    tail = generate_noise(round(rt60 * rate), rate, spectrum="white", rng=rng)
    tail = tail * np.logspace(0, -3, len(tail))
    return np.r_[1, tail * np.sqrt(10 ** (-drr / 10) / np.square(tail).sum())].astype(np.float32)


def add_reverb(samples: ArrayLike, rate: int, impulse_response: ArrayLike) -> np.ndarray:
    """Convolve with `impulse_response`, keep the whole tail, and restore the RMS over the result.

    Parameters
    ----------
    samples : array-like of shape (n_samples,)
    rate : int
        The sample rate of `samples` and `impulse_response` in Hz.
    impulse_response : array-like of shape (n_taps,)
        Measured, or from `generate_impulse_response`.

    Returns
    -------
    ndarray of shape (n_samples + n_taps - 1,), dtype float32
    """
    waveform, response = validate_waveform(samples, rate), validate_waveform(impulse_response, rate)
    sample_count = len(waveform) + len(response) - 1
    length = scipy.fft.next_fast_len(sample_count, real=True)
    convolved = scipy.fft.irfft(scipy.fft.rfft(waveform, length) * scipy.fft.rfft(response, length), length)
    return restore_rms(convolved[:sample_count], waveform)
