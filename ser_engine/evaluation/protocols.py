"""The cross-validation protocols.

A protocol defines the test sets. Each training set is the other clips, without duplicate recordings of a
test clip.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold, StratifiedShuffleSplit

from ser_engine.classifiers.validation import is_seed
from ser_engine.errors import EngineError

KFOLD_COUNT = 10
HOLDOUT_COUNT = 10
HOLDOUT_FRACTION = 0.3
INNER_FOLD_COUNT = 3
FROZEN_PROTOCOL = "pretrained, training unknown"  # Shown for a system that earbench did not train.


class ProtocolError(EngineError):
    """The protocol cannot be applied to the corpus. `reason` says why, and `protocol` is an alternative."""

    def __init__(self, reason: str, protocol: str = "") -> None:
        remedy = f" Set protocol to {protocol}." if protocol else ""
        super().__init__(reason + remedy, parameters={"protocol": protocol} if protocol else {})
        self.reason = reason


class ClipLabels(NamedTuple):
    """What splitting and training use of each clip, as arrays of shape (n_clips,).

    Duplicate recordings have the same `recording` index. One clip's conditions share its `source` index too.
    """

    emotion: np.ndarray
    speaker: np.ndarray
    recording: np.ndarray
    source: np.ndarray

    @classmethod
    def from_clips(cls, clips: pd.DataFrame) -> ClipLabels:
        """Extract the labels from a corpus's `clips`."""
        recording, _ = pd.factorize(clips["audio_sha256"])
        emotion, speaker = (np.array(clips[column].tolist()) for column in ("emotion", "speaker"))
        return cls(emotion, speaker, recording, np.arange(len(clips)))

    def select_rows(self, rows: np.ndarray) -> ClipLabels:
        """Return the labels of the clips at the indices `rows`."""
        return ClipLabels(*(column[rows] for column in self))

    def find_training_rows(self, test: np.ndarray, *, same_speaker: bool = False) -> np.ndarray:
        """Return the indices of the clips whose recording is not in `test`, optionally of its speaker."""
        mask = ~np.isin(self.recording, self.recording[test])
        return np.flatnonzero(mask & (self.speaker == self.speaker[test[0]]) if same_speaker else mask)


@dataclass(frozen=True)
class Protocol:
    """A cross-validation protocol.

    Attributes
    ----------
    split : str or callable
        A column of the clips, each of whose values is one test set. Or a function of the clips
        and a seed that returns each test set's indices.
    needs_speakers : bool
        Whether every clip must have a speaker id.
    unseen_speakers : bool
        Whether test speakers are absent from training. If so, inner folds are grouped by speaker too.
    same_speaker : bool
        Whether training uses only the test clip's speaker.
    is_partition : bool
        Whether every clip is tested exactly once.
    """

    split: str | Callable[[pd.DataFrame, int], list[np.ndarray]]
    needs_speakers: bool = False
    unseen_speakers: bool = False
    same_speaker: bool = False
    is_partition: bool = True

    def list_test_sets(self, clips: pd.DataFrame, seed: int) -> list[np.ndarray]:
        """Return the row indices of each test set."""
        if isinstance(self.split, str):
            return list(clips.groupby(self.split).indices.values())
        return self.split(clips, seed)

    def find_training_rows(self, labels: ClipLabels, test: np.ndarray) -> np.ndarray:
        """Return the row indices of the training set for `test`."""
        return labels.find_training_rows(test, same_speaker=self.same_speaker)


def _split_holdout(clips: pd.DataFrame, seed: int) -> list[np.ndarray]:
    emotions = clips["emotion"]
    counts = emotions.value_counts()
    if counts.min() < 2 or len(emotions) * HOLDOUT_FRACTION < len(counts):
        reason = f"There are too few clips to split each emotion 70/30: {counts.idxmin()} has {counts.min()}."
        raise ProtocolError(reason, "sample-out")
    splitter = StratifiedShuffleSplit(HOLDOUT_COUNT, test_size=HOLDOUT_FRACTION, random_state=seed)
    return [np.sort(test) for _, test in splitter.split(emotions, emotions)]


def _split_speaker_kfold(clips: pd.DataFrame, seed: int) -> list[np.ndarray]:
    splitter = GroupKFold(min(KFOLD_COUNT, clips["speaker"].nunique()), shuffle=True, random_state=seed)
    return [test for _, test in splitter.split(clips, groups=np.array(clips["speaker"].tolist()))]


def _split_kfold(clips: pd.DataFrame, seed: int) -> list[np.ndarray]:
    emotions = clips["emotion"]
    if emotions.value_counts().max() < KFOLD_COUNT:
        raise ProtocolError(f"No emotion has a clip for each of {KFOLD_COUNT} folds.", "sample-out")
    return _split_stratified(emotions.to_numpy(), KFOLD_COUNT, seed)


PROTOCOLS = {
    "speaker-out": Protocol("speaker", needs_speakers=True, unseen_speakers=True),
    "speaker-kfold": Protocol(_split_speaker_kfold, needs_speakers=True, unseen_speakers=True),
    "sample-out": Protocol("clip"),
    "speaker-dependent": Protocol("clip", needs_speakers=True, same_speaker=True),
    "holdout": Protocol(_split_holdout, is_partition=False),
    "kfold": Protocol(_split_kfold),
    "cross-corpus": Protocol("corpus", unseen_speakers=True),
    "given": Protocol("fold"),
}


def get_protocol(name: str) -> Protocol:
    """Return the protocol `name`. Raise `EngineError` if there is none."""
    if name not in PROTOCOLS:
        raise EngineError(f"protocol must be one of {', '.join(PROTOCOLS)}; got {name!r}.")
    return PROTOCOLS[name]


def check_seed(seed: int) -> None:
    """Raise `EngineError` unless `seed` is an int in [0, 2**32 - 1]."""
    if not is_seed(seed):
        raise EngineError(f"seed must be an int in [0, {2**32 - 1}]; got {seed!r}.")


def make_inner_folds(labels: ClipLabels, n_folds: int, *, by_speaker: bool, seed: int) -> list[Any]:
    """Split a training set for hyperparameter selection.

    Parameters
    ----------
    labels : ClipLabels
        The training set.
    n_folds : int
        The maximum number of folds. A very small training set gives fewer, or none.
    by_speaker : bool
        Whether to group by speaker, if there are several and all are known. Otherwise folds are stratified.
    seed : int
        The seed for stratified folds.

    Returns
    -------
    list of (train, test)
        Row indices. No recording is in both sets of a fold.
    """
    speakers = np.unique(labels.speaker)
    if by_speaker and len(speakers) > 1 and "" not in speakers:
        splits = GroupKFold(min(n_folds, len(speakers))).split(labels.recording, groups=labels.speaker)
        test_sets = [test for _, test in splits]
    else:
        _, first_rows, sources = np.unique(labels.source, return_index=True, return_inverse=True)
        source_sets = _split_stratified(labels.emotion[first_rows], min(n_folds, len(first_rows)), seed)
        test_sets = [np.flatnonzero(np.isin(sources, source_set)) for source_set in source_sets]
    folds = [(labels.find_training_rows(test), test) for test in test_sets]
    return [(train, test) for train, test in folds if len(np.unique(labels.emotion[train])) > 1]


def _split_stratified(emotions: np.ndarray, n_folds: int, seed: int) -> list[np.ndarray]:
    can_stratify = np.unique(emotions, return_counts=True)[1].max() >= n_folds
    splitter = (StratifiedKFold if can_stratify else KFold)(n_folds, shuffle=True, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # A rare emotion misses some folds.
        return [test for _, test in splitter.split(emotions, emotions)]
