"""Detection of raters who guess, or who give one answer to most stimuli."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import betainc

from analysis.statistics.votes.table import VoteTable


class ResponseBias(NamedTuple):
    """What must be said about a rater before its likeness.

    Attributes
    ----------
    accuracy, chance : float
        The share of right answers (NaN without answers), and 1 / number of true labels, at most 0.5.
    is_above_guessing : bool
        Whether a one-sided exact binomial test of `accuracy` against `chance` gives p < 0.05. A clip is one
        trial, in however many conditions it was judged.
    dominant_label : int or None
        Column index of the answer that the rater gives to most stimuli, if any.
    dominant_share : float
        The share of the rater's most frequent answer.
    """

    accuracy: float
    chance: float
    is_above_guessing: bool
    dominant_label: int | None
    dominant_share: float


def detect_response_bias(votes: VoteTable, responses: ArrayLike) -> ResponseBias:
    """Test `responses` against guessing and for a dominant answer, on every stimulus that has one.

    An answer is dominant if it is given to more than half of the stimuli. If it is also the true label of
    many, as with two emotions, its share must exceed the true share by a third of the remaining stimuli.

    Parameters
    ----------
    votes : VoteTable
        Its counts are not used.
    responses : array-like of int, of shape (n_stimuli,)
        Column indices of `votes.counts`, or -1 if unanswered.

    Returns
    -------
    ResponseBias
    """
    responses = votes.check_responses(responses)
    is_answered = responses >= 0
    if not is_answered.any():
        return ResponseBias(np.nan, np.nan, False, None, np.nan)
    truth, responses = votes.truth[is_answered], responses[is_answered]
    accuracy, chance = float(np.mean(responses == truth)), 1 / max(len(np.unique(votes.truth)), 2)
    clip_count = len(np.unique(votes.clip[is_answered]))
    p_value = betainc(accuracy * clip_count, (1 - accuracy) * clip_count + 1, chance) if accuracy else 1
    label = int(np.bincount(responses).argmax())
    share, true_share = float(np.mean(responses == label)), np.mean(truth == label)
    is_dominant = share > max(0.5, true_share + (1 - true_share) / 3)
    return ResponseBias(accuracy, chance, bool(p_value < 0.05), label if is_dominant else None, share)
