"""Holm's correction, verdicts and equivalence, as columns of a table of differences."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from analysis.statistics.clustered_means import Estimate
from analysis.statistics.validation import check_number
from analysis.statistics.votes import Verdict

ALPHA = 0.05


def check_margin(margin: float | None) -> None:
    """Raise ValueError unless the equivalence `margin` is None or a number of percentage points."""
    if margin is not None:
        check_number("margin", margin, 0.01, 100)


def correct_holm(p_values: ArrayLike) -> np.ndarray:
    """Adjust one family of `p_values` by Holm's (1979) method. NaN is no test, and stays NaN."""
    p_values = np.asarray(p_values, dtype=float)
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted


def correct_families(p_values: pd.Series, families: Sequence[pd.Series]) -> pd.Series:
    """Apply `correct_holm` to each set of rows that have the same values in `families`."""
    adjusted = p_values.to_numpy(dtype=float, copy=True)
    for rows in p_values.groupby(list(families), sort=False).indices.values():
        adjusted[rows] = correct_holm(adjusted[rows])
    return pd.Series(adjusted, p_values.index)


def classify_differences(estimates: ArrayLike, p_values: ArrayLike) -> np.ndarray:
    """Return each difference's `Verdict` at the level `ALPHA`, as a string."""
    p_values = np.asarray(p_values, dtype=float)
    conditions = [np.isnan(p_values), p_values >= ALPHA, np.asarray(estimates) > 0]
    return np.select(conditions, [Verdict.NO_INTERVAL, Verdict.INCLUDES_ZERO, Verdict.ABOVE], Verdict.BELOW)


def compute_interval_p_values(
    estimates: np.ndarray, low: np.ndarray, high: np.ndarray, df: ArrayLike
) -> np.ndarray:
    """Return two-sided p-values that are below 0.05 exactly where the 95% interval excludes 0.

    The standard error is inferred from the half of the interval that faces 0, for a t distribution on `df`.
    """
    half_widths = np.where(estimates > 0, estimates - low, high - estimates).clip(min=1e-12)
    return Estimate(estimates, half_widths / stdtrit(df, 0.975), np.asarray(df)).p_value


def tabulate_equivalence(low: np.ndarray, high: np.ndarray, margin: float) -> dict[str, ArrayLike]:
    """Return the columns for the 90% interval [`low`, `high`] against `margin`, in percentage points."""
    is_inside = pd.arrays.BooleanArray(np.maximum(-low, high) < margin / 100, np.isnan(low))
    return {"ci90_low": low, "ci90_high": high, "equivalent": is_inside}


def tabulate_differences(differences: Estimate, margin: float | None) -> dict[str, ArrayLike]:
    """Return the columns of a table of differences between proportions, with `p_holm` still empty."""
    low, high = np.clip(differences.compute_interval(), -1, 1)
    columns = {"estimate": differences.estimate, "ci_low": low, "ci_high": high}
    columns |= {"p_value": differences.p_value, "p_holm": np.full(len(low), np.nan)}
    columns |= {"se": differences.se, "df": differences.df}
    equivalence = {} if margin is None else tabulate_equivalence(*differences.compute_interval(0.9), margin)
    return {**columns, **equivalence}


def add_verdicts(table: pd.DataFrame, family_columns: Sequence[str]) -> pd.DataFrame:
    """Return `table` with `p_holm` over the rows that share `family_columns`, and the `verdict` from it."""
    p_holm = correct_families(table["p_value"], [table[name] for name in family_columns])
    return table.assign(p_holm=p_holm, verdict=classify_differences(table["estimate"], p_holm))


def correct_verdicts(table: pd.DataFrame) -> pd.Series:
    """Return the column `verdict`, replaced by the verdict from `p_holm` in the rows that have one."""
    return table["verdict"].mask(
        table["p_holm"].notna(), classify_differences(table["estimate"], table["p_holm"])
    )
