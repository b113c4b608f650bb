"""The log of exports, reports and backups.

It shows which copies may still hold a listener who withdrew, and which a newer copy may replace.
"""

import logging
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from listening_app.errors import StorageError
from listening_app.storage.database import Database
from listening_app.storage.schema import copies, get_timestamp, study

DOWNLOAD_PREFIX = "earbench-download-"  # Of the temporary directories for the console's downloads.

logger = logging.getLogger(__name__)


@contextmanager
def log_copy(db: Database, kind: str, path: Path) -> Iterator[str]:
    """Log a copy before its data is read, so that no withdrawal can miss it.

    Parameters
    ----------
    db : Database
        The study's database.
    kind : {"export", "report", "backup"}
        The kind of copy.
    path : Path
        Where the copy is written.

    Yields
    ------
    str
        The copy's id. Its entry is deleted if the block raises an exception.
    """
    is_download = path.parent.name.startswith(DOWNLOAD_PREFIX)
    location = f"the console, as {path.stem}.zip" if is_download else str(path.resolve())
    copy_id, enrolled = secrets.token_hex(8), sa.select(study.c.enrolled).scalar_subquery()
    entry = sa.insert(copies).values(
        id=copy_id, kind=kind, place=location, made_at=get_timestamp(), outdated=False, enrolled=enrolled
    )
    try:
        db.execute_write(entry)
    except sa.exc.OperationalError as error:  # A full disk must not block a copy to another disk.
        logger.warning(f"The study could not log this {kind} ({error.orig}).")
    try:
        yield copy_id
    except BaseException:
        with suppress(sa.exc.OperationalError, StorageError):
            db.execute_write(sa.delete(copies).filter_by(id=copy_id))
        raise


def is_own_copy(db: Database, copy_id: str | None) -> bool:
    """Return whether `db` logged `copy_id`, and therefore holds every answer in that copy.

    The study's id is not enough: a study that was copied to a second computer, or restored from a backup,
    has the same id and other answers.
    """
    return bool(db.fetch_rows(sa.select(copies.c.id).filter_by(id=copy_id)))
