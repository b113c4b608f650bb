"""Each system against the listeners, with intervals from resampling listeners and clips."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import stdtrit

from analysis.judgements import UNANSWERED, Judgements
from analysis.statistics import resampling, significance
from analysis.statistics.agreement import compare_identified_pairs
from analysis.statistics.pair_means import (
    PAIR_STATISTICS,
    PAIR_VALUES,
    make_mean_statistic,
    make_pooled_statistic,
)
from analysis.statistics.pooling import check_listener_ids, mark_pooled_conditions, select_stimuli
from analysis.statistics.recognition import compute_vote_accuracy, count_vote_hits
from analysis.statistics.resampling import DEFAULT_RESAMPLES, DEFAULT_SEED, Bootstrap, Replicates, Statistic
from analysis.statistics.validation import get_rater_indices

MIN_SHARED_CLIPS = 10  # For a pair to enter a mean.
MAX_RESAMPLED_PAIRS = 4_000  # More pairs of listeners would barely change an interval.
MAX_RESAMPLED_LISTENERS = 1_000  # Likewise, for a system's pairs with listeners who share their clips.
COMPARED_STATISTICS = ["accuracy", *PAIR_STATISTICS, "kappa_always_right"]
_PROPORTIONS = ["accuracy", "agreement", "same_mistake"]


def compare(
    judgements: pd.DataFrame | Judgements,
    *,
    decided_only: bool = False,
    margin: float | None = None,
    seed: int = DEFAULT_SEED,
    resamples: int = DEFAULT_RESAMPLES,
) -> pd.DataFrame:
    """Compare each system's accuracy and agreement with listeners to the listeners' own, on its stimuli.

    Anonymous votes are pooled: every vote has the same weight, and only clips and speakers are resampled.

    Parameters
    ----------
    judgements : DataFrame or Judgements
    decided_only : bool, default=False
        Treat every `undecided` response as unanswered.
    margin : float, optional
        The margin for equivalence in accuracy, in percentage points.
    seed : int, default=0
    resamples : int, default=2000
        Number of bootstrap resamples of listeners and clips.

    Returns
    -------
    DataFrame
        One row per `system`, `statistic` and `of`, which is "system", "listeners" or "difference" (system
        minus listeners). `estimate` has the 95% intervals `ci_low` to `ci_high` over clips, and
        `speaker_ci_low` to `speaker_ci_high` over speakers. The statistic "kappa_always_right" substitutes
        the true labels for the system's responses. `maximum` is the largest error consistency that the two
        sides' accuracies allow, and NaN in other rows.

        `reported_ci_low` to `reported_ci_high` is the interval over speakers if there are eight or more, and
        otherwise that over clips. A difference has the two-sided `p_value` that this interval implies,
        `p_holm` over the systems, and the `verdict` from that; a baseline has none. With a `margin`,
        `equivalent` is whether `ci90_low` to `ci90_high` of the difference in accuracy lies inside it.
    """
    bootstrap = Bootstrap(Judgements.of(judgements), seed, resamples)
    return tabulate_comparison(bootstrap, decided_only=decided_only, margin=margin)


def tabulate_comparison(
    bootstrap: Bootstrap,
    *,
    decided_only: bool = False,
    margin: float | None = None,
    pair_table: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Return `compare` of the data of `bootstrap`. `pair_table` is `pairs` of those data, if known."""
    significance.check_margin(margin)
    data, is_sparse = bootstrap.data, is_sparse_design(bootstrap.data)
    data = data.select_decided() if decided_only else data
    if not (bootstrap.data.has_votes and len(data.systems)):
        columns = ["estimate", "ci_low", "ci_high", "reported_ci_low", "reported_ci_high", "maximum"]
        return pd.DataFrame(columns=["system", "statistic", "of", *columns, "p_value", "p_holm", "verdict"])
    blocks, paired_accuracies = [], _resample_paired_accuracies(data, bootstrap)
    references: dict[bytes, list[Replicates]] = {}  # Shared by the systems that judged the same clips.
    for system, (accuracies, listener_accuracies) in zip(
        data.systems.tolist(), paired_accuracies, strict=True
    ):
        is_judged = data.response_matrix[system] != UNANSWERED
        if (key := is_judged[bootstrap.clips].tobytes()) not in references:
            known_pairs = pair_table if is_judged[bootstrap.clips].all() and not decided_only else None
            references[key] = [
                _resample_listener_pairs(select_stimuli(data, is_judged), bootstrap, is_sparse, known_pairs),
                _resample_system_pairs(data.with_systems_always_right(), system, bootstrap, is_sparse),
            ]
        agreements = _resample_system_pairs(data, system, bootstrap, is_sparse)
        parts = accuracies, listener_accuracies, agreements, *references[key]
        replicates = Replicates(*map(_stack_sides, *parts, strict=True))
        maxima = np.full((len(COMPARED_STATISTICS), 3), np.nan)
        maxima[COMPARED_STATISTICS.index("error_consistency"), :2] = [
            side.estimate[-1, 0] for side in (agreements, references[key][0])
        ]
        blocks.append(bootstrap.compute_intervals(replicates) | {"maximum": maxima})
    levels = [data.raters.index[data.systems], COMPARED_STATISTICS, ["system", "listeners", "difference"]]
    index = pd.MultiIndex.from_product(levels, names=["system", "statistic", "of"])
    table = pd.DataFrame({name: np.ravel([block[name] for block in blocks]) for name in blocks[0]}, index)
    return mark_pooled_conditions(_add_tests(table.reset_index(), bootstrap, margin), data)


