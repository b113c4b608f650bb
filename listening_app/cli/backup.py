"""The `backup` command."""

from pathlib import Path

import click

from listening_app.cli import options
from listening_app.cli.progress import ProgressPrinter

commands = click.Group()


@commands.command(name="backup")
@options.study_argument
@options.output_file_option
@options.overwrite_option
def back_up_study(study: Path, out: Path, overwrite: bool) -> None:
    """Copy a whole study into a verified zip file, even while people answer."""
    from listening_app.storage.backups import write_backup
    from listening_app.storage.study_directory import open_study

    with open_study(study) as opened_study:
        write_backup(opened_study.db, out, overwrite=overwrite, progress=ProgressPrinter())
    click.echo(f"Wrote {out}. To restore the study, unpack it into an empty directory.")
