"""Per-layer embeddings from the encoder of Whisper (Radford et al. 2023)."""

import math
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from ser_engine.features import spectra
from ser_engine.features.waveform import resample_waveform
from ser_engine.features.whisper_model import BASE, SMALL_MIDDLE, Variant, load_encoder

MAX_CHUNK_SAMPLES = 30 * spectra.RATE  # The length of the position embedding.

COLUMNS = tuple(f"layer{layer + 1}_{unit}" for layer in BASE.layers for unit in range(BASE.unit_count))

SUMMARIES = ("mean", "std", "weighted", "slope", "curvature")
CONTOUR_COLUMNS = tuple(
    f"{summary}_layers{layer + 1}_{layer + 2}_{unit}"
    for summary in SUMMARIES
    for layer in SMALL_MIDDLE.layers[::2]
    for unit in range(SMALL_MIDDLE.unit_count)
)
STEP_SAMPLES = 2 * spectra.HOP_LENGTH
ENVELOPE_STEPS = 5


def compute_whisper_features(samples: ArrayLike, rate: float) -> np.ndarray:
    """Compute the mean over time of each encoder layer's output.

    A clip over 30 s is encoded in equal chunks, and all time steps have equal weight.

    Parameters
    ----------
    samples : array-like of shape (n_samples,)
        Mono audio, as floats or as signed integer PCM.
    rate : float
        The sample rate in Hz, from 1,000 to 768,000.

    Returns
    -------
    ndarray of shape (3072,)
        Six layers of 512 units, in the order of `COLUMNS`.
    """
    encoder = load_encoder()
    total, step_count = np.zeros(len(COLUMNS)), 0
    for chunk in _split_chunks(samples, rate):
        layers = encoder.compute_layers(compute_log_mel(chunk))
        total += layers.sum(axis=1, dtype=np.float64).ravel()
        step_count += layers.shape[1]
    return (total / step_count).astype(np.float32)


def compute_pooled_layers(samples: ArrayLike, rate: float, variant: Variant) -> np.ndarray:
    """Average each encoder layer over time, uniformly and weighted by the amplitude envelope.

    The weighted mean ignores silence. A clip over 30 s is encoded in equal chunks, which are averaged.

    Parameters
    ----------
    samples : array-like of shape (n_samples,)
        Mono audio, as floats or as signed integer PCM.
    rate : float
        The sample rate in Hz, from 1,000 to 768,000.
    variant : Variant
        The size of Whisper.

    Returns
    -------
    ndarray of shape (2 * n_layers * n_units,)
        In the order of `list_pooled_columns`.
    """
    encoder, means = load_encoder(variant), []
    for chunk in _split_chunks(samples, rate):
        layers = encoder.compute_layers(compute_log_mel(chunk))
        means.append([layers.mean(axis=1), _compute_envelope(chunk, layers.shape[1]) @ layers])
    return np.mean(means, axis=0, dtype=np.float32).ravel()


def list_pooled_columns(variant: Variant) -> tuple[str, ...]:
    """Return the names of the values of `compute_pooled_layers`."""
    prefixes = [
        f"{summary}_layer{layer + 1}_" for summary in ("mean", "weighted") for layer in variant.layers
    ]
    return tuple(map("".join, product(prefixes, map(str, range(variant.unit_count)))))


def compute_whisper_contours(samples: ArrayLike, rate: float) -> np.ndarray:
    """Summarise the time course of layers 4 to 9 of Whisper small.

    Each unit gives its mean, its standard deviation, and three sums weighted by ``w * cos(k * pi * c)`` for
    k = 0, 1, 2. ``w`` is the amplitude envelope with sum 1 and ``c`` its cumulative sum, so silence does not
    count, and k = 1 and 2 measure slope and curvature over the utterance. The summaries of adjacent layers
    are averaged, and so are those of the equal chunks of a clip over 30 s.

    Parameters
    ----------
    samples : array-like of shape (n_samples,)
        Mono audio, as floats or as signed integer PCM.
    rate : float
        The sample rate in Hz, from 1,000 to 768,000.

    Returns
    -------
    ndarray of shape (11520,)
        Five summaries of three pairs of layers of 768 units, in the order of `CONTOUR_COLUMNS`.
    """
    encoder, summaries = load_encoder(SMALL_MIDDLE), []
    for chunk in _split_chunks(samples, rate):
        layers = encoder.compute_layers(compute_log_mel(chunk))
        weights = _compute_envelope(chunk, layers.shape[1])
        phase = np.pi * (weights.cumsum() - weights / 2)
        weighted_sums = [(weights * np.cos(k * phase)).astype(np.float32) @ layers for k in range(3)]
        summaries.append([layers.mean(axis=1), layers.std(axis=1), *weighted_sums])
    return np.mean(summaries, axis=0).reshape(-1, 2, SMALL_MIDDLE.unit_count).mean(axis=1).ravel()


def _compute_envelope(chunk: np.ndarray, step_count: int) -> np.ndarray:
    """Return the smoothed RMS of each encoder step, scaled to sum 1: shape (step_count,)."""
    steps = np.pad(chunk, (0, STEP_SAMPLES))[: step_count * STEP_SAMPLES].reshape(-1, STEP_SAMPLES)
    rms = np.sqrt(np.mean(steps**2, axis=1)) + 1e-6
    envelope = np.convolve(np.pad(rms, ENVELOPE_STEPS // 2), np.ones(ENVELOPE_STEPS), "valid")
    return (envelope / envelope.sum()).astype(np.float32)


def _split_chunks(samples: ArrayLike, rate: float) -> list[np.ndarray]:
    waveform = resample_waveform(samples, rate, spectra.RATE)
    return np.array_split(waveform, math.ceil(len(waveform) / MAX_CHUNK_SAMPLES))


def compute_log_mel(waveform: np.ndarray) -> np.ndarray:
    """Return Whisper's input for `waveform` at 16 kHz, without padding to 30 s: shape (80, n_frames)."""
    frames = spectra.split_frames(waveform, reflect=True)[: max(1, len(waveform) // spectra.HOP_LENGTH)]
    power = spectra.compute_mel_power(frames, window="hann", n_fft=spectra.WINDOW_LENGTH, n_mels=80)
    levels = np.log10(np.maximum(power, 1e-10))
    return np.ascontiguousarray((np.maximum(levels, levels.max() - 8).T + 4) / 4)
