"""Write a corpus's features as a table, for use in other tools."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.io.table_files import write_csv
from listening_app.storage.outputs import Producer, stage_file
from listening_app.workflows.corpora import open_corpus
from ser_engine.features import FEATURE_SETS, extract
from ser_engine.progress import ProgressCallback, ignore_progress


@dataclass(frozen=True)
class FeaturesResult:
    """The size of the table that `write_features` wrote."""

    clip_count: int
    feature_count: int


def write_features(
    source: str,
    feature_set: str,
    path: Path,
    *,
    columns: Mapping[str, str] | None = None,
    jobs: int = -1,
    overwrite: bool = False,
    progress: ProgressCallback = ignore_progress,
) -> FeaturesResult:
    """Write a CSV file with the column ``clip``, then one column per feature.

    Parameters
    ----------
    source : str
        The corpus, as for `open_corpus`.
    feature_set : {"auditory", "mfcc", "whisper", "whisper-small"}
    path : Path
        The output file.
    columns : mapping, optional
        A manifest's column names, as for `open_corpus`.
    jobs : int, default=-1
        The number of cores; -1 means all.
    overwrite : bool, default=False
        Whether to replace a file at `path` that was edited or that this function did not write.
    progress : callable, optional
        Called with ``(description, completed, total)``.

    Returns
    -------
    FeaturesResult
    """
    with stage_file(path, Producer("features", overwrite)) as staging_path:
        clips = open_corpus(source, columns=columns, jobs=jobs, progress=progress).clips
        values = np.stack(extract(clips, FEATURE_SETS[feature_set], jobs=jobs, progress=progress))
        table = pd.DataFrame(values, clips["clip"], list(FEATURE_SETS[feature_set].columns))
        write_csv(table.reset_index(), staging_path)
    return FeaturesResult(*table.shape)
