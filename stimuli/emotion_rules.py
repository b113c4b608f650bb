"""Add an emotion to a neutral utterance by rule, with the WORLD vocoder (Morise, Yokomori and Ozawa, 2016).

The directions follow what is commonly reported of acted speech. The sizes are this project's own choice.
"""

from typing import NamedTuple

import numpy as np
import pyworld
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter1d, map_coordinates

RATE = 16_000
FRAME_SECONDS = 0.005

Array = NDArray[np.float64]


class Style(NamedTuple):
    """Modifications of an utterance. Zero leaves a property unchanged."""

    pitch: float = 0  # semitones
    range: float = 0  # doublings of the pitch excursions
    drift: float = 0  # semitones from the first syllable to the last
    final_pitch: float = 0  # semitones over the last quarter
    oscillation: float = 0  # semitones of a slow rise and fall
    tremor: float = 0  # semitones of a 7 Hz vibrato, which also modulates the level
    roughness: float = 0  # semitones of jitter, with shimmer
    length: float = 0  # doublings of the duration
    vowel_length: float = 0  # further doublings on the vowels
    stress: float = 0  # dB more on the loud syllables
    fade: float = 0  # dB lost from start to end
    effort: float = 0  # dB more at 3 kHz than at the fundamental
    breath: float = 0  # noise in the voicing, from -1 (pressed) to 1 (whispered)
    formants: float = 0  # semitones: a smile shortens the vocal tract
    first_formant: float = 0  # further semitones on the first formant, which a wider mouth raises


STYLES = {
    "anger": Style(pitch=4, range=0.6, drift=-1, final_pitch=-4, roughness=0.35, length=-0.15, stress=6,
                   effort=18, breath=-0.4, first_formant=2),
    "boredom": Style(pitch=-2, range=-1.3, drift=-2.5, length=0.15, vowel_length=0.3, stress=-3, fade=4,
                     effort=-6, formants=-0.6, first_formant=-0.5),
    "disgust": Style(pitch=-3, range=0.3, final_pitch=-3, oscillation=1, roughness=0.8, length=0.1,
                     vowel_length=0.45, stress=3, effort=8, formants=-1.4, first_formant=1),
    "fear": Style(pitch=7.5, range=-0.7, drift=1, final_pitch=2, tremor=0.8, roughness=0.2, length=-0.3,
                  effort=-2, breath=0.25, formants=1.2, first_formant=-2),
    "happiness": Style(pitch=5.5, range=0.75, drift=1, final_pitch=1, oscillation=2.2, length=-0.08, stress=2,
                       effort=8, formants=1.5),
    "neutral": Style(),
    "sadness": Style(pitch=-0.5, range=-0.9, drift=-1, final_pitch=-1.5, tremor=0.3, length=0.35, stress=-1,
                     fade=7, effort=-15, breath=0.3, first_formant=-1.5),
}  # fmt: skip

# The standard deviation of each modification from clip to clip.
STYLE_DEVIATIONS = Style(
    pitch=0.9, range=0.15, drift=0.7, final_pitch=0.8, oscillation=0.3, length=0.05, vowel_length=0.05,
    stress=0.8, fade=1, effort=1.5, breath=0.04, formants=0.15, first_formant=0.2,
)  # fmt: skip


class Utterance(NamedTuple):
    """A recording's vocoder parameters, one row per frame."""

    f0: Array  # Hz, 0 where unvoiced
    envelope: Array  # power by frequency
    aperiodicity: Array  # noise ratio by frequency


def analyse_speech(samples: Array) -> Utterance:
    f0, times = pyworld.harvest(samples, RATE, f0_floor=60, f0_ceil=450, frame_period=1000 * FRAME_SECONDS)
    return Utterance(f0, pyworld.cheaptrick(samples, f0, times, RATE), pyworld.d4c(samples, f0, times, RATE))


def equalise_spectra(voices: list[list[Utterance]]) -> list[list[Utterance]]:
    """Give all voices the same average spectrum: their microphones differ more than the emotions do."""
    envelopes = [np.concatenate([utterance.envelope for utterance in utterances]) for utterances in voices]
    mean_spectra = [np.log(envelope).mean(axis=0) for envelope in envelopes]
    gains = np.exp(gaussian_filter1d(np.mean(mean_spectra, axis=0) - mean_spectra, 4))
    return [
        [utterance._replace(envelope=utterance.envelope * gain) for utterance in utterances]
        for utterances, gain in zip(voices, gains, strict=True)
    ]


