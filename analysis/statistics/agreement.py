"""Agreement of two raters on the stimuli that both answered. Only first responses count."""

import logging
from itertools import batched

import numpy as np
import pandas as pd
from scipy.special import bdtr, ndtri

from analysis.judgements import UNANSWERED, Judgements
from analysis.statistics import clustering
from analysis.statistics.pooling import check_listener_ids, mark_pooled_conditions
from analysis.statistics.recognition import count_confusions
from analysis.statistics.resampling import DEFAULT_SEED, divide_or_nan
from analysis.statistics.significance import correct_holm
from analysis.statistics.validation import check_integer

MAX_LISTENERS_FOR_ALL_PAIRS = 3_000
SAMPLED_PAIR_COUNT = 1_000_000  # Expected number of pairs of listeners above that limit.
_PAIRS_PER_BATCH = 2_000  # Raters with few partners are batched, which saves many small NumPy calls.
_PAIR_DTYPES = {
    name: int if name in ("rater_a", "rater_b", "n", "both_wrong") else float
    for name in (
        *("rater_a", "rater_b", "n", "agreement", "kappa", "se", "ci_low", "ci_high", "error_consistency"),
        *("both_wrong", "same_mistake", "same_mistake_chance", "same_mistake_excess", "mcnemar_p"),
        "error_consistency_max",
    )
}


def pairs(judgements: pd.DataFrame | Judgements, *, seed: int = DEFAULT_SEED) -> pd.DataFrame:
    """Compute kappa, error consistency, same mistakes and McNemar's test for each pair of raters.

    Parameters
    ----------
    judgements : DataFrame or Judgements
    seed : int, default=0
        With more than 3,000 listeners, seed of the sample of about one million pairs of listeners.

    Returns
    -------
    DataFrame
        One row per pair with a shared stimulus: `rater_a`, `rater_b`, `n`, `agreement`, `kappa` with `se`,
        `ci_low` and `ci_high`, `error_consistency`, `both_wrong`, `same_mistake`, `same_mistake_chance`,
        `same_mistake_excess`, `mcnemar_p`, `mcnemar_p_holm` (corrected over the pairs of systems) and
        `error_consistency_max`. If a pair shares a clip in several conditions, `se` and `mcnemar_p` are
        clustered by source clip. Anonymous votes are in no pair, which is logged as a warning.

    Raises
    ------
    TableError
        If the listeners are anonymous vote counts and there is no pair of systems either.
    """
    check_integer("seed", seed)
    data = Judgements.of(judgements)
    if len(data.systems) < 2:
        check_listener_ids(data, "pairs", "listener_agreement or compare")
    _warn_of_anonymous_votes(data, "pairs")
    return mark_pooled_conditions(compare_identified_pairs(data, seed), data)


def compare_identified_pairs(data: Judgements, seed: int) -> pd.DataFrame:
    """Return `pairs` of the raters who have ids, whether or not there are anonymous votes."""
    rng = np.random.default_rng(seed)
    is_system, n = (data.raters["kind"] == "system").to_numpy(), len(data.listeners)
    fraction = 1 if n <= MAX_LISTENERS_FOR_ALL_PAIRS else SAMPLED_PAIR_COUNT / (n * (n - 1) / 2)
    partners = {}
    for rater in range(len(data.raters)):
        is_partner = is_system[rater + 1 :] | (rng.random(len(is_system) - rater - 1) < fraction)
        partners[rater] = rater + 1 + np.flatnonzero(is_partner | is_system[rater])
    table = _build_pair_table(data, partners)
    maxima = table.pop("error_consistency_max")
    system_pairs = is_system[table["rater_a"].cat.codes] & is_system[table["rater_b"].cat.codes]
    table["mcnemar_p_holm"] = np.nan
    table.loc[system_pairs, "mcnemar_p_holm"] = correct_holm(table.loc[system_pairs, "mcnemar_p"])
    return table.assign(error_consistency_max=maxima)


