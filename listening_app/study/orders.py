"""A listener's order of clips, buttons, retest trials and attention trials.

A pruned enrolment is restored from its seed, so the result for a seed must never change. Hence these
functions call only `Random.random`, the one method whose sequence Python guarantees across versions.
"""

from array import array
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from random import Random

from listening_app.storage.study_directory import Clip


def shuffle_items[T](items: Sequence[T], rng: Random) -> list[T]:
    """Return a uniformly random permutation of `items`."""
    return sorted(items, key=lambda _: rng.random())


def shuffle_clips(clips: Sequence[Clip], rng: Random) -> list[Clip]:
    """Return a random permutation of `clips` with the fewest possible adjacent clips of one speaker."""
    clips_by_speaker: dict[str, list[Clip]] = defaultdict(list)
    for clip in shuffle_items(clips, rng):
        clips_by_speaker[clip.speaker].append(clip)
    stacks = list(clips_by_speaker.values())
    # The speaker of each remaining clip, sorted. A uniform index draws speakers in proportion to their clips.
    speakers = array("I", (speaker for speaker, stack in enumerate(stacks) for _ in stack))
    order: list[Clip] = []
    previous = None
    while speakers:
        draw, index = rng.random(), len(speakers) // 2
        median = speakers[index]
        # A speaker with more than half of the remaining clips must take every second position.
        if median == previous or 2 * len(stacks[median]) <= len(speakers):
            excluded_count = 0 if previous is None else len(stacks[previous])
            if excluded_count < len(speakers):
                index = int(draw * (len(speakers) - excluded_count))
                if previous is not None and speakers[index] >= previous:
                    index += excluded_count
        previous = speakers.pop(index)
        order.append(stacks[previous].pop())
    return order


def insert_retests[T](order: Sequence[T], count: int, rng: Random) -> list[tuple[T, bool]]:
    """Return `order` with `count` items of its first half repeated, as (item, whether it is the repeat).

    The repeats keep their order, and take random positions in the last quarter of the result, or in its last
    `2 * count` positions if that is more. `count` is at most half the length of `order`; 0 draws nothing.
    """
    trials = [(item, False) for item in order]
    if count:
        total = len(order) + count
        indices = sorted(shuffle_items(range(len(order) // 2), rng)[:count])
        positions = sorted(shuffle_items(range(total - max(2 * count, total // 4), total), rng)[:count])
        for position, index in zip(positions, indices, strict=True):
            trials.insert(position, (order[index], True))
    return trials


def sample_attention_positions(count: int, trial_count: int, rng: Random) -> list[int]:
    """Return the positions that attention trials follow: one per equal block, none after the last trial."""
    count = min(count, trial_count - 1)
    edges = [1 + (trial_count - 1) * block // max(count, 1) for block in range(count + 1)]
    return [start + int(rng.random() * (stop - start)) for start, stop in pairwise(edges)]
