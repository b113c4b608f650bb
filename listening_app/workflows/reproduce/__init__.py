"""Run the three papers' experiments on one corpus, and write a report. Each paper has a module."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from analysis.formatting import format_count, format_list
from analysis.image_files import ImageRenderer
from analysis.report.rendering.page import Block, Page, Section, submit_figures, write_page
from analysis.report.rendering.tables import Table
from listening_app.storage.outputs import Producer, stage_directory
from listening_app.workflows.evaluate import open_pooled_corpus, write_judgements
from listening_app.workflows.reproduce import auditory, hmm, mfcc
from listening_app.workflows.reproduce.experiments import ExperimentRunner
from ser_engine.errors import EngineError
from ser_engine.evaluation.overlap import check_overlap
from ser_engine.evaluation.protocols import PROTOCOLS, check_seed
from ser_engine.evaluation.provenance import get_library_versions
from ser_engine.progress import ProgressCallback, ignore_progress

PAPERS = (auditory, mfcc, hmm)
_TABLE_NAMES = ["overview", *(name for paper in PAPERS for name in paper.TABLE_NAMES)]
_FIGURE_NAMES = [name for paper in PAPERS for name in paper.FIGURE_NAMES]
OUTPUT_NAMES = [
    *("report.html", "judgements.csv", "judgements.provenance.json"),
    *("tables/all-tables.docx", "tables/all-tables.tex"),
    *(f"tables/{name}.{suffix}" for name in _TABLE_NAMES for suffix in ("csv", "md", "tex")),
    *(f"figures/{name}.{suffix}" for name in _FIGURE_NAMES for suffix in ("png", "pdf", "svg")),
]


def reproduce_papers(
    sources: Sequence[str],
    out: Path,
    *,
    seed: int = 0,
    jobs: int = -1,
    overwrite: bool = False,
    progress: ProgressCallback = ignore_progress,
) -> Path:
    """Write the report, its tables and figures, and the judgements that they are computed from.

    Parameters
    ----------
    sources : sequence of str
        The corpora, which are pooled.
    out : Path
        The output directory. Every name in `OUTPUT_NAMES` is checked before any experiment runs.
    overwrite : bool, default=False
        Whether to replace files that were edited or that this command did not write.
    seed, jobs, progress
        Passed to `ser_engine.evaluation.evaluate`.

    Returns
    -------
    Path
        The report's HTML file.
    """
    check_seed(seed)
    with stage_directory(out, Producer("reproduction", overwrite), expected_names=OUTPUT_NAMES) as directory:
        corpus = open_pooled_corpus(sources, jobs, progress)
        check_overlap(corpus, None, PROTOCOLS["speaker-out"])
        runner = ExperimentRunner(corpus, seed, jobs, progress)
        page = _build_page(runner)
        with ImageRenderer(jobs=1) as renderer:
            for block in page.blocks:
                submit_figures(renderer, block)
            write_page(page, directory, renderer)
        write_judgements(runner.results, directory / "judgements.csv", synthetic=corpus.synthetic)
    return out / "report.html"


def _build_page(runner: ExperimentRunner) -> Page:
    findings, paper_sections = zip(*(paper.run_experiments(runner) for paper in PAPERS), strict=True)
    if not runner.results:
        raise EngineError(" ".join(runner.notes))
    corpus = runner.corpus
    libraries = ", ".join(f"{name} {version}" for name, version in get_library_versions().items())
    methods = [
        "Scalers, trees and settings are learned from each fold’s training clips alone, except in the "
        "results marked as chosen on the test clips. judgements.csv holds the labels behind all the others, "
        "and judgements.provenance.json each system’s settings and what its folds chose.",
        "The tree’s C and the HMMs’ default size are fixed, and were settled in trials on the Berlin corpus, "
        "whose accuracies may therefore be a little high.",
        *dict.fromkeys(runner.notes),
        f"Seed {runner.seed}. Corpus checksum {corpus.checksum[:16]}. Made with {libraries}.",
    ]
    overview = Section("In short", [*findings, runner.build_overview()])
    sections = [
        Section(section.title, [_add_warning(block, runner.warning) for block in section.blocks])
        for section in (overview, *paper_sections, Section("How this was made", methods))
        if section.blocks
    ]
    warnings = ["These voices are synthetic. The results say nothing about real emotion."] * corpus.synthetic
    if not corpus.is_berlin:
        warnings += ["This is not the Berlin corpus, so the published results do not apply and are left out."]
    name, clips = "The Berlin corpus" if corpus.is_berlin else corpus.name, corpus.clips
    speakers = f" by {format_count(clips['speaker'].nunique(), 'speaker')}" if corpus.has_speakers else ""
    summary = f"{name}: {format_count(len(clips), 'clip')}{speakers}, of {format_list(corpus.emotions)}."
    return Page("The three papers, run again", summary, sections, warnings)


def _add_warning(block: Block, warning: str) -> Block:
    return replace(block, warning=warning) if isinstance(block, Table) else block
