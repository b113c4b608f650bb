"""Erase withdrawn listeners from the copies that earbench keeps by itself.

These are the automatic backups, the backups made before a migration, and the recovered directories. Each
keeps its format and its other listeners, so only columns that every format has are used.
"""

import logging
import shutil
import sqlite3
import zipfile
import zlib
from contextlib import closing, suppress
from glob import escape
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert

from listening_app.errors import StudyError
from listening_app.storage import automatic_backups, schema
from listening_app.storage.backups import BACKUPS_DIRECTORY, create_archive
from listening_app.storage.database import Database
from listening_app.storage.file_guard import RECOVERY_PREFIX
from listening_app.storage.migration import MIGRATION_PREFIX
from listening_app.storage.outputs import STUDY_DATABASE
from listening_app.storage.schema import listeners, raters, tombstones, withdrawals
from listening_app.storage.study_directory import Study
from listening_app.study.digests import compute_erasure_digest
from listening_app.study.tokens import compute_fingerprint
from listening_app.study.withdrawal import compute_rater_fingerprint

COPY_ERRORS = (
    OSError,
    KeyError,
    StudyError,
    sa.exc.DatabaseError,
    sqlite3.Error,
    zipfile.BadZipFile,
    zlib.error,
)
_SELECT_IMPORTED = sa.select(*raters.c["name", "provenance"]).filter_by(kind="listener")

logger = logging.getLogger(__name__)


class CopyScrubber:
    """Apply the withdrawals of `study` to its copies.

    Attributes
    ----------
    failures : dict of Path to str
        A message for each copy that could not be scrubbed.
    """

    def __init__(self, study: Study) -> None:
        self._study = study
        self._checked_states: dict[Path, tuple[str, int]] = {}
        self.failures: dict[Path, str] = {}

    def scrub_copies(self, *, retry: bool = False) -> None:
        """Scrub each copy that is new, or older than an erasure. With `retry`, also those that failed."""
        if not (digest := compute_erasure_digest(self._study)):
            return
        failures = {}
        for path in _list_copies(self._study.directory):
            try:
                is_checked = self._checked_states.get(path) == (digest, path.stat().st_mtime_ns)
                if not is_checked or (retry and path in self.failures):
                    self._scrub_copy(path)
                elif path in self.failures:
                    failures[path] = self.failures[path]
            except COPY_ERRORS as error:
                self._study.db.verify_files()  # If the study itself has moved, the copy is not at fault.
                if path.name.startswith(automatic_backups.AUTOMATIC_PREFIX):
                    path.unlink(missing_ok=True)
                elif path.exists():
                    reason = str(getattr(error, "orig", error)).rstrip(".")
                    failures[path] = f"{path} may still hold a listener who withdrew: {reason}. Delete it."
                    if path not in self.failures:
                        logger.warning(failures[path])
            with suppress(FileNotFoundError):
                self._checked_states[path] = (digest, path.stat().st_mtime_ns)
        self.failures = failures

    def _scrub_copy(self, path: Path) -> None:
        if path.suffix != ".zip":
            self._scrub_database(path, force_vacuum=True)  # An earlier attempt may have ended before VACUUM.
            return
        with automatic_backups.stage_archive(path) as staged_path, zipfile.ZipFile(path) as archive:
            required_bytes = 3 * archive.getinfo(STUDY_DATABASE).file_size + path.stat().st_size
            if shutil.disk_usage(path.parent).free < 2 * required_bytes:
                raise StudyError("the disk has too little free space to rewrite it")
            database_path = Path(archive.extract(STUDY_DATABASE, staged_path.parent))
            if self._scrub_database(database_path):
                with create_archive(staged_path) as new_archive:
                    new_archive.write(database_path, STUDY_DATABASE)
                    for entry in archive.infolist():
                        if entry.filename != STUDY_DATABASE:
                            new_archive.writestr(entry.filename, archive.read(entry))
                with zipfile.ZipFile(staged_path) as new_archive:
                    if name := new_archive.testzip():
                        raise StudyError(f"{name} could not be read back")
        if path.name.startswith(MIGRATION_PREFIX):  # The log of copies has it.
            entry_update = sa.update(schema.copies).where(schema.copies.c.place.endswith(path.name))
            self._study.db.execute_write(entry_update.values(outdated=False))

    def _scrub_database(self, path: Path, *, force_vacuum: bool = False) -> bool:
        """Erase the withdrawn listeners in the database at `path`, and return whether it had any."""
        with closing(Database(path)) as db:
            with self._study.db.begin_read() as study_connection, db.begin_write() as connection:
                if connection.scalar(sa.select(schema.study.c.id)) != self._study.id:
                    return False
                query = sa.select(tombstones.c.fingerprint, withdrawals.c.day).join(withdrawals)
                days = {row.fingerprint: row.day for row in study_connection.execute(query)}
                erased_count = _erase_listeners(connection, days)
                erased_count += _erase_imported_listeners(connection, study_connection, days)
            if erased_count or force_vacuum:
                db.vacuum()
                if not db.checkpoint_wal():
                    raise StudyError("another program is reading it")
        return erased_count > 0


def _list_copies(study_directory: Path) -> list[Path]:
    """Return the archives and databases to scrub, with the oldest automatic backup first."""
    recovered_pattern = f"{RECOVERY_PREFIX}*/{STUDY_DATABASE}"
    return [
        *automatic_backups.list_automatic_backups(study_directory),
        *(study_directory / BACKUPS_DIRECTORY).glob(f"{MIGRATION_PREFIX}*.zip"),
        *study_directory.glob(recovered_pattern),
        *study_directory.parent.glob(f"{escape(study_directory.name)}-{recovered_pattern}"),
    ]


def _erase_listeners(connection: sa.Connection, days: dict[str, str]) -> int:
    """Erase the listeners whose fingerprint has a day of withdrawal in `days`, and return their number."""
    query = sa.select(*listeners.c["id", "code", "token"]).where(listeners.c.code.is_not(None))
    rows = {compute_fingerprint(row.token): row for row in connection.execute(query)}
    fingerprints = rows.keys() & days.keys()
    for fingerprint in fingerprints:
        connection.execute(sa.delete(listeners).filter_by(id=rows[fingerprint].id))
        code = rows[fingerprint].code
        connection.execute(insert(withdrawals).values(code=code, day=days[fingerprint], scrubbed=True))
        if sa.inspect(connection).has_table(tombstones.name):  # Format 0001 has none.
            connection.execute(insert(tombstones).values(fingerprint=fingerprint, code=code))
    return len(fingerprints)


def _erase_imported_listeners(
    connection: sa.Connection, study_connection: sa.Connection, days: dict[str, str]
) -> int:
    """Erase the imported listeners whom the study no longer has under any name, and return their number.

    Tombstones alone would miss one whose judgements were replaced between the copy and the erasure.
    """
    current, copied = (
        {(row.name, row.provenance.get("imported_at")): row for row in source.execute(_SELECT_IMPORTED)}
        for source in (study_connection, connection)
    )
    if not (missing := [row for key, row in copied.items() if key not in current]):
        return 0
    new_rows = [row for key, row in current.items() if key not in copied]
    renamed = {compute_rater_fingerprint(study_connection, row) for row in new_rows} - days.keys()
    names = [row.name for row in missing if compute_rater_fingerprint(connection, row) not in renamed]
    for name in names:
        connection.execute(sa.delete(raters).filter_by(name=name))
    return len(names)
