"""Judgement tables for tests: written as strings, or drawn at random."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import strategies as st
from scipy.special import expit, logit

from analysis.simulation import EMOTIONS, make_synthetic_clips

LABELS = {"a": "anger", "b": "boredom", "f": "fear", "s": "sadness", "?": "undecided"}


def make_judgements(truths, **raters):
    """Return judgements from one `LABELS` key per clip, "-" if unanswered. Raters `system*` are systems."""
    rows = [
        (
            rater,
            "system" if rater.startswith("system") else "listener",
            f"c{clip:03}",
            LABELS[truth],
            LABELS[key],
        )
        for rater, responses in raters.items()
        for clip, (truth, key) in enumerate(zip(truths, responses, strict=True))
        if key != "-"
    ]
    return pd.DataFrame(rows, columns=["rater", "kind", "clip", "truth", "response"])


@st.composite
def judgement_tables(draw, *, listeners=(1, 4), systems=(0, 2), clips=(0, 25)):
    """Draw judgements whose raters may be perfect or constant, abstain or skip clips. "s" is never true."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    keys = list("abf"[: draw(st.integers(1, 3))])
    truths = np.array([*keys, *rng.choice(keys, draw(st.integers(*clips)))])
    raters = [f"listener{index}" for index in range(draw(st.integers(*listeners)))]
    raters += [f"system{index}" for index in range(draw(st.integers(*systems)))]

    def draw_responses():
        choices = [[*keys, "s", "?"], keys, ["a"], ["?"]][rng.choice(4, p=[0.5, 0.3, 0.1, 0.1])]
        is_correct = rng.random(len(truths)) < rng.choice([0, 0.4, 0.4, 0.7, 1])
        responses = np.where(is_correct, truths, rng.choice(choices, len(truths)))
        responses[1:][rng.random(len(truths) - 1) < rng.choice([0, 0, 0.3])] = "-"
        return responses

    return make_judgements(truths, **{rater: draw_responses() for rater in raters}).assign(included=True)


def count_votes(frame):
    """Return `frame` with the listeners' first responses replaced by anonymous vote counts."""
    keys = [name for name in ("clip", "condition", "truth", "speaker", "response") if name in frame]
    is_listener = frame["kind"] == "listener"
    answers = frame[is_listener].drop_duplicates(
        [name for name in ("rater", "clip", "condition") if name in frame]
    )
    votes = answers.groupby(keys).size().reset_index(name="count").assign(rater="", kind="listener")
    return pd.concat([votes, frame[~is_listener].assign(count=1)], ignore_index=True).assign(included=True)


def simulate_conditions(accuracies, *, listeners=6, systems=2, clips=70, seed=0):
    """Return a Latin square over `accuracies`, a mapping of conditions. Systems judge every stimulus.

    A clip has the same easiness in every condition.
    """
    rng, table = np.random.default_rng(seed), make_synthetic_clips(clips)
    easiness, rows = rng.normal(size=clips), []
    raters = [("listener", index) for index in range(listeners)] + [
        ("system", index) for index in range(systems)
    ]
    for kind, index in raters:
        for level, (condition, accuracy) in enumerate(accuracies.items()):
            is_correct = rng.random(clips) < expit(logit(accuracy) + easiness)
            errors = np.array(EMOTIONS)[(np.arange(clips) + rng.integers(1, 7, clips)) % 7]
            responses = np.where(is_correct, table["truth"], errors)
            is_heard = ((np.arange(clips) // 7 + index) % len(accuracies) == level) | (kind == "system")
            rows.append(
                table.assign(rater=f"{kind}{index}", kind=kind, condition=condition, response=responses)[
                    is_heard
                ]
            )
    return pd.concat(rows, ignore_index=True).assign(included=True)


def pivot_responses(frame):
    """Return the first responses, with one row per clip and one column per rater."""
    return frame.drop_duplicates(["rater", "clip"]).pivot(index="clip", columns="rater", values="response")


def approx(expected):
    """Compare to 1e-7, with NaN equal to NaN."""
    return pytest.approx(expected, abs=1e-7, nan_ok=True)
