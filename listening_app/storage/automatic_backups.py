"""Write and rotate the backups that a server makes by itself, within the free disk space.

The audio never changes, so it is archived once. Each automatic backup holds the database and the settings.
"""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from listening_app.errors import StudyError
from listening_app.storage.backups import BACKUPS_DIRECTORY, BackupProgress, summarise_defects, write_archive
from listening_app.storage.database import Database
from listening_app.storage.outputs import STAGING_PREFIX

AUTOMATIC_PREFIX = "automatic-"
AUDIO_ARCHIVE = "audio.zip"
RECENT_BACKUP_COUNT = 6
DAILY_BACKUP_COUNT = 7
RESERVED_BYTES = 500_000_000  # Left free for answers.
_FILE_NAME = re.compile(rf"{AUTOMATIC_PREFIX}\d{{8}}T\d{{6}}Z-[0-9a-f]+\.zip")


def list_automatic_backups(study_directory: Path) -> list[Path]:
    """Return the paths of the automatic backups, oldest first. A renamed backup is not among them."""
    paths = (study_directory / BACKUPS_DIRECTORY).glob(f"{AUTOMATIC_PREFIX}*.zip")
    return sorted(path for path in paths if _FILE_NAME.fullmatch(path.name))


def parse_backup_time(path: Path) -> datetime:
    """Return the time in the name of the automatic backup at `path`."""
    return datetime.fromisoformat(path.name.split("-")[1])


def write_automatic_backup(db: Database, data_digest: str, progress: BackupProgress) -> None:
    """Write a verified backup, delete the superseded ones, and archive the audio if that is not yet done.

    Parameters
    ----------
    db : Database
        The study's database.
    data_digest : str
        It ends the file's name.
    progress : callable
        Called before each file. An exception from it abandons the archive.

    Raises
    ------
    StudyError
        If an archive fails verification, or would leave less than `RESERVED_BYTES` free.
    """
    db.verify_files()
    study_directory = db.path.parent
    (directory := study_directory / BACKUPS_DIRECTORY).mkdir(exist_ok=True)
    database_bytes = sum(path.stat().st_size for path in (db.path, Path(f"{db.path}-wal")))
    _free_disk_space(study_directory, 2 * database_bytes)  # The snapshot, and its archive.
    name = f"{AUTOMATIC_PREFIX}{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{data_digest}.zip"
    _write_verified_archive(db, directory / name, progress, with_audio=False)
    backups = list_automatic_backups(study_directory)
    for path in set(backups) - select_retained_backups(backups) - {directory / name}:
        path.unlink(missing_ok=True)
    if not (directory / AUDIO_ARCHIVE).exists():
        audio_paths = [*study_directory.glob("clips/*"), *study_directory.glob("conditions/*")]
        _check_disk_space(directory, database_bytes + sum(path.stat().st_size for path in audio_paths))
        _write_verified_archive(db, directory / AUDIO_ARCHIVE, progress, with_data=False)


def select_retained_backups(backups: list[Path]) -> set[Path]:
    """Return the newest of the sorted `backups`, and the last one of each of the latest days with any."""
    last_by_day = {parse_backup_time(path).date(): path for path in backups}
    return {*backups[-RECENT_BACKUP_COUNT:], *list(last_by_day.values())[-DAILY_BACKUP_COUNT:]}


def _check_disk_space(directory: Path, required_bytes: int) -> None:
    """Raise `StudyError` unless writing `required_bytes` in `directory` leaves `RESERVED_BYTES` free."""
    if (free_bytes := shutil.disk_usage(directory).free) < required_bytes + RESERVED_BYTES:
        raise StudyError(
            f"The disk has {free_bytes / 1e6:,.0f} MB free. This needs {required_bytes / 1e6:,.0f} MB, and "
            f"{RESERVED_BYTES / 1e6:,.0f} MB are reserved for answers. Free some space."
        )


@contextmanager
def stage_archive(target: Path) -> Iterator[Path]:
    """Yield a path in a temporary directory. Its file, if any, replaces `target` when the block succeeds."""
    with TemporaryDirectory(prefix=STAGING_PREFIX, dir=target.parent) as directory:
        yield (staged_path := Path(directory, target.name))
        if staged_path.exists():
            with staged_path.open("r+b") as file:
                os.fsync(file.fileno())
            staged_path.replace(target)


def remove_staging_directories(study_directory: Path) -> None:
    """Delete the unfinished archives that a killed process left in the directory of backups."""
    for path in (study_directory / BACKUPS_DIRECTORY).glob(f"{STAGING_PREFIX}*/"):
        shutil.rmtree(path, ignore_errors=True)


def _write_verified_archive(db: Database, target: Path, progress: BackupProgress, **contents: bool) -> None:
    with stage_archive(target) as staged_path:
        if defects := write_archive(db, staged_path, progress, **contents):
            raise StudyError(f"{target.name} failed verification: {summarise_defects(defects)}.")


def _free_disk_space(study_directory: Path, required_bytes: int) -> None:
    """Delete the oldest automatic backups if that makes `required_bytes` available. The newest stays."""
    directory = study_directory / BACKUPS_DIRECTORY
    missing_bytes = required_bytes + RESERVED_BYTES - shutil.disk_usage(directory).free
    sizes = {path: path.stat().st_size for path in list_automatic_backups(study_directory)[:-1]}
    if missing_bytes <= sum(sizes.values()):
        for path, size in sizes.items():
            if missing_bytes > 0:
                path.unlink()
                missing_bytes -= size
    _check_disk_space(directory, required_bytes)
