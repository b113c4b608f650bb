"""Select a study's test clips from a corpus."""

from pathlib import Path

import numpy as np
import pandas as pd

from analysis.io.clip_names import ClipFinder
from analysis.io.table_files import read_list
from listening_app.errors import StudyError
from ser_engine.audio.segments import split_segment
from ser_engine.corpora import Corpus

DEFAULT_CLIP_COUNT = 70
MAX_CLIPS = 2_000
PASS_COUNT = 40
# These bound the time for a large selection. A small one gets `PASS_COUNT` passes over all candidates.
MAX_CANDIDATES = 256
MOVE_BUDGET = 30_000
MIN_PASS_COUNT = 4
# The cost of imbalance in each column: within an emotion, and over the whole test.
BALANCE_WEIGHTS = {"speaker": (4.0, 2.0), "sex": (1.0, 0.5), "text": (1.0, 0.5)}


def sample_balanced_clips(clips: pd.DataFrame, count: int | None, rng: np.random.Generator) -> pd.DataFrame:
    """Sample equally many clips of each emotion, balanced over speakers, sexes and texts.

    Coordinate descent: each slot in turn takes the clip that adds least to the weighted sum of squared group
    sizes, with ties broken at random.

    Parameters
    ----------
    clips : DataFrame
        A corpus's clips. Of duplicate recordings, only the first is used.
    count : int or None
        Rounded down to a multiple of the number of emotions. None means 70, if the corpus allows.
    rng : Generator

    Returns
    -------
    DataFrame
        The selected rows, in their original order.
    """
    clips = clips.drop_duplicates("audio_sha256", ignore_index=True)
    pools = list(clips.groupby("emotion").indices.values())
    quota = compute_quota(clips["emotion"].value_counts(), count)
    groups, weights = stack_groupings(clips)
    selected = np.concatenate([rng.choice(pool, quota, replace=False) for pool in pools])
    group_sizes = np.bincount(groups[selected].ravel(), minlength=groups.max() + 1)
    base_costs = np.zeros(len(clips))  # Infinite for a clip that is in another slot.
    base_costs[selected] = np.inf
    pass_count = count_passes(len(selected))
    for slot in rng.permutation(np.tile(np.arange(len(selected)), pass_count)):
        pool = pools[slot // quota]
        if pass_count < PASS_COUNT and len(pool) > MAX_CANDIDATES:
            pool = np.append(pool[rng.integers(len(pool), size=MAX_CANDIDATES)], selected[slot])
        group_sizes[groups[selected[slot]]] -= 1
        base_costs[selected[slot]] = 0
        costs = rng.uniform(0, 0.1, len(pool)) + base_costs[pool] + group_sizes[groups[pool]] @ weights
        selected[slot] = pool[costs.argmin()]
        group_sizes[groups[selected[slot]]] += 1
        base_costs[selected[slot]] = np.inf
    return clips.iloc[np.sort(selected)]


def count_passes(slot_count: int) -> int:
    """Return the number of passes of coordinate descent over `slot_count` selected clips."""
    return min(max(MOVE_BUDGET // slot_count, MIN_PASS_COUNT), PASS_COUNT)


def is_list_file(clips: str) -> bool:
    """Return whether the parameter `clips` is the path of a list, instead of a number."""
    return not clips.removeprefix("-").isdecimal()


def check_listed_clips_valid(corpus: Corpus, path: Path) -> None:
    """Raise `StudyError` if the file at `path` lists a clip that was left out of `corpus` as invalid."""
    defects = {
        Path(split_segment(file)[0]).with_suffix("").as_posix(): defect
        for file, defect in corpus.invalid_files.items()
    }
    finder, clip_ids = ClipFinder(defects), set(corpus.clips["clip"])
    problems = [
        f"line {line}: {defects[match]}"
        for line, entry in read_list(path, column="clip").items()
        if entry not in clip_ids and (match := finder.find_id(entry))
    ]
    if problems:
        raise StudyError("\n  ".join([f"{path} lists clips that cannot be used:", *problems]))


def select_listed_clips(clips: pd.DataFrame, path: Path) -> pd.DataFrame:
    """Return the rows of `clips` that the file at `path` lists, by id or by file name."""
    entries, finder = read_list(path, column="clip"), ClipFinder(clips["clip"])
    clip_ids = entries.map(finder.find_id)
    if len(unmatched := entries[clip_ids.isna()].head(20)):
        problems = [
            f"line {line}: {entry} {finder.describe_mismatch(entry)}" for line, entry in unmatched.items()
        ]
        raise StudyError("\n  ".join([f"{path} does not match the corpus:", *problems]))
    if len(repeated := entries[clip_ids.duplicated()]):
        raise StudyError(f"{path}, line {repeated.index[0]}: {repeated.iloc[0]} is listed twice. Remove one.")
    if not 2 <= len(clip_ids) <= MAX_CLIPS:
        raise StudyError(f"{path} lists {len(clip_ids):,} clips; expected 2 to {MAX_CLIPS:,}.")
    return clips[clips["clip"].isin(clip_ids)]


def stack_groupings(clips: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return the groups of each clip under the groupings in `BALANCE_WEIGHTS`.

    Returns
    -------
    groups : ndarray of shape (n_clips, n_groupings)
        Group numbers. No two groupings share a number.
    weights : ndarray of shape (n_groupings,)
        The cost of imbalance in each grouping.
    """
    groupings = [
        (clips.groupby(columns).ngroup().to_numpy(), weight)
        for column, weights in BALANCE_WEIGHTS.items()
        if column in clips
        for columns, weight in zip((["emotion", column], [column]), weights, strict=True)
    ]
    groups = np.column_stack([numbers for numbers, _ in groupings])
    offsets = np.cumsum([0, *groups.max(axis=0)[:-1] + 1])
    return groups + offsets, np.array([weight for _, weight in groupings])


def check_clip_count(count: int, emotion_count: int) -> None:
    """Raise `StudyError` unless a list may have `count` clips."""
    if not emotion_count <= count <= MAX_CLIPS:
        raise StudyError(
            f"clips must be from {emotion_count}, one per emotion, to {MAX_CLIPS:,}; got {count}."
        )


def compute_quota(sizes: pd.Series, count: int | None) -> int:
    """Return the number of clips to select per emotion, given each emotion's number in `sizes`."""
    if count is None:
        return min(max(1, DEFAULT_CLIP_COUNT // len(sizes)), sizes.min())
    check_clip_count(count, len(sizes))
    if sizes.min() < (quota := count // len(sizes)):
        raise StudyError(
            f"clips={count} needs {quota} of each emotion, but there are {sizes.min()} of {sizes.idxmin()}. "
            "Select fewer clips, or set emotions without that one.",
            parameters={"clips": sizes.min() * len(sizes)},
        )
    return quota
