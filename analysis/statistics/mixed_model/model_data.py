"""The rows that a mixed model is fitted to: `correct`, and each judgement's level of each column."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from analysis.columns import CLEAN
from analysis.errors import TableError
from analysis.formatting import format_list
from analysis.io.cells import format_cell, map_distinct
from analysis.judgements import Judgements
from analysis.statistics.factors import categorise_labels

UNIT_COLUMNS = ("rater", "clip", "speaker")


def build_model_data(data: Judgements, factors: Mapping[str, pd.Categorical]) -> pd.DataFrame:
    """Return the listeners' judgements that have a level of each of `factors`, with `UNIT_COLUMNS`.

    Each factor has one value per counted judgement. Unused levels are removed.
    """
    units = data.raters.index, data.clips.index, data.clips["speaker"]
    columns = {
        name: pd.Categorical(ids)[indices]
        for name, ids, indices in zip(UNIT_COLUMNS, units, (data.rater, data.clip, data.clip), strict=True)
    }
    rows = pd.DataFrame({**columns, **factors})[data.by_listener].dropna()
    rows = pd.DataFrame({name: column.cat.remove_unused_categories() for name, column in rows.items()})
    return rows.assign(correct=data.correct[rows.index]).reset_index(drop=True)


def read_factors(data: Judgements, names: Sequence[str]) -> dict[str, pd.Categorical]:
    """Return each counted judgement's level of the columns `names`, except for `UNIT_COLUMNS`."""
    return {name: _read_factor(data, name) for name in names if name not in UNIT_COLUMNS}


def _read_factor(data: Judgements, name: str) -> pd.Categorical:
    if name in data.raters:
        values, indices = data.raters[name], data.rater
    elif name in data.table and name != "correct":
        values, indices = data.table[name], data.row
    else:
        candidates = format_list([column for column in data.table if column != "correct"], 30)
        raise TableError(f"The model names {name!r}, which is no column. The table has {candidates}.")
    labels = map_distinct(values, lambda value: format_cell(value) or None, object)
    labels = categorise_labels(labels, np.iinfo(int).max).array
    return labels.reorder_categories(sorted(labels.categories, key=lambda level: level != CLEAN))[indices]
