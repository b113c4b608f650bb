"""Decide which clips an evaluation needs in which conditions, and which conditions share a training set."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ser_engine.conditions import CLEAN
from ser_engine.errors import EngineError
from ser_engine.evaluation.folds import Folds

TRAINING_MODES = ("clean", "matched", "mixed")
_CLIP_COLUMNS = ["clip", "path", "emotion", "speaker", "audio_sha256"]


class ConditionSplit(NamedTuple):
    """The ids of the conditions in one training set, and of those that it is tested on."""

    training: tuple[str, ...]
    test: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Stimuli:
    """The stimuli of an evaluation.

    Attributes
    ----------
    table : DataFrame
        One row per stimulus: its clip's columns, `condition`, and `source`, the clip's row in `Folds.clips`.
    splits : list of ConditionSplit
        Each is fitted once per fold.
    rows : dict of str to ndarray of shape (n_clips,)
        For each condition, each clip's row in `table`, or -1 if that stimulus is not needed.
    """

    table: pd.DataFrame
    splits: list[ConditionSplit]
    rows: dict[str, np.ndarray]


def find_stimulus_rows(
    rows: dict[str, np.ndarray], conditions: Sequence[str], clips: np.ndarray
) -> np.ndarray:
    """Look up the clip indices `clips` in `rows`, a `Stimuli.rows`, for each of `conditions`."""
    indices = np.concatenate([rows[condition][clips] for condition in conditions])
    return indices[indices >= 0]


def plan_stimuli(
    folds: Folds,
    conditions: Sequence[str],
    training: str,
    *,
    only_clips: Collection[str] | None,
    normalise_speakers: bool,
) -> Stimuli:
    """List every clip in each training condition, and only the requested test clips in the others.

    `conditions` are ids. The other parameters are those of `evaluate`.
    """
    splits = _split_conditions(tuple(conditions), training)
    clips = folds.clips[_CLIP_COLUMNS].assign(source=np.arange(len(folds.clips)))
    is_tested = clips["source"].isin(np.concatenate(folds.test_sets))
    if only_clips is not None:
        is_tested &= clips["clip"].isin(only_clips)
    if normalise_speakers:
        is_tested = clips["speaker"].isin(clips["speaker"][is_tested])
    subsets = dict.fromkeys(conditions, clips[is_tested])
    subsets |= {condition: clips for split in splits for condition in split.training}
    table = pd.concat([subset.assign(condition=name) for name, subset in subsets.items()], ignore_index=True)
    rows = {condition: np.full(len(clips), -1) for condition in subsets}
    for condition, indices in table.groupby("condition").indices.items():
        rows[str(condition)][table["source"].iloc[indices]] = indices
    return Stimuli(table, splits, rows)


def _split_conditions(conditions: tuple[str, ...], training: str) -> list[ConditionSplit]:
    if training not in TRAINING_MODES:
        raise EngineError(f"training must be one of {', '.join(TRAINING_MODES)}; got {training!r}.")
    if training == "clean":
        return [ConditionSplit((CLEAN,), conditions or (CLEAN,))]
    if not conditions:
        raise EngineError(
            f"training={training!r} needs conditions, and there are none. Use clean training, or add one.",
            parameters={"conditions": "CONDITION"},
        )
    if training == "mixed":
        return [ConditionSplit(tuple(sorted(conditions)), conditions)]
    return [ConditionSplit((condition,), (condition,)) for condition in conditions]