def listeners_with_systems(judgements: pd.DataFrame | Judgements) -> pd.DataFrame:
    """Compute the pair statistics of each listener with each system.

    Parameters
    ----------
    judgements : DataFrame or Judgements

    Returns
    -------
    DataFrame
        Columns `system`, `listener`, the uncorrected statistics of `pairs`, and `kappa_always_right`: the
        listener's kappa with the true labels of the same stimuli.

    Raises
    ------
    TableError
        If the listeners are anonymous vote counts.
    """
    data = Judgements.of(judgements)
    check_listener_ids(data, "listeners_with_systems", "compare")
    _warn_of_anonymous_votes(data, "listeners_with_systems")
    return mark_pooled_conditions(compare_identified_listeners(data), data)


def compare_identified_listeners(data: Judgements) -> pd.DataFrame:
    """Return `listeners_with_systems` of the listeners who have ids."""
    partners = dict.fromkeys(data.systems.tolist(), data.listeners)
    table = _build_pair_table(data, partners).rename(columns={"rater_a": "system", "rater_b": "listener"})
    reference = _build_pair_table(data.with_systems_always_right(), partners)
    table.insert(len(table.columns) - 1, "kappa_always_right", reference["kappa"])
    return table.astype({"system": str, "listener": str})


def average_by_rater(pair_table: pd.DataFrame, statistic: str) -> pd.Series:
    """Average the column `statistic` over each rater's rows of `pairs`."""
    values = pd.concat(pair_table.set_index(column)[statistic] for column in ("rater_a", "rater_b"))
    return values.groupby(level=0, observed=True).mean()


def average_kappas(pair_table: pd.DataFrame, groups: pd.Series, n_groups: int) -> np.ndarray:
    """Average `kappa` in rows of `pairs` between `groups`, which maps each rater id to a group index.

    Returns a symmetric array of shape (n_groups, n_groups), with NaN for groups without a pair.
    """
    # The categories include raters who are in no row, and so need no group.
    indices = groups.reindex(pair_table["rater_a"].cat.categories, fill_value=-1).to_numpy()
    a, b = (indices[pair_table[column].cat.codes] for column in ("rater_a", "rater_b"))
    matrix = np.full((n_groups, n_groups), np.nan)
    for (row, column), mean in (
        pair_table["kappa"].groupby([np.minimum(a, b), np.maximum(a, b)]).mean().items()
    ):
        matrix[row, column] = matrix[column, row] = mean
    return matrix


def compute_kappa(n: np.ndarray, agreements: np.ndarray, marginal_products: np.ndarray) -> np.ndarray:
    """Compute Cohen's (1960) kappa. `marginal_products` is the dot product of the raters' category counts."""
    return divide_or_nan(n * agreements - marginal_products, n * n - marginal_products)


def compute_error_consistency(
    n: np.ndarray, hits_a: np.ndarray, hits_b: np.ndarray, joint_hits: np.ndarray
) -> np.ndarray:
    """Compute kappa on correctness (Geirhos, Meding and Wichmann 2020) from counts of correct responses."""
    return divide_or_nan(
        2 * (n * joint_hits - hits_a * hits_b), hits_a * (n - hits_b) + hits_b * (n - hits_a)
    )


def compute_max_error_consistency(n: np.ndarray, hits_a: np.ndarray, hits_b: np.ndarray) -> np.ndarray:
    """Compute the largest error consistency at these accuracies, where one error set contains the other."""
    return compute_error_consistency(n, hits_a, hits_b, np.minimum(hits_a, hits_b))


def count_decided_errors(data: Judgements) -> np.ndarray:
    """Count incorrect, decided first responses. Returns shape (n_raters, n_emotions, n_categories)."""
    is_error = data.is_first & ~data.correct & (data.response != data.undecided)
    return count_confusions(data.select_rows(is_error))


