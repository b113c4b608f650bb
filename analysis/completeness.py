"""The rule that identifies drop-outs. Imports only the standard library, so that any layer can use it."""

from collections.abc import Mapping

MAX_MISSING_SHARE = 0.2
MAX_MISSING_COUNT = 3
MIN_FINISHED_SHARE = 0.25


def find_unfinished_listeners(
    answer_counts: Mapping[str, int], clip_count: int | Mapping[str, int]
) -> list[str]:
    """Return the listeners who stopped early in a design where each was to judge a whole list.

    A listener has finished if at most 20% of the list, or at most three, are unanswered. The design is
    complete if those listeners are at least a quarter of all and gave more than half of the answers. In any
    other design, such as a crowd in which each hears a subset, nobody is unfinished.

    Parameters
    ----------
    answer_counts : mapping of str to int
        The number of distinct stimuli that each listener answered.
    clip_count : int or mapping of str to int
        The length of the list, or of each listener's.

    Returns
    -------
    list of str
        Rater ids, in the order of `answer_counts`.
    """
    lengths = clip_count if isinstance(clip_count, Mapping) else dict.fromkeys(answer_counts, clip_count)
    unfinished = {
        rater: count
        for rater, count in answer_counts.items()
        if count < lengths[rater] - max(MAX_MISSING_COUNT, MAX_MISSING_SHARE * lengths[rater])
    }
    has_majority = sum(unfinished.values()) < sum(answer_counts.values()) / 2
    has_enough_finished = len(answer_counts) - len(unfinished) >= MIN_FINISHED_SHARE * len(answer_counts)
    return list(unfinished) if has_majority and has_enough_finished else []
