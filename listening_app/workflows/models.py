"""Train and save a model, and label new recordings with it."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from analysis.io.table_files import write_csv
from listening_app.storage.outputs import Producer, stage_file
from listening_app.workflows.evaluate import format_probabilities, load_training_votes, open_pooled_corpus
from listening_app.workflows.votes import VoteSource
from ser_engine.corpora import Corpus, directories
from ser_engine.errors import EngineError
from ser_engine.evaluation.prediction import list_probabilities
from ser_engine.models import Model, check_can_save, find_trainable_system
from ser_engine.progress import ProgressCallback, ignore_progress


@dataclass(frozen=True)
class Predictions:
    """A model's `target`, and for each recording its path, response and any probabilities by label."""

    target: str
    paths: list[Path]
    responses: list[str]
    probabilities: list[dict[str, float]]


def write_model(
    sources: Sequence[str],
    system: str,
    out: Path,
    *,
    columns: Mapping[str, str] | None = None,
    emotions: Sequence[str] = (),
    votes: Path | VoteSource | None = None,
    seed: int = 0,
    jobs: int = -1,
    overwrite: bool = False,
    progress: ProgressCallback = ignore_progress,
) -> tuple[Model, Corpus]:
    """Train a built-in system and write its model file.

    Parameters
    ----------
    sources : sequence of str
        The training corpora, which are pooled.
    out : Path
        The model file.
    columns : mapping, optional
        Passed to `open_corpus`.
    emotions : sequence of str, optional
        The emotions to train on. By default, all.
    votes : Path or VoteSource, optional
        Listeners' judgements or counts, or a study, for systems whose target is votes. By default, the
        training corpus's own votes.
    overwrite : bool, default=False
        Whether to replace a file that was edited or that this command did not write.
    system, seed, jobs, progress
        Passed to `Model.train`.

    Returns
    -------
    model : Model
    corpus : Corpus
        The training clips.
    """
    check_can_save(find_trainable_system(system).name)
    with stage_file(out, Producer("model", overwrite)) as staged_path:
        corpus = open_pooled_corpus(sources, jobs, progress, columns)
        vote_table = load_training_votes(votes, corpus, [system])
        model = Model.train(
            corpus, system, emotions=emotions, votes=vote_table, seed=seed, jobs=jobs, progress=progress
        )
        model.save(staged_path)
    return model, corpus.select_emotions(emotions) if emotions else corpus


def label_recordings(
    model_path: Path,
    audio: Sequence[Path],
    out: Path | None,
    *,
    jobs: int = -1,
    overwrite: bool = False,
    progress: ProgressCallback = ignore_progress,
) -> Predictions:
    """Predict the emotion of recordings with a saved model.

    Parameters
    ----------
    model_path : Path
    audio : sequence of Path
        Audio files, or directories to search recursively.
    out : Path or None
        A CSV file to write, in the format that `earbench import` reads.
    overwrite : bool, default=False
        Whether to replace a file that was edited or that this command did not write.
    jobs, progress
        Passed to `Model.predict_judgements`.

    Returns
    -------
    Predictions
    """
    model = Model.load(model_path)
    paths = [path for source in audio for path in _list_recordings(source)]
    if model.provenance.get("synthetic"):
        logging.getLogger(__name__).warning("This model was trained on synthetic voices, not real emotion.")
    with stage_file(out, Producer("predictions", overwrite)) if out else nullcontext() as staged_path:
        table = model.predict_judgements(paths, jobs=jobs, progress=progress)
        if staged_path:
            clips = [path.as_posix() for path in paths]
            rows = pd.DataFrame(
                {
                    "clip": clips,
                    "response": table["response"],
                    "kind": "system",
                    "target": model.system.target,
                }
            )
            write_csv(rows.join(format_probabilities(table).drop(columns="response")), staged_path)
    return Predictions(model.system.target, paths, table["response"].tolist(), list_probabilities(table))


def _list_recordings(path: Path) -> list[Path]:
    paths = directories.scan_directory(path).audio if path.is_dir() else [path]
    if not paths:
        raise EngineError(f"{path} contains no audio file. Give recordings or a directory.")
    return paths
