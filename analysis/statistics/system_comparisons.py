"""Each system against each group of listeners, and against the listeners at each level of a factor."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from analysis.judgements import Judgements
from analysis.statistics import significance
from analysis.statistics.answers import (
    Answers,
    generate_system_answers,
    get_identified_answers,
    get_listener_answers,
)
from analysis.statistics.factors import NO_LEVEL, Factor, find_clusters, find_factors, make_overall_factor
from analysis.statistics.groups import cross_with_group, find_groups
from analysis.statistics.level_contrasts import combine_tests
from analysis.statistics.likeness import tabulate_shared_errors
from analysis.statistics.pooling import mark_pooled_conditions
from analysis.statistics.resampling import divide_or_nan

_KEYS = ["system", "factor", "level", "group_by", "group"]


class _Partition(NamedTuple):
    """Listeners' `answers`, each one's index in `keys` or `NO_LEVEL`, and the factor among those keys."""

    answers: Answers
    cells: np.ndarray
    keys: pd.DataFrame
    factor: Factor


def system_contrasts(
    judgements: pd.DataFrame | Judgements,
    *,
    by: Sequence[str] = (),
    groups: Sequence[str] = (),
    margin: float | None = None,
) -> pd.DataFrame:
    """Test each system's accuracy against each group's, and against the listeners' at each level.

    A system is compared with each listener on the stimuli that both judged, and the differences are averaged.
    The test is that of `contrasts`. `compare` has the difference from all listeners over all levels.

    Parameters
    ----------
    judgements, by, groups, margin
        As in `contrasts`. Link groups and those named in `groups` are also compared at each level.

    Returns
    -------
    DataFrame
        One row per `system`, `factor` and `level` (empty for all levels), and `group_by` and `group` (empty
        for all listeners). `estimate` is the system's accuracy minus the listeners', with the tests of
        `contrasts`. `p_holm` is corrected over all systems' rows of one `factor` and `group_by`.
    """
    data = Judgements.of(judgements)
    return tabulate_system_contrasts(data, find_factors(data, by), find_groups(data, groups), margin)


def group_likeness(judgements: pd.DataFrame | Judgements, *, groups: Sequence[str] = ()) -> pd.DataFrame:
    """Compute each system's shared error with each group of listeners.

    Parameters
    ----------
    judgements, groups
        As in `contrasts`.

    Returns
    -------
    DataFrame
        One row per `system`, `group_by` and `group`, with the shared error `estimate`, its interval, the
        number of `errors` and the jackknife's `unit`, as in `likeness`. `p_holm` is corrected over the
        rows of one `group_by`, and `verdict` follows from it. A baseline has neither.
    """
    data = Judgements.of(judgements)
    return tabulate_group_likeness(data, find_groups(data, groups))


def tabulate_system_contrasts(
    data: Judgements, factors: Sequence[Factor], groups: Sequence[Factor], margin: float | None
) -> pd.DataFrame:
    """Return `system_contrasts` for `factors` and `groups`."""
    significance.check_margin(margin)
    tables = []
    for answers, cells, keys, factor in _generate_partitions(data, factors, groups):
        unit, clusters = find_clusters(data, factor)
        for system in generate_system_answers(data):
            trials, hits = (np.bincount(system.clip, hit, len(data.clips)) for hit in (None, system.correct))
            differences = divide_or_nan(hits, trials)[answers.clip] - answers.correct
            shared_cells = np.where(np.isnan(differences), NO_LEVEL, cells)
            means = answers.estimate_means(differences, shared_cells, len(keys), clusters)
            tests = significance.tabulate_differences(means.test_means(), margin)
            tables.append(pd.DataFrame({"system": system.rater, **keys, **tests, "unit": unit}))
    columns = [*_KEYS, "estimate", "ci_low", "ci_high", "p_value", "p_holm", "se", "df", "unit"]
    return combine_tests(data, tables, columns, ["factor", "group_by"])


def tabulate_group_likeness(data: Judgements, groups: Sequence[Factor]) -> pd.DataFrame:
    """Return `group_likeness` for `groups`."""
    tables, identified = [], replace(data, anonymous_votes=0 * data.anonymous_votes)
    for group in groups if len(data.systems) else ():
        for index, level in enumerate(group.levels):
            members = identified.select_rows(~data.by_listener | (group.codes == index))
            tables.append(tabulate_shared_errors(members).assign(group_by=group.name, group=level))
    columns = ["system", "group_by", "group", "estimate", "ci_low", "ci_high", "p_value", "p_holm"]
    columns += ["errors", "unit", "verdict"]
    table = (pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()).reindex(columns=columns)
    table["p_holm"] = significance.correct_families(table["p_value"], [table["group_by"]])
    table["verdict"] = significance.correct_verdicts(table)
    return mark_pooled_conditions(table, data)


def _generate_partitions(
    data: Judgements, factors: Sequence[Factor], groups: Sequence[Factor]
) -> Iterator[_Partition]:
    if not (data.has_votes and len(data.systems) and (factors or groups)):
        return
    pooled, identified, overall = (
        get_listener_answers(data),
        get_identified_answers(data),
        make_overall_factor(data),
    )
    for factor in [overall, *factors]:
        if factor is not overall:
            yield _Partition(pooled, pooled.get_levels(factor), _list_keys(factor, overall), factor)
        for group in groups:
            if factor is overall or group.is_planned:
                cells = cross_with_group(data, factor, group)[identified.rows]
                yield _Partition(identified, cells, _list_keys(factor, group), factor)


def _list_keys(factor: Factor, group: Factor) -> pd.DataFrame:
    """Return the key columns for the cells of `cross_with_group`."""
    rows = [(factor.name, level, group.name, name) for name in group.levels for level in factor.levels]
    return pd.DataFrame(rows, columns=_KEYS[1:])
