"""Commands that import and manage raters from elsewhere."""

from pathlib import Path
from typing import Any

import click

from listening_app.cli import options, reading

MAX_LISTED = 30

commands = click.Group()
names_argument = click.argument("names", nargs=-1, required=True)


@commands.command(name="import")
@options.study_argument
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=options.PATH)
@click.option("--kind", type=click.Choice(["system", "listener"], case_sensitive=False), required=True)
@click.option("--condition", help="The condition of every row, if the file has no condition column.")
@reading.reading_options(
    reading.RESPONSE_TIME_MEANING,
    name_help="The rater's name, by default the file's; or a prefix, if a rater column names several.",
)
@reading.group_option
@click.option("--skip-other-clips", is_flag=True, help="Leave out clips and conditions not in the study.")
@click.option("--replace", is_flag=True, help="Replace imported raters of the same name.")
def import_files(study: Path, files: tuple[Path, ...], reading: dict[str, Any], **parameters: Any) -> None:
    """Add judgements made elsewhere to a study, all or nothing.

    Each FILE is a table with a clip and a response in each row, or a directory of such tables. It may have
    rater, condition, response times, ratings, and a system's probabilities.
    """
    from listening_app.workflows.importing import import_judgements

    result = import_judgements(study, files, **reading, **parameters)
    for label, names in [
        (f"Imported {result.judgement_count:,} judgements by", result.rater_names),
        ("Left out, as they are not in the study:", result.skipped_clips),
        ("Left out, as the study has no such condition:", result.skipped_conditions),
        ("Counted as wrong, as the listeners have no such choice:", result.other_labels),
        (f"Judged fewer than the study's {result.expected_count:,} clips:", result.partial_names),
        ("Unfinished, so left out of the results (see `earbench raters restore`):", result.unfinished_names),
    ]:
        if names:
            remainder = f" and {len(names) - MAX_LISTED:,} more" * (len(names) > MAX_LISTED)
            click.echo(f"{label} {', '.join(names[:MAX_LISTED])}{remainder}.")
    if result.blank_count:
        click.echo(f"Rows without a response, which count as unanswered: {result.blank_count:,}.")
    if result.retest_count:
        click.echo(
            f"Retest rows, which are not stored, as the results use first hearings: {result.retest_count:,}."
        )


@commands.group(name="raters")
def manage_raters() -> None:
    """Rename, exclude, restore or erase imported raters."""


@manage_raters.command(name="rename")
@options.study_argument
@click.argument("old_name")
@click.argument("new_name")
def rename_rater(study: Path, old_name: str, new_name: str) -> None:
    """Rename an imported rater."""
    from listening_app.workflows.raters import rename_imported_rater

    rename_imported_rater(study, old_name, new_name)
    click.echo(f"Renamed {old_name} to {new_name}.")


@manage_raters.command(name="exclude")
@options.study_argument
@names_argument
@click.option("--reason", required=True, help="Why. It is exported with the decision.")
def record_decision(study: Path, names: tuple[str, ...], reason: str) -> None:
    """Exclude imported raters from the results, or restore them. Their judgements stay."""
    from listening_app.storage.study_directory import open_study
    from listening_app.study import imported_raters

    excluded = click.get_current_context().info_name == "exclude"
    with open_study(study) as opened_study:
        imported_raters.record_decision(opened_study, names, excluded=excluded, reason=reason)
    click.echo(f"{'Excluded' if excluded else 'Restored'} {', '.join(names)}.")


manage_raters.add_command(record_decision, "restore")


@manage_raters.command(name="erase")
@options.study_argument
@names_argument
@click.confirmation_option(prompt="Erase these raters and their judgements? This cannot be undone.")
def erase_raters(study: Path, names: tuple[str, ...]) -> None:
    """Erase imported raters permanently, as when a listener withdraws."""
    from listening_app.storage.study_directory import open_study
    from listening_app.study import imported_raters

    with open_study(study) as opened_study:
        is_scrubbed = imported_raters.erase_raters(opened_study, names)
    click.echo(f"Erased {', '.join(names)}. The console lists earlier copies that may still hold them.")
    if not is_scrubbed:
        click.echo("Another program is reading the study. The last traces go when it closes the study.")
