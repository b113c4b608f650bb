"""Compare systems with listeners, through `analysis.statistics.votes`.

That package loads SciPy, so this module is imported on first use.
"""

import threading
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from analysis.statistics.votes import (
    SharedError,
    VoteTable,
    compute_shared_error,
    detect_response_bias,
    rank_disagreements,
)
from listening_app.settings.model import Settings
from listening_app.storage.schema import UNDECIDED
from listening_app.storage.study_directory import Clip, Study
from listening_app.study import overview, raters

MIN_POOLED_LISTENERS = 2
MIN_CACHED_JUDGEMENTS = 10_000  # Fewer are counted again for each request.
CACHE_LIFETIME_SECONDS = 30

type SystemResponses = Mapping[str, Mapping[int, str]]  # By system name and stimulus id.


@dataclass(frozen=True)
class Likeness:
    """A system's shared error with some listeners, and the response biases that qualify it."""

    shared_error: SharedError
    is_above_guessing: bool
    dominant_response: str | None


@dataclass(frozen=True)
class PooledLikeness:
    """The likeness of each system to all included listeners; None below `MIN_POOLED_LISTENERS`."""

    listener_count: int
    systems: Mapping[str, Likeness | None]


@dataclass(frozen=True)
class StimulusDisagreement:
    """A stimulus with two distributions over labels, and their Jensen–Shannon divergence in bits.

    Attributes
    ----------
    listeners, system : dict of str to float
        Each label's share of the decided votes, and the system's probability for it.
    vote_count, undecided_count : int
        The numbers of decided and of other votes.
    """

    clip: Clip
    divergence: float
    listeners: dict[str, float]
    system: dict[str, float]
    vote_count: int
    undecided_count: int


class _LabelledVotes:
    """A `VoteTable` with a row for each of `clips`, and a column for each label of listeners or systems."""

    def __init__(
        self, clips: Sequence[Clip], counts: Mapping[str, np.ndarray], system_labels: Iterable[str]
    ) -> None:
        """`counts` has an array of shape (len(clips),) for each response."""
        self.clips = clips
        self.labels = sorted({*counts, *system_labels, *(clip.truth for clip in clips)} - {UNDECIDED})
        self.responses = [*self.labels, UNDECIDED]
        self._columns = {response: index for index, response in enumerate(self.responses)}
        self.table = VoteTable(
            np.column_stack([counts.get(response, np.zeros(len(clips))) for response in self.responses]),
            [self._columns[clip.truth] for clip in clips],
            clip=[clip.name for clip in clips],
            speaker=[clip.speaker for clip in clips],
            condition=[clip.condition for clip in clips],
        )

    def encode_responses(self, responses: Mapping[int, str]) -> list[int]:
        """Return the column index of the response to each clip, or -1 where there is none."""
        return [self._columns[responses[clip.id]] if clip.id in responses else -1 for clip in self.clips]

    def compute_likeness(self, responses: Mapping[int, str]) -> Likeness:
        columns = self.encode_responses(responses)
        bias = detect_response_bias(self.table, columns)
        dominant_response = None if bias.dominant_label is None else self.responses[bias.dominant_label]
        return Likeness(compute_shared_error(self.table, columns), bias.is_above_guessing, dominant_response)


def compare_with_listener(
    answers: Sequence[tuple[Clip, str]], systems: SystemResponses
) -> dict[str, Likeness]:
    """Return the likeness of each of `systems` to one listener, whose `answers` are one vote each."""
    responses = np.array([response for _, response in answers])
    counts = {response: responses == response for _, response in answers}
    return _compare_systems([clip for clip, _ in answers], counts, systems)


class PooledLikenessCache:
    """The `PooledLikeness` of `study`. That of a large study is reused for `CACHE_LIFETIME_SECONDS`."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._lock = threading.Lock()
        self._value, self._expiry_time = PooledLikeness(0, {}), 0.0

    def get_current(self, settings: Settings, system_names: Iterable[str]) -> PooledLikeness:
        """Return the likeness under the rules in `settings`, computed again if it lacks a system."""
        with self._lock:
            if time.monotonic() >= self._expiry_time or not set(system_names) <= self._value.systems.keys():
                self._refresh(settings)
            return self._value

    def _refresh(self, settings: Settings) -> None:
        counts, listener_count = overview.count_votes(self._study, settings)
        systems, clips = raters.get_system_responses(self._study), self._study.test_clips
        if listener_count >= MIN_POOLED_LISTENERS:
            likeness = _compare_systems(clips, _select_counts(counts, clips), systems)
            self._value = PooledLikeness(listener_count, likeness)
        else:
            self._value = PooledLikeness(listener_count, dict.fromkeys(systems))
        judgement_count = np.sum(list(counts.values())) + sum(map(len, systems.values()))
        is_cached = judgement_count >= MIN_CACHED_JUDGEMENTS
        self._expiry_time = time.monotonic() + CACHE_LIFETIME_SECONDS if is_cached else 0.0


def list_disagreements(
    study: Study, counts: overview.ResponseCounts, system_name: str, limit: int
) -> list[StimulusDisagreement]:
    """Return up to `limit` stimuli on which the system differs most from the votes in `counts`."""
    totals = np.sum(list(counts.values()), axis=0)
    clips = [clip for clip in study.test_clips if totals[clip.id]]
    judgements = overview.get_system_probabilities(study, system_name, [clip.id for clip in clips])
    clips = [clip for clip in clips if clip.id in judgements]
    responses = {clip_id: response for clip_id, (response, _) in judgements.items()}
    distributions = [judgements[clip.id][1] or {responses[clip.id]: 1.0} for clip in clips]
    votes = _LabelledVotes(
        clips, _select_counts(counts, clips), set(responses.values()).union(*distributions)
    )
    probabilities = [[distribution.get(label, 0) for label in votes.labels] for distribution in distributions]
    disagreements = rank_disagreements(
        votes.table,
        votes.encode_responses(responses),
        np.reshape(probabilities, (len(clips), len(votes.labels))),
        limit=limit,
    )
    return [
        StimulusDisagreement(
            clips[index],
            divergence,
            dict(zip(votes.labels, listener_shares.tolist(), strict=True)),
            dict(zip(votes.labels, system_shares.tolist(), strict=True)),
            vote_count=int(votes.table.counts[index, :-1].sum()),
            undecided_count=int(votes.table.counts[index, -1]),
        )
        for index, divergence, listener_shares, system_shares in disagreements
    ]


def _select_counts(counts: overview.ResponseCounts, clips: Sequence[Clip]) -> dict[str, np.ndarray]:
    clip_ids = np.array([clip.id for clip in clips], dtype=int)
    return {response: values[clip_ids] for response, values in counts.items()}


def _compare_systems(
    clips: Sequence[Clip], counts: Mapping[str, np.ndarray], systems: SystemResponses
) -> dict[str, Likeness]:
    if not systems:
        return {}
    votes = _LabelledVotes(clips, counts, {label for labels in systems.values() for label in labels.values()})
    return {name: votes.compute_likeness(responses) for name, responses in systems.items()}
