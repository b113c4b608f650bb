"""Open a corpus from any source: ``demo``, ``emodb``, a directory or a manifest."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import pandas as pd

from analysis.io.table_files import read_table
from listening_app.bundled import STIMULI
from listening_app.workflows.corpus_sources import list_source, locate_source
from ser_engine.corpora import Corpus, berlin, directories
from ser_engine.corpora.loading import list_labels, load_corpus
from ser_engine.progress import ProgressCallback, ignore_progress

BUILT_IN_SOURCES = ("demo", "emodb")


def open_corpus(
    source: str,
    *,
    columns: Mapping[str, str] | None = None,
    jobs: int = -1,
    progress: ProgressCallback = ignore_progress,
) -> Corpus:
    """Find and check the clips of a corpus. What is merged or left out is logged as a warning.

    Parameters
    ----------
    source : str
        ``"demo"``, ``"emodb"`` (downloaded once), or the path of a directory, a manifest or a ``db.yaml``.
    columns : mapping, optional
        From our column names to a manifest's, as in ``{"emotion": "intended"}``; "" means that it has none.
        For an audformat database, ``emotion`` is a part of its tables' names.
        The built-in corpora ignore it.
    jobs : int, default=-1
        The number of cores; -1 means all.
    progress : callable, optional
        Called with ``(description, completed, total)``.

    Returns
    -------
    Corpus
        Its ``clips`` is a DataFrame with one row per clip.

    Raises
    ------
    EngineError, TableError
        If the source, a label or a clip is invalid.
    """
    checksums = _read_berlin_checksums()
    if source == "emodb":
        return berlin.open_berlin(checksums, jobs=jobs, progress=progress)
    path, name = locate_source(source)
    listing = list_source(path, {} if source == "demo" else columns or {})
    corpus = load_corpus(listing, name=name, jobs=jobs, progress=progress)
    berlin.log_differences(corpus, checksums)
    return corpus


def list_corpus_labels(source: str, *, columns: Mapping[str, str] | None = None) -> pd.DataFrame:
    """Return the labels of a corpus without reading its audio. A manifest's files need not exist.

    Parameters
    ----------
    source, columns
        As for `open_corpus`. Nothing is downloaded.

    Returns
    -------
    DataFrame
        One row per clip: ``clip``, ``path``, ``emotion``, ``speaker`` and any further columns, as text.
    """
    if source == "emodb":
        paths = [Path(f"{clip}.wav") for clip in _read_berlin_checksums()]
        return list_labels(directories.list_by_layout(directories.DirectoryContents(Path(), paths)))
    path, _ = locate_source(source)
    return list_labels(list_source(path, {} if source == "demo" else columns or {}, check_files=False))


@cache
def _read_berlin_checksums() -> dict[str, str]:
    return dict(read_table(STIMULI / "emodb_checksums.csv")[["clip", "pcm_sha256"]].to_numpy())
