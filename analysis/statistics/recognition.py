"""Each rater's recognition of the emotions: accuracy, confusions, and rates per emotion."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri

from analysis.judgements import Judgements
from analysis.statistics.pooling import list_reported_raters, mark_pooled_conditions
from analysis.statistics.resampling import DEFAULT_RESAMPLES, DEFAULT_SEED, Bootstrap, divide_or_nan
from analysis.statistics.validation import check_integer, get_rater_indices


def accuracy(judgements: pd.DataFrame | Judgements, *, seed: int = DEFAULT_SEED) -> pd.DataFrame:
    """Compute each rater's accuracy with its 95% score interval (Wilson 1927).

    Parameters
    ----------
    judgements : DataFrame or Judgements
    seed : int, default=0
        Seed of the bootstrap over source clips, which replaces the score interval for anonymous votes, and
        for a rater who judged a clip repeatedly or in several conditions.

    Returns
    -------
    DataFrame
        One row per rater: `rater`, `kind`, the counts `n`, `correct`, `undecided` and `errors`, and the
        proportions `accuracy`, `ci_low`, `ci_high`, `uar` and `accuracy_decided`. If any vote is anonymous,
        a last row "listeners", of the `kind` "votes", pools all listeners' votes.
    """
    check_integer("seed", seed)
    data = Judgements.of(judgements)
    counts = _count_reported_confusions(data)
    hits, support = counts.diagonal(axis1=1, axis2=2), counts.sum(axis=2)
    n, correct, undecided = support.sum(axis=1), hits.sum(axis=1), counts[..., data.undecided].sum(axis=1)
    low, high = compute_wilson_interval(correct, n)
    sources = data.source_clip[data.clip]
    for rater in np.unique(data.rater[1:][(np.diff(data.rater) == 0) & (np.diff(sources) == 0)]):
        rows = slice(*np.searchsorted(data.rater, [rater, rater + 1]))
        low[rater], high[rater] = _bootstrap_clips(sources[rows], data.correct[rows], seed)
    if data.has_anonymous_votes:
        intervals = compute_vote_accuracy(Bootstrap(data, seed))
        low[-1], high[-1] = intervals["ci_low"][0], intervals["ci_high"][0]
    columns = {
        "n": n,
        "correct": correct,
        "undecided": undecided,
        "accuracy": correct / n,
        "ci_low": low,
        "ci_high": high,
        "uar": np.nanmean(divide_or_nan(hits, support), axis=1),
        "accuracy_decided": divide_or_nan(correct, n - undecided),
        "errors": n - correct,
    }
    return mark_pooled_conditions(list_reported_raters(data).assign(**columns), data)


def per_emotion(judgements: pd.DataFrame | Judgements) -> pd.DataFrame:
    """Compute recall, precision and the unbiased hit rate (Wagner 1993) for each rater and emotion.

    Parameters
    ----------
    judgements : DataFrame or Judgements

    Returns
    -------
    DataFrame
        Columns `rater`, `emotion`, `n`, `recall`, `precision` and `unbiased_hit_rate`. The raters are those
        of `accuracy`.
    """
    data = Judgements.of(judgements)
    levels = [list_reported_raters(data)["rater"], data.emotions]
    index = pd.MultiIndex.from_product(levels, names=["rater", "emotion"])
    rates = compute_emotion_rates(_count_reported_confusions(data))
    table = pd.DataFrame({name: values.ravel() for name, values in rates.items()}, index=index)
    return mark_pooled_conditions(table.reset_index(), data)


def confusion(judgements: pd.DataFrame | Judgements) -> pd.DataFrame:
    """Count each rater's responses to each true label.

    Parameters
    ----------
    judgements : DataFrame or Judgements

    Returns
    -------
    DataFrame
        Columns `rater`, `truth`, `response` and `count`, including counts of 0. The raters are those of
        `accuracy`.
    """
    data = Judgements.of(judgements)
    levels = [list_reported_raters(data)["rater"], data.emotions, data.categories]
    index = pd.MultiIndex.from_product(levels, names=["rater", "truth", "response"])
    table = pd.DataFrame({"count": _count_reported_confusions(data).ravel()}, index=index)
    return mark_pooled_conditions(table.reset_index(), data)


def confusion_matrix(
    judgements: pd.DataFrame | Judgements, raters: Sequence[str] | None = None
) -> pd.DataFrame:
    """Count responses to each true label, pooled over raters and conditions.

    Parameters
    ----------
    judgements : DataFrame or Judgements
    raters : sequence of str, optional
        Ids of the raters to pool; with anonymous votes, "listeners" is all votes. By default, every
        judgement and vote.

    Returns
    -------
    DataFrame of shape (n_emotions, n_categories)
        True labels in rows and responses in columns. The column `undecided` is present if any of `raters`
        is a listener or gave that response.
    """
    data = Judgements.of(judgements)
    if raters is None:
        counts = count_confusions(data).sum(axis=0) + count_vote_confusions(data, data.anonymous_votes)
        has_listeners = data.has_votes
    else:
        reported = list_reported_raters(data).set_index("rater")
        indices = get_rater_indices("raters", raters, reported)
        counts = _count_reported_confusions(data)[indices].sum(axis=0)
        has_listeners = bool((reported["kind"].iloc[indices] != "system").any())
    matrix = pd.DataFrame(counts, pd.Index(data.emotions, name="truth"), data.categories)
    can_abstain = has_listeners or counts[:, data.undecided].any()
    return matrix if can_abstain else matrix.iloc[:, :-1]


def count_confusions(data: Judgements) -> np.ndarray:
    """Return confusion counts of shape (n_raters, n_emotions, n_categories)."""
    shape = len(data.raters), len(data.emotions), len(data.categories)
    cells = np.ravel_multi_index((data.rater, data.truth[data.clip], data.response), shape)
    return np.bincount(cells, minlength=np.prod(shape)).reshape(shape)


def count_vote_confusions(data: Judgements, votes: np.ndarray) -> np.ndarray:
    """Sum `votes` of shape (n_stimuli, n_categories) by true label, to shape (n_emotions, n_categories)."""
    counts = np.zeros((len(data.emotions), len(data.categories)), dtype=np.int64)
    np.add.at(counts, data.truth, votes)
    return counts


def count_vote_hits(data: Judgements) -> tuple[np.ndarray, np.ndarray]:
    """Return each stimulus's numbers of correct votes and of all votes."""
    return data.votes[np.arange(len(data.clips)), data.truth], data.votes.sum(axis=1)