def draw_style(emotion: str, rng: np.random.Generator) -> Style:
    """Draw one clip's style: a random overall strength, plus noise on each modification."""
    strength = rng.uniform(0.7, 1.15)
    return Style(*rng.normal(strength * np.array(STYLES[emotion]), STYLE_DEVIATIONS))


def synthesise_emotion(utterance: Utterance, style: Style, rng: np.random.Generator) -> Array:
    utterance = _stretch_time(utterance, style)
    seconds = FRAME_SECONDS * np.arange(len(utterance.f0))
    tremor = np.sin(2 * np.pi * (rng.uniform(6, 8) * seconds + 0.15 * _generate_noise(len(seconds), 30, rng)))
    f0 = _modify_pitch(utterance.f0, style, tremor, rng)
    gain_db = _compute_gain_db(utterance, style, tremor, rng)
    envelope = _modify_envelope(utterance, style) * 10 ** (gain_db[:, None] / 10)
    aperiodicity = utterance.aperiodicity ** (1 - style.breath)
    return pyworld.synthesize(f0, envelope, aperiodicity, RATE, 1000 * FRAME_SECONDS)


def _stretch_time(utterance: Utterance, style: Style) -> Utterance:
    ends = np.cumsum(2 ** (style.length + style.vowel_length * _compute_prominence(utterance)))
    positions = np.interp(np.arange(ends[0], ends[-1]), ends, np.arange(len(ends)))
    return Utterance(*(track[np.rint(positions).astype(int)] for track in utterance))


def _modify_pitch(f0: Array, style: Style, tremor: Array, rng: np.random.Generator) -> Array:
    indices, voiced = np.arange(len(f0)), np.flatnonzero(f0)
    centre = np.median(f0[voiced])
    semitones = np.interp(indices, voiced, 12 * np.log2(f0[voiced] / centre))
    # Only the intonation is scaled: microprosody at consonants, and tracking errors, keep their size.
    intonation = gaussian_filter1d(np.clip(semitones, -5, 5), 6)
    progress = np.interp(indices, voiced[[0, -1]], [0, 1])
    semitones += (
        style.pitch
        + (2**style.range - 1) * intonation
        + style.drift * (progress - 0.5)
        + style.final_pitch * np.clip(4 * progress - 3, 0, 1)
        + style.oscillation * np.sin(2 * np.pi * rng.uniform(1.5, 2.2) * progress)
        + style.tremor * tremor
        + style.roughness * _generate_noise(len(f0), 0.5, rng)
    )
    return np.where(f0 > 0, np.clip(centre * 2 ** (semitones / 12), 55, 600), 0)


def _modify_envelope(utterance: Utterance, style: Style) -> Array:
    indices, bins = np.indices(utterance.envelope.shape)
    hertz = np.linspace(0, RATE / 2, utterance.envelope.shape[1])
    semitones = style.formants + style.first_formant * np.interp(hertz, [800, 1600], [1, 0])
    coordinates = [indices, bins / 2 ** (semitones / 12)]
    shifted = map_coordinates(utterance.envelope, coordinates, order=1, mode="nearest")
    tilt_db = style.effort * np.interp(hertz, [150, 800, 3000, 8000], [-0.5, 0, 0.5, 0.2])
    return shifted * 10 ** (tilt_db / 10)


def _compute_gain_db(utterance: Utterance, style: Style, tremor: Array, rng: np.random.Generator) -> Array:
    count = len(utterance.f0)
    return (
        style.stress * _compute_prominence(utterance)
        - style.fade * np.linspace(0, 1, count)
        + 2 * style.tremor * tremor
        + 2.5 * style.roughness * _generate_noise(count, 0.5, rng) * (utterance.f0 > 0)
    )


def _compute_prominence(utterance: Utterance) -> Array:
    """Return each frame's prominence: 1 at the peak level, 0 from 15 dB below it."""
    level_db = gaussian_filter1d(10 * np.log10(utterance.envelope.sum(axis=1)), 3)
    return np.clip(1 + (level_db - level_db.max()) / 15, 0, 1)


def _generate_noise(count: int, sigma_frames: float, rng: np.random.Generator) -> Array:
    noise = gaussian_filter1d(rng.standard_normal(count), sigma_frames)
    return noise / noise.std()
