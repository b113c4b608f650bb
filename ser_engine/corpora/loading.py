"""Build a `Corpus` from a `Listing`: check every clip, merge copies and assign ids."""

import logging
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, chain
from pathlib import Path

import numpy as np
import pandas as pd

from ser_engine.audio import FULL_SCALE, compute_audio_checksum, read_pcm
from ser_engine.audio.segments import describe_path, split_segment
from ser_engine.corpora.corpus import COLUMNS, Corpus
from ser_engine.corpora.listing import Listing, normalise_unicode
from ser_engine.errors import EngineError
from ser_engine.messages import format_truncated_list, raise_for_problems
from ser_engine.parallel import run_tasks
from ser_engine.progress import ProgressCallback, ignore_progress

logger = logging.getLogger(__name__)

_BATCH_SIZE = 16  # Dispatching a task costs about as much as decoding a short clip.
MAX_INVALID_FRACTION = 0.01
LARGE_CORPUS_SIZE = 1_000
_MAX_LFS_POINTER_BYTES, _LFS_POINTER_PREFIX = 1024, b"version https://git-lfs"


def load_corpus(
    listing: Listing, *, name: str, jobs: int = -1, progress: ProgressCallback = ignore_progress
) -> Corpus:
    """Decode and check every file of `listing` once.

    In a published corpus, or one of `LARGE_CORPUS_SIZE` files or more, invalid files are left out and logged
    if there is only one, or they are at most `MAX_INVALID_FRACTION` of all.

    Parameters
    ----------
    listing : Listing
    name : str
        The name of the corpus.
    jobs : int, default=-1
        The number of cores; -1 means all.
    progress : callable, optional
        Called with ``(description, completed, total)``.

    Returns
    -------
    Corpus

    Raises
    ------
    EngineError
        Lists the invalid clips together.
    """
    batches = run_tasks(
        lambda paths: [_measure_clip(path) for path in paths],
        batched(listing.files["path"], _BATCH_SIZE, strict=False),
        jobs=jobs,
        description="Checking clips",
        threads=True,
        progress=progress,
    )
    results = list(chain(*batches))
    files = listing.files.assign(clip=_list_full_ids(listing.files["path"])).reset_index(drop=True)
    defects = {
        path: result for path, result in zip(files["path"], results, strict=True) if isinstance(result, str)
    }
    _check_not_lfs_pointers(defects, listing.source)
    _check_defect_count(listing, defects)
    files = files[~files["path"].isin(defects)].reset_index(drop=True)
    measurements = [result for result in results if not isinstance(result, str)]
    files = files.join(pd.DataFrame(measurements, columns=["audio_sha256", "seconds", "rms"]))

    clips = _drop_copies(files, listing)
    clips = clips.assign(clip=_shorten_ids(list(clips["clip"])), corpus=name).sort_values("clip")
    clips = clips[[*COLUMNS, *clips.columns.difference(COLUMNS, sort=False)]].reset_index(drop=True)
    if copy_count := len(files) - len(clips):
        logger.warning(
            f"Files with the same name and audio count as one clip. Copies left out: {copy_count:,}."
        )
    if len(duplicates := clips[clips["audio_sha256"].duplicated(keep=False)]):
        groups = format_truncated_list(duplicates.groupby("audio_sha256", sort=False)["clip"].agg(" = ".join))
        logger.warning(f"These duplicate recordings are never split between training and test: {groups}.")
    return Corpus(name, clips, listing.synthetic, listing.language, listing.databases, defects)


def list_labels(listing: Listing) -> pd.DataFrame:
    """Return ``clip`` and the columns of `listing`, without decoding any audio.

    The ids are those of `load_corpus`, except that only a published layout's names reveal copies.
    """
    files = listing.files.assign(clip=_list_full_ids(listing.files["path"]))
    keys = (
        files["clip"].str.split("/").str[-1] + "/" + files["speaker"]
        if listing.has_unique_names
        else files["clip"]
    )
    files = files[~files.assign(clip=keys).duplicated(["clip", "emotion", "speaker"]).to_numpy()]
    if len(repeated := files["clip"][files["clip"].duplicated()]):
        raise EngineError(f"{listing.source} gives {repeated.iloc[0]} two labels. Keep one.")
    return files.assign(clip=_shorten_ids(list(files["clip"]))).sort_values("clip", ignore_index=True)


