"""The options with which `report`, `import` and `--votes` read judgements."""

import logging
from collections.abc import Callable, Mapping
from functools import wraps
from typing import Any

import click

from listening_app.cli import options

COLUMN_MEANINGS = {
    "rater": "who judged",
    "clip": "what was judged",
    "truth": "the intended label",
    "response": "the answer",
}
COUNT_MEANING = {"count": "how many anonymous votes a row stands for"}
RESPONSE_TIME_MEANING = {"rt": "the response time, in seconds or milliseconds"}
_STANDARD_NAMES = {"rt": "rt_ms"}
_OPTION_NAMES = ("where", "key", "wide", "labels", "response_labels", "name")

group_option = click.option(
    "--group", "groups", multiple=True, metavar="COLUMN", help="A column that groups listeners. Repeatable."
)


def _parse_renames(_context: click.Context, _option: click.Parameter, values: list[str]) -> dict[str, str]:
    renames: dict[str, str] = {}
    for old, _, new in (value.rpartition("=") for value in values):
        if not old.strip():
            raise click.BadParameter("write it as OLD=NEW, such as angry=anger.")
        if renames.setdefault(old, new) != new:
            raise click.BadParameter(f"{old} is mapped twice. Keep one.")
    return renames


def _make_map_option(flag: str, name: str, description: str) -> Callable:
    return click.option(
        flag,
        name,
        multiple=True,
        metavar="OLD=NEW",
        callback=_parse_renames,
        help=f"{description} Repeatable.",
    )


def reading_options(further_columns: Mapping[str, str], *, name_help: str = "") -> Callable:
    """Return a decorator that adds the reader's options, and passes them to the command as `reading`.

    `reading` is a dict of the keyword arguments of `analysis.read_judgements`. `further_columns` gives the
    meaning of each column option that the command has beside `COLUMN_MEANINGS`.
    """
    meanings = COLUMN_MEANINGS | dict(further_columns)
    decorators = [
        *(
            click.option(f"--{name}", metavar="COLUMN", help=f"The column that says {meaning}.")
            for name, meaning in meanings.items()
        ),
        click.option(
            "--where",
            multiple=True,
            metavar="COLUMN=VALUE",
            help="Keep only such rows; or leave rows out with COLUMN!=VALUE. Repeatable.",
        ),
        click.option(
            "--key",
            metavar="FILE",
            help="Each clip's truth and speaker: a table with clip and truth, a manifest or a corpus.",
        ),
        click.option("--wide", is_flag=True, help="The table has a column for each clip that --key names."),
        _make_map_option("--map", "labels", "Rename a label in truths and responses."),
        _make_map_option(
            "--map-response", "response_labels", "Rename a response, such as a key or a button."
        ),
        click.option(
            "--name", help=name_help or "The rater of a table that names none. By default, its file."
        ),
    ]

    def add_options(command: Callable) -> Callable:
        @wraps(command)
        def run_command(**parameters: Any) -> None:
            logging.getLogger("analysis.io").setLevel(logging.INFO)  # Print the row counts in every run.
            columns = {_STANDARD_NAMES.get(name, name): parameters.pop(name) for name in meanings}
            reading = {name: parameters.pop(name) for name in _OPTION_NAMES}
            reading["columns"] = {name: column for name, column in columns.items() if column is not None}
            command(**parameters, reading=reading)

        decorated: Callable = run_command
        for decorator in reversed(decorators):
            decorated = decorator(decorated)
        return decorated

    return add_options


def votes_options(purpose: str = "") -> Callable:
    """Return a decorator that adds `--votes` and the reader's options, passed on as one `VoteSource`."""
    add_votes_option = click.option(
        "--votes",
        type=options.PATH,
        multiple=True,
        metavar="SOURCE",
        help=f"{purpose}Listeners' judgements or vote counts: a table, a directory of them, a study or an "
        "export, read with the options below. Repeatable. By default, the corpus's own votes.",
    )

    def add_options(command: Callable) -> Callable:
        @wraps(command)
        def run_command(votes: tuple, reading: dict[str, Any], **parameters: Any) -> None:
            if not votes and any(reading.values()):
                raise click.UsageError("The options that describe a table of votes need --votes.")
            if votes:
                from listening_app.workflows.votes import VoteSource

            command(**parameters, votes=VoteSource(votes, reading) if votes else None)

        return add_votes_option(reading_options(COUNT_MEANING)(run_command))

    return add_options
