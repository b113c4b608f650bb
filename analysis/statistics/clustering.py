"""Corrections for two raters who share a source clip in several conditions.

Such stimuli are not independent, so their contributions are summed per source clip before they are squared.
In each function, `responses` and `sources` have shape (n_stimuli,), with `sources` sorted, and `others` has
shape (n_others, n_stimuli).
"""

import numpy as np
from scipy import sparse
from scipy.special import ndtr

from analysis.judgements import UNANSWERED
from analysis.statistics.resampling import divide_or_nan


def find_clustered_pairs(others: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Return the indices of the rows of `others` that answered several stimuli of one source clip."""
    if np.diff(sources).all():
        return np.empty(0, dtype=int)
    pair, stimulus = np.nonzero(others != UNANSWERED)
    return np.unique(pair[1:][(np.diff(pair) == 0) & (np.diff(sources[stimulus]) == 0)])


def compute_design_effects(
    responses: np.ndarray, others: np.ndarray, sources: np.ndarray, tables: np.ndarray
) -> np.ndarray:
    """Return the ratio of kappa's clustered variance to its variance for independent stimuli, per pair.

    `tables` holds the pairs' cross-tabulations, of shape (n_others, n_categories, n_categories).
    """
    effects = np.ones(len(others))
    if not len(clustered := find_clustered_pairs(others, sources)):
        return effects
    shares = tables[clustered] / tables[clustered].sum(axis=(1, 2), keepdims=True)
    rows, columns = shares.sum(axis=2), shares.sum(axis=1)
    weights = divide_or_nan(1 - np.einsum("pii->p", shares), 1 - np.vecdot(rows, columns))  # 1 − kappa
    influence = np.eye(tables.shape[1]) - weights[:, None, None] * (columns[:, :, None] + rows[:, None, :])
    influence -= (influence * shares).sum(axis=(1, 2), keepdims=True)
    pair, stimulus = np.nonzero(others[clustered] != UNANSWERED)
    values = influence[pair, responses[stimulus], others[clustered[pair], stimulus]]
    squares = _sum_cluster_squares(values, pair, sources[stimulus])
    effects[clustered] = np.nan_to_num(divide_or_nan(squares, np.bincount(pair, values**2)))
    return effects


def compute_clustered_mcnemar(
    responses: np.ndarray, others: np.ndarray, sources: np.ndarray, truth: np.ndarray
) -> np.ndarray:
    """Return two-sided p-values of z = Σd / √Σd², where d is a source clip's difference in hits."""
    pair, stimulus = np.nonzero(others != UNANSWERED)
    differences = (responses == truth)[stimulus].astype(float) - (others[pair, stimulus] == truth[stimulus])
    variance = _sum_cluster_squares(differences, pair, sources[stimulus])
    return 2 * ndtr(-np.abs(np.bincount(pair, differences)) / np.sqrt(np.maximum(variance, 1)))


def _sum_cluster_squares(values: np.ndarray, pair: np.ndarray, cluster: np.ndarray) -> np.ndarray:
    """Sum `values` per pair and cluster, and then their squares per pair."""
    sums = sparse.csr_array((values, (pair, cluster)))
    return (sums * sums).sum(axis=1)
