"""The delete-one-unit jackknife (Miller 1974) for statistics of within-stratum sums.

Deleting a unit changes only the strata that it has stimuli in, by its own sums. So all replicates together
cost time linear in the number of stimuli.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from analysis.statistics.votes.table import VoteTable

TOLERANCE = 1e-9  # Smaller values are floating-point error.


class Interval(NamedTuple):
    """An estimate and its 95% interval. Each is NaN if undefined."""

    estimate: float
    ci_low: float
    ci_high: float


class Jackknife:
    """The strata and the units of the stimuli `indices` of `votes`. `by_truth` pools conditions' strata.

    Attributes
    ----------
    unit : {"speaker", "clip"}
        What one replicate deletes, with all its conditions.
    n_units : int
    """

    def __init__(self, votes: VoteTable, indices: np.ndarray, *, by_truth: bool = False) -> None:
        self.unit, unit_ids = votes.get_units(indices)
        units, unit_codes = np.unique(unit_ids, return_inverse=True)
        stratum_ids = (votes.truth if by_truth else votes.stratum)[indices]
        strata, self._stratum = np.unique(stratum_ids, return_inverse=True)
        self.n_units, self._n_strata = len(units), len(strata)
        cells, self._cell = np.unique(unit_codes * len(strata) + self._stratum, return_inverse=True)
        self._cell_unit, self._cell_stratum = np.divmod(cells, max(len(strata), 1))

    def centre_in_strata(self, values: np.ndarray) -> np.ndarray:
        """Subtract from each row of `values` the mean row of its stratum."""
        sums = _sum_by_group(values, self._stratum, self._n_strata)
        return values - (sums / np.bincount(self._stratum)[:, None])[self._stratum]

    def sum_terms(self, compute_terms: Callable[..., list[np.ndarray]], *values: np.ndarray) -> np.ndarray:
        """Sum terms over the strata of at least two stimuli, in the data and without each unit.

        Parameters
        ----------
        compute_terms : callable
            Takes the sizes of some strata and their sums of each of `values`. Returns a list of terms, each
            with one value per stratum.
        *values : ndarray of shape (n_stimuli,) or (n_stimuli, n_columns)

        Returns
        -------
        ndarray of shape (n_terms, 1 + n_units)
            The first column is for all the data.
        """
        cell_sums = [
            _sum_by_group(value, self._cell, len(self._cell_unit))
            for value in (np.ones(len(self._cell)), *values)
        ]
        stratum_sums = [_sum_by_group(sums, self._cell_stratum, self._n_strata) for sums in cell_sums]

        def evaluate(sizes: np.ndarray, *sums: np.ndarray) -> np.ndarray:
            return np.column_stack(compute_terms(np.maximum(sizes, 2), *sums)) * (sizes >= 2)[:, None]

        terms = evaluate(*stratum_sums)
        remaining = [
            total[self._cell_stratum] - deleted
            for total, deleted in zip(stratum_sums, cell_sums, strict=True)
        ]
        changes = _sum_by_group(
            evaluate(*remaining) - terms[self._cell_stratum], self._cell_unit, self.n_units
        )
        return np.vstack([terms.sum(axis=0), terms.sum(axis=0) + changes]).T


def compute_interval(replicates: np.ndarray) -> Interval:
    """Return the t interval from `replicates`: the estimate, followed by its value without each unit.

    There is no interval if a deletion leaves the statistic undefined, or if a non-zero estimate has no
    variance.
    """
    estimate, deleted = float(replicates[0]), replicates[1:]
    estimate = 0.0 if abs(estimate) < TOLERANCE else estimate
    if len(deleted) < 2:
        return Interval(estimate, np.nan, np.nan)
    standard_error = float(np.sqrt((len(deleted) - 1) * deleted.var()))
    if standard_error < TOLERANCE:
        standard_error = np.nan if estimate else 0.0
    margin = standard_error * float(stdtrit(len(deleted) - 1, 0.975))
    return Interval(estimate, estimate - margin, estimate + margin)


def mask_non_positive(values: np.ndarray) -> np.ndarray:
    """Return `values` with NaN where they are below `TOLERANCE`, for use as a divisor or a radicand."""
    return np.where(values > TOLERANCE, values, np.nan)


def _sum_by_group(values: np.ndarray, groups: np.ndarray, n_groups: int) -> np.ndarray:
    if values.ndim == 1:
        return np.bincount(groups, values, n_groups)
    return np.column_stack([np.bincount(groups, column, n_groups) for column in values.T])