def normalise_counts(counts: np.ndarray) -> np.ndarray:
    """Scale `counts` to sum to 1 along the last axis. All-zero rows stay 0."""
    return counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1)


def cross_tabulate(responses: np.ndarray, others: np.ndarray, n_categories: int) -> np.ndarray:
    """Tabulate `responses` against each row of `others`. Returns (n_others, n_categories, n_categories)."""
    width = n_categories + 1  # Index 0 of each axis collects the unanswered clips.
    cells = others + ((responses.astype(np.intp) + 1) * width + 1)
    cells += np.arange(len(others))[:, None] * width**2
    counts = np.bincount(cells.ravel(), minlength=len(others) * width**2)
    return counts.reshape(-1, width, width)[:, 1:, 1:].astype(float)


def compute_kappa_statistics(
    tables: np.ndarray, design_effects: np.ndarray | float = 1
) -> dict[str, np.ndarray]:
    """Compute kappa, its standard error (Fleiss, Cohen and Everitt 1969) and its 95% interval.

    `tables` has shape (n_pairs, n_categories, n_categories); each result has shape (n_pairs,).
    The variances are multiplied by `design_effects`.
    """
    rows, columns, diagonal = (np.einsum(axes, tables) for axes in ("pij->pi", "pij->pj", "pii->pi"))
    n, agreements, products = rows.sum(axis=1), diagonal.sum(axis=1), np.vecdot(rows, columns)
    kappa = compute_kappa(n, agreements, products)
    # The error derives from the variance over clips of [i = j] − (1 − kappa)(column share i + row share j).
    weight, marginals = divide_or_nan(1 - kappa, n), rows + columns
    cross_term = np.vecdot(columns, np.einsum("pij,pj->pi", tables, rows))
    squares = np.vecdot(rows * columns, marginals) + 2 * cross_term
    mean = divide_or_nan(agreements - 2 * weight * products, n)
    mean_square = divide_or_nan(
        agreements - 2 * weight * np.vecdot(diagonal, marginals) + weight**2 * squares, n
    )
    variance = design_effects * divide_or_nan(np.maximum(mean_square - mean**2, 0), n)
    error = divide_or_nan(np.sqrt(variance), 1 - divide_or_nan(products, n * n))
    is_constant = (rows.max(axis=1) == n) | (columns.max(axis=1) == n)
    error = np.where(is_constant | (error < 1e-7), 0 * kappa, error)  # NaN where kappa is NaN.
    margin = np.where(error > 0, ndtri(0.975) * error, np.nan)
    return {
        "n": n.astype(int),
        "agreement": divide_or_nan(agreements, n),
        "kappa": kappa,
        "se": np.abs(error),
        "ci_low": np.maximum(kappa - margin, -1),
        "ci_high": np.minimum(kappa + margin, 1),
    }


def _warn_of_anonymous_votes(data: Judgements, function: str) -> None:
    if data.has_anonymous_votes:
        logging.getLogger(__name__).warning(
            f"{function} needs listeners' ids, so it omits {data.anonymous_votes.sum():,} anonymous votes."
        )


