"""Cross-validate systems on every clip of a corpus, without a study."""

import json
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.io.table_files import write_csv
from listening_app.storage.outputs import Producer, stage_file
from listening_app.workflows.corpora import open_corpus
from listening_app.workflows.votes import VoteSource, load_votes
from ser_engine.conditions import parse_conditions
from ser_engine.corpora import Corpus, pool_corpora
from ser_engine.evaluation import DEFAULT_PROTOCOL, Evaluation, evaluate
from ser_engine.evaluation.prediction import list_probability_columns
from ser_engine.progress import ProgressCallback, ignore_progress
from ser_engine.systems import PAPER_SYSTEMS, find_system

_OPTIONAL_COLUMNS = ("split", "target", "training", "baseline", "missing_labels", "description", "condition")


@dataclass(frozen=True)
class SystemResult:
    """One system's evaluation, and whether the voices are synthetic."""

    evaluation: Evaluation
    synthetic: bool


@dataclass(frozen=True)
class EvaluationFiles:
    """The files that `write_evaluation` wrote, and the evaluations in them."""

    judgements_path: Path
    provenance_path: Path
    evaluations: list[Evaluation]


def write_evaluation(
    sources: Sequence[str],
    systems: Sequence[str],
    out: Path,
    *,
    protocol: str | None = None,
    train_on: Sequence[str] = (),
    columns: Mapping[str, str] | None = None,
    votes: Path | VoteSource | None = None,
    jobs: int = -1,
    overwrite: bool = False,
    progress: ProgressCallback = ignore_progress,
    on_result: Callable[[SystemResult], None] = lambda _result: None,
    **options: Any,
) -> EvaluationFiles:
    """Cross-validate systems, and write their judgements and provenance.

    Parameters
    ----------
    sources, train_on : sequence of str
        The test corpora and, for "cross-corpus", the training corpora. Each sequence is pooled.
    systems : sequence of str
        System names. If empty, the papers' five.
    out : Path
        The CSV file. The provenance goes to ``STEM.provenance.json`` beside it.
    protocol : str, optional
        By default "speaker-out", or "cross-corpus" with `train_on`.
    columns : mapping, optional
        Passed to `open_corpus` for each corpus.
    votes : Path or VoteSource, optional
        Listeners' judgements or counts, or a study, for systems whose target is votes. By default, the
        training corpus's own votes.
    overwrite : bool, default=False
        Whether to replace files that were edited or that this command did not write.
    on_result : callable, optional
        Called with each system's result as soon as it is ready.
    jobs, progress, **options
        Passed to `ser_engine.evaluation.evaluate`.

    Returns
    -------
    EvaluationFiles
    """
    for system in systems:
        find_system(system)  # Reject an invalid name before downloading a corpus.
    parse_conditions(options.get("conditions", ()))
    files = EvaluationFiles(out, out.parent / f"{out.stem}.provenance.json", [])
    producer = Producer("evaluation", overwrite)
    with stage_file(out, producer, sibling_names=[files.provenance_path.name]) as staged_path:
        corpus = open_pooled_corpus(sources, jobs, progress, columns)
        options["train_on"] = open_pooled_corpus(train_on, jobs, progress, columns) if train_on else None
        options["protocol"] = protocol or ("cross-corpus" if train_on else DEFAULT_PROTOCOL)
        options["votes"] = load_training_votes(votes, options["train_on"] or corpus, systems)
        for evaluation in evaluate(corpus, systems or PAPER_SYSTEMS, jobs=jobs, progress=progress, **options):
            files.evaluations.append(evaluation)
            on_result(SystemResult(evaluation, corpus.synthetic))
        write_judgements(files.evaluations, staged_path, synthetic=corpus.synthetic)
    return files


def open_pooled_corpus(
    sources: Sequence[str], jobs: int, progress: ProgressCallback, columns: Mapping[str, str] | None = None
) -> Corpus:
    """Open each of `sources` with `open_corpus`, and pool them."""
    return pool_corpora(
        open_corpus(source, columns=columns, jobs=jobs, progress=progress) for source in sources
    )


def load_training_votes(
    source: Path | VoteSource | None, corpus: Corpus, systems: Sequence[str]
) -> pd.DataFrame | None:
    """Return `load_votes` of `source` and `corpus` if any of `systems` is trained on votes, else None."""
    if any(find_system(system).target == "votes" for system in systems):
        return load_votes(source, corpus)
    if source:
        logging.getLogger(__name__).warning(
            f"The votes in {source} are not used: no system is trained on votes. "
            "Choose listener-model, or add :target=votes to a system's name."
        )
    return None


def write_judgements(results: Sequence[Evaluation], path: Path, *, synthetic: bool) -> None:
    """Write `results` to `path` in the columns of a study's judgements.csv, and ``STEM.provenance.json``."""
    table = pd.concat([_format_judgements(result) for result in results], ignore_index=True).fillna("")
    table = table.assign(kind="system", synthetic=str(synthetic).lower(), made_up="voices" * synthetic)
    columns = ["rater", "kind", "clip", "truth", "response", "speaker", "synthetic", "made_up", "protocol"]
    columns += [column for column in _OPTIONAL_COLUMNS if column in table]
    write_csv(table[[*columns, *list_probability_columns(table)]], path)
    text = json.dumps({result.rater: result.provenance for result in results}, indent=2, ensure_ascii=False)
    path.with_name(f"{path.stem}.provenance.json").write_text(text + "\n", encoding="utf-8")


def format_probabilities(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` with its ``p_LABEL`` columns as text of six significant digits."""
    return table.assign(
        **{name: table[name].map("{:.6g}".format) for name in list_probability_columns(table)}
    )


def _format_judgements(result: Evaluation) -> pd.DataFrame:
    provenance = result.provenance
    attributes: dict[str, str] = {
        name: provenance[name] for name in ("target", "training", "description") if name in provenance
    }
    if "missing_labels" in provenance:
        attributes["missing_labels"] = ", ".join(provenance["missing_labels"])
    table = format_probabilities(result.judgements).astype(str)
    return table.assign(rater=result.rater, protocol=result.protocol, **attributes)
