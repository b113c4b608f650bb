"""Pooling over listeners, which anonymous votes require, and over conditions."""

from dataclasses import replace

import numpy as np
import pandas as pd

from analysis.errors import TableError
from analysis.judgements import Judgements

POOLED_KIND = "votes"  # The `kind` of the row that pools all listeners' votes.


def make_unique_id(data: Judgements, name: str = "listeners") -> str:
    """Return `name` as the id of a summary row, with "*" appended until no rater has that id."""
    while name in data.all_raters.index.str.lower():
        name += "*"
    return name


def list_reported_raters(data: Judgements) -> pd.DataFrame:
    """Return `rater` and `kind` of each rater and, last, of the pooled votes if any vote is anonymous."""
    raters = data.raters[["kind"]].reset_index()
    if data.has_anonymous_votes:
        raters.loc[len(raters)] = [make_unique_id(data), POOLED_KIND]
    return raters


def check_listener_ids(data: Judgements, function: str, alternative: str) -> None:
    """Raise `TableError` if all listeners are anonymous. `alternative` names a function that needs no ids."""
    if data.has_anonymous_votes and not len(data.listeners):
        raise TableError(
            f"{function} needs listeners' ids, but the table has only anonymous vote counts. "
            f"Use {alternative}, or a table with one row per judgement and a column named rater."
        )


def select_stimuli(data: Judgements, mask: np.ndarray) -> Judgements:
    """Return the judgements and votes on the stimuli in `mask`. All indices are kept."""
    return replace(data.select_rows(mask[data.clip]), anonymous_votes=data.anonymous_votes * mask[:, None])


def mark_pooled_conditions(table: pd.DataFrame, data: Judgements) -> pd.DataFrame:
    """Add the column `pooled_conditions`, the number of conditions in `data`, if there are several."""
    return table.assign(pooled_conditions=len(data.conditions)) if len(data.conditions) > 1 else table
