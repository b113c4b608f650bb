"""Commands that run the recognisers."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from analysis.formatting import format_percent
from listening_app.cli import options, reading
from listening_app.cli.corpus_options import column_option
from listening_app.cli.progress import ProgressPrinter

if TYPE_CHECKING:
    from listening_app.workflows.evaluate import Evaluation, SystemResult

commands = click.Group()

SYSTEM_HELP = (
    "auditory-bdt, mfcc-ova, mfcc-knn, hmm, hmm-background, whisper, listener-model, or "
    "encoder:model=NAME for a transformers model; with options, as in hmm:states=2:mixtures=16,32, "
    "whisper:size=small (or tiny, base, medium) or whisper:target=votes"
)
PROTOCOLS = [
    "speaker-out",
    "speaker-kfold",
    "sample-out",
    "speaker-dependent",
    "holdout",
    "kfold",
    "cross-corpus",
    "given",
]


def _parse_emotions(_context: click.Context, _option: click.Parameter, values: tuple[str, ...]) -> list[str]:
    return [name.strip() for name in ",".join(values).split(",") if name.strip()]


def print_accuracy(result: SystemResult) -> None:
    """Print one line of accuracy for each condition of `result`."""
    voices = "; synthetic voices" * result.synthetic
    for name, evaluation in _list_condition_results(result):
        unit = "judgements" if "split" in evaluation.judgements else "clips"
        score = f"{format_percent(evaluation.accuracy)}% of {len(evaluation.judgements):,} {unit}"
        click.echo(f"{name}: {score} ({_describe_training(evaluation)}{voices})")


def _list_condition_results(result: SystemResult) -> list[tuple[str, Evaluation]]:
    """Return the evaluation in each condition, with the name that starts its line of output."""
    rater, has_conditions = result.evaluation.rater, "condition" in result.evaluation.judgements
    by_condition = result.evaluation.split_conditions()
    return [(rater + f" in {name}" * has_conditions, evaluation) for name, evaluation in by_condition.items()]


def _describe_training(evaluation: Evaluation) -> str:
    provenance, parts = evaluation.provenance, [evaluation.protocol]
    if provenance["training"] and "condition" in evaluation.judgements:
        parts.append(f"{provenance['training']} training")
    if provenance["target"] == "votes":
        parts.append("trained on votes")
    if "missing_labels" in provenance:
        parts.append(f"cannot answer {' or '.join(provenance['missing_labels'])}")
    return ", ".join(parts)


corpora_argument = click.argument("sources", metavar="CORPUS...", nargs=-1, required=True)
seed_option = click.option("--seed", default=0, show_default=True, help="For splits and initialisation.")
emotions_option = click.option(
    "--emotions", multiple=True, metavar="A,B,...", callback=_parse_emotions, help="Use only these emotions."
)
systems_option = click.option(
    "--system",
    "systems",
    multiple=True,
    metavar="NAME",
    help=f"{SYSTEM_HELP}; pretrained:model=NAME for an audio classifier as it is; or your own, as "
    "module:name. Repeat it for several. By default, the first five.",
)
votes_option = reading.votes_options("For listener-model and :target=votes. ")
normalise_option = click.option(
    "--normalise-speakers", is_flag=True, help="Standardise features over each speaker's unlabelled clips."
)


@commands.command()
@corpora_argument
@systems_option
@click.option("--protocol", type=click.Choice(PROTOCOLS), help="By default, speaker-out.")
@click.option("--train-on", multiple=True, metavar="CORPUS", help="The training corpus, for cross-corpus.")
@column_option
@options.condition_option
@options.training_option
@votes_option
@emotions_option
@normalise_option
@seed_option
@options.output_file_option
@options.overwrite_option
@options.jobs_option
def evaluate(**arguments: Any) -> None:
    """Have systems judge every clip of a corpus.

    CORPUS is demo, emodb, a directory or a manifest. Several are pooled; under cross-corpus, each is judged
    by systems trained on the others. `earbench report` takes the file that this writes.
    """
    from listening_app.workflows.evaluate import write_evaluation

    files = write_evaluation(**arguments, progress=ProgressPrinter(), on_result=print_accuracy)
    click.echo(f"Wrote {files.judgements_path} and {files.provenance_path.name}.", err=True)


@commands.command()
@corpora_argument
@seed_option
@options.output_directory_option
@options.overwrite_option
@options.jobs_option
def reproduce(**arguments: Any) -> None:
    """Run the three papers' experiments, and report them beside the published results.

    CORPUS is emodb, as in the papers, or else demo, a directory or a manifest. Several are pooled.
    """
    from listening_app.workflows.reproduce import reproduce_papers

    click.echo(f"Wrote {reproduce_papers(**arguments, progress=ProgressPrinter())}")


@commands.command()
@corpora_argument
@click.option("--system", required=True, metavar="NAME", help=f"{SYSTEM_HELP}.")
@column_option
@votes_option
@emotions_option
@seed_option
@options.output_file_option
@options.overwrite_option
@options.jobs_option
def train(out: Path, **arguments: Any) -> None:
    """Train a system on a whole corpus, and save it for `predict`.

    CORPUS is demo, emodb, a directory or a manifest. Several are pooled.
    """
    from listening_app.workflows.models import write_model

    model, corpus = write_model(out=out, **arguments, progress=ProgressPrinter())
    settings = model.provenance["settings"]
    votes = f"{settings['votes']:,} votes for " if "votes" in settings else ""
    clip_count = settings.get("voted_stimuli", len(corpus.clips))
    click.echo(f"Wrote {out}: {model.system.name}, trained on {votes}{clip_count:,} clips of {corpus.name}.")


@commands.command()
@click.argument("model", type=options.PATH)
@click.argument("audio", type=options.PATH, nargs=-1, required=True)
@click.option("--out", type=options.PATH, metavar="FILE", help="Write a CSV instead of printing.")
@click.option("--probabilities", is_flag=True, help="Print each emotion's probability too.")
@options.overwrite_option
@options.jobs_option
def predict(model: Path, out: Path | None, probabilities: bool, **arguments: Any) -> None:
    """Label recordings with a model from `train`.

    AUDIO is files, or directories to search recursively. `earbench import` takes the file that --out writes.
    A model trained on votes always prints its probabilities, which estimate the shares of listeners.
    """
    from listening_app.workflows.models import label_recordings

    predictions = label_recordings(model, out=out, **arguments, progress=ProgressPrinter())
    if out:
        click.echo(f"Wrote {out}.", err=True)
        return
    if probabilities and not any(predictions.probabilities):
        click.echo(f"Note: {model} has no probabilities. Train it again to get them.", err=True)
    rows = zip(predictions.paths, predictions.responses, predictions.probabilities, strict=True)
    for path, response, shares in rows:
        is_shown = shares and (probabilities or predictions.target == "votes")
        click.echo(f"{path}\t{response}" + (f"\t{_format_shares(shares)}" if is_shown else ""))


def _format_shares(shares: dict[str, float]) -> str:
    labels = sorted(shares, key=shares.__getitem__, reverse=True)
    return ", ".join(f"{label} {format_percent(shares[label])}%" for label in labels)


@commands.command()
@options.study_argument
@systems_option
@click.option(
    "--protocol",
    metavar="P",
    help="By default speaker-out, or cross-corpus with --train-on. Or speaker-kfold, sample-out, "
    "speaker-dependent, kfold or given.",
)
@click.option("--corpus", help="Where the study's corpus is now, if it has moved.")
@click.option("--train-on", metavar="CORPUS", help="The training corpus, for cross-corpus.")
@column_option
@options.training_option
@votes_option
@normalise_option
@seed_option
@options.jobs_option
def label(study: Path, **arguments: Any) -> None:
    """Let systems judge the study's clips, in each of its conditions.

    Labelling again replaces a system's judgements, and never changes a listener's.
    """
    from listening_app.workflows.label import label_study

    def print_result(result: SystemResult) -> None:
        voices = ", synthetic voices" * result.synthetic
        for name, evaluation in _list_condition_results(result):
            accuracy, clip_count = evaluation.accuracy, len(evaluation.judgements)
            score = f"{round(accuracy * clip_count)} of {clip_count} right, {format_percent(accuracy)}%"
            click.echo(f"{name}: {score} ({_describe_training(evaluation)}{voices})")

    label_study(study, **arguments, progress=ProgressPrinter(), on_result=print_result)
