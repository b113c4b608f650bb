"""The Jensen–Shannon divergence (Lin 1991) between a system and the listeners on each stimulus."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import rel_entr

from analysis.statistics.votes.jackknife import TOLERANCE, Jackknife, mask_non_positive
from analysis.statistics.votes.table import VoteTable


class Disagreement(NamedTuple):
    """A row index of the `VoteTable`, the divergence in bits, and two distributions of shape (n_labels,)."""

    stimulus: int
    divergence: float
    listeners: np.ndarray
    system: np.ndarray


def compute_decided_shares(votes: VoteTable) -> np.ndarray:
    """Return each label's share of the decided votes, of shape (n_stimuli, n_labels); NaN without any."""
    return votes.shares / mask_non_positive(votes.shares.sum(axis=1, keepdims=True))


def compute_js_divergences(shares: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """Return the divergence in bits, from 0 to 1, between corresponding rows.

    If a row of `probabilities` sums to less than 1, the remainder is on a label that no listener chose.
    """
    mixture = (shares + probabilities) / 2
    divergence = (rel_entr(shares, mixture) + rel_entr(probabilities, mixture)).sum(axis=1) / np.log(2)
    return (divergence + np.maximum(1 - probabilities.sum(axis=1), 0)) / 2


def compute_mean_divergence(votes: VoteTable, responses: np.ndarray, distributions: np.ndarray) -> np.ndarray:
    """Return jackknife replicates of the mean divergence over stimuli with a decided vote and a label."""
    indices = votes.select_stimuli(responses >= 0)
    divergences = compute_js_divergences(compute_decided_shares(votes)[indices], distributions[indices])
    is_counted = ~np.isnan(divergences) & (responses[indices] < votes.n_labels)
    total, count = Jackknife(votes, indices).sum_terms(
        lambda size, *sums: list(sums), np.where(is_counted, divergences, 0), is_counted
    )
    return total / mask_non_positive(count)


def rank_disagreements(
    votes: VoteTable, responses: ArrayLike, probabilities: ArrayLike | None = None, *, limit: int = 10
) -> list[Disagreement]:
    """Return the stimuli on which a system and the listeners differ most, by Jensen–Shannon divergence.

    Of equal divergences, the stimulus whose most frequent label has more votes comes first. Stimuli without
    a decided vote or a label from the system are omitted, as are those with a divergence of 0.

    Parameters
    ----------
    votes : VoteTable
    responses : array-like of int, of shape (n_stimuli,)
        Column indices of `votes.counts`, or -1 if unanswered.
    probabilities : array-like of shape (n_stimuli, n_labels), optional
        Where absent or NaN, the response has probability 1.
    limit : int, default=10
        Maximum number of stimuli.

    Returns
    -------
    list of Disagreement
    """
    if not isinstance(limit, int | np.integer) or limit < 0:
        raise ValueError(f"limit must be a non-negative integer; got {limit!r}.")
    responses = votes.check_responses(responses)
    shares, distributions = compute_decided_shares(votes), votes.encode_responses(responses, probabilities)
    divergences = compute_js_divergences(shares, distributions)
    order = np.lexsort((-votes.counts[:, :-1].max(axis=1), -divergences.round(9)))
    is_ranked = (responses >= 0) & (responses < votes.n_labels) & (divergences > TOLERANCE)
    return [
        Disagreement(int(index), float(divergences[index]), shares[index], distributions[index])
        for index in order[is_ranked[order]][:limit]
    ]
