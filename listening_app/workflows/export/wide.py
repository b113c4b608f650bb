"""The table with one row per listener and one column per stimulus."""

import logging

import numpy as np
import pandas as pd

from analysis.columns import CLEAN, RATING_PREFIX
from listening_app.workflows.export import codebook
from listening_app.workflows.export.tables import StudyTables
from listening_app.workflows.export.workbook import MAX_COLUMNS, Sheet


def build_wide_table(tables: StudyTables) -> Sheet | None:
    """Return the listeners' first responses and ratings, or None if a spreadsheet could not open them."""
    stimuli = tables.stimuli
    names = ["response", *(name for name in tables.judgements if name.startswith(RATING_PREFIX))]
    if (column_count := len(tables.listener_columns) + len(names) * len(stimuli)) > MAX_COLUMNS:
        logging.getLogger(__name__).warning(
            f"wide.csv is not written: it would have {column_count:,} columns, and a spreadsheet takes "
            f"{MAX_COLUMNS:,}. judgements.csv holds the same answers."
        )
        return None
    listeners = tables.raters[tables.raters["kind"] == "listener"].reset_index(drop=True)
    answers = tables.judgements[(tables.judgements["kind"] == "listener") & ~tables.judgements["retest"]]
    answers = answers[["rater", "clip", "condition", *names]].drop_duplicates(["rater", "clip", "condition"])
    row = pd.Index(listeners["rater"]).get_indexer(answers["rater"])
    keys = [pd.MultiIndex.from_frame(frame[["clip", "condition"]]) for frame in (stimuli, answers)]
    column = keys[0].get_indexer(keys[1])
    suffixes = stimuli["clip"]
    if (stimuli["condition"] != CLEAN).any():
        suffixes = suffixes + "@" + stimuli["condition"]

    blocks, columns = [listeners], list(tables.listener_columns)
    for name in names:
        cells = np.full((len(listeners), len(stimuli)), None, dtype=object)
        cells[row, column] = answers[name].to_numpy(dtype=object)
        described = [
            codebook.describe_wide_column(name, suffix, truth)
            for suffix, truth in zip(suffixes, stimuli["truth"], strict=True)
        ]
        blocks.append(pd.DataFrame(cells, columns=[item.name for item in described], dtype=object))
        columns += described
    return pd.concat(blocks, axis="columns"), columns
