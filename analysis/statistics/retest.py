"""Each listener's agreement with their own first responses, on the retest trials."""

import numpy as np
import pandas as pd

from analysis.judgements import Judgements
from analysis.statistics.agreement import compute_kappa_statistics
from analysis.statistics.pooling import check_listener_ids, mark_pooled_conditions
from analysis.statistics.recognition import compute_wilson_interval


def retest_agreement(judgements: pd.DataFrame | Judgements) -> pd.DataFrame:
    """Compare each listener's responses on retest trials with their first responses to those stimuli.

    Parameters
    ----------
    judgements : DataFrame or Judgements
        Retest trials are the rows whose `retest` is true. They enter no other statistic.

    Returns
    -------
    DataFrame
        One row per listener with a retest trial: `rater`, the counts `n` and `same`, `agreement` with its
        95% Wilson interval `ci_low` to `ci_high`, Cohen's `kappa`, `accuracy_first` and `accuracy_retest`.

    Raises
    ------
    TableError
        If the listeners are anonymous vote counts.
    """
    data = Judgements.of(judgements)
    check_listener_ids(data, "retest_agreement", "listener_agreement")
    trials = data.retests[data.retests["rater"].isin(data.listeners)]
    listeners, listener = np.unique(trials["rater"], return_inverse=True)
    tables = np.zeros((len(listeners), len(data.categories), len(data.categories)))
    np.add.at(tables, (listener, trials["first"], trials["second"]), 1)
    statistics, same = compute_kappa_statistics(tables), np.einsum("pii->p", tables).astype(int)
    n, truth = statistics["n"], data.truth[trials["clip"]]
    low, high = compute_wilson_interval(same, n)
    columns = {
        "rater": data.raters.index[listeners],
        "n": n,
        "same": same,
        "agreement": statistics["agreement"],
        "ci_low": low,
        "ci_high": high,
        "kappa": statistics["kappa"],
        "accuracy_first": np.bincount(listener, trials["first"] == truth) / n,
        "accuracy_retest": np.bincount(listener, trials["second"] == truth) / n,
    }
    return mark_pooled_conditions(pd.DataFrame(columns), data)
