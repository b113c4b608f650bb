"""Commands that create a study or a feature table from a corpus."""

import math
from pathlib import Path
from typing import Any

import click

from analysis.formatting import format_number
from listening_app.cli import options
from listening_app.cli.corpus_options import column_option
from listening_app.cli.progress import ProgressPrinter

SEED = click.IntRange(0, 2**32 - 1)

commands = click.Group()


@commands.command()
@options.study_argument
@click.option("--corpus", required=True, help="demo, emodb (downloaded once), a directory or a manifest.")
@column_option
@click.option("--clips", metavar="N|FILE", help="A number of clips (70 if the corpus allows), or a list.")
@click.option("--emotions", multiple=True, metavar="A,B,...", help="Use only these of the corpus's emotions.")
@options.condition_option
@click.option(
    "--lists",
    default="1",
    metavar="N|all",
    help="Lists of --clips clips; each listener hears one. all covers the corpus. 1 by default.",
)
@click.option("--between-conditions", is_flag=True, help="Give each listener one condition, instead of all.")
@click.option("--seed", type=SEED, default=0, metavar="N", help="Selects clips and noise; 0 by default.")
@options.jobs_option
def init(study: Path, corpus: str, emotions: tuple[str, ...], **design: Any) -> None:
    """Make a study directory from a corpus."""
    from listening_app.workflows.init import init_study

    names = [name.strip() for name in ",".join(emotions).split(",") if name.strip()]
    result = init_study(study, corpus, emotions=names, progress=ProgressPrinter(), **design)
    voices = " of synthetic voices" if result.corpus.synthetic else ""
    # The default protocol, leave-one-speaker-out, needs two speakers.
    protocol = "" if result.corpus.clips["speaker"].nunique() > 1 else " --protocol kfold"
    click.echo(f"Made {study}: {result.clip_count:,} clips{voices} ({', '.join(result.corpus.emotions)}).")
    if result.list_count > 1:
        click.echo(f"Each listener hears one of {result.list_count:,} lists of {result.list_size:,} clips.")
    if not result.is_clean:
        assignment = "one per listener" if design["between_conditions"] else "within listeners"
        click.echo(f"Conditions ({assignment}): {', '.join(result.conditions)}.")
    if result.gain < 1:
        decibels = format_number(20 * math.log10(result.gain), 1)
        click.echo(f"Listeners hear every stimulus at {decibels} dB, so that none clips.")
    if (cell_count := result.list_count * len(result.conditions)) > 1:
        click.echo(f"Every {cell_count:,} listeners give each stimulus an answer.")
    click.echo(
        f"Edit {result.settings_path}, then run:\n"
        f"  earbench label {study}{protocol}\n  earbench serve {study}"
    )


@commands.command()
@click.argument("corpus")
@column_option
@click.option(
    "--set", "feature_set", type=click.Choice(["auditory", "mfcc", "whisper", "whisper-small"]), required=True
)
@options.output_file_option
@options.overwrite_option
@options.jobs_option
def features(corpus: str, feature_set: str, out: Path, **settings: Any) -> None:
    """Write a CSV with one row of features for each clip.

    CORPUS is demo, emodb, a directory or a manifest.
    """
    from listening_app.workflows.features import write_features

    result = write_features(corpus, feature_set, out, progress=ProgressPrinter(), **settings)
    click.echo(f"Wrote {out}: {result.clip_count:,} clips, {result.feature_count:,} features.", err=True)
