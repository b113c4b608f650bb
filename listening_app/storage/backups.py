"""Write a study as one verified zip file, which is consistent even while listeners answer."""

import hashlib
import json
import logging
import sqlite3
import zipfile
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from listening_app.errors import StudyError
from listening_app.storage.copies import is_own_copy, log_copy
from listening_app.storage.database import Database
from listening_app.storage.outputs import STUDY_DATABASE, Producer, stage_file

SETTINGS_FILE = "study.toml"
CLIPS_DIRECTORY = "clips"
BACKUPS_DIRECTORY = "backups"
MAX_LISTED_FILES = 5

type BackupProgress = Callable[[str, int, int], None]  # Called with (description, completed, total).

logger = logging.getLogger(__name__)


def get_clip_file_name(clip_id: int) -> str:
    """Return the name, within `CLIPS_DIRECTORY`, of the audio file for `clip_id`."""
    return f"{clip_id:04d}.wav"


def get_clip_path(study_directory: Path, clip_id: int) -> Path:
    """Return the path of the audio file that is served for `clip_id`."""
    return study_directory / CLIPS_DIRECTORY / get_clip_file_name(clip_id)


def get_condition_file_path(study_directory: Path, source: str, checksum: str) -> Path:
    """Return the path of the study's copy of the audio file that a condition names as `source`."""
    return study_directory / "conditions" / f"{checksum[:16]}{Path(source).suffix}"


def list_settings_files(study_directory: Path) -> list[str]:
    """Return the relative paths of study.toml and of the study's own language files."""
    languages = sorted(study_directory.glob("languages/*.toml"))
    return [SETTINGS_FILE, *(f"languages/{path.name}" for path in languages)]


def write_backup(
    db: Database, target: Path, *, overwrite: bool = False, progress: BackupProgress = lambda *_: None
) -> list[str]:
    """Write the database, settings, language files, clips and conditions' files of a study to a zip file.

    Parameters
    ----------
    db : Database
        The study's database, in any format.
    target : Path
        The file to write. An earlier backup of `db` is replaced, but only by a complete one.
    overwrite : bool, default=False
        Whether a complete backup may replace any other file too.
    progress : callable, optional
        Called as files are written and verified.

    Returns
    -------
    list of str
        The defects of an incomplete backup, which are also logged. Empty if it is complete.
    """
    with (
        log_copy(db, "backup", target) as copy_id,
        stage_file(target, Producer("backup", overwrite, copy_id, partial(is_own_copy, db))) as staged_path,
    ):
        defects = write_archive(db, staged_path, progress)
        summary = summarise_defects(defects)
        if defects and target.exists():
            raise StudyError(
                f"{target} was not replaced, because the new backup would be incomplete: {summary}. Restore "
                "the study's files from a backup. To save the answers now, back up to a new path."
            )
    if defects:
        logger.warning(f"The backup {target} is incomplete: {summary}. Keep your earlier backups too.")
    return defects


def summarise_defects(defects: list[str]) -> str:
    """Join the first `MAX_LISTED_FILES` of `defects`."""
    return "; ".join(defects[:MAX_LISTED_FILES]) + "; …" * (len(defects) > MAX_LISTED_FILES)


def create_archive(path: Path) -> zipfile.ZipFile:
    """Open a new zip file at `path` that only its owner can read."""
    path.touch(mode=0o600)
    return zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False)


def write_archive(
    db: Database,
    archive_path: Path,
    progress: BackupProgress,
    *,
    with_data: bool = True,
    with_audio: bool = True,
) -> list[str]:
    """Write a zip file and read it back. Return a description of each missing or damaged file.

    `with_data` selects the database and the settings; `with_audio` the clips and the conditions' files.
    """
    study_directory = db.path.parent
    snapshot_path = archive_path.with_name(f"{archive_path.name}.sqlite")
    db.copy_to(snapshot_path)
    with closing(sqlite3.connect(snapshot_path)) as snapshot:
        (integrity,) = snapshot.execute("PRAGMA integrity_check(1)").fetchone()
        clips = snapshot.execute("SELECT id, sha256 FROM clips").fetchall()
        snapshot.row_factory = sqlite3.Row
        study_row = dict(snapshot.execute("SELECT * FROM study").fetchone())  # Columns vary with the format.
    defects = [] if integrity == "ok" else [f"{STUDY_DATABASE} is damaged ({integrity})"]
    checksums = {get_clip_path(Path(), clip_id).as_posix(): checksum for clip_id, checksum in clips}
    for source, checksum in json.loads(study_row.get("condition_files", "{}")).items():
        checksums[get_condition_file_path(Path(), source, checksum).as_posix()] = checksum
    names = list_settings_files(study_directory) * with_data + list(checksums) * with_audio
    with create_archive(archive_path) as archive:
        if with_data:
            archive.write(snapshot_path, STUDY_DATABASE)
        snapshot_path.unlink()
        for index, name in enumerate(names):
            progress("Writing the backup", index, len(names))
            path = study_directory / name
            if path.is_file() and (path.stat().st_size or name.startswith("languages/")):
                archive.write(path, name)
            else:
                defects.append(f"{name} is missing or empty")
    progress("Writing the backup", len(names), len(names))
    try:
        with zipfile.ZipFile(archive_path) as archive:
            for index, name in enumerate(names := archive.namelist()):
                progress("Verifying the backup", index, len(names))
                with archive.open(name) as file:  # Reading also checks the CRC.
                    checksum = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
                if checksum != checksums.get(name, checksum):
                    defects.append(f"{name} has changed")
    except zipfile.BadZipFile as error:
        raise StudyError(f"The backup could not be read back ({error}). Write it to another disk.") from error
    progress("Verifying the backup", len(names), len(names))
    return defects
