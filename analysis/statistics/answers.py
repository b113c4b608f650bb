"""The answers of the listeners as one rater, and of each system, in a form that is the same for both."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from analysis.judgements import Judgements
from analysis.statistics.clustered_means import LevelMeans, estimate_level_means
from analysis.statistics.factors import NO_LEVEL, Factor
from analysis.statistics.pooling import make_unique_id


class Answers(NamedTuple):
    """One system's answers, or all listeners'. Each array has shape (n_answers,).

    Attributes
    ----------
    rater, kind : str
        The id and the `kind` for a table's row.
    clip, response, counts, correct : ndarray
        Indices of the stimulus and the response, the answer's frequency, and whether it is the truth.
    listener : ndarray or None
        Indices in `Judgements.raters`; None for a system and for pooled votes.
    rows : ndarray or None
        Indices among the counted judgements; None for pooled votes.
    """

    rater: str
    kind: str
    clip: np.ndarray
    response: np.ndarray
    counts: np.ndarray
    correct: np.ndarray
    listener: np.ndarray | None
    rows: np.ndarray | None

    def select(self, index: np.ndarray | slice) -> Answers:
        """Return the answers at `index`, which may be a mask."""
        fields: list[Any] = [x[index] if isinstance(x, np.ndarray) else x for x in self]
        return Answers(*fields)

    def get_levels(self, factor: Factor) -> np.ndarray:
        """Return each answer's index in `factor.levels`, or `NO_LEVEL`."""
        if self.rows is not None:
            return factor.codes[self.rows]
        if factor.stimulus_codes is None:
            return np.full(len(self.clip), NO_LEVEL)
        return factor.stimulus_codes[self.clip]

    def estimate_means(
        self,
        values: np.ndarray,
        level: np.ndarray,
        n_levels: int,
        clusters: np.ndarray,
        *,
        pool_listeners: bool = False,
    ) -> LevelMeans:
        """Return `estimate_level_means` of the answers that have a `level`. `clusters` is by stimulus."""
        answers = self.select(mask := level != NO_LEVEL)
        arrays = answers.listener, clusters[answers.clip], answers.counts
        return estimate_level_means(
            values[mask], level[mask], n_levels, *arrays, pool_listeners=pool_listeners
        )


def generate_answers(data: Judgements) -> Iterator[Answers]:
    """Yield the listeners' answers, if there are any, and then each system's."""
    if data.has_votes:
        yield get_listener_answers(data)
    yield from generate_system_answers(data)


def generate_system_answers(data: Judgements) -> Iterator[Answers]:
    """Yield each system's answers."""
    for system in data.systems.tolist():
        rows = np.arange(*np.searchsorted(data.rater, [system, system + 1]))
        yield _select_answers(data, data.raters.index[system], "system", rows)


def get_listener_answers(data: Judgements) -> Answers:
    """Return the listeners' answers. If any vote is anonymous, these are the pooled votes."""
    if not data.has_anonymous_votes:
        return get_identified_answers(data)
    clip, response = np.nonzero(data.votes)
    arrays = clip, response, data.votes[clip, response], response == data.truth[clip]
    return Answers(make_unique_id(data), "listener", *arrays, None, None)


def get_identified_answers(data: Judgements) -> Answers:
    """Return the answers of the listeners who have ids."""
    return _select_answers(data, make_unique_id(data), "listener", np.flatnonzero(data.by_listener))


def _select_answers(data: Judgements, rater: str, kind: str, rows: np.ndarray) -> Answers:
    arrays = data.clip[rows], data.response[rows], np.ones(len(rows), dtype=int), data.correct[rows]
    return Answers(rater, kind, *arrays, data.rater[rows] if kind == "listener" else None, rows)
