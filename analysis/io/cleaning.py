"""Convert trials and tables of raters to the typed form, or name what is wrong."""

import logging
import unicodedata
from functools import partial

import pandas as pd

from analysis.columns import (
    ANONYMOUS,
    BOOLEAN_DEFAULTS,
    CLEAN,
    PROBABILITY_PREFIX,
    is_numeric_column,
    is_rater_attribute,
)
from analysis.errors import TableError
from analysis.io import labels
from analysis.io.categoricals import (
    decode_categories,
    drop_duplicate_rows,
    list_distinct,
    make_constant,
    map_categories,
    match_cells,
    replace_cells,
)
from analysis.io.cells import convert_to_text, map_distinct
from analysis.io.clip_names import unify_clip_names
from analysis.io.conditions import unify_conditions
from analysis.io.counts import apply_counts, mark_anonymous_rows
from analysis.io.normalisation import UNDECIDED, clear_missing, normalise_id
from analysis.io.options import ReadOptions
from analysis.io.probabilities import list_candidate_columns, match_probability_columns, parse_probabilities
from analysis.io.validation import check_ids, check_table_limits
from analysis.io.values import BOOLEANS, KINDS, decode_column, parse_numbers, reject_rows

logger = logging.getLogger(__name__)


def clean_judgements(rows: pd.DataFrame, source: str, options: ReadOptions) -> pd.DataFrame:
    """Validate trials, and convert them to the column types of `Judgements.table`.

    Parameters
    ----------
    rows : DataFrame
        Text, as `select_trials` returns it. Messages use its index as the line number.
    source : str
        The name of the data, for messages.
    options : ReadOptions
        Its `labels` and `systems` apply. `systems` may name raters who are not in `rows`.

    Returns
    -------
    DataFrame
        With one spelling per label and "" for a missing response. Text may be categorical.
    """
    if options.renames:
        labels.log_merged_truths(list_distinct(rows["truth"]), options.renames, source)
    rows = rows.assign(
        **{
            name: map_categories(rows[name], partial(unicodedata.normalize, "NFC"))
            for name in ("rater", "clip")
        },
        **{name: map_categories(rows[name], options.parse_label) for name in ("truth", "response")},
        condition=unify_conditions(rows["condition"])
        if "condition" in rows
        else make_constant(CLEAN, len(rows)),
    )
    if "count" in rows:
        rows = mark_anonymous_rows(decode_categories(rows))
    rows = _parse_kinds_and_probabilities(rows, source, options)
    if "count" in rows and (rows := apply_counts(rows, source)).empty:
        raise TableError(f"{source} holds no votes: every count is 0.")
    rows = _parse_optional_columns(rows, source)
    rows["speaker"] = _parse_speakers(rows) if "speaker" in rows else make_constant("", len(rows))

    for name in ("clip", "truth") if "count" in rows else ("rater", "clip", "truth"):
        if (is_empty := match_cells(rows[name], "".__eq__)).any():
            reject_rows(source, rows[is_empty], f"no {name}. Fill it in, or remove the row.")
    if (is_undecided := match_cells(rows["truth"], UNDECIDED.__eq__)).any():
        reject_rows(source, rows[is_undecided], "the truth cannot be “undecided”. Give one, or remove it.")
    check_table_limits(rows, source)
    rows["clip"] = unify_clip_names(rows, source)
    raters = drop_duplicate_rows(rows, ["rater", "kind"])
    clips = drop_duplicate_rows(rows, ["clip", "truth", "speaker"])
    for name, distinct in (("rater", raters), ("clip", clips), ("speaker", clips)):
        check_ids(distinct[name], name, source)
    labels.check_truths(rows, source, options.confirmed_labels)
    _check_single_valued(clips, "clip", "truth", source)
    _check_single_valued(raters, "rater", "kind", source)
    _check_single_valued(clips[clips["speaker"] != ""], "clip", "speaker", source)
    labels.check_responses(rows, source, options.confirmed_labels)
    return rows


def clean_raters(frame: pd.DataFrame, rater_ids: set[str], source: str) -> pd.DataFrame:
    """Validate and type a table like `raters.csv`. `rater_ids` are the ids in the judgements."""
    rows = decode_categories(convert_to_text(frame))
    if len(duplicates := rows[rows["rater"].duplicated()]):
        reject_rows(source, duplicates, f"{duplicates['rater'].iloc[0]!r} is there twice. Remove one.")
    unlisted = {normalise_id(rater): rater for rater in rater_ids - set(rows["rater"])}
    for line, rater in rows["rater"].items():
        if normalise_id(rater) in unlisted and rater not in rater_ids:
            raise TableError(
                f"{source}, line {line}: {rater!r} is {unlisted[normalise_id(rater)]!r} in the judgements. "
                "Excel drops leading zeros; spell the ids alike."
            )
    return decode_categories(_parse_optional_columns(rows, source))


