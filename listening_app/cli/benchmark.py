"""The command that ranks systems by their likeness to listeners."""

from typing import Any

import click

from listening_app.cli import options, reading, systems
from listening_app.cli.corpus_options import column_option
from listening_app.cli.progress import ProgressPrinter

commands = click.Group()


@commands.command()
@click.argument("source", metavar="CORPUS")
@column_option
@reading.votes_options()
@systems.systems_option
@click.option(
    "--protocol",
    type=click.Choice(["speaker-kfold", "speaker-out", "kfold", "given"]),
    default="speaker-kfold",
    show_default=True,
)
@options.condition_option
@options.training_option
@systems.seed_option
@options.output_directory_option
@options.overwrite_option
@options.jobs_option
def benchmark(**arguments: Any) -> None:
    """Rank systems by how much they hear a corpus as its listeners did.

    CORPUS is a clone of CREMA-D, or any corpus together with --votes.
    """
    from listening_app.workflows.benchmark import run_benchmark

    result = run_benchmark(**arguments, progress=ProgressPrinter(), on_result=systems.print_accuracy)
    for warning in result.warnings:
        click.echo(warning, err=True)
    click.echo(f"{result.summary}\nWrote {result.page_path}, with votes.csv and systems.csv beside it.")
