"""Synthetic signals, from speech-like ones to the fast auditory model's worst cases."""

import numpy as np
from scipy import signal


def synthesise_voice(seconds, rate, *, pitch=140, seed=0):
    """Return an amplitude- and frequency-modulated sawtooth with two resonances, plus faint noise."""
    time = np.arange(round(seconds * rate)) / rate
    waveform = signal.sawtooth(2 * np.pi * pitch * (time + 0.03 * np.sin(5 * time)))
    for hz in (600, 1700):
        waveform = waveform + 2 * signal.lfilter(*signal.iirpeak(hz, 6, fs=rate), waveform)
    noise = np.random.default_rng(seed).normal(size=len(time))
    return (0.1 * waveform * np.sin(9 * time + 0.5) ** 2 + 0.001 * noise).astype(np.float32)


def synthesise_tone(hz, seconds, rate):
    return 0.3 * np.sin(2 * np.pi * hz * np.arange(round(seconds * rate)) / rate)


def synthesise_clicks(per_second, seconds, rate):
    return 0.9 * (np.arange(round(seconds * rate)) % round(rate / per_second) == 0)
