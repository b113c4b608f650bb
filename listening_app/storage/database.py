"""Connections to study.sqlite. A write that returns is on disk, in the files at the study's path."""

import logging
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast

import sqlalchemy as sa

from listening_app.errors import StorageError, StudyError
from listening_app.storage.file_guard import RECOVERY_PREFIX, FileGuard, truncate_wal, write_snapshot

BUSY_TIMEOUT_MS = 20_000
CLOSE_TIMEOUT_SECONDS = 5

type _PendingWrite = tuple[Future[int], sa.Executable, Mapping[str, Any] | None]

logger = logging.getLogger(__name__)


def create_engine(
    path: Path, *, foreign_keys: bool = True, verify: Callable[[], None] = lambda: None
) -> sa.Engine:
    """Create an autocommit engine for the existing database at `path`.

    Parameters
    ----------
    path : Path
        The database file. It is never created.
    foreign_keys : bool, default=True
        Whether to enforce foreign keys.
    verify : callable, optional
        Called before and after each connection opens `path`; an exception discards the connection.

    Returns
    -------
    sqlalchemy.Engine
        Its connections neither checkpoint nor delete the WAL when they close.
    """

    def connect() -> sqlite3.Connection:
        verify()
        connection = sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True, check_same_thread=False)
        connection.setconfig(sqlite3.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE)
        try:
            connection.executescript(f"""
                PRAGMA busy_timeout = {BUSY_TIMEOUT_MS};
                PRAGMA foreign_keys = {foreign_keys};
                PRAGMA synchronous = FULL;
                PRAGMA fullfsync = ON;  -- macOS otherwise leaves a commit in the drive's cache.
                PRAGMA secure_delete = ON;
                PRAGMA user_version;  -- Opens the WAL.
            """)
            verify()
        except BaseException:
            connection.close()
            raise
        return connection

    return sa.create_engine(
        sa.URL.create("sqlite", database=str(path)),
        creator=connect,
        isolation_level="AUTOCOMMIT",
        skip_autocommit_rollback=True,
        hide_parameters=True,  # Parameters hold tokens, and errors are logged.
        pool_size=16,
        max_overflow=-1,
    )


@contextmanager
def translate_database_errors(study_directory: Path) -> Iterator[None]:
    """Raise `StudyError` for database errors that the user can correct, such as a full disk."""
    try:
        yield
    except sa.exc.IntegrityError, sa.exc.ProgrammingError:
        raise
    except (sa.exc.DatabaseError, sqlite3.DatabaseError) as error:
        raise StudyError(
            f"The database in {study_directory} failed: {getattr(error, 'orig', error)}. Check that the disk "
            "has free space and is writable. If the file is damaged, unpack a backup."
        ) from error


@contextmanager
def _begin_transaction(connection: sa.Connection, mode: str) -> Iterator[sa.Connection]:
    connection.exec_driver_sql(f"BEGIN {mode}")
    try:
        yield connection
        connection.exec_driver_sql("COMMIT")
    except BaseException:
        connection.connection.rollback()
        raise


