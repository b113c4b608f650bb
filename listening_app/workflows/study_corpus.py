"""Open the corpus that a study was created from."""

import logging
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from analysis.errors import TableError
from analysis.io.table_files import read_table
from listening_app.errors import StudyError
from listening_app.storage.study_directory import Study
from listening_app.workflows.corpora import BUILT_IN_SOURCES, open_corpus
from listening_app.workflows.corpus_sources import DATABASE_HEADER, find_standard_manifests, locate_source
from ser_engine.corpora import Corpus, audformat, directories
from ser_engine.corpora.listing import Listing
from ser_engine.corpora.loading import load_corpus
from ser_engine.corpora.manifests import REQUIRED_COLUMNS, list_manifest
from ser_engine.errors import EngineError
from ser_engine.progress import ProgressCallback, ignore_progress

logger = logging.getLogger(__name__)


def open_study_corpus(
    study: Study,
    new_source: str | None = None,
    *,
    jobs: int = -1,
    progress: ProgressCallback = ignore_progress,
) -> Corpus:
    """Open a study's corpus with the labels that the study was created with.

    Parameters
    ----------
    study : Study
    new_source : str, optional
        The location of the corpus, if it has moved.
    jobs : int, default=-1
        The number of cores; -1 means all.
    progress : callable, optional
        Called with ``(description, completed, total)``.

    Returns
    -------
    Corpus
        With all its emotions. Its clips of the study's emotions have the study's checksum.
    """
    source = new_source or study.corpus
    remedy, parameters = "Set corpus to the one that the study was created from.", {"corpus": "CORPUS"}
    if not new_source and source not in BUILT_IN_SOURCES and not Path(source).exists():
        raise StudyError(f"The study's corpus is no longer at {source}. {remedy}", parameters=parameters)
    error: ValueError = StudyError(
        f"The audio, labels or speakers in {source} are not those of this study. {remedy}\n"
        "If you changed the corpus on purpose, create a new study from it.",
        parameters=parameters,
    )
    try:
        corpus = open_corpus(source, columns=study.corpus_columns, jobs=jobs, progress=progress)
        if _has_study_checksum(corpus, study):
            return corpus
    except (EngineError, TableError) as open_error:
        error = open_error
    if source not in BUILT_IN_SOURCES and not study.corpus_columns:
        with suppress(EngineError, TableError):
            path, name = locate_source(source)
            corpus = load_corpus(_list_as_first_release(path), name=name, jobs=jobs, progress=progress)
            if _has_study_checksum(corpus, study):
                logger.warning(
                    f"This study was created by earbench 0.1.0, which read other labels from {source}. "
                    "Systems get those labels, as the listeners did. A new study would get today's."
                )
                return corpus
    raise error


def _has_study_checksum(corpus: Corpus, study: Study) -> bool:
    has_emotions = set(study.emotions) <= set(corpus.emotions)
    return has_emotions and corpus.select_emotions(study.emotions).checksum == study.corpus_checksum


def _list_as_first_release(path: Path) -> Listing:
    """List a source by the rules of 0.1.0 that give other labels than today's.

    It knew no other column names, segments or videos, and fewer layouts. In a database it preferred the gold
    standard to the intended emotion, and it took ``no_agreement`` for an emotion.
    """
    if path.is_dir():
        contents = directories.scan_directory(path)
        audio = [file for file in contents.audio if file.suffix.lower() not in directories.VIDEO_SUFFIXES]
        contents = replace(contents, audio=audio)
        if not (sources := find_standard_manifests(contents) or contents.databases):
            return directories.list_by_directory(contents)
        path = sources[0]
    if path.name == DATABASE_HEADER:
        names = audformat.list_emotion_tables(path)
        gold_names = [name for name in names if "gold_standard" in name]
        return audformat.list_database(path, ["emotion"] if "emotion" in names else gold_names or names)
    table = read_table(path, required=REQUIRED_COLUMNS)
    return list_manifest(table.drop(columns=["start", "end"], errors="ignore"), path)
