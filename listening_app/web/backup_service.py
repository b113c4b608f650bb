"""The server's thread that makes automatic backups, and erases withdrawn listeners from earlier ones."""

import logging
import sqlite3
import threading
import time
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa

from listening_app.errors import StorageError, StudyError
from listening_app.storage import automatic_backups
from listening_app.storage.study_directory import Study
from listening_app.study.copy_scrubbing import CopyScrubber
from listening_app.study.digests import compute_data_digest

BACKUP_INTERVAL_SECONDS = 600
FIRST_BACKUP_DELAY_SECONDS = 60
SCRUB_INTERVAL_SECONDS = 2
BACKUP_ERRORS = (OSError, StudyError, sa.exc.DatabaseError, sqlite3.Error)

logger = logging.getLogger(__name__)


class BackupService:
    """The automatic backups of `study`. They only read its database, so no answer waits for them."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._scrubber = CopyScrubber(study)
        self._stop_event = threading.Event()
        self._error_message = ""

    def list_warnings(self) -> list[str]:
        """Return a message for a failed backup, and for each copy that could not be scrubbed."""
        return [*filter(None, [self._error_message]), *self._scrubber.failures.values()]

    def list_backup_times(self) -> list[str]:
        """Return the ISO 8601 timestamp of each automatic backup, oldest first."""
        return [automatic_backups.parse_backup_time(path).isoformat() for path in self._list_backups()]

    def back_up_if_changed(self) -> None:
        """Make a backup unless the newest one has the same data. A failure is logged once, not raised."""
        try:
            digest, backups = compute_data_digest(self._study), self._list_backups()
            if self._error_message or not (backups and backups[-1].stem.endswith(digest)):
                automatic_backups.write_automatic_backup(self._study.db, digest, self._raise_if_stopping)
            self._error_message = ""
        except CancelledError, StorageError:  # StorageMonitor reports the latter.
            pass
        except BACKUP_ERRORS as error:
            message = f"The automatic backup failed. {getattr(error, 'orig', error)}"
            if not self._error_message:
                logger.error(message)
            self._error_message = message

    @contextmanager
    def run_in_background(self) -> Iterator[None]:
        """Run until the block exits. An unfinished backup is then abandoned, but scrubbing is completed."""
        thread = threading.Thread(target=self._run_loop, daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._stop_event.set()
            thread.join()

    def _run_loop(self) -> None:
        automatic_backups.remove_staging_directories(self._study.directory)
        due_time, is_stopping = time.monotonic() + FIRST_BACKUP_DELAY_SECONDS, False
        while not is_stopping:
            is_stopping = self._stop_event.wait(SCRUB_INTERVAL_SECONDS)
            if is_due := not is_stopping and time.monotonic() >= due_time:
                self.back_up_if_changed()
                due_time = time.monotonic() + BACKUP_INTERVAL_SECONDS
            with suppress(*BACKUP_ERRORS):  # Retried in the next iteration.
                self._scrubber.scrub_copies(retry=is_due)

    def _list_backups(self) -> list[Path]:
        return automatic_backups.list_automatic_backups(self._study.directory)

    def _raise_if_stopping(self, _description: str, _completed: int, _total: int) -> None:
        if self._stop_event.is_set():
            raise CancelledError
