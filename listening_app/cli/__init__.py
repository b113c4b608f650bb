"""The `earbench` command. Each command imports its workflow when it runs, so that `--help` is fast."""

import atexit
import gc
import io
import logging
import signal
import sys

import click

from listening_app.cli import backup, benchmark, corpora, merge, raters, results, serving, simulate, systems
from listening_app.cli.errors import ErrorReportingCollection

TERMINATION_SIGNALS = ("SIGTERM", "SIGHUP", "SIGBREAK")  # Each platform has only some of them.
NOTE_LOGGERS = (
    "analysis",
    "ser_engine",
    "listening_app.workflows",
    "listening_app.storage",
    "listening_app.study.copy_scrubbing",
)


@click.group(
    cls=ErrorReportingCollection,
    sources=[
        module.commands
        for module in (backup, benchmark, corpora, merge, raters, results, serving, simulate, systems)
    ],
)
@click.option("--error-file", hidden=True, help="Also write a user error's message here, for the console.")
@click.option(
    "--progress-file", hidden=True, help="Also append progress here as JSON lines, for the console."
)
@click.version_option(package_name="earbench")
def main(error_file: str | None, progress_file: str | None) -> None:
    """Do machines hear emotion in speech the way people do?

    Start with `earbench demo`.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A pipe on Windows lacks most characters.
    atexit.register(gc.freeze)  # Collecting the libraries' objects would delay the exit by up to 0.5 s.
    _install_signal_handlers()
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("Note: %(message)s"))
    for name in NOTE_LOGGERS:
        logging.getLogger(name).handlers = [handler]


def _install_signal_handlers() -> None:
    """Treat termination signals as Ctrl-C, so that databases close and temporary files are removed."""
    numbers = [
        number
        for number in signal.Signals
        if number.name in TERMINATION_SIGNALS and signal.getsignal(number) != signal.SIG_IGN  # As by nohup.
    ]

    def raise_interrupt(*_arguments: object) -> None:
        for number in numbers:  # A closing terminal sends SIGHUP twice, which would abort the cleanup.
            signal.signal(number, lambda *_: None)
        raise KeyboardInterrupt

    for number in numbers:
        signal.signal(number, raise_interrupt)
