"""Open or create a study directory: study.toml, study.sqlite and the clips as served."""

import hashlib
import logging
import os
import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import sqlalchemy as sa

from listening_app.errors import StorageError, StudyError
from listening_app.storage import migration, schema
from listening_app.storage.backups import (
    CLIPS_DIRECTORY,
    get_clip_file_name,
    get_clip_path,
    get_condition_file_path,
)
from listening_app.storage.database import Database, translate_database_errors
from listening_app.storage.file_guard import RECOVERY_PREFIX
from listening_app.storage.outputs import STUDY_DATABASE, compute_file_checksum

MAX_QUICK_CHECKSUMS = 2_000

logger = logging.getLogger(__name__)


class ClipError(StorageError):
    """A clip's file is missing, or does not match its checksum."""


@dataclass(frozen=True)
class Clip:
    """A row of the `clips` table: a stimulus, which is the source clip `name` in one `condition`."""

    id: int
    name: str
    role: str
    truth: str
    speaker: str
    seconds: float
    sha256: str
    details: dict[str, str]
    condition: str = schema.CLEAN


@dataclass(frozen=True)
class Cell:
    """A row of the `cells` table: one list in one rotation of the conditions, both numbered from 1.

    The first `min_practice_count` of `practice_ids` include each kind of condition in the cell.
    """

    id: int
    list_number: int
    rotation: int
    clip_ids: list[int]
    practice_ids: list[int]
    min_practice_count: int = 1


class Study:
    """An open study, as `open_study` yields it. Its attributes are those that `init` fixed.

    Parameters
    ----------
    db : Database
        The study's database, in the current format.

    Attributes
    ----------
    clips : dict of int to Clip
        The stimuli of every role, by id. `test_clips` lists those of all lists and conditions.
    cells : dict of int to Cell
        What a listener can be assigned, by id.
    list_size, list_count : int
        The number of trials per listener before any retest, and the number of lists.
    gain : float
        The linear factor between the stimuli as systems get them and as listeners do.
    """

    def __init__(self, db: Database) -> None:
        self.db = db
        self.directory = db.path.parent
        (row,) = db.fetch_rows(sa.select(schema.study))
        self.id: str = row.id
        self.token_key: str = row.token_key
        self.seed: int = row.seed
        self.emotions: list[str] = row.emotions
        self.corpus: str = row.corpus
        self.corpus_checksum: str = row.corpus_checksum
        self.corpus_columns: dict[str, str] = row.corpus_columns
        self.synthetic: bool = row.synthetic
        self.conditions: list[str] = row.conditions
        self.has_conditions = self.conditions != [schema.CLEAN]
        self.between_conditions: bool = row.between_conditions
        self.gain: float = row.gain
        self.list_size: int = row.list_size
        self._condition_checksums: dict[str, str] = row.condition_files
        self.cells = {cell.id: Cell(*cell) for cell in db.fetch_rows(sa.select(schema.cells))}
        self.list_count = max(cell.list_number for cell in self.cells.values())
        self.clips = {clip.id: Clip(*clip) for clip in db.fetch_rows(sa.select(schema.clips))}
        self._clips_by_role: dict[str, list[Clip]] = {"test": [], "practice": [], "volume": []}
        for clip in self.clips.values():
            self._clips_by_role[clip.role].append(clip)
        self.test_clips = self.list_clips("test")

    def list_clips(self, role: str) -> list[Clip]:
        """Return the clips whose role is `role`: "test", "practice" or "volume"."""
        return self._clips_by_role[role]

    def read_clip(self, clip: Clip) -> bytes:
        """Return the WAV file of `clip`, or raise `ClipError` if the bytes do not match its checksum."""
        path = get_clip_path(self.directory, clip.id)
        with suppress(OSError):
            if hashlib.sha256(content := path.read_bytes()).hexdigest() == clip.sha256:
                return content
        raise self._build_clip_error(clip, path)

    def open_clip(self, clip: Clip) -> BinaryIO:
        """Return the open WAV file of `clip` at offset 0, verified as by `read_clip`."""
        path = get_clip_path(self.directory, clip.id)
        with suppress(OSError), ExitStack() as stack:
            file = stack.enter_context(path.open("rb"))
            if hashlib.file_digest(file, "sha256").hexdigest() == clip.sha256:
                file.seek(0)
                stack.pop_all()
                return file
        raise self._build_clip_error(clip, path)

    def _build_clip_error(self, clip: Clip, path: Path) -> ClipError:
        self.db.verify_files()  # A moved directory has another remedy.
        return ClipError(
            f"{path} ({clip.name}) is missing or has changed, and all raters must hear the same clips. "
            "Restore it from a backup, or make a new study for other clips."
        )

    def check_clips(self, *, quick: bool = False) -> None:
        """Raise `ClipError` if any clip is missing or has changed.

        With `quick`, a study of more than `MAX_QUICK_CHECKSUMS` clips is checked for missing files only.
        """
        accepted_names: set[str] = set()
        if quick and len(self.clips) > MAX_QUICK_CHECKSUMS:
            with suppress(OSError), os.scandir(self.directory / CLIPS_DIRECTORY) as entries:
                accepted_names = {entry.name for entry in entries}
        for clip in self.clips.values():
            if get_clip_file_name(clip.id) not in accepted_names:
                self.read_clip(clip)

    def get_condition_files(self) -> dict[str, Path]:
        """Return the study's copy of each file that a condition names, by the path in the condition's id.

        Raises
        ------
        ClipError
            If a copy is missing or does not match its checksum.
        """
        paths = {}
        for source, checksum in self._condition_checksums.items():
            paths[source] = path = get_condition_file_path(self.directory, source, checksum)
            if not path.is_file() or compute_file_checksum(path) != checksum:
                raise ClipError(
                    f"{path}, the study's copy of {source}, is missing or has changed. "
                    "Restore it from a backup, or copy the original file there."
                )
        return paths