class Database:
    """A thread-safe SQLite database with pooled readers and one writer.

    Every method raises `StorageError` while the open files are not those at `path`.

    Parameters
    ----------
    path : Path
        An existing database in WAL mode.
    foreign_keys : bool, default=True
        Whether to enforce foreign keys.
    """

    def __init__(self, path: Path, *, foreign_keys: bool = True) -> None:
        self.path = path.resolve()
        self._write_lock = threading.RLock()  # Threads queue here, where SQLite would make them poll.
        self._queue: deque[_PendingWrite] = deque()
        self._is_closed = False
        if not (status := self.path.stat()).st_size:  # SQLite would delete the WAL beside an empty file.
            raise StudyError(f"{path} is empty. Put the original back, or unpack a backup.")
        self._readers = create_engine(self.path, verify=self.verify_files)
        self._writer = create_engine(self.path, foreign_keys=foreign_keys).connect()
        self._driver = cast(sqlite3.Connection, self._writer.connection.driver_connection)
        try:
            self._guard = FileGuard(self.path, self._driver, status.st_ino)
        except BaseException:
            self._writer.invalidate()
            raise

    def verify_files(self) -> None:
        """Raise `StorageError` unless the open files are those at `path`. This costs three `stat` calls."""
        if self._is_closed or not self._guard.is_unchanged():
            with self._write_lock:
                if self._is_closed:
                    raise StorageError(f"{self.path} is closed.")
                self._guard.verify()

    def fetch_rows(self, query: sa.Executable, values: Mapping[str, Any] | None = None) -> Sequence[sa.Row]:
        """Return all rows of `query`, with `values` for its bound parameters."""
        try:
            with self._readers.connect() as connection:
                return connection.execute(query, values).all()
        finally:  # Reads are verified too, because a repeated request is acknowledged without a write.
            self.verify_files()

    @contextmanager
    def begin_read(self) -> Iterator[sa.Connection]:
        """Yield a connection with one consistent snapshot. It blocks no writer."""
        try:
            with self._readers.connect() as connection, _begin_transaction(connection, "DEFERRED"):
                yield connection
        finally:
            self.verify_files()

    @contextmanager
    def begin_write(self, *, is_single_statement: bool = False) -> Iterator[sa.Connection]:
        """Yield the writer in a transaction, which is on disk when the block exits.

        With `is_single_statement`, the transaction may be SQLite's implicit one, which is faster.
        """
        with self._write_lock:
            self.verify_files()
            if is_single_statement and not self._guard.needs_stamp():
                yield self._writer
            else:
                with _begin_transaction(self._writer, "IMMEDIATE"):
                    stamps = self._guard.write_stamp()
                    yield self._writer
                self._guard.accept_stamp(stamps)
            if not self._guard.is_unchanged(after_commit=True):
                self._guard.verify()

    def execute_write(self, statement: sa.Executable, values: Mapping[str, Any] | None = None) -> int:
        """Execute `statement` with `values`, and return its row count once it is on disk.

        Statements that queue up during a commit share the next one, so a slow disk delays them only once.
        """
        row_count: Future[int] = Future()
        self._queue.append((row_count, statement, values))
        with self._write_lock:
            if not row_count.done():
                self._commit_batch([self._queue.popleft() for _ in range(len(self._queue))])
        return row_count.result()

    def _commit_batch(self, batch: list[_PendingWrite]) -> None:
        """Commit `batch` as one transaction. If a statement fails, commit each one separately."""
        try:
            with self.begin_write(is_single_statement=len(batch) == 1) as connection:
                counts = [connection.execute(statement, values).rowcount for _, statement, values in batch]
        except Exception as error:
            for write in batch:
                # A StorageError can follow the commit, so a retry could apply a statement twice.
                if len(batch) == 1 or isinstance(error, StorageError):
                    write[0].set_exception(error)
                else:
                    self._commit_batch([write])
        else:
            for (future, _, _), row_count in zip(batch, counts, strict=True):
                future.set_result(row_count)

    def copy_to(self, path: Path) -> None:
        """Write a snapshot to the new file `path`. It holds live rows only, and no trace of deleted ones."""
        with self._readers.connect() as connection:
            write_snapshot(cast(sqlite3.Connection, connection.connection.driver_connection), path)
        self.verify_files()

    def vacuum(self) -> None:
        """Rebuild the database file from its live rows."""
        with self._write_lock:
            with self.begin_write():  # Renews the stamp, since pages are about to move.
                pass
            self._writer.exec_driver_sql("VACUUM")

    def checkpoint_wal(self) -> bool:
        """Checkpoint and truncate the WAL. Return False if a long read blocks that."""
        with self._write_lock:
            self.verify_files()
            try:
                return truncate_wal(self._driver)
            except sqlite3.OperationalError as error:
                raise sa.exc.OperationalError("PRAGMA wal_checkpoint", None, error) from error
            finally:
                self.verify_files()

    def close(self) -> None:
        """Checkpoint and close. Unless another process has the database open, no WAL remains."""
        deadline = time.monotonic() + CLOSE_TIMEOUT_SECONDS
        while cast(sa.QueuePool, self._readers.pool).checkedout() and time.monotonic() < deadline:
            time.sleep(0.01)
        with self._write_lock, suppress(OSError, sqlite3.OperationalError):  # The WAL outlasts a full disk.
            try:
                self.verify_files()
                self._driver.execute("PRAGMA wal_checkpoint(PASSIVE)").close()
                self._driver.setconfig(sqlite3.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, False)
            except StorageError:
                if not self._is_closed and not (directory := self.path.parent).exists():
                    saved = self._guard.save_copy(directory.parent, f"{directory.name}-{RECOVERY_PREFIX}")
                    logger.warning(f"{directory} was moved or deleted. Its answers are saved in {saved}.")
            finally:
                self._is_closed = True
                self._readers.dispose()
                self._writer.close()
                self._writer.engine.dispose()
