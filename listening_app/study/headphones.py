"""The Huggins-pitch headphone check (Milne et al. 2021, Behavior Research Methods 53).

In one of three noise intervals, a narrow band is phase-inverted in one channel. Over headphones this is
heard as a faint tone; over loudspeakers the channels mix acoustically and the tone is hard to detect.
"""

import io
import random
import wave
from collections.abc import Sequence

import numpy as np
import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert

from listening_app.storage.schema import headphone_checks
from listening_app.storage.study_directory import Study
from listening_app.study.enrolment import Listener
from listening_app.study.errors import RequestError
from listening_app.study.screening import HEADPHONE_ATTEMPTS, HEADPHONE_TRIALS

SAMPLE_RATE = 44_100
INVERTED_BAND_HZ = slice(564, 637)
NOISE_RMS = 0.05
FADE_SECONDS = 0.01
TRIAL_SECONDS = 5.0  # Three noises of 1 s, 1 s apart.
EXAMPLE_TARGET_INTERVAL = 2  # The `headphones_example` text of each language names this interval.


def get_target_intervals(seed: int, attempt: int) -> list[int]:
    """Return the interval (1 to 3) with the tone in each trial of `attempt`, for a listener's `seed`."""
    return random.Random(f"{seed} {attempt}").choices([1, 2, 3], k=HEADPHONE_TRIALS)


def render_trial_audio(seed: int, attempt: int, number: int) -> bytes:
    """Render one scored trial.

    Parameters
    ----------
    seed : int
        The listener's seed.
    attempt, number : int
        The attempt and the trial within it, both from 1.

    Returns
    -------
    bytes
        A 16-bit stereo WAV file of `SECONDS` seconds at `SAMPLE_RATE` Hz.
    """
    target_interval = get_target_intervals(seed, attempt)[number - 1]
    return _render_noises(np.random.default_rng([seed, attempt, number]), target_interval)


def render_example_audio() -> bytes:
    """Render the unscored example, with the tone in `EXAMPLE_TARGET_INTERVAL`, in the trials' format."""
    return _render_noises(np.random.default_rng(0), EXAMPLE_TARGET_INTERVAL)


def _render_noises(rng: np.random.Generator, target_interval: int) -> bytes:
    left = rng.normal(scale=NOISE_RMS, size=(3, SAMPLE_RATE))
    spectrum = np.fft.rfft(left)  # Each noise lasts 1 s, so bin k is k Hz.
    spectrum[target_interval - 1, INVERTED_BAND_HZ] *= -1
    fade_in = np.minimum(1, np.arange(SAMPLE_RATE) / (FADE_SECONDS * SAMPLE_RATE))
    frames = np.zeros((int(TRIAL_SECONDS), SAMPLE_RATE, 2))
    frames[::2] = np.stack([left, np.fft.irfft(spectrum)], axis=-1) * (fade_in * fade_in[::-1])[:, None]
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((2, 2, SAMPLE_RATE, frames.size // 2, "NONE", ""))
        writer.writeframes(np.round(frames * 32767).astype(np.int16).tobytes())
    return file.getvalue()


def get_next_attempt(study: Study, listener: Listener) -> int | None:
    """Return the attempt that is due, from 1; None if the check is off, passed or out of attempts."""
    if not listener.row.settings["headphone_check"]:
        return None
    scores = _read_scores(study, listener)
    return None if HEADPHONE_TRIALS in scores or len(scores) == HEADPHONE_ATTEMPTS else len(scores) + 1


def store_attempt(study: Study, listener: Listener, attempt: int, answers: Sequence[int]) -> bool:
    """Score and store an attempt. Repeating the request changes nothing.

    Parameters
    ----------
    study : Study
    listener : Listener
    attempt : int
        From 1.
    answers : sequence of int, length `HEADPHONE_TRIALS`
        The interval (1 to 3) selected in each trial.

    Returns
    -------
    bool
        Whether all of the first answers stored for `attempt` were correct.

    Raises
    ------
    RequestError
        If `attempt` is neither stored nor due.
    """
    if attempt == get_next_attempt(study, listener):
        targets = get_target_intervals(listener.row.seed, attempt)
        correct = sum(answer == target for answer, target in zip(answers, targets, strict=True))
        row = {"listener_id": listener.row.id, "attempt": attempt, "correct": correct}
        study.db.execute_write(insert(headphone_checks).values(row).on_conflict_do_nothing())
    scores = _read_scores(study, listener)
    if not 1 <= attempt <= len(scores):
        raise RequestError("not_found", f"Headphone check attempt={attempt} is neither stored nor due.")
    return scores[attempt - 1] == HEADPHONE_TRIALS


def _read_scores(study: Study, listener: Listener) -> list[int]:
    query = sa.select(headphone_checks.c.correct).filter_by(listener_id=listener.row.id).order_by("attempt")
    return [correct for (correct,) in study.db.fetch_rows(query)]
