"""Raters whose judgements were not collected on the page: systems, and listeners imported from files."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import sqlalchemy as sa

from analysis.completeness import find_unfinished_listeners
from listening_app.errors import StudyError
from listening_app.storage.schema import clips, judgements, raters
from listening_app.storage.schema import study as study_table
from listening_app.storage.study_directory import Study
from listening_app.study.rater_cache import cache_until_raters_change

LISTENER_CODE = re.compile(r"L[0-9]{4,}", re.IGNORECASE)
MAX_NAME_LENGTH = 100
MIN_DESIGN_SIZE = 3


@dataclass(frozen=True)
class Rater:
    """A row of the `raters` table, with its judgements.

    Attributes
    ----------
    responses : sequence of (int, str)
        Pairs of stimulus id and label. A label need not be among the study's emotions.
    probabilities : sequence of dict or None, optional
        For each of `responses`, the probability of each label, if there are any.
    measures : sequence of dict or None, optional
        Likewise, the value of each numeric column of a trial, such as `rt_ms` or `rating_valence`.
    """

    name: str
    kind: str
    provenance: dict[str, Any]
    responses: Sequence[tuple[int, str]]
    imported: bool = False
    included: bool = True
    simulated: bool = False
    probabilities: Sequence[Mapping[str, float] | None] = ()
    measures: Sequence[Mapping[str, float] | None] = ()


@dataclass(frozen=True)
class RaterStatus:
    """A stored rater's counts and inclusion.

    Attributes
    ----------
    answered, correct : int
        Numbers of judgements, with repeats.
    clip_count : int
        The number of distinct stimuli judged.
    complete : bool
        False for a listener who dropped out.
    excluded_by_hand : bool or None
        The experimenter's latest decision, if there is one. `exclusion_notes` lists all of them.
    exclusion : {"", "unfinished", "in the imported file", "by hand"}
        Why the rater is not included.
    """

    name: str
    kind: str
    imported: bool
    simulated: bool
    provenance: dict[str, Any]
    answered: int
    correct: int
    clip_count: int
    complete: bool
    excluded_by_hand: bool | None
    exclusion_notes: str
    exclusion: str

    @property
    def included(self) -> bool:
        return not self.exclusion

    @property
    def group(self) -> str | None:
        """The group that the imported file gave this listener, if any."""
        return self.provenance.get("group")


def check_rater_name(name: str) -> None:
    """Raise `StudyError` unless `name` is one printable line and differs from the listeners' codes."""
    if not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable():
        raise StudyError(
            f"A rater's name must be one line of 1 to {MAX_NAME_LENGTH} characters; got {name!r:.120}."
        )
    if LISTENER_CODE.fullmatch(name):
        raise StudyError(
            f"Names like {name} are reserved for this study's own listeners. Add a prefix, or use "
            "`earbench merge` for another copy of the study.",
            parameters={"name": "PREFIX"},
        )


def store_raters(study: Study, new_raters: Sequence[Rater]) -> None:
    """Call `insert_raters` in a transaction of its own."""
    with study.db.begin_write() as connection:
        insert_raters(connection, new_raters)


def insert_raters(connection: sa.Connection, new_raters: Sequence[Rater], *, replace: bool = False) -> None:
    """Insert raters with their judgements.

    Parameters
    ----------
    connection : sqlalchemy.Connection
        A write transaction.
    new_raters : sequence of Rater
        A system that the study evaluated itself replaces its earlier judgements.
    replace : bool, default=False
        Whether an imported rater may replace one of the same name and kind. Decisions by hand are kept.
    """
    stored = {row.name.casefold(): row for row in connection.execute(sa.select(raters))}
    # SQLite would reuse the ids of replaced judgements, which `rater_cache` could not then detect.
    last_id = connection.scalar(sa.select(sa.func.max(judgements.c.id))) or 0
    rater_rows, column_names = [], raters.c.keys()
    for rater in new_raters:
        row: dict[str, Any] = {name: vars(rater).get(name) for name in column_names}
        if rater.imported:
            check_rater_name(rater.name)
        if old := stored.get(rater.name.casefold()):
            _check_replaceable(old, rater, replace)
            connection.execute(sa.delete(raters).filter_by(name=old.name))
            if rater.imported:  # The old `imported_at` tells which copies may hold the rater.
                row["provenance"] = old.provenance | rater.provenance
                row["provenance"]["imported_at"] = old.provenance["imported_at"]
                row["included"] = not old.provenance.get("excluded_by_hand", not rater.included)
        rater_rows.append(row)
    judgement_rows: list[dict[str, Any]] = [
        {"rater": rater.name, "clip_id": clip_id, "response": response}
        | {"probabilities": probabilities, "measures": measures}
        for rater in new_raters
        for (clip_id, response), probabilities, measures in zip(
            rater.responses,
            rater.probabilities or [None] * len(rater.responses),
            rater.measures or [None] * len(rater.responses),
            strict=True,
        )
    ]
    for judgement_id, judgement_row in enumerate(judgement_rows, last_id + 1):
        judgement_row["id"] = judgement_id
    connection.execute(sa.insert(raters), rater_rows)
    connection.execute(sa.insert(judgements), judgement_rows)


