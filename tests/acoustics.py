"""Acoustic measurements that share no code with the conditions."""

import numpy as np
from scipy import optimize, signal

RATE = 16_000


def compute_rms(samples):
    return np.sqrt(np.mean(np.square(samples, dtype=float)))


def convert_to_decibels(amplitude_ratio):
    return 20 * np.log10(amplitude_ratio)


def generate_syllables(seed, seconds=1.5):
    """Return noise whose halves of the spectrum have independent syllabic envelopes, at full scale."""
    rng, times = np.random.default_rng(seed), np.arange(int(seconds * RATE)) / RATE
    samples = 0
    for kind, hz, gain in [("lowpass", 3, 3), ("highpass", 5, 1)]:
        noise = signal.sosfilt(
            signal.butter(8, 1200, kind, fs=RATE, output="sos"), rng.normal(size=len(times))
        )
        samples += gain * noise * (0.03 + np.sin(np.pi * (hz * times + rng.random())) ** 4)
    return samples / np.abs(samples).max()


def measure_snr(stimulus, clean):
    """Return the SNR in dB, taking the projection of `stimulus` on `clean` as the signal."""
    speech = clean * (stimulus @ clean) / (clean @ clean)
    return convert_to_decibels(compute_rms(speech) / compute_rms(stimulus - speech))


def measure_transfer(stimulus, clean):
    """Return frequencies and the complex transfer function, by Welch's method."""
    frequencies, cross = signal.csd(clean, stimulus, RATE, ("kaiser", 14), 2048)
    return frequencies, cross / signal.welch(clean, RATE, ("kaiser", 14), 2048)[1]


def measure_rt60(response):
    """Return T30 in seconds: Schroeder's backward integral, fitted from −5 to −35 dB."""
    decay = 10 * np.log10(np.cumsum(response[::-1] ** 2.0)[::-1] / np.sum(response**2.0))
    (indices,) = np.nonzero((decay <= -5) & (decay >= -35))
    return -60 / np.polyfit(indices / RATE, decay[indices], 1)[0]


def recover_response(stimulus, clean):
    """Return the impulse response by regularised deconvolution."""
    spectrum = np.fft.rfft(clean, len(stimulus))
    power = np.abs(spectrum) ** 2
    transfer = np.fft.rfft(stimulus) * spectrum.conj() / (power + 1e-6 * np.median(power))
    return np.fft.irfft(transfer, len(stimulus))[: len(stimulus) - len(clean) + 1]


def compute_greenwood_edges(band_count):
    def convert_to_hz(position):
        return 165.4 * (10 ** (2.1 * position) - 0.88)

    limits = [optimize.brentq(lambda x, hz=hz: convert_to_hz(x) - hz, 0, 1) for hz in (100, 7600)]
    return convert_to_hz(np.linspace(*limits, band_count + 1))


def filter_band(samples, low, high):
    return signal.sosfiltfilt(signal.butter(8, (low, high), "bandpass", fs=RATE, output="sos"), samples)


def measure_envelope(band):
    """Return the rectified signal below 12 Hz."""
    return signal.sosfiltfilt(signal.butter(2, 12, fs=RATE, output="sos"), np.abs(band))
