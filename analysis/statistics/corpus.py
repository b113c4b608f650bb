"""The validation of a corpus: how the listeners heard and rated each stimulus."""

import numpy as np
import pandas as pd

from analysis.judgements import Judgements
from analysis.statistics.breakdowns import tabulate_stimuli
from analysis.statistics.recognition import compute_wilson_interval


def corpus_validation(judgements: pd.DataFrame | Judgements) -> pd.DataFrame:
    """Summarise the listeners' first responses to each stimulus, and their ratings of it.

    Parameters
    ----------
    judgements : DataFrame or Judgements

    Returns
    -------
    DataFrame
        One row per stimulus with a vote, in the order of the clips' ids: `clip`, `condition` (if any is not
        `clean`), `truth`, `speaker`, the number of `votes`, the share `recognition_rate` that name the truth
        with Wilson's interval `ci_low` to `ci_high`, the `majority` ("undecided" in a tie), `entropy` in
        bits, and `votes_LABEL`. Each rating column adds `COLUMN_mean`, `COLUMN_sd` and `COLUMN_n`; `rt_ms`
        adds `median_rt_ms` of the right answers; and systems add `systems_right` and `response_SYSTEM`.
    """
    data = Judgements.of(judgements)
    return tabulate_validation(data, tabulate_stimuli(data))


def tabulate_validation(data: Judgements, stimuli: pd.DataFrame) -> pd.DataFrame:
    """Return `corpus_validation` from the result of `tabulate_stimuli`."""
    votes, rates = stimuli["listeners"], stimuli["listeners_right"]
    low, high = compute_wilson_interval(rates * votes, votes)
    summary = {"votes": votes, "recognition_rate": rates, "ci_low": low, "ci_high": high}
    summary |= {"majority": stimuli["panel"], "entropy": stimuli["entropy"]}
    parts = [stimuli.loc[:, :"speaker"], pd.DataFrame(summary), stimuli.filter(regex="^votes_")]
    is_counted = data.by_listener & data.is_first

    def group_values(column: str, mask: np.ndarray) -> pd.api.typing.SeriesGroupBy:
        return data.table[column].iloc[data.row[mask]].groupby(data.clip[mask])

    for column in data.scales.values():
        ratings = group_values(column, is_counted).agg(mean="mean", sd="std", n="count")
        parts += [ratings.astype({"n": "Int64"}).add_prefix(f"{column}_")] if ratings["n"].any() else []
    if "rt_ms" in data.table and len(
        times := group_values("rt_ms", is_counted & data.correct).median().dropna()
    ):
        parts.append(times.to_frame("median_rt_ms"))
    if len(data.systems):
        parts += [stimuli[["systems_right"]], stimuli.filter(regex="^response_")]
    return pd.concat(parts, axis="columns")[votes > 0].reset_index(drop=True)
