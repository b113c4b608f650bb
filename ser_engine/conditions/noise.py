"""Generate Gaussian noise, and add any noise at a signal-to-noise ratio."""

import math
from numbers import Integral

import numpy as np
import scipy  # Loads scipy.fft on first use, which `clean` never needs.
from numpy.typing import ArrayLike

from ser_engine.conditions.level import compute_mean_product
from ser_engine.conditions.options import check_options
from ser_engine.errors import EngineError
from ser_engine.features.waveform import validate_waveform

MIN_PINK_HZ = 20

type Seed = np.random.Generator | int | None
type PowerSpectrum = tuple[np.ndarray, np.ndarray]


def generate_noise(
    sample_count: int, rate: int, *, spectrum: str | PowerSpectrum = "pink", rng: Seed = None
) -> np.ndarray:
    """Generate stationary Gaussian noise at an arbitrary level.

    Parameters
    ----------
    sample_count : int
    rate : int
        The sample rate in Hz.
    spectrum : {"pink", "white"} or tuple of two ndarray, default="pink"
        Pink noise has a power density of 1/f from 20 Hz, and none below, so inaudible power does not count
        towards a signal-to-noise ratio. A tuple holds ascending frequencies in Hz and their power densities.
    rng : Generator or int, optional

    Returns
    -------
    ndarray of shape (sample_count,), dtype float32
    """
    if not isinstance(sample_count, Integral) or sample_count < 1 or not rate > 0:
        raise EngineError(f"sample_count and rate must be positive integers; got {sample_count} and {rate}.")
    if isinstance(spectrum, str) and spectrum not in ("pink", "white"):
        raise EngineError(f"spectrum must be pink, white or (frequencies, powers); got {spectrum!r}.")
    rng = np.random.default_rng(rng)
    if isinstance(spectrum, str) and spectrum == "white":
        return generate_complex_noise((sample_count + 1) // 2, rng).view(np.float32)[:sample_count]
    length = 2 * scipy.fft.next_fast_len((sample_count + 1) // 2, real=True)
    frequencies = np.arange(length // 2 + 1, dtype=np.float32) * np.float32(rate / length)
    if isinstance(spectrum, str):
        power = (frequencies >= MIN_PINK_HZ) / np.maximum(frequencies, MIN_PINK_HZ)
    else:
        power = np.interp(frequencies, *spectrum, right=0).astype(np.float32)
    coefficients = generate_complex_noise(len(power), rng)
    coefficients *= np.sqrt(power)
    return scipy.fft.irfft(coefficients, overwrite_x=True)[:sample_count]


def generate_complex_noise(count: int, rng: np.random.Generator) -> np.ndarray:
    """Return `count` complex64 values with independent standard normal real and imaginary parts.

    The Box–Muller transform is vectorised, which makes it faster than `Generator.standard_normal`.
    """
    radius, angle = rng.random((2, count), np.float32)
    np.log(np.subtract(1, radius, out=radius), out=radius)
    radius *= -2
    np.sqrt(radius, out=radius)
    angle *= 2 * np.pi
    values = np.empty(count, np.complex64)
    np.multiply(np.cos(angle), radius, out=values.real)
    np.multiply(np.sin(angle), radius, out=values.imag)
    return values


def add_noise(samples: ArrayLike, rate: int, noise: ArrayLike, *, snr: float) -> np.ndarray:
    """Add `noise` at a ratio of RMS over the whole clip, and restore the RMS.

    The part of `noise` that correlates with `samples` by chance counts as signal. Otherwise it would shift
    the ratio that can be measured in a short clip by some tenths of a decibel.

    Parameters
    ----------
    samples : array-like of shape (n_samples,)
    rate : int
        The sample rate of `samples` and `noise` in Hz.
    noise : array-like of shape (n_samples,)
        At any level; for example from `generate_noise`.
    snr : float
        ``20 * log10(rms(signal) / rms(noise))``, from −60 to 100 dB.

    Returns
    -------
    ndarray of shape (n_samples,), dtype float32
    """
    waveform, masker = validate_waveform(samples, rate), validate_waveform(noise, rate)
    check_options(snr=snr)
    if len(masker) != len(waveform):
        raise EngineError(f"noise must have the length of samples, {len(waveform)}; got {len(masker)}.")
    power, noise_power = compute_mean_product(waveform, waveform), compute_mean_product(masker, masker)
    projection = compute_mean_product(masker, waveform) / power if power else 0
    if (uncorrelated_power := noise_power - projection**2 * power) <= 1e-4 * noise_power:
        raise EngineError("noise is silent or a copy of samples, so no gain gives it the requested snr.")
    signal_share = 1 / (1 + 10 ** (-snr / 10))
    noise_gain = math.sqrt(power / (1 + 10 ** (snr / 10)) / uncorrelated_power)
    mixture = masker * np.float32(noise_gain)
    mixture += waveform * np.float32(math.sqrt(signal_share) - noise_gain * projection)
    return mixture
