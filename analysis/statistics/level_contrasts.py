"""Differences in accuracy between the levels of a factor, and between groups of listeners."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from analysis.judgements import Judgements
from analysis.statistics import significance
from analysis.statistics.answers import generate_answers, get_identified_answers
from analysis.statistics.clustered_means import LevelMeans
from analysis.statistics.factors import Factor, find_clusters, find_factors, mark_pooled_rows
from analysis.statistics.groups import cross_with_group, find_groups

_TEST_COLUMNS = ["estimate", "ci_low", "ci_high", "p_value", "p_holm", "se", "df", "accuracy_a", "accuracy_b"]


def contrasts(
    judgements: pd.DataFrame | Judgements,
    *,
    by: Sequence[str] = (),
    groups: Sequence[str] = (),
    margin: float | None = None,
) -> pd.DataFrame:
    """Test the difference in accuracy between each two levels of each factor, and between each two groups.

    The listeners' accuracy is the mean of their accuracies. The variance of a difference is clustered by
    listener and by speaker or clip (Cameron, Gelbach and Miller 2011), and the test is a two-sided t test.

    Parameters
    ----------
    judgements : DataFrame or Judgements
    by : sequence of str, default=()
        Columns that vary within a listener. The condition is always a factor.
    groups : sequence of str, default=()
        Columns that vary between listeners. Link groups and questionnaire answers are always compared,
        without those that `per_group` suppresses.
    margin : float, optional
        The equivalence margin, in percentage points.

    Returns
    -------
    DataFrame
        One row per `rater` ("listeners" or a system), `factor`, `level_a` and `level_b`. `estimate` is
        `accuracy_a` minus `accuracy_b`, with `ci_low`, `ci_high`, `p_value`, `se` and `df`. `p_holm` is
        corrected over one factor's rows of one `kind`, and `verdict` follows from it. `unit` is "speaker" or
        "clip", and `is_group` marks groups. With a `margin`, `equivalent` is whether `ci90_low` to
        `ci90_high` lies inside it.

    Raises
    ------
    TableError
        If a column in `by` or `groups` is absent or of the other kind.
    """
    data = Judgements.of(judgements)
    return tabulate_contrasts(data, find_factors(data, by), find_groups(data, groups), margin)


def group_contrasts(
    judgements: pd.DataFrame | Judgements,
    *,
    by: Sequence[str] = (),
    groups: Sequence[str] = (),
    margin: float | None = None,
) -> pd.DataFrame:
    """Test the difference in accuracy between each two groups at each level of each factor.

    The groups are the link groups and those named in `groups`. A group is omitted from a level that fewer
    than five of its listeners heard.

    Parameters
    ----------
    judgements, by, groups, margin
        As in `contrasts`.

    Returns
    -------
    DataFrame
        One row per `factor`, `level`, `group_by` (the column), `group_a` and `group_b`, with the tests of
        `contrasts`. `p_holm` is corrected over the rows of one `factor` and `group_by`.
    """
    data = Judgements.of(judgements)
    planned = [group for group in find_groups(data, groups) if group.is_planned]
    return tabulate_group_contrasts(data, find_factors(data, by), planned, margin)


def tabulate_contrasts(
    data: Judgements, factors: Sequence[Factor], groups: Sequence[Factor], margin: float | None
) -> pd.DataFrame:
    """Return `contrasts` for `factors` and `groups`."""
    significance.check_margin(margin)
    tables = []
    for factor in [*factors, *groups]:
        unit, clusters = find_clusters(data, factor)
        pairs, levels = _list_pairs(len(factor.levels)), np.array(factor.levels, dtype=object)
        for answers in [get_identified_answers(data)] if factor.is_group else generate_answers(data):
            means = answers.estimate_means(answers.correct, answers.get_levels(factor), len(levels), clusters)
            keys = {"rater": answers.rater, "factor": factor.name}
            keys |= {"level_a": levels[pairs[:, 0]], "level_b": levels[pairs[:, 1]]}
            details = {"kind": answers.kind, "unit": unit, "is_group": factor.is_group}
            tables.append(pd.DataFrame(keys | _test_pairs(means, pairs, margin) | details))
    columns = ["rater", "factor", "level_a", "level_b", *_TEST_COLUMNS, "kind", "unit", "is_group"]
    return combine_tests(data, tables, columns, ["factor", "kind", "is_group"])


def tabulate_group_contrasts(
    data: Judgements, factors: Sequence[Factor], groups: Sequence[Factor], margin: float | None
) -> pd.DataFrame:
    """Return `group_contrasts` for `factors` and `groups`."""
    significance.check_margin(margin)
    tables = []
    for factor in factors if groups else ():
        answers, (unit, clusters) = get_identified_answers(data), find_clusters(data, factor)
        for group in groups:
            cells, n_levels = cross_with_group(data, factor, group)[answers.rows], len(factor.levels)
            means = answers.estimate_means(answers.correct, cells, n_levels * len(group.levels), clusters)
            group_pairs = _list_pairs(len(group.levels))
            level, pairs = np.arange(n_levels).repeat(len(group_pairs)), np.tile(group_pairs, (n_levels, 1))
            names = np.array(group.levels, dtype=object)[pairs]
            keys = {"factor": factor.name, "level": np.array(factor.levels, dtype=object)[level]}
            keys |= {"group_by": group.name, "group_a": names[:, 0], "group_b": names[:, 1]}
            tests = _test_pairs(means, pairs * n_levels + level[:, None], margin)
            tables.append(pd.DataFrame(keys | tests | {"unit": unit}))
    columns = ["factor", "level", "group_by", "group_a", "group_b", *_TEST_COLUMNS, "unit"]
    return combine_tests(data, tables, columns, ["factor", "group_by"])


def combine_tests(
    data: Judgements, tables: Sequence[pd.DataFrame], columns: Sequence[str], family_columns: Sequence[str]
) -> pd.DataFrame:
    """Concatenate the rows of `tables` that have an estimate, and add `p_holm` and the verdicts.

    Without `tables`, the result has `columns` and no rows.
    """
    table = pd.concat(tables) if tables else pd.DataFrame(columns=columns)
    table = table.dropna(subset="estimate", ignore_index=True)
    return mark_pooled_rows(significance.add_verdicts(table, family_columns), data)


def _list_pairs(n_levels: int) -> np.ndarray:
    return np.column_stack(np.triu_indices(n_levels, k=1))


def _test_pairs(means: LevelMeans, pairs: np.ndarray, margin: float | None) -> dict[str, object]:
    accuracies = {"accuracy_a": means.means[pairs[:, 0]], "accuracy_b": means.means[pairs[:, 1]]}
    return {**significance.tabulate_differences(means.test_contrasts(pairs), margin), **accuracies}
