"""Read every answer of a study's listeners, imported raters and systems into one typed table."""

import json
from collections.abc import Iterator, Sequence

import pandas as pd
import sqlalchemy as sa

from analysis.columns import PROBABILITY_PREFIX, RATING_PREFIX
from listening_app.storage.schema import judgements, listeners, raters, trials

_ROWS_PER_FETCH = 50_000
_TRIAL_INTEGERS = ("position", "rt_ms", "plays", "confidence")
_TRIAL_DTYPES = dict.fromkeys(_TRIAL_INTEGERS, "Int64") | {"hidden": "boolean", "answered_at": "str"}


def read_answers(
    connection: sa.Connection, emotions: Sequence[str], scale_names: Sequence[str]
) -> pd.DataFrame:
    """Return one row per answer, the enrolled listeners' first.

    The columns are `rater`, `clip_id`, `response`, those of a trial, `rating_NAME` for each of `scale_names`
    and each imported scale, and `p_LABEL` if any rater has probabilities, first for `emotions`.
    """
    ratings = {RATING_PREFIX + name: trials.c.ratings[name].as_integer() for name in scale_names}
    dtypes = {"rater": "str", "clip_id": "int64", "response": "str", **_TRIAL_DTYPES, "retest": "boolean"}
    dtypes |= dict.fromkeys(ratings, "Int64")
    trial_query = (
        sa.select(listeners.c.code, *trials.c["clip_id", "response", *_TRIAL_DTYPES, "retest"])
        .add_columns(*ratings.values())
        .join_from(listeners, trials)
        .where(listeners.c.code.is_not(None), trials.c.response.is_not(None))
        .order_by(listeners.c.id, trials.c.position)
    )
    other_query = (
        sa.select(*judgements.c["rater", "clip_id", "response", "probabilities", "measures"])
        .join_from(judgements, raters)
        .order_by(raters.c.kind, raters.c.name, judgements.c.id)
    )
    table = pd.concat(_fetch_frames(connection, trial_query, dtypes), ignore_index=True)
    other_dtypes = {name: dtypes[name] for name in ("rater", "clip_id", "response")}
    other_dtypes |= dict.fromkeys(["probabilities", "measures"], "object")
    others = pd.concat(_fetch_frames(connection, other_query, other_dtypes), ignore_index=True)
    others.index += len(table)
    probabilities, measures = (others.pop(name).dropna() for name in ("probabilities", "measures"))
    table = pd.concat([table, others]).astype(dtypes).fillna({"retest": False})
    for name, values in _parse_documents(measures).items():
        column = values.reindex(table.index).astype("Float64")
        column = column.fillna(table[name].astype("Float64")) if name in table else column
        is_integer = (values.dropna() % 1 == 0).all() and values.abs().max() < 2**53
        table[name] = column.astype("Int64") if is_integer else column
    return table.join(_expand_probabilities(probabilities, emotions))


def _fetch_frames(
    connection: sa.Connection, query: sa.Select, dtypes: dict[str, str]
) -> Iterator[pd.DataFrame]:
    """Yield the rows of `query` as typed frames of `_ROWS_PER_FETCH`; at least one, which may be empty.

    As Python objects, the rows take several times the memory of the frames.
    """
    result = connection.execute(query)
    while True:
        # The driver's plain tuples: a million of SQLAlchemy's rows keep the garbage collector busy.
        rows = result.cursor.fetchmany(_ROWS_PER_FETCH)
        frame = pd.DataFrame(rows, columns=list(dtypes), dtype=object)
        for name in ("rater", "response"):  # Equal strings then share one object.
            frame[name] = frame[name].astype("category")
        yield frame.astype(dtypes)
        if len(rows) < _ROWS_PER_FETCH:
            return


def _parse_documents(documents: pd.Series) -> pd.DataFrame:
    return pd.DataFrame(map(json.loads, documents), index=documents.index, dtype=float)


def _expand_probabilities(documents: pd.Series, emotions: Sequence[str]) -> pd.DataFrame:
    """Return a column for each label in the JSON objects `documents`. A label that one lacks gets 0."""
    table = _parse_documents(documents)
    labels = [] if table.empty else [*emotions, *table.columns.difference(emotions)]
    return table.reindex(columns=labels).fillna(0.0).add_prefix(PROBABILITY_PREFIX)
