"""Show progress on standard error: one updating line on a terminal, occasional lines in a log."""

import json
import sys
import time
from pathlib import Path

import click

LOG_INTERVAL_SECONDS = 5
TERMINAL_INTERVAL_SECONDS = 0.1


class ProgressPrinter:
    """A progress callback, called with `(description, completed, total)`.

    With `--progress-file`, it also appends those three values to that file, as one line of JSON.
    """

    def __init__(self) -> None:
        self._last_time = 0.0
        context = click.get_current_context(silent=True)
        self._file_name = context and context.find_root().params.get("progress_file")

    def __call__(self, description: str, completed: int, total: int) -> None:
        is_terminal, is_finished = sys.stderr.isatty(), completed >= total
        interval = TERMINAL_INTERVAL_SECONDS if is_terminal or self._file_name else LOG_INTERVAL_SECONDS
        if completed and not is_finished and time.monotonic() - self._last_time < interval:
            return
        self._last_time = time.monotonic()
        if self._file_name:
            with Path(self._file_name).open("a", encoding="utf-8") as file:
                file.write(json.dumps([description, int(completed), int(total)]) + "\n")
        line = f"{description}: {100 * completed // max(total, 1)}%"
        end = "\r" if is_terminal and not is_finished else "\n"
        print(line, end=end, file=sys.stderr, flush=True)