def _check_replaceable(old: sa.Row, new: Rater, replace: bool) -> None:
    if (old.kind, old.imported) != (new.kind, new.imported):
        raise StudyError(
            f"The study has {'an imported' if old.imported else 'its own'} {old.kind} named {old.name}, and "
            "nothing was stored. Import under another name, or use `earbench raters rename`.",
            parameters={"name": "NAME"},
        )
    if new.imported and not replace:
        raise StudyError(
            f"The study already has judgements by {old.name}, and nothing was stored. If this is another "
            f"{old.kind}, set name; to replace those judgements with the file's, set replace.",
            parameters={"replace": True},
        )


def list_rater_statuses(connection: sa.Connection) -> list[RaterStatus]:
    """Return the status of every system and imported listener, sorted by kind and then by name."""
    query = sa.select(
        raters,
        sa.func.count().label("answered"),
        sa.func.sum(judgements.c.response == clips.c.truth, type_=sa.Integer).label("correct"),
        sa.func.count(judgements.c.clip_id.distinct()).label("clip_count"),
    )
    query = query.select_from(raters).join(judgements).join(clips).group_by(raters.c.name)
    rows = connection.execute(query.order_by(raters.c.kind, raters.c.name)).all()
    dropout_names = _find_dropouts(connection, [row for row in rows if row.kind == "listener"])
    return [_build_status(row, complete=row.name not in dropout_names) for row in rows]


@cache_until_raters_change
def get_cached_statuses(_study: Study, connection: sa.Connection) -> Sequence[RaterStatus]:
    """Return `list_rater_statuses(connection)`, computed again only if a rater has changed."""
    return list_rater_statuses(connection)


def _find_dropouts(connection: sa.Connection, listener_rows: Sequence[sa.Row]) -> set[str]:
    """Apply `find_unfinished_listeners` to the listeners of each imported file name."""
    counts_by_source: dict[str | None, dict[str, int]] = defaultdict(dict)
    for row in listener_rows:
        counts_by_source[row.provenance.get("source")][row.name] = row.clip_count
    list_size = connection.execute(sa.select(study_table.c.list_size)).scalar_one()
    dropout_names: set[str] = set()
    for counts in counts_by_source.values():
        if len(counts) < MIN_DESIGN_SIZE:  # Too few to show a design: add a listener with one whole list.
            counts[""] = clip_count = list_size
        else:
            query = sa.select(sa.func.count(judgements.c.clip_id.distinct()))
            clip_count = connection.execute(query.where(judgements.c.rater.in_(counts))).scalar_one()
        # If the listeners did not all judge the same stimuli, each may have been given one list.
        for expected_count in (clip_count, min(clip_count, list_size)):
            if names := find_unfinished_listeners(counts, expected_count):
                dropout_names.update(names)
                break
    return dropout_names


def _build_status(row: sa.Row, *, complete: bool) -> RaterStatus:
    values: dict[str, Any] = row._asdict() | {"complete": complete}
    values["excluded_by_hand"] = row.provenance.get("excluded_by_hand")
    values["exclusion_notes"] = row.provenance.get("exclusion_notes", "")
    if values["excluded_by_hand"] is not None:
        values["exclusion"] = "by hand" if values["excluded_by_hand"] else ""
    elif complete or row.provenance.get("has_included"):
        values["exclusion"] = "" if row.included else "in the imported file"
    else:
        values["exclusion"] = "unfinished"
    return RaterStatus(**{field.name: values[field.name] for field in fields(RaterStatus)})


def get_system_responses(study: Study, clip_ids: Collection[int] | None = None) -> dict[str, dict[int, str]]:
    """Return each included system's first response by name and stimulus id, for `clip_ids` or for all."""
    query = sa.select(*judgements.c["rater", "clip_id", "response"]).join(raters)
    query = query.where(raters.c.kind == "system", raters.c.included)
    if clip_ids is not None:
        query = query.where(judgements.c.clip_id.in_(clip_ids))
    responses: dict[str, dict[int, str]] = {}
    for row in study.db.fetch_rows(query.order_by(judgements.c.rater, judgements.c.id)):
        responses.setdefault(row.rater, {}).setdefault(row.clip_id, row.response)
    return responses


def format_protocol(provenance: dict[str, Any]) -> str:
    """Return the evaluation protocol in `provenance`; it is empty for imported judgements."""
    suffix = ", normalised per speaker" if provenance.get("normalised_per_speaker") else ""
    return provenance.get("protocol", "") + suffix
