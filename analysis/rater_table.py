"""Collect each rater's attributes from the rows of judgements and from a table of raters."""

import logging

import pandas as pd

from analysis.columns import (
    ANONYMOUS,
    DESIGN_ATTRIBUTES,
    NUMERIC_COLUMNS,
    RATER_ATTRIBUTES,
    TRAINING_ATTRIBUTES,
    is_rater_attribute,
)
from analysis.encoding import find_identified_rows
from analysis.errors import TableError
from analysis.io.categoricals import decode_categories, drop_duplicate_rows, find_first_positions, get_codes
from analysis.io.cells import format_cell


def build_rater_table(table: pd.DataFrame, raters: pd.DataFrame | None, source: str) -> pd.DataFrame:
    """Take each rater's attributes from their first row in `table`, and fill the gaps from `raters`."""
    codes, distinct = get_codes(table["rater"])
    first_rows = decode_categories(table.iloc[find_first_positions(codes, len(distinct))])
    first_rows = first_rows[find_identified_rows(first_rows)]
    for name in (name for name in table if name.startswith("q_") or name in DESIGN_ATTRIBUTES):
        ids = drop_duplicate_rows(table[["rater", name]].dropna(), ["rater", name])["rater"]
        if ids[ids != ANONYMOUS].duplicated().any():
            problem = f"{source}: {name.removeprefix('q_')} varies within a rater, so it cannot group them."
            if name not in DESIGN_ATTRIBUTES:
                raise TableError(problem)
            logging.getLogger(__name__).warning(problem)  # Another tool's column of that name.
            first_rows = first_rows.drop(columns=name)
    parts = [first_rows, *([] if raters is None else [raters])]
    names = ["rater", "kind", *(name for part in parts for name in part if is_rater_attribute(name))]
    columns = [*dict.fromkeys([*names, *RATER_ATTRIBUTES])]
    rows = pd.concat(part.astype(object) for part in parts).reindex(columns=columns)
    merged = rows.mask(rows == "").groupby("rater").first()
    attributes = {
        name: column.astype(float) if name in NUMERIC_COLUMNS else column.map(format_cell).astype(str)
        for name, column in merged.items()
    }
    for name, values in TRAINING_ATTRIBUTES.items():  # Other tools use these names for other purposes.
        column = attributes[name].str.lower()
        attributes[name] = column.where(column.isin(values) & (attributes["kind"] == "system"), "")
    imported_ids = [rater for part in parts for rater in part.loc[part["imported"], "rater"]]
    return pd.DataFrame(attributes | {"imported": merged.index.isin(imported_ids)})
