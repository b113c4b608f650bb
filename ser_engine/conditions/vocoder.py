"""A channel vocoder, as used to simulate a cochlear implant."""

from itertools import pairwise

import numpy as np
import scipy  # Loads scipy.fft on first use, which `clean` never needs.
from numpy.typing import ArrayLike

from ser_engine.conditions.filters import check_nyquist, compute_butterworth_gain
from ser_engine.conditions.level import compute_rms, restore_rms
from ser_engine.conditions.noise import Seed, generate_complex_noise
from ser_engine.conditions.options import check_options
from ser_engine.features.waveform import validate_waveform

LOWEST_HZ = 100
HIGHEST_HZ = 7600
ENVELOPE_FILTER_ORDER = 4
_CROSSOVER_WIDTH = 0.2  # As a proportion of the narrower of the two bands.
_PADDING_SECONDS = 0.25  # Keeps the end of a clip from wrapping around to its start.


def compute_band_edges(channels: int) -> np.ndarray:
    """Divide 100 Hz to 7.6 kHz evenly on Greenwood's (1990) map, ``f = 165.4 * (10 ** (2.1 * x) - 0.88)``.

    Parameters
    ----------
    channels : int
        The number of bands.

    Returns
    -------
    ndarray of shape (channels + 1,)
        The edges in Hz.
    """
    offset = 165.4 * 0.88
    return np.geomspace(LOWEST_HZ + offset, HIGHEST_HZ + offset, int(channels) + 1) - offset


def apply_vocoder(
    samples: ArrayLike,
    rate: int,
    *,
    channels: int,
    carrier: str = "noise",
    envelope_hz: float = 160,
    rng: Seed = None,
) -> np.ndarray:
    """Keep each band's envelope and RMS, replace its fine structure, and restore the overall RMS.

    A band's Hilbert envelope is low-passed and modulates the carrier; the product is limited to the band
    again. All filters have zero phase. Adjacent bands cross at −3 dB, and their powers sum to one.

    Parameters
    ----------
    samples : array-like of shape (n_samples,)
    rate : int
        The sample rate in Hz, above 15,200.
    channels : int
        The number of bands, from 1 to 64. `compute_band_edges` gives their edges.
    carrier : {"noise", "sine"}, default="noise"
        Band-limited Gaussian noise, or a tone at the band's centre on Greenwood's map.
    envelope_hz : float, default=160
        The cut-off of the envelopes' fourth-order Butterworth magnitude.
    rng : Generator or int, optional
        Draws the noise.

    Returns
    -------
    ndarray of shape (n_samples,), dtype float32
    """
    waveform = validate_waveform(samples, rate)
    check_options(channels=channels, carrier=carrier, envelope_hz=envelope_hz)
    check_vocoder_rate(rate)
    rng = np.random.default_rng(rng)
    length = 2 * scipy.fft.next_fast_len(
        round(len(waveform) + rate * max(_PADDING_SECONDS, 2 / envelope_hz)) // 2
    )
    spectrum, bin_hz = scipy.fft.rfft(waveform, length), rate / length
    edges, centres = compute_band_edges(channels), compute_band_edges(2 * channels)[1::2]
    widths = np.diff(edges)
    crossovers = _CROSSOVER_WIDTH * np.minimum(np.r_[LOWEST_HZ, widths], np.r_[widths, LOWEST_HZ])
    output = np.zeros_like(spectrum)
    for centre, (low, high) in zip(centres, pairwise(zip(edges, crossovers, strict=True)), strict=True):
        # Each band is processed at baseband, at twice its width instead of at `rate`.
        start, stop = int((low[0] - low[1] / 2) / bin_hz), int((high[0] + high[1] / 2) / bin_hz) + 1
        frequencies = np.arange(start, min(stop, len(spectrum)), dtype=np.float32) * np.float32(bin_hz)
        gain = _compute_crossover(frequencies - low[0], low[1])
        gain *= _compute_crossover(high[0] - frequencies, high[1])
        band = spectrum[start:stop] * gain
        envelope = _extract_envelope(band, envelope_hz / bin_hz)
        if carrier == "noise":
            carrier_spectrum = generate_complex_noise(len(band), rng)
        else:
            carrier_spectrum = np.zeros_like(band)
            carrier_spectrum[round(centre / bin_hz) - start] = 1
        modulated = (
            scipy.fft.fft(envelope * scipy.fft.ifft(carrier_spectrum, len(envelope)))[: len(band)] * gain
        )
        if modulated_rms := compute_rms(modulated.view(np.float32)):
            output[start:stop] += modulated * (compute_rms(band.view(np.float32)) / modulated_rms)
    return restore_rms(scipy.fft.irfft(output)[: len(waveform)], waveform)


def check_vocoder_rate(rate: float) -> None:
    """Raise `EngineError` unless the highest band fits below the Nyquist frequency of `rate`."""
    check_nyquist(HIGHEST_HZ, rate, "The vocoder's highest band edge")


def _compute_crossover(offsets: np.ndarray, width: float) -> np.ndarray:
    """Return a gain that rises from 0 to 1 as a quarter sine while `offsets` cross ±`width` / 2."""
    return np.sin(np.pi / 2 * np.clip(offsets / width + 0.5, 0, 1), dtype=np.float32)


def _extract_envelope(band: np.ndarray, cutoff_bins: float) -> np.ndarray:
    """Return the low-passed magnitude of the analytic signal whose spectrum is `band`."""
    length = 2 * scipy.fft.next_fast_len(len(band), real=True)
    spectrum = scipy.fft.rfft(np.abs(scipy.fft.ifft(band, length)))
    bins = np.arange(len(spectrum), dtype=np.float32)
    spectrum *= compute_butterworth_gain(bins, cutoff_bins, ENVELOPE_FILTER_ORDER)
    return np.maximum(scipy.fft.irfft(spectrum), 0)