def _parse_optional_columns(rows: pd.DataFrame, source: str) -> pd.DataFrame:
    """Convert the known optional columns to their types, and add the booleans that are absent."""
    columns = dict(rows.items())
    for name, column in rows.items():
        if is_numeric_column(name):
            columns[name] = parse_numbers(column, source)
        elif name == "hidden":
            columns[name] = map_distinct(column, lambda text: BOOLEANS.get(text.lower()), "boolean")
        elif name == "retest":
            columns[name] = decode_column(rows, name, BOOLEANS | {"": False}, source)
        elif is_rater_attribute(name):
            columns[name] = map_categories(column, clear_missing)
    for name, default in BOOLEAN_DEFAULTS.items():
        codes = BOOLEANS if default else BOOLEANS | {"": False}  # `included` must not be blank.
        columns[name] = decode_column(rows, name, codes, source) if name in rows else default
    return pd.DataFrame(columns, index=rows.index, copy=False)


def _parse_kinds_and_probabilities(rows: pd.DataFrame, source: str, options: ReadOptions) -> pd.DataFrame:
    """Type `kind` and the systems' `p_…` columns. Without `kind`, probabilities identify systems."""
    has_kind = "kind" in rows
    rows = rows.assign(
        kind=decode_column(rows, "kind", KINDS, source) if has_kind else make_constant("listener", len(rows))
    )
    systems = {unicodedata.normalize("NFC", name) for name in options.systems}
    if (is_named := match_cells(rows["rater"], systems.__contains__)).any():
        rows["kind"] = replace_cells(rows["kind"], is_named, pd.Series(make_constant("system", len(rows))))
    names = list_candidate_columns(rows)
    if not names or (has_kind and not (rows["kind"] == "system").any()):
        return rows
    rows = decode_categories(rows)
    known_labels = {*rows["truth"].unique(), *rows["response"].unique(), *options.confirmed_labels} - {""}
    cells = rows[names].where(rows["kind"] == "system", "") if has_kind else rows[names]
    if not (columns := match_probability_columns(cells, options.parse_label, known_labels, source)):
        if (rows["kind"] == "system").any():
            logger.warning(f"{source}: {names[0]} is not named after a label, so it is no probability.")
        return rows
    probabilities = parse_probabilities(cells, columns, source).add_prefix(PROBABILITY_PREFIX)
    has_probabilities = probabilities.iloc[:, 0].notna()
    if not has_kind:
        rows["kind"] = _infer_kinds(rows, has_probabilities, source)
    lacking = rows.loc[~has_probabilities & ~rows["response"].isin(["", UNDECIDED]), "rater"]
    if len(lacking := lacking[lacking.isin(rows.loc[has_probabilities, "rater"].unique())]):
        logger.warning(
            f"{source}, line {lacking.index[0]}: {lacking.iloc[0]!r} has probabilities in only some rows, so "
            "its responses are used instead."
        )
    return rows.drop(columns=list(columns)).assign(
        **{name: p.to_numpy() for name, p in probabilities.items()}
    )


def _infer_kinds(rows: pd.DataFrame, has_probabilities: pd.Series, source: str) -> pd.Series:
    """Take the raters of unknown kind as systems if each has probabilities, and as listeners if none has."""
    is_unknown = (rows["kind"] == "listener") & (rows["rater"] != ANONYMOUS)
    by_rater = has_probabilities[is_unknown].groupby(rows.loc[is_unknown, "rater"].to_numpy()).any()
    if not by_rater.any():
        return rows["kind"]
    if not by_rater.all():
        raise TableError(
            f"{source} has no column 'kind'. {by_rater.idxmax()!r} has probabilities, so it is a system, but "
            f"{by_rater.idxmin()!r} has none and could be a listener or a system. Add the column, or name "
            "every system.",
            parameters={"systems": by_rater.idxmax()},
        )
    logger.warning(f"{source} has no column 'kind'. Its raters have probabilities, so they count as systems.")
    return rows["kind"].mask(is_unknown, "system")


def _parse_speakers(rows: pd.DataFrame) -> pd.Series:
    """Clear missing-value markers. `NA` is an id if other speakers are named, but none for the same clip."""
    named = map_categories(rows["speaker"], clear_missing)
    is_marker = match_cells(rows["speaker"], lambda text: text.isalpha() and not clear_missing(text))
    if not is_marker.any() or not (is_named := match_cells(named, bool)).any():
        return named
    has_other_speaker = rows["clip"].isin(list_distinct(rows["clip"][is_named])).to_numpy()
    return replace_cells(named, is_marker & ~has_other_speaker, rows["speaker"])


def _check_single_valued(rows: pd.DataFrame, key: str, name: str, source: str) -> None:
    distinct = rows[[key, name]].drop_duplicates()
    if len(conflicts := distinct.loc[distinct[key].duplicated(), key]):
        values = distinct.loc[distinct[key] == conflicts.iloc[0], name]
        raise TableError(
            f"{source}: {key} {conflicts.iloc[0]!r} has two {name}s, {values.iloc[0]!r} on line "
            f"{values.index[0]} and {values.iloc[1]!r} on line {values.index[1]}. "
            f"Correct one, or give different {key}s different ids."
        )
