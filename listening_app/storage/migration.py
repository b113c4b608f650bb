"""Create a study's database, or upgrade an older one to the current format, with Alembic."""

import sqlite3
from contextlib import closing
from pathlib import Path

import sqlalchemy as sa

from listening_app import bundled
from listening_app.errors import StudyError
from listening_app.storage.backups import BACKUPS_DIRECTORY, write_backup
from listening_app.storage.database import Database
from listening_app.storage.schema import get_timestamp

MIGRATION_PREFIX = "format-"  # Of the name of the backup made before a migration.


def list_known_formats() -> list[str]:
    """Return the revision ids, oldest first. They come from file names, since Alembic is slow to import."""
    return sorted(path.name[:4] for path in (bundled.MIGRATIONS / "versions").glob("[0-9]*.py"))


def upgrade_database(db: Database) -> None:
    """Back up and migrate `db` if its format is older; raise `StudyError` if it is newer."""
    [(study_format,)] = db.fetch_rows(sa.text("SELECT max(version_num) FROM alembic_version"))
    known_formats, study_directory = list_known_formats(), db.path.parent
    if study_format not in known_formats:
        raise StudyError(
            f"{study_directory} was made by a newer earbench (study format {study_format}; this one reads up "
            f"to {known_formats[-1]}). Nothing was changed. Upgrade earbench to open it."
        )
    if study_format != known_formats[-1]:
        name = f"{MIGRATION_PREFIX}{study_format}-{get_timestamp().replace(':', '')}.zip"
        write_backup(db, study_directory / BACKUPS_DIRECTORY / name)
        migrate_database(db.path)


def migrate_database(path: Path) -> None:
    """Run the outstanding revisions as one transaction, creating the database at `path` if necessary."""
    from alembic import command
    from alembic.config import Config

    if not path.exists():
        with closing(sqlite3.connect(path)) as new_database:
            new_database.execute("PRAGMA journal_mode = WAL")
    # Batch mode rebuilds a table by dropping it, which foreign keys would cascade to its child rows.
    with closing(Database(path, foreign_keys=False)) as db, db.begin_write() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(bundled.MIGRATIONS).replace("%", "%%"))
        command.upgrade(config, "head")
        if connection.exec_driver_sql("PRAGMA foreign_key_check").first():
            raise StudyError(f"{path} could not be upgraded without loss, and is as it was.")
