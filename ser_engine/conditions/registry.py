"""The one table of built-in conditions: their options, their function and their requirements."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ser_engine.conditions import filters, noise, reverb, timing, vocoder
from ser_engine.conditions.sources import AudioFile, CorpusAudio
from ser_engine.errors import EngineError

MAX_RESPONSE_SECONDS = 10


@dataclass(frozen=True)
class Context:
    """What a step may use besides the samples: its generator, the clip's identity and the corpus."""

    rng: np.random.Generator
    checksum: str
    speaker: str
    corpus: CorpusAudio | None


@dataclass(frozen=True)
class ConditionType:
    """A row of `CONDITION_TYPES`.

    Attributes
    ----------
    example : str
        A valid specification, for error messages.
    apply : callable
        Maps ``(samples, rate, context, **options)`` to samples.
    check : callable
        Maps a clip's ``(seconds, rate, **options)`` to the result's seconds, or raises `EngineError`.
    required : tuple of str
        The options without a default.
    defaults : dict
        The other options.
    file_replaces : tuple of str
        The options that ``file=PATH`` stands in for. If empty, there is no option ``file``.
    """

    example: str
    apply: Callable[..., np.ndarray]
    check: Callable[..., float] = lambda seconds, _rate: seconds
    required: tuple[str, ...] = ()
    defaults: dict[str, float | str] = field(default_factory=dict)
    file_replaces: tuple[str, ...] = ()

    @property
    def option_names(self) -> tuple[str, ...]:
        """All options, in the order in which an id lists them."""
        return (*self.required, *self.defaults, *(["file"] if self.file_replaces else []))


def _apply_noise(
    samples: np.ndarray,
    rate: int,
    context: Context,
    snr: float,
    type: str = "",
    file: AudioFile | None = None,
) -> np.ndarray:
    count, rng, corpus = len(samples), context.rng, context.corpus
    if file:
        masker = file.sample_segment(count, rate, rng)
    elif corpus and type == "babble":
        masker = corpus.generate_babble(
            count, rate, checksum=context.checksum, speaker=context.speaker, rng=rng
        )
    else:
        spectrum = corpus.spectrum if corpus and type == "speech" else type
        masker = noise.generate_noise(count, rate, spectrum=spectrum, rng=rng)
    return noise.add_noise(samples, rate, masker, snr=snr)


def _check_noise(seconds: float, _rate: int, file: AudioFile | None = None, **_options: object) -> float:
    if file and file.seconds < seconds:
        raise EngineError(
            f"{file.path} lasts {file.seconds:.2f} s, but the stimulus lasts {seconds:.2f} s. "
            "Noise is never looped: give a longer recording."
        )
    if file and file.max_silence_seconds >= seconds:
        raise EngineError(
            f"{file.path} is silent for {file.max_silence_seconds:.2f} s, and the stimulus lasts only "
            f"{seconds:.2f} s. Cut the silence out of the recording."
        )
    return seconds


def _apply_reverb(
    samples: np.ndarray, rate: int, context: Context, file: AudioFile | None = None, **options: float
) -> np.ndarray:
    if file:
        return reverb.add_reverb(samples, rate, file.read_samples(rate))
    return reverb.add_reverb(
        samples, rate, reverb.generate_impulse_response(rate, rng=context.rng, **options)
    )


def _check_reverb(seconds: float, _rate: int, file: AudioFile | None = None, **options: float) -> float:
    if file and file.seconds > MAX_RESPONSE_SECONDS:
        raise EngineError(
            f"{file.path} lasts {file.seconds:.1f} s; the limit for an impulse response is "
            f"{MAX_RESPONSE_SECONDS} s. Cut its end off."
        )
    return seconds + (file.seconds if file else options["rt60"])


def _apply_vocoder(samples: np.ndarray, rate: int, context: Context, **options: Any) -> np.ndarray:
    return vocoder.apply_vocoder(samples, rate, rng=context.rng, **options)


def _check_vocoder(seconds: float, rate: int, **_options: object) -> float:
    vocoder.check_vocoder_rate(rate)
    return seconds


def _check_filter(seconds: float, rate: int, hz: float) -> float:
    filters.check_nyquist(hz, rate)
    return seconds


def _check_gate(seconds: float, _rate: int, ms: float) -> float:
    timing.check_gate_duration(ms, seconds)
    return ms / 1000


def _ignore_context(function: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    return lambda samples, rate, _context, **options: function(samples, rate, **options)


CONDITION_TYPES = {
    "noise": ConditionType(
        "noise:snr=10,0,-5", _apply_noise, _check_noise, ("snr",), {"type": "pink"}, ("type",)
    ),
    "lowpass": ConditionType(
        "lowpass:hz=500", _ignore_context(filters.apply_lowpass), _check_filter, ("hz",)
    ),
    "highpass": ConditionType(
        "highpass:hz=2000", _ignore_context(filters.apply_highpass), _check_filter, ("hz",)
    ),
    "vocoder": ConditionType(
        "vocoder:channels=4,8,16",
        _apply_vocoder,
        _check_vocoder,
        ("channels",),
        {"carrier": "noise", "envelope_hz": 160.0},
    ),
    "reverb": ConditionType(
        "reverb:rt60=0.4,1.2", _apply_reverb, _check_reverb, ("rt60",), {"drr": 0.0}, ("rt60", "drr")
    ),
    "gate": ConditionType("gate:ms=250,500", _ignore_context(timing.apply_gate), _check_gate, ("ms",)),
    "reverse": ConditionType("reverse", _ignore_context(timing.reverse_samples)),
}