def _build_pair_table(data: Judgements, partners: dict[int, np.ndarray]) -> pd.DataFrame:
    """Compare each rater index in `partners` with the rater indices that it maps to."""
    error_distributions = normalise_counts(count_decided_errors(data))
    by_clip = np.ascontiguousarray(data.response_matrix.T)
    batch_size = max(_PAIRS_PER_BATCH * len(partners) // (1 + sum(map(len, partners.values()))), 1)
    blocks = []
    for batch in batched(partners.items(), batch_size, strict=False):
        counts = [_count_pair_responses(data, by_clip, error_distributions, *item) for item in batch]
        blocks.append(_compute_pair_statistics(_concatenate_blocks(counts)))
    if not blocks:
        blocks = [{name: np.empty(0, dtype) for name, dtype in _PAIR_DTYPES.items()}]
    columns = _concatenate_blocks(blocks)
    for name in ("rater_a", "rater_b"):
        columns[name] = pd.Categorical.from_codes(columns[name], data.raters.index.rename(None))
    return pd.DataFrame(columns, copy=False)


def _concatenate_blocks(blocks: list[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """Concatenate the arrays of each name, and remove them from `blocks` to free their memory."""
    return {name: np.concatenate([block.pop(name) for block in blocks]) for name in list(blocks[0])}


def _count_pair_responses(
    data: Judgements, by_clip: np.ndarray, error_distributions: np.ndarray, rater: int, others: np.ndarray
) -> dict[str, np.ndarray]:
    """Count the joint responses of `rater` (a) with each of `others` (b) who shares a stimulus."""
    clips = np.flatnonzero(data.response_matrix[rater] != UNANSWERED)
    a, truth = data.response_matrix[rater, clips], data.truth[clips].astype(np.int8)
    if len(others) * len(data.clips) < len(clips) * len(data.raters):  # Copy the smaller intermediate.
        b = data.response_matrix[others][:, clips]
    else:
        b = by_clip[clips].T[others]
    has_overlap = (b != UNANSWERED).any(axis=1)
    others, b = others[has_overlap], b[has_overlap]
    tables, sources = cross_tabulate(a, b, len(data.categories)), data.source_clip[clips]
    design_effects = clustering.compute_design_effects(a, b, sources, tables)

    correct_a, correct_b = a == truth, b == truth
    hits_a, hits_b = (b[:, correct_a] != UNANSWERED).sum(axis=1), correct_b.sum(axis=1)
    joint_hits = correct_b[:, correct_a].sum(axis=1)
    only_a, only_b = hits_a - joint_hits, hits_b - joint_hits
    p_values = np.minimum(2 * bdtr(np.minimum(only_a, only_b), only_a + only_b, 0.5), 1)
    if len(clustered := clustering.find_clustered_pairs(b, sources)):
        p_values[clustered] = clustering.compute_clustered_mcnemar(a, b[clustered], sources, truth)

    is_error_a = ~correct_a & (a != data.undecided)
    a, b = a[is_error_a], b[:, is_error_a]
    is_joint_error = ~correct_b[:, is_error_a] & (b != UNANSWERED) & (b != data.undecided)
    chance = np.vecdot(error_distributions[others], error_distributions[rater])[:, truth[is_error_a]]
    return {
        "rater_a": np.full(len(others), rater),
        "rater_b": others,
        "tables": tables,
        "design_effects": design_effects,
        "hits_a": hits_a,
        "hits_b": hits_b,
        "joint_hits": joint_hits,
        "joint_errors": is_joint_error.sum(axis=1),
        "matches": (b == a).sum(axis=1),
        "expected_matches": (chance * is_joint_error).sum(axis=1),
        "mcnemar_p": p_values,
    }


def _compute_pair_statistics(counts: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Convert the result of `_count_pair_responses` to the columns `_PAIR_DTYPES`."""
    statistics = compute_kappa_statistics(counts["tables"], counts["design_effects"])
    hits_a, hits_b, joint_errors = counts["hits_a"], counts["hits_b"], counts["joint_errors"]
    matches, expected_matches = counts["matches"], counts["expected_matches"]
    return {
        "rater_a": counts["rater_a"],
        "rater_b": counts["rater_b"],
        **statistics,
        "error_consistency": compute_error_consistency(statistics["n"], hits_a, hits_b, counts["joint_hits"]),
        "both_wrong": joint_errors,
        "same_mistake": divide_or_nan(matches, joint_errors),
        "same_mistake_chance": divide_or_nan(expected_matches, joint_errors),
        "same_mistake_excess": divide_or_nan(matches - expected_matches, joint_errors),
        "mcnemar_p": counts["mcnemar_p"],
        "error_consistency_max": compute_max_error_consistency(statistics["n"], hits_a, hits_b),
    }
