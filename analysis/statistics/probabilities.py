"""Calibration: whether a system is right as often as its probabilities say."""

import numpy as np
import pandas as pd

from analysis.judgements import UNANSWERED, Judgements
from analysis.statistics.clustered_means import estimate_level_means
from analysis.statistics.factors import find_clusters
from analysis.statistics.pooling import mark_pooled_conditions
from analysis.statistics.resampling import divide_or_nan

BIN_COUNT = 10
_COLUMNS = [
    "system",
    "bin",
    "n",
    "confidence",
    "accuracy",
    "overconfidence",
    "ci_low",
    "ci_high",
    "ece",
    "brier",
]


def calibration(judgements: pd.DataFrame | Judgements) -> pd.DataFrame:
    """Compare the probability that each system gave its first, decided answers with their accuracy.

    Parameters
    ----------
    judgements : DataFrame or Judgements
        Only the systems that have probabilities (columns `p_LABEL`) are analysed.

    Returns
    -------
    DataFrame
        One row per `system` and `bin`: 0 for all answers, and 1 to 10 for the tenths of the range of
        probabilities. With `n`, the mean probability `confidence`, `accuracy`, and their difference
        `overconfidence`, whose 95% interval `ci_low` to `ci_high` is clustered by `unit`. The row of all
        answers has `ece`, the mean absolute overconfidence of the bins weighted by `n`, and `brier`, the mean
        squared distance of all probabilities from the truth (0 to 2).
    """
    data = Judgements.of(judgements)
    unit, clusters = find_clusters(data)
    tables = [
        _tabulate_bins(data, system, clusters) for system in data.systems if data.has_probabilities[system]
    ]
    table = (pd.concat(tables) if tables else pd.DataFrame()).reindex(columns=_COLUMNS)
    return mark_pooled_conditions(table[table["n"] > 0].reset_index(drop=True).assign(unit=unit), data)


def _tabulate_bins(data: Judgements, system: int, clusters: np.ndarray) -> pd.DataFrame:
    responses = data.response_matrix[system]
    clips = np.flatnonzero((responses != UNANSWERED) & (responses != data.undecided))
    probabilities, truth = data.get_probabilities(system), data.truth[clips]
    squared_errors = np.square(probabilities[clips] - np.eye(len(data.categories))[truth]).sum(axis=1)
    # Each answer enters bin 0 and its own bin.
    confidence, correct = np.tile([probabilities[clips, responses[clips]], responses[clips] == truth], 2)
    bins = np.ceil(np.round(confidence * BIN_COUNT, 9)).clip(1, BIN_COUNT).astype(int)
    bins[: len(clips)] = 0
    n, *sums = (np.bincount(bins, values, BIN_COUNT + 1) for values in (None, confidence, correct))
    gaps = estimate_level_means(
        confidence - correct, bins, len(n), None, np.tile(clusters[clips], 2)
    ).test_means()
    values = [n, *divide_or_nan(np.array(sums), n), gaps.estimate, *np.clip(gaps.compute_interval(), -1, 1)]
    table = pd.DataFrame(dict(zip(_COLUMNS[2:-2], values, strict=True)))
    totals = np.array([np.abs(sums[0] - sums[1])[1:].sum(), squared_errors.sum()])
    table.loc[0, ["ece", "brier"]] = divide_or_nan(totals, n[0])
    return table.assign(system=data.raters.index[system], bin=np.arange(len(n)))
