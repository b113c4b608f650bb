"""Simulated listeners and systems on one list of clean clips, and the widths of their intervals.

A rater is correct with a probability whose logit is the sum of the rater's skill, the clip's easiness and a
speaker effect. Each clip has a distractor: the incorrect label that it receives most often.
"""

import numpy as np
import pandas as pd
from scipy.special import expit

from analysis.io.normalisation import UNDECIDED
from analysis.simulation.design import make_ids, make_synthetic_clips
from analysis.simulation.population import Population, solve_mean_logit
from analysis.statistics.comparison import compare
from analysis.statistics.validation import check_integer


def simulate(
    listeners: int,
    clips: pd.DataFrame | None = None,
    *,
    systems: int = 1,
    clips_each: int | None = None,
    population: Population | None = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Generate synthetic judgements.

    Parameters
    ----------
    listeners : int
        Number of listeners.
    clips : DataFrame, optional
        Columns `clip`, `truth` and `speaker`. By default, 70 clips of seven emotions by ten speakers.
    systems : int, default=1
        Number of systems. Each judges every clip.
    clips_each : int, optional
        Number of random clips that each listener judges. By default, all.
    population : Population, optional
    seed : int, default=0

    Returns
    -------
    DataFrame
        One row per judgement: `rater`, `kind`, `clip`, `truth`, `response`, `speaker`, `protocol`,
        `synthetic` and `made_up`.
    """
    clips = make_synthetic_clips() if clips is None else clips
    clips_each = clips_each or len(clips)
    for name, value in {"listeners": listeners, "systems": systems, "seed": seed}.items():
        check_integer(name, value)
    check_integer("clips_each", clips_each, 1, len(clips))
    model, rng = population or Population(), np.random.default_rng(seed)
    truth, emotions = pd.factorize(clips["truth"], sort=True)
    speaker, all_clips = pd.factorize(clips["speaker"])[0], np.arange(len(clips))
    labels = np.array([*emotions, UNDECIDED], dtype=object)

    def draw_incorrect_labels(clip: np.ndarray) -> np.ndarray:
        return (truth[clip] + rng.integers(1, len(emotions), len(clip))) % len(emotions)

    easiness, distractor = rng.normal(size=len(clips)), draw_incorrect_labels(all_clips)

    def draw_judgements(kind: str, count: int, clip: np.ndarray, logits: np.ndarray) -> pd.DataFrame:
        errors = np.where(rng.random(len(clip)) < model.lured, distractor[clip], draw_incorrect_labels(clip))
        errors[rng.random(len(clip)) < model.abstaining * (kind == "listener")] = len(emotions)
        return clips.iloc[clip][["clip", "truth", "speaker"]].assign(
            rater=make_ids(f"simulated-{kind}", count).repeat(len(clip) // max(count, 1)),
            kind=kind,
            response=labels[np.where(rng.random(len(clip)) < expit(logits), truth[clip], errors)],
            protocol="simulated" if kind == "system" else "",
        )

    clip = np.array([rng.choice(all_clips, clips_each, replace=False) for _ in range(listeners)], int).ravel()
    mean = solve_mean_logit(model.listener_accuracy, np.hypot(model.listener_spread, model.clip_spread))
    skills = rng.normal(mean, model.listener_spread, listeners).repeat(clips_each)
    listener_rows = draw_judgements("listener", listeners, clip, skills + model.clip_spread * easiness[clip])

    noise = np.sqrt(1 - model.likeness**2) * rng.normal(size=(systems, len(clips)))
    mean = solve_mean_logit(model.system_accuracy, np.hypot(model.speaker_spread, model.clip_spread))
    skills = rng.normal(mean, model.speaker_spread, (systems, speaker.max() + 1))[:, speaker]
    logits = skills + model.clip_spread * (model.likeness * easiness + noise)
    system_rows = draw_judgements("system", systems, np.tile(all_clips, systems), logits.ravel())

    table = pd.concat([listener_rows, system_rows], ignore_index=True)
    columns = ["rater", "kind", "clip", "truth", "response", "speaker", "protocol"]
    return table[columns].assign(synthetic=True, made_up="listeners")


def interval_widths(
    listeners: int, clips: pd.DataFrame | None = None, *, population: Population | None = None, seed: int = 0
) -> pd.Series:
    """Estimate the half-width of the 95% interval for each difference between a system and the listeners.

    Parameters
    ----------
    listeners, clips, population, seed
        See `simulate`.

    Returns
    -------
    Series
        Half-widths by statistic, averaged over one to eight simulated studies: more for small studies.
    """
    check_integer("listeners", listeners, 1)
    clips, tables = make_synthetic_clips() if clips is None else clips, []
    for index in range(int(np.clip(14_000 // (listeners * len(clips)), 1, 8))):
        frame = simulate(listeners, clips, systems=4, population=population, seed=seed + index)
        tables.append(compare(frame.drop(columns="speaker"), resamples=400))
    table = pd.concat(tables).query("of == 'difference'")
    return ((table["ci_high"] - table["ci_low"]) / 2).groupby(table["statistic"]).mean()
