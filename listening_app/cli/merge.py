"""The command that merges copies of a study."""

from collections import Counter
from pathlib import Path

import click

from listening_app.cli import options

commands = click.Group()


@commands.command(name="merge")
@options.study_argument
@click.argument("others", metavar="OTHER...", nargs=-1, required=True, type=options.PATH)
@click.option("--erase", multiple=True, metavar="LISTENER", help="If asked: this is the person who withdrew.")
@click.option("--keep", multiple=True, metavar="LISTENER", help="If asked: this is somebody else.")
def merge_copies(
    study: Path, others: tuple[Path, ...], erase: tuple[str, ...], keep: tuple[str, ...]
) -> None:
    """Bring the listeners of other copies of a study into STUDY.

    All or nothing, and safe to repeat. Withdrawals are carried over. OTHER is not changed.
    """
    from listening_app.study.merging import merge_studies

    result = merge_studies(study, others, erase=erase, keep=keep)
    for listener in result.listeners:
        click.echo(f"{listener.source}:{listener.source_code} -> {listener.code} ({listener.outcome})")
    counts = Counter(listener.outcome for listener in result.listeners)
    summary = ", ".join(f"{count} {outcome}" for outcome, count in counts.items())
    click.echo(f"Merged into {study}: {summary or 'no listeners'}.")
    for note in result.notes:
        click.echo(f"Note: {note}", err=True)