def listener_agreement(
    judgements: pd.DataFrame | Judgements, *, seed: int = DEFAULT_SEED, resamples: int = DEFAULT_RESAMPLES
) -> pd.DataFrame:
    """Average each pair statistic over the pairs of listeners: the reference for a system.

    In a sparse design and for anonymous votes, all pairs of answers to a stimulus are pooled into one table.

    Parameters
    ----------
    judgements : DataFrame or Judgements
    seed : int, default=0
    resamples : int, default=2000

    Returns
    -------
    DataFrame
        One row per `statistic`, with `estimate`, the intervals and `maximum` of `compare`.
    """
    data = Judgements.of(judgements)
    bootstrap = Bootstrap(data, seed, resamples)
    replicates = _resample_listener_pairs(data, bootstrap, is_sparse_design(data))
    table = pd.DataFrame({"statistic": PAIR_VALUES, **bootstrap.compute_intervals(replicates)})
    table["maximum"] = np.where(table["statistic"] == "error_consistency", replicates.estimate[-1, 0], np.nan)
    table = _limit_proportions(table, table["statistic"].isin(_PROPORTIONS))
    return mark_pooled_conditions(table.head(len(PAIR_STATISTICS)), data)


def listener_accuracy(
    judgements: pd.DataFrame | Judgements,
    groups: Mapping[Any, pd.Index] | None = None,
    *,
    seed: int = DEFAULT_SEED,
    resamples: int = DEFAULT_RESAMPLES,
) -> pd.DataFrame:
    """Average the listeners' accuracies, or pool the votes if any is anonymous.

    Parameters
    ----------
    judgements : DataFrame or Judgements
    groups : mapping, optional
        Listener ids by group name. By default, one group "all".
    seed : int, default=0
    resamples : int, default=2000

    Returns
    -------
    DataFrame
        One row per `group`, with the count `listeners` (missing for anonymous votes), `estimate` and the
        intervals of `compare`.

    Raises
    ------
    TableError
        If `groups` is given and the listeners are anonymous vote counts.
    """
    data = Judgements.of(judgements)
    bootstrap = Bootstrap(data, seed, resamples)
    if groups:
        check_listener_ids(data, "listener_accuracy with groups", "it without groups")
    elif data.has_anonymous_votes:
        columns = {"group": "all", "listeners": pd.array([None], "Int64"), **compute_vote_accuracy(bootstrap)}
        return mark_pooled_conditions(_limit_proportions(pd.DataFrame(columns)), data)
    groups = groups or {"all": data.raters.index[data.listeners]}
    members = [get_rater_indices("groups", ids, data.raters) for ids in groups.values()]
    trials, hits = map(resampling.densify_counts, _count_trials_and_hits(data))

    def compute_means(draws: resampling.Draws) -> np.ndarray:
        scores = resampling.divide_or_nan(hits @ draws.clips, trials @ draws.clips)
        return np.stack([resampling.compute_weighted_mean(scores[i], draws.raters[i]) for i in members])

    intervals = bootstrap.compute_intervals(bootstrap.compute_replicates(compute_means))
    table = pd.DataFrame({"group": list(groups), "listeners": list(map(len, members)), **intervals})
    return mark_pooled_conditions(_limit_proportions(table), data)


