"""The crossed bootstrap over listeners and source clips (Owen 2007), with weights instead of copies."""

import math
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import stdtrit

from analysis.judgements import Judgements
from analysis.statistics.validation import check_integer
from analysis.statistics.votes.table import MIN_SPEAKERS

DEFAULT_SEED = 0
DEFAULT_RESAMPLES = 2_000
MIN_CLIPS = 10  # With fewer, percentiles over resampled clips are unreliable.
_BATCH_SIZE = 100
_MIN_DENSE_SHARE = 0.15  # Of non-zero cells. With more, a dense matrix product is faster than a sparse one.
_MAX_STORED_WEIGHTS = 10_000_000  # 40 MB. More are expanded again for each statistic.


class Draws(NamedTuple):
    """Draw counts of shapes (n_raters, n_resamples) and (n_stimuli, n_resamples). A system's count is 1."""

    raters: np.ndarray
    clips: np.ndarray


type Statistic = Callable[[Draws], np.ndarray]  # Returns shape (..., n_resamples).


class Replicates(NamedTuple):
    """A statistic's value in the data, and in resamples of clips and of speakers (the last axis of each)."""

    estimate: np.ndarray
    by_clip: np.ndarray
    by_speaker: np.ndarray


class Bootstrap:
    """A resampling scheme that uses the same draws for every statistic, so that differences stay paired.

    A source clip is drawn with all its conditions. Anonymous votes are resampled with their clip only.

    Parameters
    ----------
    data : Judgements
    seed : int, default=0
    resamples : int, default=2000
        Number of resamples of clips. Speakers get a quarter as many, which suffices for a standard deviation.
    clips : ndarray, optional
        Indices of the stimuli to draw. By default, those that any listener judged.

    Attributes
    ----------
    clips : ndarray
    n_speakers : int
        Number of those stimuli's speakers; 0 unless all are known and there are several.
    """

    def __init__(
        self,
        data: Judgements,
        seed: int = DEFAULT_SEED,
        resamples: int = DEFAULT_RESAMPLES,
        *,
        clips: np.ndarray | None = None,
    ):
        check_integer("seed", seed)
        check_integer("resamples", resamples, 1)
        self.data, self.seed, self.resamples = data, seed, resamples
        self.clips = get_listener_clips(data) if clips is None else clips
        self._source_indices, sources = pd.factorize(data.source_clip[self.clips])
        self._has_enough_clips = len(sources) >= MIN_CLIPS
        self._speaker_indices, speakers = pd.factorize(data.clips["speaker"].iloc[self.clips])
        self.n_speakers = len(speakers) if len(speakers) > 1 and "" not in speakers else 0

    @property
    def unit(self) -> str:
        """What the reported intervals resample besides listeners: "speaker" or "clip"."""
        return "speaker" if self.n_speakers >= MIN_SPEAKERS else "clip"

    @cached_property
    def all_stimuli(self) -> Bootstrap:
        """The same scheme over every stimulus, whether or not a listener judged it."""
        clips = np.arange(len(self.data.clips))
        return (
            self
            if len(self.clips) == len(clips)
            else Bootstrap(self.data, self.seed, self.resamples, clips=clips)
        )

    def compute_estimate(self, statistic: Statistic) -> np.ndarray:
        """Evaluate `statistic` on the data. The last axis has length 1."""
        return statistic(Draws(np.ones((len(self.data.raters), 1)), np.ones((len(self.data.clips), 1))))

    def compute_replicates(self, statistic: Statistic) -> Replicates:
        """Evaluate `statistic` on the data and on every resample. Units that are not resampled give NaN."""
        estimate = self.compute_estimate(statistic)
        by_clip = by_speaker = np.full_like(estimate, np.nan)
        if self._has_enough_clips:
            by_clip = np.concatenate([*map(statistic, self._clip_draws)], axis=-1)
        if self.n_speakers:
            by_speaker = np.concatenate([*map(statistic, self._speaker_draws)], axis=-1)
        return Replicates(estimate, by_clip, by_speaker)

    def compute_intervals(
        self, replicates: Replicates, unit: str | None = None, speaker_counts: np.ndarray | None = None
    ) -> dict[str, np.ndarray]:
        """Return 95% percentile intervals over clips and t intervals over speakers; NaN for zero width.

        Parameters
        ----------
        replicates : Replicates
        unit : {"speaker", "clip"}, optional
            Which of the two `reported_ci_low` and `reported_ci_high` repeat, limited to [−1, 1]. By default,
            the attribute `unit`.
        speaker_counts : ndarray, optional
            The number of speakers behind each estimate. By default, `n_speakers`.

        Returns
        -------
        dict of str to ndarray
        """
        estimate, counts = (
            replicates.estimate[..., 0],
            self.n_speakers if speaker_counts is None else speaker_counts,
        )
        df = np.where(np.greater(counts, 1), counts - 1, np.nan)
        low, high = compute_percentiles(replicates.by_clip, [2.5, 97.5])
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # All-NaN slices.
            error = np.nanstd(replicates.by_speaker, axis=-1, ddof=1) * np.sqrt(counts / df)
        low, high = np.where((high - low > 1e-6) & ~np.isnan(estimate), [low, high], np.nan)
        margin = np.where(error > 1e-6, error * stdtrit(df, 0.975), np.nan)
        by_speaker = estimate - margin, estimate + margin
        reported = np.clip(by_speaker, -1, 1) if (unit or self.unit) == "speaker" else (low, high)
        bounds = [
            f"{prefix}ci_{side}" for prefix in ("", "speaker_", "reported_") for side in ("low", "high")
        ]
        return {"estimate": estimate, **dict(zip(bounds, (low, high, *by_speaker, *reported), strict=True))}

    @cached_property
    def _clip_draws(self) -> Iterable[Draws]:
        return self._make_draws(self._source_indices, self.resamples)

    @cached_property
    def _speaker_draws(self) -> Iterable[Draws]:
        return self._make_draws(self._speaker_indices, max(self.resamples // 4, 1))

    def _make_draws(self, clusters: np.ndarray, resamples: int) -> Iterable[Draws]:
        """Return batches of draws for repeated iteration. `clusters` has the unit of each of `clips`."""
        rng, n_listeners = np.random.default_rng(self.seed), len(self.data.listeners)
        sizes = [min(_BATCH_SIZE, resamples - start) for start in range(0, resamples, _BATCH_SIZE)]
        batches = [
            (_draw_counts(rng, n_listeners, size), _draw_counts(rng, clusters.max() + 1, size))
            for size in sizes
        ]
        draws = _CompactDraws(self.data, self.clips, clusters, batches)
        is_small = (len(self.data.raters) + len(self.data.clips)) * resamples <= _MAX_STORED_WEIGHTS
        return [*draws] if is_small else draws


@dataclass(frozen=True)
class _CompactDraws:
    """Draw counts of listeners and of clusters, which are expanded to `Draws` one batch at a time."""

    data: Judgements
    clips: np.ndarray
    clusters: np.ndarray
    batches: list[tuple[np.ndarray, np.ndarray]]

    def __iter__(self) -> Iterator[Draws]:
        for listener_counts, cluster_counts in self.batches:
            raters = np.ones((len(self.data.raters), cluster_counts.shape[1]), dtype=np.float32)
            raters[self.data.listeners] = listener_counts
            clips = np.zeros((len(self.data.clips), cluster_counts.shape[1]), dtype=np.float32)
            clips[self.clips] = cluster_counts[self.clusters]
            yield Draws(raters, clips)


def compute_percentiles(values: np.ndarray, percentiles: Sequence[float]) -> np.ndarray:
    """Return `np.nanpercentile` along the last axis, without its Python loop over the other axes."""
    values = np.sort(values, axis=-1)  # NaN sorts last.
    last = np.maximum((~np.isnan(values)).sum(axis=-1, keepdims=True) - 1, 0)
    positions = last * np.divide(percentiles, 100)
    below, above = (
        np.take_along_axis(values, side(positions).astype(int), -1) for side in (np.floor, np.ceil)
    )
    return np.moveaxis(below + (above - below) * (positions % 1), -1, 0)


def get_listener_clips(data: Judgements) -> np.ndarray:
    """Return the sorted indices of the stimuli that have a listener's judgement or an anonymous vote."""
    return np.flatnonzero(data.votes.any(axis=1))


def densify_counts(counts: sparse.csr_array) -> sparse.csr_array | np.ndarray:
    """Return `counts` in the format that multiplies `Draws` faster. Sums of integers are exact in either."""
    return counts.toarray() if counts.nnz > _MIN_DENSE_SHARE * math.prod(counts.shape) else counts


def divide_or_nan(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    """Divide elementwise, with NaN where `denominator` is 0."""
    return numerator / np.where(denominator == 0, np.nan, denominator)


def compute_weighted_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Average `values` along axis -2 with broadcast `weights`, ignoring NaN."""
    if (is_nan := np.isnan(values)).any():
        values, weights = np.where(is_nan, 0, values), np.where(is_nan, 0, weights)
    weights = np.broadcast_to(weights, np.broadcast_shapes(values.shape, weights.shape))
    return divide_or_nan((values * weights).sum(axis=-2), weights.sum(axis=-2))


def _draw_counts(rng: np.random.Generator, n_items: int, resamples: int) -> np.ndarray:
    """Count each item in `n_items` draws with replacement. Returns shape (n_items, resamples)."""
    cells = rng.integers(n_items, size=(n_items, resamples)) * resamples + np.arange(resamples)
    counts = np.bincount(cells.ravel(), minlength=n_items * resamples).reshape(n_items, resamples)
    return counts.astype(np.uint8)  # A count is about Poisson(1), so it never reaches 256.
