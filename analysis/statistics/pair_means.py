"""Pair statistics aggregated over sets of pairs, as functions of the bootstrap's draws.

Each statistic is a formula over counts of clips, and a count is linear in the clips' weights. So one sparse
indicator matrix gives every pair's counts in every resample by a single product.
"""

import numpy as np
from scipy import sparse

from analysis.judgements import UNANSWERED, Judgements
from analysis.statistics import agreement
from analysis.statistics.recognition import count_vote_confusions
from analysis.statistics.resampling import Draws, Statistic, compute_weighted_mean, divide_or_nan

PAIR_STATISTICS = ["agreement", "kappa", "error_consistency", "same_mistake", "same_mistake_excess"]
PAIR_VALUES = [*PAIR_STATISTICS, "error_consistency_max"]  # Axis 0 of each statistic's result.
_N_JOINT_COUNTS = 7  # Followed by each rater's count of each category.
_BLOCK_CELLS = 30_000  # Pairs × clips in one block, sized for the CPU cache.


def make_mean_statistic(data: Judgements, raters_a: np.ndarray, raters_b: np.ndarray) -> Statistic:
    """Average `PAIR_VALUES` over the pairs (`raters_a[i]`, `raters_b[i]`), weighted by draw counts."""
    distributions = agreement.normalise_counts(agreement.count_decided_errors(data))
    n_counts = _N_JOINT_COUNTS + 2 * len(data.categories)
    block_size, blocks = max(_BLOCK_CELLS // len(data.clips), 50), []
    for start in range(0, len(raters_a), block_size):
        block_a, block_b = raters_a[start : start + block_size], raters_b[start : start + block_size]
        a, b = data.response_matrix[block_a], data.response_matrix[block_b]
        pair, clip = np.nonzero((a != UNANSWERED) & (b != UNANSWERED))
        truth = data.truth[clip]
        chance = np.vecdot(distributions[block_a], distributions[block_b])[pair, truth]
        row, case, value = _build_indicators(
            truth, a[pair, clip], b[pair, clip], chance, len(data.categories)
        )
        indices = (row * len(a) + pair[case]).astype(np.int32), clip[case].astype(np.int32)
        blocks.append(sparse.csr_array((value, indices), shape=(n_counts * len(a), len(data.clips))))

    def compute_means(draws: Draws) -> np.ndarray:
        resamples = draws.clips.shape[1]
        values = [np.empty((len(PAIR_VALUES), 0, resamples), draws.clips.dtype)]
        values += [
            _apply_formulas((block @ draws.clips).reshape(n_counts, -1, resamples)) for block in blocks
        ]
        # A pair has two different raters, so no listener is paired with their own copy.
        weights = draws.raters[raters_a] * draws.raters[raters_b]
        return compute_weighted_mean(np.concatenate(values, axis=1), weights)

    return compute_means


def make_pooled_statistic(data: Judgements, system: int | None = None) -> Statistic:
    """Compute `PAIR_VALUES` on one table that pools all pairs of a listener with the rater `system`.

    If `system` is None, pool all pairs of two listeners. For sparse designs, in which a single pair shares
    too few stimuli for a kappa, and for anonymous votes.
    """
    n_raters, n_emotions, n_labels = len(data.raters), len(data.emotions), len(data.categories)
    errors, vote_errors = agreement.count_decided_errors(data), count_vote_confusions(data, data.votes)
    vote_errors[:, data.undecided] = vote_errors[range(n_emotions), range(n_emotions)] = 0
    distribution = agreement.normalise_counts(vote_errors)
    other = distribution if system is None else agreement.normalise_counts(errors[system])
    truth, a, b = np.indices((n_emotions, n_labels, n_labels)).reshape(3, -1)
    row, case, value = _build_indicators(truth, a, b, np.vecdot(distribution, other)[truth], n_labels)
    indicators = sparse.csr_array((value, (row, case)), shape=(_N_JOINT_COUNTS + 2 * n_labels, len(truth)))
    if data.has_anonymous_votes:  # Listeners are not resampled, so each stimulus's counts are constant.
        stimulus_counts = (indicators @ _count_vote_pairs(data, system)).toarray()
        return lambda draws: _apply_formulas(stimulus_counts @ draws.clips)

    mask = data.by_listener & data.is_first
    if system is not None:
        mask &= data.response_matrix[system, data.clip] != UNANSWERED
    rater, clip, response = data.rater[mask], data.clip[mask], data.response[mask]
    ones = np.ones(len(rater), dtype=np.float32)
    if system is not None:
        case = (data.truth[clip] * n_labels + response) * n_labels + data.response_matrix[system, clip]
        cells, row = np.unique(case * n_raters + rater, return_inverse=True)
        cell_clips = sparse.csr_array((ones, (row, clip)), shape=(len(cells), len(data.clips)))
        totals, cell_raters = indicators[:, cells // n_raters], cells % n_raters
        return lambda draws: _apply_formulas(totals @ (cell_clips @ draws.clips * draws.raters[cell_raters]))

    responses = sparse.csr_array(
        (ones, (clip * n_labels + response, rater)), (len(data.clips) * n_labels, n_raters)
    )

    def compute_pooled(draws: Draws) -> np.ndarray:
        resamples, diagonal = draws.clips.shape[1], range(n_labels)
        votes = (responses @ draws.raters).reshape(-1, n_labels, resamples)
        self_pairs = (responses @ draws.raters**2).reshape(-1, n_labels, resamples)
        tables = np.empty((n_emotions, n_labels, n_labels, resamples))
        for emotion, table in enumerate(tables):
            clips = data.truth == emotion
            weights, counts = draws.clips[clips, None], votes[clips]
            table[:] = np.einsum("cir,cjr->ijr", counts * weights, counts, dtype=float)
            table[diagonal, diagonal] -= (self_pairs[clips] * weights).sum(0, dtype=float)
        return _apply_formulas(indicators @ tables.reshape(-1, resamples))

    return compute_pooled


def _count_vote_pairs(data: Judgements, system: int | None) -> sparse.csr_array:
    """Count ordered pairs of a vote and another vote, or the response of `system`, by case and stimulus."""
    clip, a = np.nonzero(data.votes)
    if system is None:
        cell, b = np.nonzero(data.votes.astype(bool)[clip])
        clip, a = clip[cell], a[cell]
        partner_counts = data.votes[clip, b] - (a == b)
    else:
        responses = data.response_matrix[system, clip]
        b, partner_counts = np.maximum(responses, 0), responses != UNANSWERED
    n_labels = len(data.categories)
    case = (data.truth[clip] * n_labels + a) * n_labels + b
    counts = data.votes[clip, a].astype(float) * partner_counts
    return sparse.csr_array((counts, (case, clip)), (len(data.emotions) * n_labels**2, len(data.clips)))


def _build_indicators(
    truth: np.ndarray, a: np.ndarray, b: np.ndarray, chance: np.ndarray, n_categories: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return (count index, case index, value): what each case of responses `a`, `b` adds to each count."""
    correct_a, correct_b = a == truth, b == truth
    errors = ~correct_a & ~correct_b & (a != n_categories - 1) & (b != n_categories - 1)
    joint = [a == b, correct_a, correct_b, correct_a & correct_b, errors, errors & (a == b), errors * chance]
    values, all_cases = np.array(joint, dtype=np.float32), np.arange(len(truth))
    row, case = np.nonzero(values)
    return (
        np.concatenate(
            [row, a.astype(int) + _N_JOINT_COUNTS, b.astype(int) + _N_JOINT_COUNTS + n_categories]
        ),
        np.concatenate([case, all_cases, all_cases]),
        np.concatenate([values[row, case], np.ones(2 * len(truth), dtype=np.float32)]),
    )


def _apply_formulas(counts: np.ndarray) -> np.ndarray:
    """Convert the counts of `_build_indicators` to `PAIR_VALUES`, both along axis 0."""
    agreements, hits_a, hits_b, joint_hits, joint_errors, matches, expected_matches = counts[:_N_JOINT_COUNTS]
    marginals_a, marginals_b = np.split(counts[_N_JOINT_COUNTS:], 2)
    n = marginals_a.sum(axis=0)
    kappa = agreement.compute_kappa(n, agreements, np.einsum("k...,k...->...", marginals_a, marginals_b))
    consistency = agreement.compute_error_consistency(n, hits_a, hits_b, joint_hits)
    same_mistake, excess = divide_or_nan(np.stack([matches, matches - expected_matches]), joint_errors)
    maximum = agreement.compute_max_error_consistency(n, hits_a, hits_b)
    return np.stack([divide_or_nan(agreements, n), kappa, consistency, same_mistake, excess, maximum])
