"""Checks across sources. Each takes their concatenated table, indexed by `source` and `line`."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from analysis.columns import ANONYMOUS
from analysis.encoding import find_answered_rows, find_retest_rows
from analysis.errors import TableError
from analysis.io.cells import map_distinct
from analysis.io.labels import describe_similarity, is_variant
from analysis.io.normalisation import UNDECIDED, normalise_id

MIN_COPIED_ERRORS = 5  # Different listeners who make fewer errors can well give identical answers.


def find_conflict(rows: pd.DataFrame, keys: list[str]) -> list[dict[str, Any]] | None:
    """Return the first two of `rows` that are equal in `keys`, or None."""
    if (duplicates := rows[rows.duplicated(keys, keep=False)]).empty:
        return None
    matches = duplicates[(duplicates[keys] == duplicates[keys].iloc[0]).all(axis=1)]
    return matches.head(2).to_dict("records")


def check_clips(table: pd.DataFrame, names: Sequence[str]) -> None:
    """Raise `TableError` if two sources differ in a clip's truth or speaker, or in the spelling of an id."""
    clips = table[["clip", "truth", "speaker"]].drop_duplicates().reset_index()
    for column in ("truth", "speaker"):
        if pair := find_conflict(clips[clips[column] != ""].drop_duplicates(["clip", column]), ["clip"]):
            first, second = pair
            is_respelled = column == "truth" and is_variant(first[column], second[column])
            raise TableError(
                f"The clip {first['clip']!r} has the {column} {first[column]!r} in {names[first['source']]} "
                f"and {second[column]!r} in {names[second['source']]}. Correct one, "
                + ("map one label to the other, " if column == "truth" else "")
                + "or give different clips different ids.",
                parameters={"labels": {second[column]: first[column]}} if is_respelled else None,
            )
    for column in ("clip", "speaker"):
        _check_spellings(clips, column, names)


def check_labels(table: pd.DataFrame, names: Sequence[str], confirmed: Collection[str]) -> None:
    """Raise `TableError` if a source's label is a variant of a true label that only other sources have."""
    truths = table["truth"].drop_duplicates().reset_index().set_index("truth")["source"]
    for index, rows in table[["truth", "response"]].groupby(level="source"):
        labels = {*rows["truth"].unique(), *rows["response"].unique()}
        for label in sorted(labels - {"", UNDECIDED, *confirmed}):
            candidates = truths.index.difference(sorted(labels))
            similar = next((truth for truth in candidates if is_variant(label, truth)), None)
            # Labels that occur together in one source are known to differ.
            if similar and not (table.loc[truths[similar], ["truth", "response"]] == label).any(axis=None):
                raise TableError(
                    f"The label {label!r} of {names[index]} is not in {names[truths[similar]]}, and "
                    + describe_similarity(similar),
                    parameters={"labels": {label: similar}},
                )


def check_rater_ids(table: pd.DataFrame, names: Sequence[str]) -> None:
    """Raise `TableError` if a listener's id is in two sources, or a rater's id has two spellings."""
    raters = table[["rater", "kind"]].reset_index().drop_duplicates(["source", "rater"])
    raters = raters[raters["rater"] != ANONYMOUS]
    _check_spellings(raters, "rater", names)
    listener_ids = raters.loc[raters["kind"] == "listener", "rater"]
    if pair := find_conflict(raters[raters["rater"].isin(listener_ids)], ["rater"]):
        first, second = (names[row["source"]] for row in pair)
        raise TableError(
            f"{first} and {second} each have a rater {pair[0]['rater']!r}. If that is one listener, give "
            "only one source, or put the rows in one table; if two, rename one."
        )


def check_study_ids(table: pd.DataFrame, names: Sequence[str], study_ids: Sequence[str]) -> None:
    """Raise `TableError` if two sources hold listeners of one study, whose public export has other codes."""
    indices = table.index[(table["kind"] == "listener") & ~table["imported"]].unique("source")
    sources = pd.DataFrame({"name": names, "study": study_ids}).iloc[indices]
    if pair := find_conflict(sources[sources["study"] != ""], ["study"]):
        raise TableError(
            f"{pair[0]['name']} and {pair[1]['name']} come from one study, so its listeners could be counted "
            "twice. Give only one of them. For two copies of a study, use `earbench merge`."
        )


def check_no_copies(table: pd.DataFrame, names: Sequence[str]) -> None:
    """Raise `TableError` if a source repeats another's listeners under other ids, or as vote counts.

    A checksum of answers is the sum of their hashes, so that listeners have that of their vote counts. Only
    stimuli that listeners judged in several sources are compared.
    """
    is_vote = (table["kind"] == "listener") & find_answered_rows(table) & ~find_retest_rows(table)
    columns = ["rater", "clip", "condition", "truth", "response", "count"]
    votes = table[is_vote].filter(columns).reset_index("source").reset_index(drop=True)
    votes = votes[votes.groupby(["clip", "condition"])["source"].transform("nunique") > 1]
    votes = votes[(votes["rater"] == ANONYMOUS) | ~votes.duplicated(["rater", "clip", "condition"])]
    counts = votes["count"].to_numpy() if "count" in votes else np.ones(len(votes), dtype=int)
    hashes = pd.util.hash_pandas_object(votes[["clip", "condition", "response"]], index=False)
    votes = votes.assign(
        checksum=hashes * counts.astype(np.uint64), errors=(votes["response"] != votes["truth"]) * counts
    )
    for keys in (["source"], ["source", "rater"]):
        units = votes.groupby(keys)[["checksum", "errors"]].sum().reset_index()
        units = units[units["errors"] >= MIN_COPIED_ERRORS]
        is_copy = units.groupby("checksum")["source"].transform("nunique") > 1
        # Among many listeners a few are identical by chance, but not most of those of a source.
        is_copy &= is_copy.groupby(units["source"]).transform("mean") > 0.5
        copies = units[units["checksum"].isin(units.loc[is_copy, "checksum"])]
        if pair := find_conflict(copies.drop_duplicates(["source", "checksum"]), ["checksum"]):
            first, second = (names[row["source"]] for row in pair)
            raise TableError(
                f"{first} and {second} hold the same listeners' answers, errors included, which would be "
                "counted twice. Give only one of them."
            )


def _check_spellings(rows: pd.DataFrame, column: str, names: Sequence[str]) -> None:
    ids = rows.drop_duplicates(column)
    ids = ids.assign(key=map_distinct(ids[column], normalise_id, str)).drop_duplicates(["key", "source"])
    if pair := find_conflict(ids, ["key"]):
        first, second = (f"{row[column]!r} in {names[row['source']]}" for row in pair)
        raise TableError(
            f"The {column} ids {first} and {second} differ only in leading zeros, letter case or invisible "
            f"characters. If they are one {column}, spell them alike; if two, rename one."
        )