def count_errors(data: Judgements, clips: np.ndarray) -> pd.Series:
    """Count incorrect first responses to the stimuli with indices `clips`, for the raters of `accuracy`."""
    is_error = data.is_first & ~data.correct & np.isin(data.clip, clips)
    counts = np.bincount(data.rater[is_error], minlength=len(data.raters))
    if data.has_anonymous_votes:
        hits, totals = count_vote_hits(data)
        counts = np.append(counts, (totals - hits)[clips].sum())
    return pd.Series(counts, list_reported_raters(data)["rater"])


def compute_vote_accuracy(bootstrap: Bootstrap) -> dict[str, np.ndarray]:
    """Return the share of correct votes and its intervals, each of shape (1,)."""
    counts = np.array(count_vote_hits(bootstrap.data), dtype=float)[:, None]
    replicates = bootstrap.compute_replicates(lambda draws: divide_or_nan(*(counts @ draws.clips)))
    return bootstrap.compute_intervals(replicates)


def compute_wilson_interval(hits: ArrayLike, n: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return the bounds of the 95% score interval (Wilson 1927), with NaN where `n` is 0."""
    n, z = np.where(np.equal(n, 0), np.nan, n), ndtri(0.975)
    share = np.clip(np.asarray(hits) / n, 0, 1)
    centre, half_width = n * share + z**2 / 2, z * np.sqrt(n * share * (1 - share) + z**2 / 4)
    low, high = (centre - half_width) / (n + z**2), (centre + half_width) / (n + z**2)
    return np.where(share == 0, 0, low), np.where(share == 1, 1, high)  # Without floating-point error.


def widen_wilson_interval(
    shares: np.ndarray, n: np.ndarray, half_widths: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return Wilson's interval at the sample size that clustered 95% `half_widths` imply, at most `n`."""
    effective_n = np.fmin(n, shares * (1 - shares) * np.square(ndtri(0.975) / half_widths))
    return compute_wilson_interval(shares * effective_n, effective_n)


def compute_unbiased_hit_rate(hits: np.ndarray, support: np.ndarray, predicted: np.ndarray) -> np.ndarray:
    """Compute hits² / (times shown × times chosen), which is 0 for an emotion that was never chosen."""
    return divide_or_nan(np.square(hits, dtype=float), support * np.maximum(predicted, 1.0))


def compute_emotion_rates(counts: np.ndarray) -> dict[str, np.ndarray]:
    """Return rates of shape (..., n_emotions) from `counts` of shape (..., n_emotions, n_categories)."""
    hits, support = counts.diagonal(axis1=-2, axis2=-1), counts.sum(axis=-1)
    predicted = counts.sum(axis=-2)[..., : counts.shape[-2]]
    return {
        "n": support,
        "recall": divide_or_nan(hits, support),
        "precision": divide_or_nan(hits, predicted),
        "unbiased_hit_rate": compute_unbiased_hit_rate(hits, support, predicted),
    }


def _count_reported_confusions(data: Judgements) -> np.ndarray:
    """Return `count_confusions` for the rows of `list_reported_raters`."""
    pooled = [count_vote_confusions(data, data.votes)[None]] if data.has_anonymous_votes else []
    return np.concatenate([count_confusions(data), *pooled])


def _bootstrap_clips(clip: np.ndarray, correct: np.ndarray, seed: int) -> tuple[float, float]:
    """Return a 95% interval for the mean of `correct`, clustered by `clip`."""
    clusters = np.unique(clip, return_inverse=True)[1]
    trials, hits = np.bincount(clusters), np.bincount(clusters, weights=correct)
    if np.ptp(hits / trials) == 0:  # All resamples would be equal, so count each clip once.
        low, high = compute_wilson_interval(correct.mean() * len(trials), len(trials))
        return float(low), float(high)
    # Clips with equal (hits, trials) are exchangeable, so it suffices to draw a count for each outcome.
    outcomes, frequencies = np.unique(np.stack([hits, trials]), axis=1, return_counts=True)
    draws = np.random.default_rng(seed).multinomial(len(trials), frequencies / len(trials), DEFAULT_RESAMPLES)
    return tuple(np.percentile(draws @ outcomes[0] / (draws @ outcomes[1]), [2.5, 97.5]))
