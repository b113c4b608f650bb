"""The auditory model in SciPy, in float64 at the full rate: the kernel's oracle and baseline."""

import math

import numba
import numpy as np
import soxr
from scipy import signal

from ser_engine.features.auditory import design
from ser_engine.features.auditory.layout import CHANNEL_HZ, KEPT, MODULATION_HZ, RATE

EAR = design.design_ear_filter()
CHANNELS = [design.design_channel(hz) for hz in CHANNEL_HZ]
HAIR_CELL = design.design_low_pass(design.HAIR_CELL_HZ)
SMOOTHING = design.design_low_pass(design.SMOOTHING_HZ, order=1)
LOWEST_BAND = design.design_low_pass(design.LOWEST_BAND_HZ)


def compute_reference_features(samples, rate):
    waveform = np.asarray(samples, dtype=float)
    if rate != RATE:
        waveform = soxr.resample(waveform, rate, RATE, quality="HQ")
    waveform = waveform * design.TARGET_RMS / np.sqrt(np.mean(waveform**2))
    stapes = signal.fftconvolve(waveform, EAR, mode="same")
    means, deviations = [], []
    for channel, mask in zip(CHANNELS, KEPT, strict=True):
        smoothed = apply_filters(
            apply_adaptation(apply_hair_cell(apply_basilar_membrane(stapes, channel))), SMOOTHING
        )
        for hz in MODULATION_HZ[mask]:
            band = apply_modulation_filter(smoothed, hz)
            means.append(band.mean())
            deviations.append(band.std(ddof=1))
    return np.array(means + deviations)


def compute_relative_error(actual, expected):
    return np.linalg.norm(actual - expected, axis=-1) / np.linalg.norm(expected, axis=-1)


def apply_filters(x, *sections):
    for section in sections:
        x = signal.lfilter(section[:3], section[3:], x)
    return x


def apply_basilar_membrane(x, channel):
    linear = apply_filters(
        channel.linear_gain * x, *[channel.linear_gammatone] * 2, *[channel.linear_low_pass] * 4
    )
    x = apply_filters(x, *[channel.nonlinear_gammatone] * 2)
    x = np.sign(x) * np.minimum(channel.a * np.abs(x), channel.b * np.abs(x) ** 0.25)
    return linear + apply_filters(x, *[channel.nonlinear_gammatone] * 2, channel.nonlinear_low_pass)


def apply_hair_cell(x):
    return np.maximum(
        (design.HAIR_CELL_GAIN * apply_filters(np.maximum(x, 0), HAIR_CELL)) ** 2, design.HAIR_CELL_FLOOR
    )


def apply_adaptation(x):
    output = _run_loops(
        x, design.LOOP_RESTING_LEVELS.copy(), design.LOOP_OVERSHOOT, design.compute_loop_decays()
    )
    return (output - design.LOOP_RESTING_LEVELS[-1]) * design.OUTPUT_SCALE


@numba.njit
def _run_loops(x, states, overshoots, decays):
    output = np.empty_like(x)
    for n, value in enumerate(x):
        for k in range(5):
            value /= states[k]
            if value > 1:
                value = 1 + overshoots[k] * math.tanh((value - 1) / overshoots[k])
            states[k] = decays[k] * states[k] + (1 - decays[k]) * value
        output[n] = value
    return output


def apply_modulation_filter(x, hz):
    if hz == 0:
        return apply_filters(x, LOWEST_BAND)
    gain, pole = design.design_modulation_filter(hz)
    band = signal.lfilter([gain], [1, -pole], x)
    return band.real if hz <= design.HIGHEST_REAL_BAND_HZ else np.abs(band)
