"""The state that the views of one running server share."""

import os
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, cast

from flask import Response, current_app, request
from werkzeug.local import LocalProxy
from werkzeug.wsgi import FileWrapper

from listening_app.settings.model import Settings
from listening_app.storage.study_directory import Clip, Study
from listening_app.study.versions import ConfigurationWatcher
from listening_app.web.authentication import Authenticator
from listening_app.web.backup_service import BackupService
from listening_app.web.jobs import JobRunner
from listening_app.web.storage_monitor import StorageMonitor

if TYPE_CHECKING:
    from listening_app.web.likeness import PooledLikenessCache

MAX_BUFFERED_CLIP_SECONDS = 20  # Longer clips are streamed from their files.
STREAM_CHUNK_BYTES = 256 * 1024


@dataclass(frozen=True)
class AppContext:
    """The open study and the server's services. `base_url` is the URL that participants open."""

    study: Study
    configuration: ConfigurationWatcher
    storage: StorageMonitor
    jobs: JobRunner
    authenticator: Authenticator
    base_url: str

    @property
    def settings(self) -> Settings:
        """The settings in force; study.toml is reloaded if it has changed."""
        return self.configuration.get_current().settings

    @cached_property
    def backups(self) -> BackupService:
        """The automatic backups, which `serve_study` starts."""
        return BackupService(self.study)

    @cached_property
    def pooled_likeness(self) -> PooledLikenessCache:
        """The systems' likeness to all included listeners."""
        from listening_app.web.likeness import PooledLikenessCache

        return PooledLikenessCache(self.study)


app_context = cast(AppContext, LocalProxy(lambda: current_app.extensions["earbench"]))


def send_clip(clip: Clip) -> Response:
    """Return the verified audio of `clip`, without a file name, date or ETag that would identify it."""
    if clip.seconds <= MAX_BUFFERED_CLIP_SECONDS:
        response = Response(app_context.storage.read_clip(clip), mimetype="audio/wav")
    else:
        file = app_context.storage.open_clip(clip)
        response = Response(FileWrapper(file, STREAM_CHUNK_BYTES), mimetype="audio/wav")
        response.content_length = os.fstat(file.fileno()).st_size
    if request.range:
        response.make_conditional(request, accept_ranges=True, complete_length=response.content_length)
    return response
