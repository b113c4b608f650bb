"""Divide a corpus among the lists of a study."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd

from listening_app.errors import StudyError
from listening_app.workflows import clip_selection
from listening_app.workflows.clip_selection import DEFAULT_CLIP_COUNT, MAX_CANDIDATES

logger = logging.getLogger(__name__)

ALL_LISTS = "all"
MAX_LISTS = 1_000


def parse_list_count(lists: int | str) -> int | None:
    """Return `lists` as an integer, or None for "all". Raise `StudyError` for anything else."""
    if lists == ALL_LISTS:
        return None
    if not (text := str(lists)).isdecimal() or not 1 <= float(text) <= MAX_LISTS:
        raise StudyError(f"lists must be all, or an integer from 1 to {MAX_LISTS:,}; got {lists!r}.")
    return int(text)


def select_lists(
    corpus_clips: pd.DataFrame, clips: str | None, list_count: int | None, rng: np.random.Generator
) -> list[pd.DataFrame]:
    """Select lists of equally many clips, each balanced over speakers, sexes and texts.

    Parameters
    ----------
    corpus_clips : DataFrame
        A corpus's clips. Of duplicate recordings, only the first is sampled.
    clips : str or None
        The number of clips per list, by default 70; or the path of a file that names those of the one list.
    list_count : int or None
        The number of disjoint lists, each with equally many clips of each emotion. None covers the corpus
        with as few lists as possible, each mirroring its mix of emotions; some clips may then be in two.
    rng : Generator

    Returns
    -------
    list of DataFrame
        Each list's rows, in their original order.
    """
    if clips is not None and clip_selection.is_list_file(clips):
        if list_count != 1:
            raise StudyError(
                f"clips={clips} is one list, so lists must be 1. To divide these clips among several lists, "
                "give a manifest of them as the corpus, and a number as clips."
            )
        return [clip_selection.select_listed_clips(corpus_clips, Path(clips))]
    count = None if clips is None else int(clips)
    if list_count == 1:
        return [clip_selection.sample_balanced_clips(corpus_clips, count, rng)]
    distinct = corpus_clips.drop_duplicates("audio_sha256", ignore_index=True)
    if list_count is None:
        if duplicate_count := len(corpus_clips) - len(distinct):
            logger.warning(f"The lists hold each recording once. Duplicates left out: {duplicate_count:,}.")
        rows, list_indices, list_count = _deal_whole_corpus(distinct, count, rng)
    else:
        rows, list_indices = _deal_disjoint_lists(distinct, count, list_count, rng)
    _balance_lists(distinct, rows, list_indices, list_count, rng)
    return [distinct.iloc[np.sort(rows[list_indices == index])] for index in range(list_count)]


def _deal_disjoint_lists(
    clips: pd.DataFrame, count: int | None, list_count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return all rows and a random list index for each, which is `list_count` for an unused row."""
    sizes = clips["emotion"].value_counts()
    quota = clip_selection.compute_quota(sizes, count)
    if quota * list_count > sizes.min():
        raise StudyError(
            f"lists={list_count} needs {quota * list_count:,} clips of each emotion, {quota} per list, but "
            f"there are {sizes.min()} of {sizes.idxmin()}. Select fewer lists or fewer clips, or set lists "
            "to all, which mirrors the corpus's mix of emotions.",
            parameters={"lists": sizes.min() // quota},
        )
    list_indices = np.full(len(clips), list_count)
    for pool in clips.groupby("emotion").indices.values():
        list_indices[rng.choice(pool, (quota, list_count), replace=False)] = np.arange(list_count)
    return np.arange(len(clips)), list_indices


def _deal_whole_corpus(
    clips: pd.DataFrame, count: int | None, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, int]:
    """Return all rows, some of them twice and adjacent; the list index of each; and the number of lists."""
    pools = list(clips.groupby("emotion").indices.values())
    if count is None:
        count = min(max(DEFAULT_CLIP_COUNT, len(pools)), len(clips))
    clip_selection.check_clip_count(count, len(pools))
    if count > len(clips):
        message = f"clips must be at most the corpus's {len(clips):,} recordings; got {count}."
        raise StudyError(message, parameters={"clips": len(clips)})
    if (list_count := -(-len(clips) // count)) > MAX_LISTS:
        raise StudyError(
            f"With clips={count}, the corpus takes {list_count:,} lists; the limit is {MAX_LISTS:,}.",
            parameters={"clips": -(-len(clips) // MAX_LISTS)},
        )
    # The slots that are left over go to the emotions in proportion, by largest remainder.
    spare_count = list_count * count - len(clips)
    shares, remainders = np.divmod([spare_count * len(pool) for pool in pools], len(clips))
    shares[np.argsort(-remainders, kind="stable")[: spare_count - shares.sum()]] += 1
    copy_counts = np.ones(len(clips), int)
    for pool, share in zip(pools, shares, strict=True):
        copy_counts[rng.choice(pool, share, replace=False)] = 2
    order = np.lexsort([rng.random(len(clips)), clips.groupby(["emotion", "speaker"]).ngroup()])
    rows = np.repeat(order, copy_counts[order])
    return rows, np.arange(len(rows)) % list_count, list_count


def _balance_lists(
    clips: pd.DataFrame, rows: np.ndarray, list_indices: np.ndarray, list_count: int, rng: np.random.Generator
) -> None:
    """Swap clips of one emotion between lists, or for unused ones, by modifying `list_indices` in place.

    The cost is that of `sample_balanced_clips`, summed over the lists, so no list gets only the remainder.
    """
    groups, weights = clip_selection.stack_groupings(clips)
    groups = groups[rows]
    counts = np.zeros((list_count + 1, groups.max() + 1), np.int16)
    np.add.at(counts, (list_indices[:, None], groups), 1)
    # The other entry of a row that is in two lists; otherwise the entry itself.
    twins, first_copies = np.arange(len(rows)), np.flatnonzero(rows[1:] == rows[:-1])
    twins[first_copies], twins[first_copies + 1] = first_copies + 1, first_copies
    emotions = clips.groupby("emotion").ngroup().to_numpy()[rows]
    pools = [np.flatnonzero(emotions == emotion) for emotion in range(emotions.max() + 1)]

    slot_count = np.count_nonzero(list_indices < list_count)
    for _ in range(clip_selection.count_passes(int(slot_count))):
        for entry in rng.permutation(np.flatnonzero(list_indices < list_count)):
            if (source := list_indices[entry]) == list_count:
                continue
            pool = pools[emotions[entry]]
            pool = pool if len(pool) <= MAX_CANDIDATES else pool[rng.integers(len(pool), size=MAX_CANDIDATES)]
            targets, own, other = list_indices[pool], groups[entry], groups[pool]
            change = counts[source, other] - counts[source, own] + 1
            target_change = counts[targets[:, None], own] - counts[targets[:, None], other] + 1
            change += target_change * (targets < list_count)[:, None]
            cost = (change * (other != own)) @ weights - rng.uniform(0, 0.1, len(pool))
            is_repeat = (list_indices[twins[pool]] == source) | (targets == list_indices[twins[entry]])
            cost[is_repeat | (targets == source)] = np.inf
            if cost[best := cost.argmin()] <= 0:
                for moved, old, new in [(entry, source, targets[best]), (pool[best], targets[best], source)]:
                    counts[old, groups[moved]] -= 1
                    counts[new, groups[moved]] += 1
                    list_indices[moved] = new