def _check_defect_count(listing: Listing, defects: dict[str, str]) -> None:
    """Log `defects` if few enough files have one to leave them out; otherwise raise `EngineError`."""
    file_count = len(listing.files)
    is_tolerant = listing.is_published or file_count >= LARGE_CORPUS_SIZE
    if not is_tolerant or len(defects) > min(max(1, MAX_INVALID_FRACTION * file_count), file_count - 1):
        raise_for_problems(listing.source, defects.values(), remedy="Correct these clips, or leave them out.")
    for path, defect in defects.items():
        logger.warning(f"{Path(path).stem} is left out: {defect}")


def _list_full_ids(paths: Sequence[str]) -> list[str]:
    """Return each path without its suffix, and with its segment in seconds if the file has several."""
    segments = list(map(split_segment, paths))
    counts = Counter(file for file, _ in segments)
    return [
        normalise_unicode(os.path.splitext(file)[0].replace(os.sep, "/"))  # noqa: PTH122  pathlib is slower.
        + (f"@{segment.format_seconds()}" if counts[file] > 1 else "")
        for file, segment in segments
    ]


def _check_not_lfs_pointers(clip_paths: Iterable[str], source: Path) -> None:
    paths = filter(Path.is_file, map(Path, dict.fromkeys(split_segment(path)[0] for path in clip_paths)))
    small_paths = (path for path in paths if path.stat().st_size < _MAX_LFS_POINTER_BYTES)
    if pointers := [path for path in small_paths if path.read_bytes().startswith(_LFS_POINTER_PREFIX)]:
        raise EngineError(
            f"{source} has Git LFS pointers in place of {len(pointers):,} of its recordings, such as "
            f"{pointers[0].name}. Install Git LFS and run `git lfs pull` in a clone; "
            "a zip download has no audio."
        )


def _measure_clip(path: str) -> tuple[str, float, float] | str:
    """Return the clip's checksum, duration in seconds and RMS; or the error message if it is invalid."""
    try:
        samples, rate = read_pcm(path)
    except EngineError as error:
        return str(error)
    rms = float(np.sqrt(np.einsum("i,i", samples, samples, dtype=np.int64) / len(samples))) / FULL_SCALE
    return compute_audio_checksum(samples, rate), len(samples) / rate, rms


def _drop_copies(files: pd.DataFrame, listing: Listing) -> pd.DataFrame:
    """Keep the shallowest of the files with one stem and equal audio. ``clip`` is its path without suffix."""
    files = files.sort_values("path")
    files = files.sort_values("clip", key=lambda ids: ids.str.count("/"), kind="stable")
    keys = files[["path", "clip", "audio_sha256", "emotion", "speaker"]]
    keys = keys.assign(stem=keys["clip"].str.split("/").str[-1])
    keys = keys.drop_duplicates(["stem", "audio_sha256", "emotion", "speaker"])

    def describe_conflicts(columns: list[str], problem: str) -> Iterator[str]:
        for _, paths in keys[keys.duplicated(columns, keep=False)].groupby(columns)["path"]:
            yield f"{' and '.join(map(describe_path, paths))} {problem}."

    name_columns = ["stem", "speaker"] if listing.has_unique_names else ["clip"]
    problems = chain(
        describe_conflicts(["stem", "audio_sha256"], "are one clip with different emotions or speakers"),
        describe_conflicts(name_columns, "have one name but different audio"),
    )
    raise_for_problems(listing.source, problems, remedy="Keep one of each, or give one version's directory.")
    return files.loc[keys.index]


def _shorten_ids(full_ids: Sequence[str]) -> list[str]:
    """Keep each id's stem, and the fewest parent directories that make all ids with that stem distinct."""
    split_ids = [tuple(full_id.split("/")) for full_id in full_ids]
    ids_by_stem = defaultdict(list)
    for parts in split_ids:
        ids_by_stem[parts[-1]].append(parts)
    depths = dict.fromkeys(ids_by_stem, 1)
    for stem, group in ids_by_stem.items():
        while len({parts[-depths[stem] :] for parts in group}) < len(group):
            depths[stem] += 1
    return ["/".join(parts[-depths[parts[-1]] :]) for parts in split_ids]
