"""Parse the column `count`, which makes a row stand for that many anonymous votes."""

import logging
import re

import numpy as np
import pandas as pd

from analysis.columns import ANONYMOUS
from analysis.io.cells import map_distinct
from analysis.io.normalisation import is_missing
from analysis.io.validation import MAX_VOTES
from analysis.io.values import reject_rows

# 12, 12.0, or 1e+05 as R writes it. 1.000 and 1,000 do not match, since each could be 1 or 1000.
_COUNT_PATTERN = re.compile(r"\+?[0-9]+([.,]0{1,2}|[.,]0{4,}|([.,][0-9]+)?[eE]\+?[0-9]+)?")
_RENAME_REMEDY = "If the column holds something else, rename it."

logger = logging.getLogger(__name__)


def mark_anonymous_rows(rows: pd.DataFrame) -> pd.DataFrame:
    """Return text `rows` with `ANONYMOUS` as the rater, and a `kind`, where a count has no rater."""
    is_anonymous = map_distinct(rows["rater"], is_missing, bool)
    is_anonymous &= (rows["rater"] == "") | ~map_distinct(rows["count"], is_missing, bool)
    rows = rows.assign(rater=rows["rater"].mask(is_anonymous, ANONYMOUS))
    if "kind" in rows:
        rows["kind"] = rows["kind"].mask(
            is_anonymous & map_distinct(rows["kind"], is_missing, bool), "listener"
        )
    return rows


def apply_counts(rows: pd.DataFrame, source: str) -> pd.DataFrame:
    """Return `rows` with integer counts, and without those whose count is 0.

    A row with a rater is one judgement, so its count is 1 or empty. The exception is a table whose listeners
    all have one id, such as "crowd": its counts are anonymous votes.
    """
    rows = rows.assign(count=_parse_counts(rows, source))
    if (rows := rows[rows["count"] > 0]).empty:
        return rows
    if len(unnamed := rows[(rows["rater"] == ANONYMOUS) & (rows["kind"] == "system")]):
        reject_rows(source, unnamed, "a system has no rater. Give its name.")
    is_listener = rows["kind"] == "listener"
    listener_ids = rows.loc[is_listener, "rater"].unique()
    if len(listener_ids) == 1 and listener_ids[0] != ANONYMOUS and (rows["count"][is_listener] > 1).any():
        logger.warning(
            f"{source}: {listener_ids[0]!r} has counts above 1, which are taken as anonymous votes."
        )
        rows["rater"] = rows["rater"].mask(is_listener, ANONYMOUS)
    is_anonymous = rows["rater"] == ANONYMOUS
    if len(repeats := rows[~is_anonymous & (rows["count"] > 1)]):
        reject_rows(
            source,
            repeats,
            f"{repeats['rater'].iloc[0]!r} has a count of {repeats['count'].iloc[0]:,}, but a row with a "
            "rater is one judgement. Write a row for each judgement, or leave rater empty for listeners' "
            f"anonymous votes. {_RENAME_REMEDY}",
        )
    votes = rows.loc[is_anonymous & (rows["count"] > 1)].filter(["clip", "condition", "response"])
    if len(duplicates := votes[votes.duplicated()]):
        logger.warning(
            f"{source}, line {duplicates.index[0]}: an earlier row has the same clip and response. The "
            "counts of such rows are added up."
        )
    return rows


def _parse_counts(rows: pd.DataFrame, source: str) -> pd.Series:
    def parse_count(text: str) -> float:
        return float(text.replace(",", ".")) if _COUNT_PATTERN.fullmatch(text) else np.nan

    is_empty = map_distinct(rows["count"], is_missing, bool)
    if len(invalid := rows[is_empty & (rows["rater"] == ANONYMOUS)]):
        reject_rows(source, invalid, "no rater and no count. Give one of them; the count may be 0.")
    counts = map_distinct(rows["count"], parse_count, float).mask(is_empty, 1)
    if len(invalid := rows[~(counts <= MAX_VOTES) | (counts != counts.round())]):
        problem = (
            f"count is {invalid['count'].iloc[0]!r:.40}. Write a whole number of votes from 0 to "
            f"{MAX_VOTES:,}, without a thousands separator. {_RENAME_REMEDY}"
        )
        reject_rows(source, invalid, problem)
    return counts.astype(np.int64)