@contextmanager
def open_study(directory: Path) -> Iterator[Study]:
    """Open a study, restrict its directory to the owner, and migrate it if its format is older.

    Parameters
    ----------
    directory : Path
        The study directory.

    Yields
    ------
    Study
        Its database is closed when the block exits. Database failures are raised as `StudyError`.
    """
    if not (directory / STUDY_DATABASE).is_file():
        raise StudyError(
            f"{directory} is not a study: it holds no {STUDY_DATABASE}. "
            f"Make one with: earbench init {directory} --corpus CORPUS"
        )
    with translate_database_errors(directory), closing(Database(directory / STUDY_DATABASE)) as db:
        _restrict_permissions(directory)
        migration.upgrade_database(db)
        for recovered in sorted(directory.glob(f"{RECOVERY_PREFIX}*/{STUDY_DATABASE}")):
            logger.warning(
                f"{recovered.parent} holds the answers from before the study's files were replaced. Add any "
                f'that are missing with `earbench merge "{directory}" "{recovered.parent}"`, then delete it.'
            )
        yield Study(db)


def _restrict_permissions(directory: Path) -> None:
    status = directory.stat()
    if status.st_mode & 0o077 and hasattr(os, "geteuid") and status.st_uid == os.geteuid():
        with suppress(OSError):  # The file system may be read-only, or have no permissions.
            directory.chmod(status.st_mode & 0o700)


def create_database(
    directory: Path,
    clips: Sequence[Clip],
    *,
    cells: Sequence[Cell] = (),
    condition_files: Sequence[str] = (),
    **study_columns: Any,
) -> None:
    """Create the database of a new study.

    Parameters
    ----------
    directory : Path
        An existing directory without a database.
    clips : sequence of Clip
        The stimuli of every role.
    cells : sequence of Cell, optional
        From `counterbalancing.build_cells`. By default one cell, with all test and practice clips.
    condition_files : sequence of str, optional
        The audio files that the conditions name, as written in their ids. They are copied into `directory`.
    **study_columns
        `seed`, `emotions`, `corpus`, `corpus_checksum` and `synthetic`; optionally `conditions`,
        `between_conditions`, `gain` and `corpus_columns`.
    """
    if not cells:
        test_ids, practice_ids = ([c.id for c in clips if c.role == role] for role in ("test", "practice"))
        cells = [Cell(1, 1, 1, test_ids, practice_ids)]
    design = {
        "list_size": len(cells[0].clip_ids),
        "condition_files": {source: _copy_condition_file(directory, source) for source in condition_files},
    }
    identity = {"id": secrets.token_hex(8), "secret": secrets.token_urlsafe(24)}
    state = {"created_at": schema.get_timestamp(), "enrolment_open": True, "enrolled": 0}
    with translate_database_errors(directory):
        migration.migrate_database(directory / STUDY_DATABASE)
        with closing(Database(directory / STUDY_DATABASE)) as db, db.begin_write() as connection:
            connection.execute(sa.insert(schema.study), identity | state | design | study_columns)
            connection.execute(sa.insert(schema.clips), [vars(clip) for clip in clips])
            connection.execute(sa.insert(schema.cells), [vars(cell) for cell in cells])


def _copy_condition_file(directory: Path, source: str) -> str:
    """Copy the file `source` into the study at `directory`, and return its checksum."""
    checksum = compute_file_checksum(source_path := Path(source).expanduser())
    (path := get_condition_file_path(directory, source, checksum)).parent.mkdir(exist_ok=True)
    shutil.copyfile(source_path, path)
    return checksum