def is_sparse_design(data: Judgements) -> bool:
    """Return whether the median pair of listeners shares under half of its clips, or too few for a kappa.

    Kappa on a few clips is biased towards 0, which would favour every system. In such a design (a crowd),
    pairs are therefore pooled into one table instead of averaged. At most 300 listeners are examined.
    Anonymous votes can only be pooled, so they count as sparse.
    """
    if data.has_anonymous_votes:
        return True
    if (n_listeners := len(data.listeners)) < 2:
        return False
    sample = data.listeners[np.linspace(0, n_listeners - 1, min(n_listeners, 300)).astype(int)]
    answered = sparse.csr_array(data.response_matrix[sample] != UNANSWERED, dtype=np.int32)
    shared_counts = sparse.triu(answered @ answered.T, k=1).data
    threshold = max(get_min_shared_clips(data), np.median(answered.sum(axis=1)) / 2)
    return bool(len(shared_counts) == 0 or np.median(shared_counts) < threshold)


def get_min_shared_clips(data: Judgements) -> int:
    """Return `MIN_SHARED_CLIPS`, or the number of the listeners' clips if that is smaller."""
    return min(MIN_SHARED_CLIPS, len(resampling.get_listener_clips(data)))


def _limit_proportions(table: pd.DataFrame, is_proportion: pd.Series | bool = True) -> pd.DataFrame:
    """Return `table` with `reported_ci_low` at least 0 in the rows that are proportions."""
    return table.assign(reported_ci_low=table["reported_ci_low"].clip(lower=np.where(is_proportion, 0, -1)))


def _add_tests(table: pd.DataFrame, bootstrap: Bootstrap, margin: float | None) -> pd.DataFrame:
    """Return the table of `compare` with the tests of its differences."""
    prefix, df = ("speaker_", bootstrap.n_speakers - 1) if bootstrap.unit == "speaker" else ("", np.inf)
    is_baseline = table["system"].map(bootstrap.data.raters["baseline"]) != ""
    is_tested = (table["of"] == "difference") & ~is_baseline
    estimates, *bounds = (
        table[["estimate", f"{prefix}ci_low", f"{prefix}ci_high"]].where(is_tested).to_numpy().T
    )
    table = _limit_proportions(table, table["statistic"].isin(_PROPORTIONS) & (table["of"] != "difference"))
    table["p_value"] = significance.compute_interval_p_values(estimates, bounds[0], bounds[1], df)
    table = significance.add_verdicts(table, ["statistic"])
    table["verdict"] = table["verdict"].where(is_tested, "")
    if margin is None:
        return table
    scale = np.where(table["statistic"] == "accuracy", stdtrit(df, 0.95) / stdtrit(df, 0.975), np.nan)
    low, high = (estimates + scale * (bound - estimates) for bound in bounds)
    return table.assign(**significance.tabulate_equivalence(low, high, margin))


def _resample_listener_pairs(
    data: Judgements, bootstrap: Bootstrap, is_sparse: bool, pair_table: pd.DataFrame | None = None
) -> Replicates:
    if is_sparse:
        return bootstrap.compute_replicates(make_pooled_statistic(data))
    if pair_table is None:
        pair_table = compare_identified_pairs(data.select_rows(data.by_listener), bootstrap.seed)
    is_counted = pair_table["n"] >= get_min_shared_clips(data)
    for column in ("rater_a", "rater_b"):
        is_counted &= np.isin(pair_table[column].cat.codes, data.listeners)
    sample = table = pair_table.loc[is_counted, ["rater_a", "rater_b", *PAIR_VALUES]]
    if len(table) > MAX_RESAMPLED_PAIRS:
        sample = table.sample(MAX_RESAMPLED_PAIRS, random_state=bootstrap.seed)
    raters_a, raters_b = (sample[column].cat.codes.to_numpy() for column in ("rater_a", "rater_b"))
    replicates = bootstrap.compute_replicates(make_mean_statistic(data, raters_a, raters_b))
    # The estimate is the mean over all pairs; the sample determines only its variation.
    shift = table[PAIR_VALUES].mean().to_numpy()[:, None] - replicates.estimate
    return Replicates(*(values + shift for values in replicates))


