"""The option that every command with a corpus shares."""

import click


def _parse_columns(
    _context: click.Context, _option: click.Parameter, pairs: tuple[str, ...]
) -> dict[str, str]:
    columns: dict[str, str] = {}
    for pair in pairs:
        name, separator, column = (part.strip() for part in pair.partition("="))
        if not (name and separator):
            raise click.BadParameter(f"expected NAME=COLUMN, such as emotion=label; got {pair!r}.")
        if columns.setdefault(name.lower(), column) != column:
            raise click.BadParameter(f"{name} is given twice. Keep one.")
    return columns


column_option = click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="NAME=COLUMN",
    callback=_parse_columns,
    help="Repeatable: the manifest's column for path, emotion, speaker, sex, text, language, start, end or "
    "fold. NAME= reads none.",
)
