"""Combine several typed sources into one, so that no rater is counted twice."""

import logging
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from analysis import conflicts
from analysis.columns import ANONYMOUS, PROBABILITY_PREFIX, TRAINING_ATTRIBUTES, get_probability_columns
from analysis.encoding import apply_rater_table, complete_table
from analysis.errors import TableError
from analysis.io.categoricals import decode_categories
from analysis.io.clip_names import unify_clip_names
from analysis.io.conditions import unify_conditions
from analysis.sources import Source

logger = logging.getLogger(__name__)


def combine_sources(sources: Sequence[Source], confirmed_labels: Collection[str] = ()) -> Source:
    """Concatenate typed `sources`, or raise `TableError` that names two of them which conflict.

    Parameters
    ----------
    sources : sequence of Source
        As `clean_sources` returns them.
    confirmed_labels : collection of str, default=()
        Labels that are not to be taken for misspellings of another source's.

    Returns
    -------
    Source
    """
    if len(sources) == 1:
        return sources[0]
    sources = _qualify_listener_codes([_prepare_source(source) for source in sources])
    names = [source.name for source in sources]
    table = _concatenate_tables([source.table for source in sources])
    study_conditions = [c for s in sources if s.study_id for c in s.table["condition"].unique()]
    table["condition"] = unify_conditions(table["condition"], study_conditions)
    table["clip"] = unify_clip_names(table, " and ".join(names))
    table = decode_categories(table)
    table = table.set_axis(table.index.set_names(["source", "line"]))
    conflicts.check_clips(table, names)
    conflicts.check_labels(table, names, confirmed_labels)
    conflicts.check_study_ids(table, names, [source.study_id for source in sources])
    conflicts.check_rater_ids(table, names)
    conflicts.check_no_copies(table, names)
    table = _merge_systems(table, names)
    _warn_of_pooled_votes(table, names)
    rater_tables = [source.raters for source in sources if source.raters is not None]
    absent_counts: Counter[str] = Counter()
    for source in sources:
        absent_counts.update(source.absent_counts)
    return Source(
        f"The combination of {', '.join(names)}",
        table.reset_index(drop=True),
        _concatenate_tables(rater_tables).reset_index(drop=True) if rater_tables else None,
        is_typed=True,
        absent_counts=absent_counts,
        inferred_unfinished=tuple(rater for source in sources for rater in source.inferred_unfinished),
        studies=tuple(study for source in sources for study in source.studies),
    )


def _prepare_source(source: Source) -> Source:
    """Add the default columns, and drop `p_…` columns of text, which another source may have as numbers."""
    table = decode_categories(apply_rater_table(complete_table(source.table), source.raters))
    probability_names = get_probability_columns(table).values()
    texts = [name for name in table if name.startswith(PROBABILITY_PREFIX) and name not in probability_names]
    return replace(source, table=table.drop(columns=texts))


def _concatenate_tables(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Concatenate `tables`, indexed by table and line. A column that a table lacks gets its empty value."""
    defaults: dict[str, object] = {
        name: "" for table in tables for name in table if pd.api.types.is_string_dtype(table[name].dtype)
    }
    defaults |= {name: x for name, x in [("count", 1), ("retest", False)] if any(name in t for t in tables)}
    completed = [t.assign(**{name: x for name, x in defaults.items() if name not in t}) for t in tables]
    return pd.concat(completed, keys=range(len(tables)))


def _qualify_listener_codes(sources: list[Source]) -> list[Source]:
    """Every study numbers its listeners from L0001. If there are several, prefix each code with its study."""
    directories: dict[str, Path] = {}
    for source in (source for source in sources if source.study_id):
        path = Path(source.name).absolute()
        directories.setdefault(source.study_id, path.parent if path.is_file() else path)
    if len(directories) < 2:
        return sources
    prefixes = {study_id: directory.name for study_id, directory in directories.items()}
    if len({prefix.lower() for prefix in prefixes.values()}) < len(prefixes):
        prefixes = {study_id: study_id for study_id in prefixes}
    logger.warning(f"Listeners' codes are prefixed with their study: {', '.join(prefixes.values())}.")

    def add_prefix(rows: pd.DataFrame, prefix: str) -> pd.DataFrame:
        is_code = (rows.get("kind", "listener") == "listener") & ~rows["imported"]
        return rows.assign(rater=rows["rater"].mask(is_code, f"{prefix}:" + rows["rater"]))

    def qualify_source(source: Source) -> Source:
        prefix = prefixes[source.study_id]
        raters = None if source.raters is None else add_prefix(source.raters, prefix)
        return replace(source, table=add_prefix(source.table, prefix), raters=raters)

    return [qualify_source(source) if source.study_id else source for source in sources]


def _merge_systems(table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """Keep one source's rows for each stimulus of a system that is in several, if the sources agree."""
    rows = table.assign(_source=table.index.get_level_values("source")).reset_index(drop=True)
    rows = rows[rows["kind"] == "system"]
    if (rows := rows[rows.groupby("rater")["_source"].transform("nunique") > 1]).empty:
        return table
    stimulus_keys = ["rater", "clip", "condition"]
    first_rows = rows.drop_duplicates(["_source", *stimulus_keys])
    for keys, columns in [
        (["rater"], ["included", "protocol", *TRAINING_ATTRIBUTES]),
        (stimulus_keys, ["response", *get_probability_columns(rows).values()]),
    ]:
        compared = first_rows.drop_duplicates(["_source", *keys]).filter([*keys, *columns, "_source"])
        distinct = compared[~compared.drop(columns="_source").round(4).duplicated()]
        if pair := conflicts.find_conflict(distinct, keys):
            first, second = (names[row["_source"]] for row in pair)
            raise TableError(
                f"{first} and {second} each have a system {pair[0]['rater']!r}, with different judgements or "
                "training. Rename it in one of them."
            )
    logger.warning(f"In several sources, and counted once: {', '.join(rows['rater'].unique())}.")
    repeats = rows.index[rows["_source"] != rows.groupby(stimulus_keys)["_source"].transform("first")]
    return table[~pd.RangeIndex(len(table)).isin(repeats)]


def _warn_of_pooled_votes(table: pd.DataFrame, names: Sequence[str]) -> None:
    raters = table.loc[table["kind"] == "listener", "rater"]
    indices = raters.index.unique("source")
    if len(indices) > 1 and (raters == ANONYMOUS).any():
        logger.warning(
            f"The listeners of {' and '.join(names[index] for index in indices)} are pooled. Anonymous votes "
            "do not show whether a listener is in both. If a source holds systems, give it a column kind."
        )
