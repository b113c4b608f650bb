"""Rename, exclude, restore and erase imported raters."""

from collections.abc import Sequence

import sqlalchemy as sa

from listening_app.errors import StudyError
from listening_app.storage.schema import get_timestamp, judgements, raters
from listening_app.storage.study_directory import Study
from listening_app.study import withdrawal
from listening_app.study.copy_scrubbing import CopyScrubber
from listening_app.study.raters import check_rater_name


def rename_rater(connection: sa.Connection, old_name: str, new_name: str) -> None:
    """Rename an imported rater within a write transaction."""
    _find_imported_rater(connection, old_name)
    check_rater_name(new_name)
    other_names = connection.scalars(sa.select(raters.c.name).where(raters.c.name != old_name))
    if new_name.casefold() in map(str.casefold, other_names.all()):
        raise StudyError(f"The study already has a rater named {new_name}. Choose another name.")
    connection.exec_driver_sql("PRAGMA defer_foreign_keys = ON")  # Until the end of the transaction.
    connection.execute(sa.update(raters).filter_by(name=old_name).values(name=new_name))
    connection.execute(sa.update(judgements).filter_by(rater=old_name).values(rater=new_name))


def record_decision(study: Study, names: Sequence[str], *, excluded: bool, reason: str) -> None:
    """Exclude or restore imported raters, all or none.

    Parameters
    ----------
    study : Study
        The open study.
    names : sequence of str
        The raters' exact names.
    excluded : bool
        False restores them, which overrides both the imported file and the rule for drop-outs.
    reason : str
        It is appended, with the time, to each rater's `exclusion_notes`.
    """
    if not reason.strip():
        raise StudyError("reason must not be empty: it is exported with the decision.")
    note = f"{get_timestamp()} {'excluded' if excluded else 'restored'}: {reason.strip()}"
    with study.db.begin_write() as connection:
        for name in dict.fromkeys(names):
            provenance = _find_imported_rater(connection, name).provenance
            notes = " | ".join(filter(None, [provenance.get("exclusion_notes"), note]))
            provenance |= {"excluded_by_hand": excluded, "exclusion_notes": notes}
            update = sa.update(raters).filter_by(name=name)
            connection.execute(update.values(included=not excluded, provenance=provenance))


def erase_raters(study: Study, names: Sequence[str], *, scrub_copies: bool = True) -> bool:
    """Erase imported raters, all or none, and mark the copies made since their import as outdated.

    Parameters
    ----------
    study : Study
        The open study.
    names : sequence of str
        The raters' exact names. A listener counts as withdrawn.
    scrub_copies : bool, default=True
        Whether to erase listeners from earbench's own backups too. A server does that in the background.

    Returns
    -------
    bool
        Whether the file was rewritten. If a long read prevented that, `withdrawal.scrub_database` does it.
    """
    with study.db.begin_write() as connection:
        for name in dict.fromkeys(names):
            if (rater := _find_imported_rater(connection, name)).kind == "listener":
                withdrawal.erase_imported_rater(connection, name)
            else:
                withdrawal.delete_imported_rater(connection, rater, withdrawn=True)
    study.db.vacuum()  # An erased system leaves no withdrawal that would make `scrub_database` do this.
    withdrawal.scrub_database(study)
    if scrub_copies:
        CopyScrubber(study).scrub_copies()
    return study.db.checkpoint_wal()


def _find_imported_rater(connection: sa.Connection, name: str) -> sa.Row:
    if rater := connection.execute(sa.select(raters).filter_by(name=name, imported=True)).first():
        return rater
    raise StudyError(
        f"The study has no imported rater named {name!r}, and nothing was changed. "
        "The console and an export's raters.csv list the names."
    )
