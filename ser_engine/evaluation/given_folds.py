"""The protocol "given": the folds, or the train and test split, in a corpus's column `fold`."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from ser_engine.corpora import Corpus
from ser_engine.errors import EngineError
from ser_engine.evaluation.protocols import Protocol, ProtocolError
from ser_engine.messages import format_truncated_list

_ROLE_PATTERNS = {
    "train": r"train(ing)?",
    "development": r"dev(el(opment)?)?|val(id(ation)?)?",
    "test": r"test(ing)?|eval(uation)?",
}


def read_given_folds(corpus: Corpus) -> tuple[Protocol, pd.DataFrame, list[str]]:
    """Interpret the column `fold`.

    If a value is ``train``, there is one split: it tests ``test``, or else the development set, and uses no
    other clips. Otherwise each value is tested after training on all the others.

    Returns
    -------
    protocol : Protocol
        It has `unseen_speakers` if every speaker is known and in one fold.
    clips : DataFrame
        The clips that are used.
    notes : list of str
    """
    if "fold" not in corpus.clips:
        raise EngineError(
            f"The protocol given needs each clip's fold, and {corpus.name} has no column fold, split or "
            "partition. Add one to its manifest, or name the column.",
            parameters={"columns": {"fold": "COLUMN"}},
        )
    clips, values = corpus.clips, sorted(set(corpus.clips["fold"]) - {""})
    if training_values := _find_values(values, "train"):
        test_values = _find_values(values, "test") or _find_values(values, "development")
        roles = dict.fromkeys(training_values, "train") | dict.fromkeys(test_values, "test")
        clips = clips.assign(fold=clips["fold"].map(roles).fillna(""))
    is_used = clips["fold"] != ""
    if clips["fold"][is_used].nunique() < 2:
        expected = "at least two folds, or train and test"
        actual = format_truncated_list(values) or "none"
        raise ProtocolError(f"The column fold of {corpus.name} must have {expected}; got {actual}.")
    notes = []
    if unused := format_truncated_list(sorted(set(corpus.clips["fold"][~is_used].replace("", "empty")))):
        notes.append(f"{(~is_used).sum():,} clips are neither trained on nor tested. Their fold: {unused}.")
    clips = clips[is_used]
    fold_counts = clips.groupby("speaker")["fold"].nunique()
    if shared := format_truncated_list(filter(None, fold_counts.index[fold_counts > 1])):
        notes.append(f"The given folds test speakers that they also train on: {shared}.")
    are_disjoint = not shared and "" not in fold_counts
    split = _split_train_test if training_values else "fold"
    return Protocol(split, needs_speakers=are_disjoint, unseen_speakers=are_disjoint), clips, notes


def list_tested_clips(corpus: Corpus, protocol: str) -> pd.DataFrame:
    """Return the rows of ``corpus.clips`` that "given" tests, or all of them under any other `protocol`."""
    if protocol != "given":
        return corpus.clips
    definition, clips, _ = read_given_folds(corpus)
    return clips.iloc[np.sort(np.concatenate(definition.list_test_sets(clips, 0)))]


def _find_values(values: Iterable[str], role: str) -> list[str]:
    return [value for value in values if re.fullmatch(_ROLE_PATTERNS[role], value, re.IGNORECASE)]


def _split_train_test(clips: pd.DataFrame, _seed: int) -> list[np.ndarray]:
    return [np.flatnonzero(clips["fold"] == "test")]
