"""The commands report and export."""

from pathlib import Path
from typing import Any

import click

from listening_app.cli import options, reading
from listening_app.cli.progress import ProgressPrinter

commands = click.Group()

_FURTHER_COLUMNS = {
    "kind": "listener or system",
    "speaker": "the clip's speaker",
    "condition": "the clip's condition, such as a noise level",
    **reading.COUNT_MEANING,
    **reading.RESPONSE_TIME_MEANING,
}


@commands.command("report")
@click.argument(
    "sources", metavar="SOURCE...", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path)
)
@options.output_directory_option
@options.overwrite_option
@click.option("--title", help="The report's title. By default, the study's.")
@click.option(
    "--seed", type=click.IntRange(0, 2**32 - 1), default=0, show_default=True, help="Bootstrap seed."
)
@click.option(
    "--by", multiple=True, metavar="COLUMN", help="A column whose levels each listener heard. Repeatable."
)
@reading.group_option
@click.option(
    "--margin",
    type=click.FloatRange(0.01, 100),
    metavar="POINTS",
    help="Also test whether accuracies are equivalent within this many percentage points.",
)
@reading.reading_options(_FURTHER_COLUMNS)
@click.option("--system", "systems", multiple=True, metavar="RATER", help="A system's id. Repeatable.")
@options.jobs_option
def run_report(sources: tuple[Path, ...], out: Path, reading: dict[str, Any], **parameters: Any) -> None:
    """Write a report, with tables and figures for a paper.

    Each SOURCE is a study, an export, a table of judgements or vote counts, or a directory of such tables.
    Several are combined, as in: earbench report votes.csv systems.csv --out results
    """
    from listening_app.workflows.report import make_report

    result = make_report(sources, out, progress=ProgressPrinter(), **reading, **parameters)
    for warning in result.warnings:
        click.echo(warning, err=True)
    click.echo(
        f"{result.summary}\nWrote {result.page_path}, with methods.md, results.md, tables/ and figures/ "
        "beside it."
    )


@commands.command("export")
@options.study_argument
@options.output_directory_option
@options.overwrite_option
@click.option("--public", is_flag=True, help="Omit times of day, free text, groups and the questionnaire.")
@click.option("--keep-groups", is_flag=True, help="With --public: publish each listener's group.")
@click.option("--recruiter-ids", is_flag=True, help="Also write Prolific and SONA ids, in a separate file.")
def run_export(study: Path, out: Path, **parameters: Any) -> None:
    """Write all answers as CSV files and a workbook, with a codebook."""
    from listening_app.workflows.export import export_study

    result = export_study(study, out, progress=ProgressPrinter(), **parameters)
    click.echo(
        f"Wrote {result.judgement_count:,} judgements to {out}. Listeners: {result.listener_count:,}, of "
        f"whom {result.included_count:,} included. Systems: {result.system_count}."
    )