def _resample_system_pairs(
    data: Judgements, system: int, bootstrap: Bootstrap, is_sparse: bool
) -> Replicates:
    if is_sparse:
        return bootstrap.compute_replicates(make_pooled_statistic(data, system))
    is_answered = data.response_matrix != UNANSWERED
    shared_counts = (is_answered[data.listeners] & is_answered[system]).sum(axis=1)
    listeners = data.listeners[shared_counts >= get_min_shared_clips(data)]
    return _resample_listener_mean(
        bootstrap, listeners, lambda sample: make_mean_statistic(data, sample, np.full(len(sample), system))
    )


def _resample_listener_mean(
    bootstrap: Bootstrap, listeners: np.ndarray, make_statistic: Callable[[np.ndarray], Statistic]
) -> Replicates:
    """Resample a mean over `listeners`. If they are many, a sample of them determines its variation."""
    if len(listeners) <= MAX_RESAMPLED_LISTENERS:
        return bootstrap.compute_replicates(make_statistic(listeners))
    sample = np.random.default_rng(bootstrap.seed).choice(listeners, MAX_RESAMPLED_LISTENERS, replace=False)
    replicates = bootstrap.compute_replicates(make_statistic(sample))
    shift = bootstrap.compute_estimate(make_statistic(listeners)) - replicates.estimate
    return Replicates(*(values + shift for values in replicates))


def _count_trials_and_hits(data: Judgements) -> list[sparse.csr_array]:
    """Count all judgements and correct judgements, each in shape (n_raters, n_clips)."""
    shape, indices = (len(data.raters), len(data.clips)), (data.rater, data.clip)
    hits = data.correct.astype(np.float32)
    return [sparse.csr_array((values, indices), shape) for values in (np.ones_like(hits), hits)]


def _resample_paired_accuracies(
    data: Judgements, bootstrap: Bootstrap
) -> Iterator[tuple[Replicates, Replicates]]:
    """Yield each system's and the listeners' accuracy: means over listeners, on the clips both judged."""
    all_trials, all_hits = _count_trials_and_hits(data)
    if data.has_anonymous_votes:  # One row of all votes.
        hits, trials = (sparse.csr_array(row[None], dtype=float) for row in count_vote_hits(data))
        listener_mask = trials
    else:
        trials, hits = all_trials[data.listeners], all_hits[data.listeners]
        listener_mask = trials.sign()
    listener_mask, trials, hits = map(resampling.densify_counts, (listener_mask, trials, hits))

    def resample_mean(
        matrices: tuple[Any, Any], clip_hits: np.ndarray, clip_trials: np.ndarray
    ) -> Replicates:
        def compute_mean(draws: resampling.Draws) -> np.ndarray:
            scores = resampling.divide_or_nan(
                matrices[0] @ (clip_hits * draws.clips), matrices[1] @ (clip_trials * draws.clips)
            )
            weights = np.ones(1) if data.has_anonymous_votes else draws.raters[data.listeners]
            return resampling.compute_weighted_mean(scores, weights)

        return bootstrap.compute_replicates(compute_mean)

    references: dict[bytes, Replicates] = {}
    for system in data.systems:
        system_trials, system_hits = all_trials[[system]].toarray().T, all_hits[[system]].toarray().T
        system_mask = np.sign(system_trials)
        if data.has_anonymous_votes:
            system_hits, system_trials = system_hits / np.maximum(system_trials, 1), system_mask
        if (key := system_mask.tobytes()) not in references:
            references[key] = resample_mean((hits, trials), system_mask, system_mask)
        yield resample_mean((listener_mask, listener_mask), system_hits, system_trials), references[key]


def _stack_sides(
    system_accuracy: np.ndarray,
    mean_accuracy: np.ndarray,
    system_pairs: np.ndarray,
    listener_pairs: np.ndarray,
    always_right: np.ndarray,
) -> np.ndarray:
    """Return shape (len(COMPARED_STATISTICS), 3, n_resamples): system, listeners and their difference."""
    kappa_index = PAIR_STATISTICS.index("kappa")
    system = np.vstack([system_accuracy, system_pairs[:-1], always_right[kappa_index]])
    listeners = np.vstack([mean_accuracy, listener_pairs[:-1], listener_pairs[kappa_index]])
    return np.stack([system, listeners, system - listeners], axis=1)
