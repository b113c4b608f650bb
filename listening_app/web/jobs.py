"""Run `earbench` commands in child processes, so that the server loads no heavy library.

A job is such a command in the background. Its child reports progress as JSON lines in `--progress-file`.
"""

import hashlib
import json
import logging
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from subprocess import DEVNULL
from typing import Literal

import sqlalchemy as sa

from listening_app.errors import StudyError
from listening_app.storage.copies import DOWNLOAD_PREFIX
from listening_app.storage.schema import get_timestamp
from listening_app.storage.study_directory import Study
from listening_app.study.digests import compute_data_digest, compute_erasure_digest

LABELLING = "label"
DOWNLOAD_COMMANDS = {
    "export": ["export"],
    "public-export": ["export", "--public"],
    "export-with-recruiter-ids": ["export", "--recruiter-ids"],
    "report": ["report"],
    "backup": ["backup"],
}
MAX_RUNNING_DOWNLOADS = 2  # Further ones wait.
POLL_INTERVAL_SECONDS = 0.1
TERMINATION_TIMEOUT_SECONDS = 5

logger = logging.getLogger(__name__)


@dataclass
class Job:
    """The state of a job. Only its own thread changes it, except for `cancellation`.

    Attributes
    ----------
    progress : tuple of (str, int, int)
        The last reported description, completed count and total.
    archive_path : Path or None
        A download's zip file. A command's output directory is beside it, under the same stem.
    data_digest, erasure_digest : str
        The study's digests from before a download's command read it.
    """

    name: str
    state: Literal["running", "finished", "failed", "cancelled"] = "running"
    progress: tuple[str, int, int] = ("Starting", 0, 0)
    error_message: str = ""
    started_at: str = field(default_factory=get_timestamp)
    archive_path: Path | None = None
    data_digest: str = ""
    erasure_digest: str = ""
    cancellation: threading.Event = field(default_factory=threading.Event)
    _start_time: float = field(default_factory=time.monotonic)

    @property
    def elapsed_seconds(self) -> int:
        return int(time.monotonic() - self._start_time)

    def delete_output(self) -> None:
        if self.archive_path:
            shutil.rmtree(self.archive_path.parent, ignore_errors=True)


