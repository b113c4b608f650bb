"""Read the listeners and withdrawals of one copy of a study."""

import sqlite3
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import sqlalchemy as sa

from listening_app.errors import StudyError
from listening_app.storage import migration, schema
from listening_app.storage.database import Database, translate_database_errors
from listening_app.storage.outputs import STUDY_DATABASE
from listening_app.study.tokens import compute_fingerprint


class Snapshot:
    """The state of one copy when it was read through `connection`.

    Attributes
    ----------
    listeners : dict of str to Row
        Rows of `listeners` by fingerprint, in order of enrolment, without previews.
    withdrawals : dict of str to Row
        The `code` and `day` of a withdrawal, by each of its fingerprints.
    """

    def __init__(self, directory: Path, connection: sa.Connection) -> None:
        self.directory, self.connection = directory, connection
        query = sa.select(schema.listeners).where(schema.listeners.c.code.is_not(None)).order_by("id")
        self.listeners = {compute_fingerprint(row.token): row for row in connection.execute(query)}
        query = sa.select(schema.tombstones, schema.withdrawals.c.day).join(schema.withdrawals)
        self.withdrawals = {row.fingerprint: row for row in connection.execute(query.order_by("code"))}

    def group_fingerprints(self) -> dict[str, list[str]]:
        """Return the fingerprints of each withdrawal, by its code."""
        groups = defaultdict(list)
        for fingerprint, row in self.withdrawals.items():
            groups[row.code].append(fingerprint)
        return groups

    def fetch_rows(self, table: sa.Table, **filters: object) -> list[sa.Row]:
        """Return the rows of `table` with the column values in `filters`, by primary key."""
        query = sa.select(table).filter_by(**filters).order_by(*table.primary_key)
        return list(self.connection.execute(query))


@contextmanager
def open_snapshot(directory: Path) -> Iterator[Snapshot]:
    """Yield a temporary copy of the database in `directory`, in the current format.

    The original is not upgraded, so the release that made it can still serve it. It needs no clips.
    """
    if not (directory / STUDY_DATABASE).is_file():
        raise StudyError(
            f"{directory} is not a study: it holds no {STUDY_DATABASE}. If it is a backup, unpack it first."
        )
    with tempfile.TemporaryDirectory(prefix="earbench-merge-") as temporary_directory:
        path = Path(temporary_directory) / STUDY_DATABASE
        with translate_database_errors(directory):
            with closing(sqlite3.connect(directory / STUDY_DATABASE)) as original:
                [(study_format,)] = original.execute("SELECT max(version_num) FROM alembic_version")
                if study_format not in migration.list_known_formats():
                    raise StudyError(
                        f"{directory} was made by a newer earbench (study format {study_format}). "
                        "Upgrade earbench to merge it."
                    )
                original.execute("VACUUM INTO ?", [str(path)])
            migration.migrate_database(path)
        with closing(Database(path)) as db, db.begin_read() as connection:
            yield Snapshot(directory, connection)
