"""Gate or reverse a clip."""

import numpy as np
from numpy.typing import ArrayLike

from ser_engine.conditions.options import check_options
from ser_engine.errors import EngineError
from ser_engine.features.waveform import validate_waveform

FADE_SECONDS = 0.01
ONSET_FRAME_SECONDS = 0.01
ONSET_FRAME_COUNT = 3
ONSET_RANGE_DB = 30
ONSET_MARGIN_DB = 10


def find_speech_onset(samples: ArrayLike, rate: int) -> int:
    """Find the first three consecutive 10 ms frames whose power exceeds a threshold.

    The threshold is 30 dB below the loudest frame or, if that is higher, 10 dB above the noise floor (the
    fifth percentile of the frames). It is at most 10 dB below the loudest frame.

    Parameters
    ----------
    samples : array-like of shape (n_samples,)
    rate : int
        The sample rate in Hz.

    Returns
    -------
    int
        The index of the first of those samples. Without three such frames, that of the loudest frame.
    """
    waveform = validate_waveform(samples, rate)
    frame_length = min(round(ONSET_FRAME_SECONDS * rate), len(waveform))
    power = waveform[: len(waveform) // frame_length * frame_length].reshape(-1, frame_length).var(axis=1)
    margin = 10 ** (ONSET_MARGIN_DB / 10)
    threshold = np.clip(
        np.percentile(power, 5) * margin, power.max() / 10 ** (ONSET_RANGE_DB / 10), power.max() / margin
    )
    run_lengths = np.convolve(power >= threshold, np.ones(ONSET_FRAME_COUNT, int))[ONSET_FRAME_COUNT - 1 :]
    starts = np.flatnonzero(run_lengths == ONSET_FRAME_COUNT)
    return int(starts[0] if len(starts) else power.argmax()) * frame_length


def apply_gate(samples: ArrayLike, rate: int, *, ms: float) -> np.ndarray:
    """Keep `ms` milliseconds from `find_speech_onset`, with a 10 ms raised-cosine fade at the end.

    The level is unchanged. If the clip ends within the gate, silence fills the rest.

    Parameters
    ----------
    samples : array-like of shape (n_samples,)
    rate : int
        The sample rate in Hz.
    ms : float
        From 50 to the clip's duration.

    Returns
    -------
    ndarray of shape (round(ms * rate / 1000),), dtype float32
    """
    waveform = validate_waveform(samples, rate)
    check_options(ms=ms)
    check_gate_duration(ms, len(waveform) / rate)
    sample_count, fade_length = round(ms * rate / 1000), round(FADE_SECONDS * rate)
    segment = waveform[find_speech_onset(waveform, rate) :][:sample_count]
    gated = np.pad(segment, (0, sample_count - len(segment)))
    gated[-fade_length:] *= np.cos(np.linspace(0, np.pi / 2, fade_length)) ** 2
    return gated


def check_gate_duration(ms: float, seconds: float) -> None:
    """Raise `EngineError` if a gate of `ms` milliseconds is longer than a clip of `seconds`."""
    if ms > (clip_ms := round(1000 * seconds, 6)):
        raise EngineError(f"ms must be at most the clip's duration, {int(clip_ms)} ms; got {ms:g}.")


def reverse_samples(samples: ArrayLike, rate: int) -> np.ndarray:
    """Reverse a clip in time.

    Parameters
    ----------
    samples : array-like of shape (n_samples,)
    rate : int
        The sample rate in Hz.

    Returns
    -------
    ndarray of shape (n_samples,), dtype float32
    """
    return validate_waveform(samples, rate)[::-1].copy()
