"""Turn listeners' votes into training targets."""

from collections.abc import Collection
from itertools import product

import numpy as np
import pandas as pd

from ser_engine.conditions import CLEAN
from ser_engine.corpora.emotions import UNDECIDED, standardise_emotion
from ser_engine.errors import EngineError
from ser_engine.evaluation.folds import Folds
from ser_engine.evaluation.protocols import ProtocolError
from ser_engine.evaluation.stimuli import Stimuli, find_stimulus_rows
from ser_engine.messages import format_truncated_list

VOTE_COLUMNS = ("clip", "response", "count")


def count_votes(
    system_name: str,
    votes: pd.DataFrame | None,
    stimuli: pd.DataFrame,
    *,
    all_emotions: Collection[str],
) -> pd.DataFrame:
    """Tabulate the decided votes for each stimulus.

    Parameters
    ----------
    system_name : str
        For the error if `votes` is None.
    votes : DataFrame or None
        The columns `clip`, `response`, `count` and optionally `condition`. Other clips' rows are ignored.
    stimuli : DataFrame
        The columns `clip`, `emotion` and optionally `condition`.
    all_emotions : collection of str
        The corpus's emotions before any selection. Votes for those that `stimuli` lacks are dropped.
        Votes for any other label are kept, even if no clip has that emotion.

    Returns
    -------
    DataFrame of shape (n_stimuli, n_labels)
        Counts, with the labels sorted and spelled as in `stimuli`.
    """
    if votes is None:
        message = f"{system_name} is trained on listeners' votes. Set votes to their judgements or counts."
        raise EngineError(message, parameters={"votes": "SOURCE"})
    counts = _validate_counts(votes)
    spellings = {standardise_emotion(name): name for name in stimuli["emotion"].unique()}
    responses = votes["response"].astype(object).fillna("")
    names = {response: standardise_emotion(str(response)) for response in responses.unique()}
    excluded = {"", UNDECIDED, *map(standardise_emotion, all_emotions)} - set(spellings)
    labels = responses.map(
        {key: spellings.get(name, name) for key, name in names.items() if name not in excluded}
    )
    keys = _build_keys(votes)
    table = (
        counts.groupby([keys.get_level_values(0), keys.get_level_values(1), labels])
        .sum()
        .unstack(fill_value=0)
    )
    table = table.reindex(_build_keys(stimuli), fill_value=0).reset_index(drop=True)
    return table.loc[:, table.any()].rename_axis(columns=None)


def check_training_votes(system_name: str, counts: pd.DataFrame, description: str) -> None:
    """Raise `EngineError` unless `counts`, of the training set `description`, has votes for two labels."""
    if len(labels := counts.columns[counts.any()]) < 2:
        actual = f"votes only for {labels[0]}" if len(labels) else "no votes"
        raise EngineError(
            f"{system_name} needs votes for two labels, and {description} has {actual}. "
            "Set votes to a source that covers more clips and speakers, in the training conditions.",
            parameters={"votes": "SOURCE"},
        )


def check_fold_votes(system_name: str, counts: pd.DataFrame, folds: Folds, stimuli: Stimuli) -> None:
    """Require unseen test speakers if the corpus has several, and votes in every training set."""
    speakers = set(folds.labels.speaker)
    if not folds.protocol.unseen_speakers and len(speakers) > 1 and "" not in speakers:
        reason = f"Under this protocol, {system_name} would be trained on votes for its test speakers."
        raise ProtocolError(reason, "speaker-kfold")
    for test, split in product(folds.test_sets, stimuli.splits):
        clips = folds.protocol.find_training_rows(folds.labels, test)
        test_clips = format_truncated_list(folds.clips["clip"].iloc[test], max_items=2)
        description = f"the training set ({', '.join(split.training)}) for {test_clips}"
        rows = find_stimulus_rows(stimuli.rows, split.training, clips)
        check_training_votes(system_name, counts.iloc[rows], description)


def find_majority_labels(counts: pd.DataFrame) -> np.ndarray:
    """Return each row's most voted label. A tie goes to the label with the smallest total in `counts`."""
    by_rarity = counts[counts.sum().sort_values(kind="stable").index]
    return np.array(by_rarity.idxmax(axis=1).tolist())


def _validate_counts(votes: pd.DataFrame) -> pd.Series:
    if not isinstance(votes, pd.DataFrame) or not set(VOTE_COLUMNS) <= set(votes.columns):
        raise EngineError(f"votes must be a DataFrame with the columns {', '.join(VOTE_COLUMNS)}.")
    counts = pd.to_numeric(votes["count"], errors="coerce").astype(float)
    if len(invalid := votes["count"][~counts.between(0, np.inf, inclusive="left")]):
        raise EngineError(f"Each count in votes must be a finite number >= 0; got {invalid.tolist()[0]!r}.")
    return counts


def _build_keys(table: pd.DataFrame) -> pd.MultiIndex:
    """Return each row's (clip, condition). A missing or empty condition is `CLEAN`."""
    conditions = (
        table.reindex(columns=["condition"])["condition"].astype(object).fillna("").replace("", CLEAN)
    )
    return pd.MultiIndex.from_arrays([table["clip"].astype(str), conditions.astype(str)])
