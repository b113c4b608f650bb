"""Store systems' judgements of a study's clips."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from listening_app.storage.study_directory import open_study
from listening_app.study import raters
from listening_app.workflows.corpora import open_corpus
from listening_app.workflows.evaluate import SystemResult, load_training_votes
from listening_app.workflows.stimuli import prepare_study_conditions
from listening_app.workflows.study_corpus import open_study_corpus
from listening_app.workflows.votes import VoteSource
from ser_engine.conditions import CLEAN
from ser_engine.evaluation import Evaluation, evaluate
from ser_engine.evaluation.prediction import list_probabilities
from ser_engine.progress import ProgressCallback, ignore_progress
from ser_engine.systems import PAPER_SYSTEMS


def label_study(
    study_directory: Path,
    *,
    systems: Sequence[str] = (),
    corpus: str | None = None,
    protocol: str | None = None,
    train_on: str | None = None,
    columns: Mapping[str, str] | None = None,
    votes: Path | VoteSource | None = None,
    jobs: int = -1,
    progress: ProgressCallback = ignore_progress,
    on_result: Callable[[SystemResult], None] = lambda _result: None,
    **options: Any,
) -> list[SystemResult]:
    """Cross-validate systems on a study's corpus, and store each one's judgements as soon as they are ready.

    Parameters
    ----------
    study_directory : Path
    systems : sequence of str, optional
        System names. By default, the papers' five.
    corpus : str, optional
        The new location of the study's corpus, if it has moved.
    protocol : str, optional
        By default "speaker-out", or "cross-corpus" with `train_on`.
    train_on : str, optional
        The training corpus for "cross-corpus". Clips of an emotion that it lacks are judged too, and
        the system's provenance lists that emotion in `missing_labels`.
    columns : mapping, optional
        Passed to `open_corpus` for `train_on`.
    votes : Path or VoteSource, optional
        Listeners' judgements or counts, or a study, for systems whose target is votes. By default, the
        training corpus's own votes.
    on_result : callable, optional
        Called with each system's result once it is stored.
    jobs, progress, **options
        Passed to `ser_engine.evaluation.evaluate`.

    Returns
    -------
    list of SystemResult
    """
    results = []
    with open_study(study_directory) as study:
        study.check_clips()
        stimulus_ids = {(clip.name, clip.condition): clip.id for clip in study.test_clips}
        test_corpus = open_study_corpus(study, corpus, jobs=jobs, progress=progress)
        options["train_on"] = (
            open_corpus(train_on, columns=columns, jobs=jobs, progress=progress) if train_on else None
        )
        options["votes"] = load_training_votes(votes, options["train_on"] or test_corpus, systems)
        if study.has_conditions:
            options["conditions"] = prepare_study_conditions(study, test_corpus, jobs=jobs, progress=progress)
        options.update(
            only_clips={clip.name for clip in study.test_clips},
            emotions=study.emotions,
            protocol=protocol or ("cross-corpus" if train_on else None),
            test_all_emotions=True,
            jobs=jobs,
            progress=progress,
        )
        for evaluation in evaluate(test_corpus, systems or PAPER_SYSTEMS, **options):
            raters.store_raters(study, [_build_rater(evaluation, stimulus_ids)])
            results.append(SystemResult(evaluation, study.synthetic))
            on_result(results[-1])
    return results


def _build_rater(evaluation: Evaluation, stimulus_ids: dict[tuple[str, str], int]) -> raters.Rater:
    """Convert `evaluation` for storage. `stimulus_ids` maps (clip, condition) to the study's id."""
    table = pd.DataFrame({"condition": CLEAN} | dict(evaluation.judgements.items()))
    rows = table[["clip", "condition", "response"]].to_numpy()
    responses = [(stimulus_ids[clip, condition], response) for clip, condition, response in rows]
    probabilities = [row or None for row in list_probabilities(evaluation.judgements)]
    return raters.Rater(
        evaluation.rater, "system", evaluation.provenance, responses, probabilities=probabilities
    )
