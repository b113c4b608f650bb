"""Erase a listener, leave a tombstone, and mark the copies that may still contain them."""

import json
from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert

from listening_app.storage import schema
from listening_app.storage.file_guard import ORPHANED_WAL_SUFFIX
from listening_app.storage.schema import copies, judgements, listeners, raters, tombstones, withdrawals
from listening_app.storage.study_directory import Study
from listening_app.study.errors import RequestError
from listening_app.study.tokens import compute_fingerprint

MIN_IDENTIFYING_RESPONSES = 10  # Two listeners can share a shorter sequence by chance.


def withdraw_listener(study: Study, listener_id: int) -> None:
    """Erase a listener, except for their code, the date and the fingerprint of their token."""
    with study.db.begin_write() as connection:
        erase_listener(connection, listener_id)
    study.db.checkpoint_wal()


def erase_listener(connection: sa.Connection, listener_id: int, day: str | None = None) -> None:
    """Erase a listener within a write transaction. `day` is the date of withdrawal, by default today."""
    listener = connection.execute(sa.select(listeners).filter_by(id=listener_id)).first()
    if listener is None:  # Pruned or withdrawn since the lookup; a repeated lookup tells which.
        raise RequestError("conflict", "The enrolment changed during the request. Please try again.")
    connection.execute(sa.delete(listeners).filter_by(id=listener_id))
    if listener.code:
        record_withdrawal(connection, listener.code, compute_fingerprint(listener.token), day)
        later_copies = sa.update(copies).where(copies.c.enrolled >= int(listener.code[1:]))
        connection.execute(later_copies.values(outdated=True))


def erase_imported_rater(connection: sa.Connection, name: str) -> None:
    """Erase an imported listener within a write transaction, so that a merge does not bring them back."""
    rater = connection.execute(sa.select(raters).filter_by(name=name)).one()
    number = connection.execute(sa.select(sa.func.count()).select_from(withdrawals)).scalar_one() + 1
    record_withdrawal(connection, f"imported-{number}", compute_rater_fingerprint(connection, rater))
    delete_imported_rater(connection, rater, withdrawn=True)


def delete_imported_rater(connection: sa.Connection, rater: sa.Row, *, withdrawn: bool) -> None:
    """Delete a row of `raters`. If `withdrawn`, mark the copies made since the import as outdated."""
    connection.execute(sa.delete(raters).filter_by(name=rater.name))
    if withdrawn:
        later_copies = sa.update(copies).where(copies.c.made_at >= rater.provenance.get("imported_at", ""))
        connection.execute(later_copies.values(outdated=True))
        connection.execute(sa.update(withdrawals).values(scrubbed=False))


def record_withdrawal(connection: sa.Connection, code: str, fingerprint: str, day: str | None = None) -> None:
    """Insert a withdrawal and its tombstone. `day` is an ISO date, by default today."""
    day = day or schema.get_timestamp()[:10]
    connection.execute(sa.insert(withdrawals).values(code=code, day=day, scrubbed=False))
    connection.execute(insert(tombstones).values(fingerprint=fingerprint, code=code).on_conflict_do_nothing())


def compute_rater_fingerprint(connection: sa.Connection, rater: sa.Row) -> str:
    """Return the fingerprint of an imported listener's responses, in the order of the imported file.

    A short sequence is qualified by the code in the rater's name (`PREFIX:CODE`). The name has no code if
    the export had a single listener.
    """
    query = sa.select(judgements.c.clip_id, judgements.c.response).filter_by(rater=rater.name).order_by("id")
    responses = [(clip_id, response) for clip_id, response in connection.execute(query)]
    needs_code = len(responses) < MIN_IDENTIFYING_RESPONSES and not is_single_listener_export(rater)
    return compute_response_fingerprint(responses, rater.name.rpartition(":")[2] if needs_code else "")


def is_single_listener_export(rater: sa.Row) -> bool:
    """Return whether `rater` looks like the only listener of a study's export, imported under a name."""
    return ":" not in rater.name and rater.provenance.get("source") == "judgements.csv"


def compute_response_fingerprint(responses: Sequence[tuple[int, str]], code: str) -> str:
    """Return "responses:COUNT:HASH" for a sequence of (clip id, response) and an optional listener code."""
    return f"responses:{len(responses)}:{compute_fingerprint(json.dumps([code, responses]))}"


def scrub_database(study: Study) -> None:
    """Checkpoint the WAL and VACUUM if any withdrawal has `scrubbed=False`.

    `secure_delete` overwrites a row, but not the stale copies left by page splits, and a long read can block
    the checkpoint. The server therefore calls this every few seconds. An orphaned WAL cannot be edited, so
    it is deleted.
    """
    codes = [row.code for row in study.db.fetch_rows(sa.select(withdrawals.c.code).filter_by(scrubbed=False))]
    if codes and study.db.checkpoint_wal():
        for path in study.directory.glob(f"{study.db.path.name}-wal{ORPHANED_WAL_SUFFIX}*"):
            path.unlink(missing_ok=True)
        study.db.vacuum()
        if study.db.checkpoint_wal():
            update = sa.update(withdrawals).where(withdrawals.c.code.in_(codes))
            study.db.execute_write(update.values(scrubbed=True))
