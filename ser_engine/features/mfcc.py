"""Mel-frequency cepstral coefficients: per clip for the SVM and k-NN, per frame for the HMMs."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft, ndimage

from ser_engine.features import spectra
from ser_engine.features.waveform import resample_waveform

PRE_EMPHASIS = 0.97
MEL_BAND_COUNT = 26
COEFFICIENT_COUNT = 13
DYNAMIC_RANGE_DB = 80
DELTA_HALF_WIDTH = 4  # Frames on each side, as in librosa.

STATISTICS = ("median", "maximum", "minimum", "mean", "std", "iqr", "skewness", "kurtosis", "range")
STATISTIC_COLUMNS = tuple(f"{name}_{index}" for name in STATISTICS for index in range(COEFFICIENT_COUNT))
FRAME_COLUMNS = tuple(
    f"{order}{name}"
    for order in ("", "delta_", "acceleration_")
    for name in [*(f"mfcc_{index}" for index in range(1, COEFFICIENT_COUNT)), "log_energy"]
)


def compute_mfcc_statistics(samples: ArrayLike, rate: float) -> np.ndarray:
    """Compute nine statistics over time of MFCCs 0 to 12.

    The moments are those of the population, and the kurtosis is the excess over a normal distribution's.
    A coefficient that does not vary has skewness and kurtosis 0.

    Parameters
    ----------
    samples : array-like of shape (n_samples,)
        Mono audio, as floats or as signed integer PCM.
    rate : float
        The sample rate in Hz, from 1,000 to 768,000.

    Returns
    -------
    ndarray of shape (117,)
        In the order of `STATISTIC_COLUMNS`.
    """
    tracks = np.ascontiguousarray(_compute_cepstra(_emphasise_and_frame(samples, rate)).T)
    tracks.sort()
    positions = np.linspace(0, tracks.shape[1] - 1, 5)
    below, above = tracks[:, np.floor(positions).astype(int)], tracks[:, np.ceil(positions).astype(int)]
    minimum, lower_quartile, median, upper_quartile, maximum = (below + positions % 1 * (above - below)).T

    mean = tracks.mean(axis=1)
    deviations = tracks - mean[:, None]
    squares = deviations**2
    variance = squares.mean(axis=1)
    is_varying = variance > 1e-8
    divisor = np.where(is_varying, variance, 1)
    skewness = is_varying * (squares * deviations).mean(axis=1) / divisor**1.5
    kurtosis = is_varying * ((squares**2).mean(axis=1) / divisor**2 - 3)
    iqr = upper_quartile - lower_quartile
    return np.concatenate(
        [median, maximum, minimum, mean, np.sqrt(variance), iqr, skewness, kurtosis, maximum - minimum]
    )


def compute_mfcc_frames(samples: ArrayLike, rate: float) -> np.ndarray:
    """Compute MFCCs 1 to 12 and the energy in dB, then their deltas and accelerations.

    Parameters
    ----------
    samples : array-like of shape (n_samples,)
        Mono audio, as floats or as signed integer PCM.
    rate : float
        The sample rate in Hz, from 1,000 to 768,000.

    Returns
    -------
    ndarray of shape (n_frames, 39)
        One frame every 10 ms, not normalised, in the order of `FRAME_COLUMNS`.
    """
    frames = _emphasise_and_frame(samples, rate)
    energy = _convert_to_decibels(np.einsum("ij,ij->i", frames, frames))
    static = np.column_stack([_compute_cepstra(frames)[:, 1:], energy])
    deltas = _compute_deltas(static)
    return np.hstack([static, deltas, _compute_deltas(deltas)], dtype=np.float32)


def _emphasise_and_frame(samples: ArrayLike, rate: float) -> np.ndarray:
    waveform = resample_waveform(samples, rate, spectra.RATE)
    emphasised = waveform.copy()
    emphasised[1:] -= PRE_EMPHASIS * waveform[:-1]
    return spectra.split_frames(emphasised)


def _compute_cepstra(frames: np.ndarray) -> np.ndarray:
    power = spectra.compute_mel_power(frames, window="hamming", n_fft=512, n_mels=MEL_BAND_COUNT)
    return fft.dct(_convert_to_decibels(power), norm="ortho")[:, :COEFFICIENT_COUNT]


def _convert_to_decibels(power: np.ndarray) -> np.ndarray:
    """Convert to dB, floored `DYNAMIC_RANGE_DB` below the peak so that digital silence is no outlier."""
    levels = 10 * np.log10(np.maximum(power, 1e-10))
    return np.maximum(levels, levels.max() - DYNAMIC_RANGE_DB, dtype=np.float64)


def _compute_deltas(tracks: np.ndarray) -> np.ndarray:
    """Return the least-squares slope around each frame, with the first and last frames repeated."""
    offsets = np.arange(-DELTA_HALF_WIDTH, DELTA_HALF_WIDTH + 1)
    return ndimage.correlate1d(tracks, offsets / (offsets @ offsets), axis=0, mode="nearest")