class JobRunner:
    """The jobs of the server of `study`: at most one of each name. Thread-safe."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._lock = threading.Lock()
        self._jobs: dict[str, Job] = {}
        self._threads: dict[str, threading.Thread] = {}
        self._download_semaphore = threading.Semaphore(MAX_RUNNING_DOWNLOADS)
        self._stop_event = threading.Event()
        self._directory_prefix = (
            f"{DOWNLOAD_PREFIX}{hashlib.sha256(bytes(study.directory)).hexdigest()[:12]}-"
        )

    @property
    def is_labelling(self) -> bool:
        return LABELLING in self._jobs and self._jobs[LABELLING].state == "running"

    def get_jobs(self) -> dict[str, Job]:
        """Return the latest job of each name, after deleting each output that predates an erasure."""
        with self._lock:
            outputs = [
                (job, path)
                for job in self._jobs.values()
                if job.state == "finished" and (path := job.archive_path)
            ]
        digest = compute_erasure_digest(self._study) if outputs else ""
        with self._lock:
            for job, path in outputs:
                if self._jobs.get(job.name) is job and (job.erasure_digest != digest or not path.exists()):
                    self._jobs.pop(job.name).delete_output()
            return self._jobs.copy()

    def start_labelling(self, options: Sequence[str] = ()) -> bool:
        """Start `earbench label` with `options`. Return False, and start nothing, if it is running."""
        return self._start_job(LABELLING, partial(self._label_clips, options))

    def start_download(self, name: str) -> None:
        """Start the job for a key of `DOWNLOAD_COMMANDS`, unless it is running or its output is current."""
        self._study.db.verify_files()  # The child process would read whatever is now at the study's path.
        job = self.get_jobs().get(name)
        if not (job and job.state == "finished" and job.data_digest == compute_data_digest(self._study)):
            self._start_job(name, self._make_download)

    def cancel_job(self, name: str) -> None:
        """Terminate the job `name` if it is running, and wait for it to end."""
        if job := self._jobs.get(name):
            job.cancellation.set()
            self._threads[name].join()

    def stop_jobs(self) -> None:
        """Terminate every job, delete every output, and refuse further jobs."""
        with self._lock:
            self._stop_event.set()
        for thread in self._threads.values():
            thread.join()
        for job in self._jobs.copy().values():
            job.delete_output()

    def remove_abandoned_outputs(self) -> None:
        """Delete the outputs that a killed server of the same study directory left behind."""
        for path in Path(tempfile.gettempdir()).glob(f"{self._directory_prefix}*"):
            shutil.rmtree(path, ignore_errors=True)

    def run_command(self, arguments: Sequence[str | Path], job: Job | None = None) -> None:
        """Run `earbench ARGUMENTS` at low priority, updating `job.progress`. Raise StudyError on failure."""
        job = job or Job(str(arguments[0]))
        if self._is_cancelled(job):
            raise StudyError("The server is stopping.")
        with tempfile.TemporaryDirectory(prefix="earbench-job-") as directory:
            error_path, progress_path = Path(directory, "error.txt"), Path(directory, "progress.jsonl")
            # -P: a user's analysis.py in the working directory must not shadow our package.
            earbench = [sys.executable, "-P", "-X", "utf8", "-m", "listening_app"]
            command = [*earbench, "--error-file", error_path, "--progress-file", progress_path, *arguments]
            with (
                progress_path.open("w+b") as progress_file,
                subprocess.Popen(command, stdin=DEVNULL, stdout=DEVNULL, stderr=DEVNULL) as child,
            ):
                if sys.platform != "win32":
                    os.setpriority(os.PRIO_PROCESS, child.pid, 19)
                partial_line = b""
                while child.poll() is None and not self._is_cancelled(job):
                    time.sleep(POLL_INTERVAL_SECONDS)
                    *lines, partial_line = (partial_line + progress_file.read()).split(b"\n")
                    if lines:
                        job.progress = tuple(json.loads(lines[-1]))
                child.terminate()
                with suppress(subprocess.TimeoutExpired):
                    child.wait(TERMINATION_TIMEOUT_SECONDS)
                child.kill()
            if error_path.exists():
                raise StudyError(error_path.read_text(encoding="utf-8"))
            if child.returncode:
                raise StudyError(f"earbench {arguments[0]} was stopped, with exit status {child.returncode}.")

    def _is_cancelled(self, job: Job) -> bool:
        return job.cancellation.is_set() or self._stop_event.is_set()

    def _start_job(self, name: str, work: Callable[[Job], None]) -> bool:
        with self._lock:
            if self._stop_event.is_set():
                raise StudyError("The server is stopping.")
            if previous_job := self._jobs.get(name):
                if previous_job.state == "running":
                    return False
                previous_job.delete_output()
            job = Job(name)
            self._threads[name] = threading.Thread(target=self._run_job, args=[job, work])
            self._threads[name].start()
            self._jobs[name] = job
            return True

    def _run_job(self, job: Job, work: Callable[[Job], None]) -> None:
        try:
            work(job)
            job.state = "finished"
        except (StudyError, OSError, sa.exc.DatabaseError) as error:
            job.error_message = str(getattr(error, "orig", error))
            if job.name == LABELLING and not self._is_cancelled(job):
                logger.error("Labelling stopped: %s", job.error_message)
        finally:
            if job.state != "finished":
                job.delete_output()
                job.state = "cancelled" if self._is_cancelled(job) else "failed"

    def _label_clips(self, options: Sequence[str], job: Job) -> None:
        self.run_command([LABELLING, self._study.directory, *options], job)

    def _make_download(self, job: Job) -> None:
        job.progress = ("Waiting for another download", 0, 0)
        while not self._download_semaphore.acquire(timeout=POLL_INTERVAL_SECONDS):
            if self._is_cancelled(job):
                raise StudyError("Cancelled.")
        try:
            self._write_archive(job)
            while job.erasure_digest != compute_erasure_digest(self._study):  # Someone withdrew meanwhile.
                job.delete_output()
                self._write_archive(job)
        finally:
            self._download_semaphore.release()

    def _write_archive(self, job: Job) -> None:
        job.progress = ("Reading the study", 0, 0)
        job.erasure_digest = compute_erasure_digest(self._study)
        job.data_digest = compute_data_digest(self._study)
        file_name = f"earbench-{time.strftime('%Y-%m-%d-%H%M%S', time.gmtime())}-{job.name}.zip"
        job.archive_path = Path(tempfile.mkdtemp(prefix=self._directory_prefix), file_name)
        output_path = job.archive_path if job.name == "backup" else job.archive_path.with_suffix("")
        self.run_command([*DOWNLOAD_COMMANDS[job.name], self._study.directory, "--out", output_path], job)
        if output_path.is_dir():
            job.progress = ("Compressing", 0, 0)
            shutil.make_archive(str(output_path), "zip", output_path)
