"""Hidden Markov models with one or two states of diagonal Gaussian mixtures.

A sequence is an array of shape (n_frames, n_features).
"""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from ser_engine.classifiers.mixtures import PackedFrames

VARIANCE_FLOOR = 0.01  # A fraction of each feature's variance over all training frames.
FRAME_STEP = 3  # Frames of 25 ms overlap at a hop of 10 ms; every third frame is the first that does not.
MIN_COMPONENT_FRAMES = 100  # The standard error of a component's mean is then a tenth of its deviation.


class Hmm(NamedTuple):
    """A left-to-right HMM: a sequence starts in the first state and may move to the second."""

    weights: np.ndarray  # (n_states, n_mixtures)
    means: np.ndarray  # (n_states, n_mixtures, n_features)
    variances: np.ndarray  # (n_states, n_mixtures, n_features)
    self_transition: float  # The probability of remaining in the first state.


def compute_log_likelihoods(models: Iterable[Hmm], sequences: Sequence[np.ndarray]) -> np.ndarray:
    """Return log P(sequence | model), summed over all state paths, with shape (n_sequences, n_models)."""
    likelihoods = []
    for centre, group in groupby(models, _choose_centre):
        frames = _pack_frames(sequences, centre)
        likelihoods += [_compute_posteriors(model, frames)[0] for model in group]
    return np.column_stack(likelihoods)


def train_hmm(
    sequences: Sequence[np.ndarray],
    states: int,
    mixtures: int,
    iterations: int,
    seed: int,
    subsample: bool = False,
) -> Hmm:
    """Initialise an HMM from `seed`, and train it on `sequences` by `iterations` steps of Baum-Welch.

    With `subsample`, the first two thirds of the steps use every `FRAME_STEP`-th frame, if that leaves
    `MIN_COMPONENT_FRAMES` per component.
    """
    model = initialise_hmm(sequences, states, mixtures, seed)
    floor = VARIANCE_FLOOR * model.variances
    if subsample and sum(map(len, sequences)) >= FRAME_STEP * MIN_COMPONENT_FRAMES * states * mixtures:
        subsampled_iterations = 2 * iterations // 3
        model = run_baum_welch(
            model, [frames[::FRAME_STEP] for frames in sequences], subsampled_iterations, floor
        )
        iterations -= subsampled_iterations
    return run_baum_welch(model, sequences, iterations, floor)


def initialise_hmm(sequences: Sequence[np.ndarray], states: int, mixtures: int, seed: int) -> Hmm:
    """Sample each state's means from its segment of the sequences, and use the global variance."""
    rng = np.random.default_rng(seed)
    # Concatenating the sequences would double the memory that a background model needs.
    starts = np.cumsum([0, *map(len, sequences)])
    n_frames = starts[-1]
    positions = np.concatenate([np.arange(len(sequence)) / len(sequence) for sequence in sequences])
    means = []
    for state in range(states):
        segment = np.flatnonzero((positions * states).astype(int) == state)
        population = segment if len(segment) else np.arange(n_frames)
        rows = rng.choice(population, mixtures, replace=len(population) < mixtures)
        indices = starts.searchsorted(rows, side="right") - 1
        means.append([sequences[i][row - starts[i]] for i, row in zip(indices, rows, strict=True)])
    variance = _compute_variances(sequences)
    return Hmm(
        weights=np.full((states, mixtures), 1 / mixtures),
        means=np.array(means, dtype=np.float64),
        variances=np.tile(np.where(variance > 0, variance, 1.0), (states, mixtures, 1)),
        self_transition=1.0 if states == 1 else max(0.5, 1 - 2 * len(sequences) / n_frames),
    )


def run_baum_welch(model: Hmm, sequences: Sequence[np.ndarray], iterations: int, floor: np.ndarray) -> Hmm:
    """Re-estimate `model`, keeping each variance at or above its entry in `floor`."""
    frames = _pack_frames(sequences, _choose_centre(model))
    for _ in range(iterations):
        model = _reestimate_parameters(model, frames, floor)
    return model


def _compute_variances(sequences: Sequence[np.ndarray]) -> np.ndarray:
    """Return each feature's variance over all frames. It is exactly 0 for a constant feature."""
    origin = sequences[0][0].astype(np.result_type(sequences[0], np.float32))
    moments = np.zeros((2, len(origin)))
    for frames in sequences:
        offsets = frames - origin
        ones = np.ones(len(frames), offsets.dtype)
        moments += ones @ offsets, ones @ np.square(offsets)
    mean, mean_square = moments / sum(map(len, sequences))
    return mean_square - mean**2


def _choose_centre(model: Hmm) -> list[float]:
    """Return the model's mean, with 0 where that is close enough, so that models can share packed frames."""
    mean = model.means.mean(axis=(0, 1))
    return np.where(np.abs(mean) > 2 * np.sqrt(model.variances.max(axis=(0, 1))), mean, 0).tolist()


def _pack_frames(sequences: Sequence[np.ndarray], centre: list[float]) -> PackedFrames:
    from ser_engine.classifiers.mixtures import (
        PackedFrames,
    )  # Imports numba, which other systems do not need.

    return PackedFrames(sequences, np.array(centre))


def _reestimate_parameters(model: Hmm, frames: PackedFrames, floor: np.ndarray) -> Hmm:
    occupancy, self_transition = np.ones(1), 1.0
    if len(model.weights) == 2:
        _, occupancy = _compute_posteriors(model, frames)
        # A pseudo-count keeps both transition probabilities positive.
        loop_count = 1e-9 + occupancy[0].sum() - len(frames.lengths)
        exit_count = 1e-9 + occupancy[1, frames.lengths.cumsum() - 1].sum()
        self_transition = float(np.clip(loop_count / (loop_count + exit_count), 1e-9, 1 - 1e-9))
    states = map(frames.estimate_components, *model[:3], np.maximum(occupancy, 1e-12), strict=True)
    weights, means, variances = map(np.array, zip(*states, strict=True))
    return Hmm(weights, means, np.maximum(variances, floor), self_transition)


def _compute_posteriors(model: Hmm, frames: PackedFrames) -> tuple[np.ndarray, np.ndarray]:
    """Return each sequence's log-likelihood, and the state posteriors of shape (n_states, n_frames).

    With two states, a path is determined by its last frame in the first state. Cumulative sums therefore
    weight all paths at once, and replace the forward and backward recursions.
    """
    log_emissions = np.array(list(map(frames.compute_log_densities, *model[:3], strict=True)))
    lengths, self_transition = frames.lengths, model.self_transition
    ends = lengths.cumsum()
    starts = ends - lengths
    last_state_totals = np.add.reduceat(log_emissions[-1], starts)
    if len(log_emissions) == 1:
        return last_state_totals, np.ones_like(log_emissions)

    def accumulate_per_sequence(values: np.ndarray) -> np.ndarray:
        sums = values.cumsum()
        return sums - np.repeat(sums[starts] - values[starts], lengths)

    paths = accumulate_per_sequence(log_emissions[0] - log_emissions[1] + np.log(self_transition))
    paths += np.log((1 - self_transition) / self_transition)
    paths[ends - 1] -= np.log(1 - self_transition)  # This path never leaves the first state.
    peaks = np.maximum.reduceat(paths, starts)
    paths = np.exp(paths - np.repeat(peaks, lengths))
    totals = np.add.reduceat(paths, starts)
    paths /= np.repeat(totals, lengths)
    second_state = np.clip(accumulate_per_sequence(paths) - paths, 0, 1)
    return last_state_totals + peaks + np.log(totals), np.array([1 - second_state, second_state])
