"""The auditory model's filters and constants. A filter is a row [b0, b1, b2, 1, a1, a2], as in SciPy.

The designs are in closed form, because importing `scipy.signal` takes as long as processing minutes of audio.
"""

from typing import NamedTuple

import numpy as np

from ser_engine.features.auditory.ear_tables import OUTER_EAR_GAIN, STAPES_IMPEDANCE
from ser_engine.features.auditory.layout import RATE

TARGET_RMS = 10 ** (-35 / 20)  # The RMS of 65 dB SPL, where an RMS of 1 is 100 dB.

FIR_LENGTH = 513

HAIR_CELL_HZ = 1000
HAIR_CELL_GAIN = 10 ** (50 / 20)
HAIR_CELL_FLOOR = 8e-5

LOOP_TIME_CONSTANTS = np.array([0.005, 0.050, 0.129, 0.253, 0.500])  # Seconds.
LOOP_RESTING_LEVELS = HAIR_CELL_FLOOR ** (0.5 ** np.arange(1, 6))
LOOP_OVERSHOOT = 15 * (1 - LOOP_RESTING_LEVELS**2) - 1
OUTPUT_SCALE = 100 / (1 - LOOP_RESTING_LEVELS[-1])

SMOOTHING_HZ = 150
LOWEST_BAND_HZ = 2.5
HIGHEST_REAL_BAND_HZ = 10  # Above this, a modulation filter gives its magnitude, not its real part.


class ChannelFilters(NamedTuple):
    """A dual-resonance nonlinear filter: one position on the basilar membrane."""

    linear_gain: float
    linear_gammatone: np.ndarray
    linear_low_pass: np.ndarray
    nonlinear_gammatone: np.ndarray
    nonlinear_low_pass: np.ndarray
    a: float  # The compression is sign(x) · min(a·|x|, b·|x|^0.25).
    b: float


def design_ear_filter() -> np.ndarray:
    """Return the outer and the middle ear as one linear-phase filter of 1,025 taps."""
    outer_hz, outer_gain = np.transpose(OUTER_EAR_GAIN)
    middle_hz, impedance = np.transpose(STAPES_IMPEDANCE)
    middle_gain = impedance.min() / impedance * 1e-8 * 10 ** (104 / 20)
    outer, middle = (
        design_fir([0, *hz, RATE / 2], [0, *gain, 0])
        for hz, gain in [(outer_hz, outer_gain), (middle_hz, middle_gain)]
    )
    return np.convolve(outer, middle)


def design_fir(hz: list[float], gains: list[float]) -> np.ndarray:
    """Return the linear-phase filter of `FIR_LENGTH` taps with `gains` at `hz`, by the window method."""
    response = np.interp(np.linspace(0, RATE / 2, 2 * FIR_LENGTH - 1), hz, gains)
    return np.roll(np.fft.irfft(response), FIR_LENGTH // 2)[:FIR_LENGTH] * np.hamming(FIR_LENGTH)


def design_channel(centre_hz: float) -> ChannelFilters:
    """Return the filters at `centre_hz`. Each parameter is a regression on frequency, in log10 units."""

    def apply_regression(intercept: float, slope: float, hz: float = centre_hz) -> float:
        return 10**intercept * hz**slope

    nonlinear_hz = apply_regression(-0.05252, 1.0165)
    return ChannelFilters(
        linear_gain=apply_regression(4.20405, -0.47909),
        linear_gammatone=design_gammatone(
            apply_regression(-0.06762, 1.01679), apply_regression(0.03728, 0.75)
        ),
        linear_low_pass=design_low_pass(apply_regression(-0.06762, 1.01)),
        nonlinear_gammatone=design_gammatone(nonlinear_hz, apply_regression(-0.03193, 0.77)),
        nonlinear_low_pass=design_low_pass(nonlinear_hz),
        a=apply_regression(1.40298, 0.81916, min(centre_hz, 1500)),
        b=apply_regression(1.61912, -0.81867, min(centre_hz, 1500)),
    )


def design_gammatone(centre_hz: float, bandwidth_hz: float) -> np.ndarray:
    """Return one gammatone section, with a gain of 1 at its centre."""
    angle, radius = 2 * np.pi * centre_hz / RATE, np.exp(-2 * np.pi * bandwidth_hz / RATE)
    numerator = np.array([1, -radius * np.cos(angle), 0])
    denominator = np.array([1, -2 * radius * np.cos(angle), radius**2])
    delays = np.exp(-1j * angle * np.arange(3))
    return np.concatenate([numerator * abs(denominator @ delays) / abs(numerator @ delays), denominator])


def design_low_pass(cutoff_hz: float, *, order: int = 2) -> np.ndarray:
    """Return a Butterworth filter of the first or second order, by the bilinear transform."""
    k = np.tan(np.pi * cutoff_hz / RATE)
    if order == 1:
        section = np.array([k, k, 0, 1 + k, k - 1, 0])
    else:
        damping = np.sqrt(2) * k
        section = np.array([k**2, 2 * k**2, k**2, 1 + damping + k**2, 2 * (k**2 - 1), 1 - damping + k**2])
    return section / section[3]


def compute_loop_decays() -> np.ndarray:
    """Return each adaptation loop's decay factor per sample."""
    return np.exp(-1 / (LOOP_TIME_CONSTANTS * RATE))


def design_modulation_filter(centre_hz: float) -> tuple[float, complex]:
    """Return the gain g and the pole p of y[n] = g·x[n] + p·y[n-1]."""
    radius = np.exp(-np.pi * max(5, centre_hz / 2) / RATE)
    return 2 * (1 - radius), radius * np.exp(2j * np.pi * centre_hz / RATE)
