"""Track the storage failures of a running server, for the console and the terminal."""

import logging
import threading
from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import BinaryIO

import sqlalchemy as sa

from listening_app.errors import StorageError
from listening_app.storage.study_directory import Clip, ClipError, Study

STORAGE_ERRORS = (StorageError, sa.exc.OperationalError)

logger = logging.getLogger(__name__)


class StorageMonitor:
    """The current storage failures of `study`. Each is logged once, however many requests meet it."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._lock = threading.Lock()
        self._messages: dict[Hashable, str] = {}  # By "files", "disk" or a clip's id.

    def record_error(self, error: Exception) -> None:
        """Record one of `STORAGE_ERRORS`. Any ClipError has been recorded already."""
        if isinstance(error, sa.exc.OperationalError):
            self._set_failure("disk", f"The study's database failed: {error.orig}. Is its disk full?")
        elif not isinstance(error, ClipError):
            self._set_failure("files", str(error))

    def record_successful_write(self) -> None:
        self._messages.pop("disk", None)

    def read_clip(self, clip: Clip) -> bytes:
        """Return `Study.read_clip(clip)`, and record whether it raised ClipError."""
        return self._monitor_clip(self._study.read_clip, clip)

    def open_clip(self, clip: Clip) -> BinaryIO:
        """Return `Study.open_clip(clip)`, and record whether it raised ClipError."""
        return self._monitor_clip(self._study.open_clip, clip)

    def check_storage(self) -> list[str]:
        """Verify the database files and the clips that failed, and return every current failure's message."""
        try:
            self._study.db.verify_files()
            self._messages.pop("files", None)
            for clip_id in self._messages.copy().keys() & self._study.clips.keys():
                with suppress(ClipError):
                    self.open_clip(self._study.clips[clip_id]).close()
        except STORAGE_ERRORS as error:
            self.record_error(error)
        return list(self._messages.values())

    def _monitor_clip[Result](self, load: Callable[[Clip], Result], clip: Clip) -> Result:
        try:
            result = load(clip)
        except ClipError as error:
            self._set_failure(clip.id, str(error))
            raise
        self._messages.pop(clip.id, None)
        return result

    def _set_failure(self, source: Hashable, message: str) -> None:
        with self._lock:
            if self._messages.get(source) != message:
                self._messages[source] = message
                logger.error("Error: %s", message)
