"""Evaluate a mixture of diagonal Gaussians on many frames, in the layouts that `mixture_kernel` reads.

A diagonal Gaussian's log density is linear in (x², x, 1), so all densities are one matrix product.
"""

from collections.abc import Sequence

import numpy as np

from ser_engine.classifiers import mixture_kernel as kernel
from ser_engine.classifiers.mixture_kernel import BLOCK_FRAMES, CHUNK_FEATURES, TILE_COMPONENTS, TILE_FRAMES
from ser_engine.simd.target import allocate_aligned

_MIN_COUNT = 1e-30  # Keeps the log weight of a component without frames finite.
_FLOAT32_BLOCKS = 256  # Moments are summed in float32 over this many blocks, then in float64.


class PackedFrames:
    """The concatenated frames of `sequences`, in float32 and padded to whole blocks.

    `centre`, of shape (n_features,), is subtracted first, because x² is accurate in float32 only near 0.
    The methods take one mixture: `weights` of shape (n_mixtures,), and `means` and `variances` of shape
    (n_mixtures, n_features).
    """

    def __init__(self, sequences: Sequence[np.ndarray], centre: np.ndarray) -> None:
        self.lengths = np.array([len(sequence) for sequence in sequences])
        self.frame_count = int(self.lengths.sum())
        self._centre = centre = centre.astype(np.float32)
        feature_count, block_count = len(centre), -(-self.frame_count // BLOCK_FRAMES)
        # A row is (x, 1), so that the sum of the responsibilities is one of the moments.
        rows = allocate_aligned(
            block_count * BLOCK_FRAMES, (feature_count // CHUNK_FEATURES + 1) * CHUNK_FEATURES
        )
        for sequence, end in zip(sequences, self.lengths.cumsum(), strict=True):
            np.subtract(sequence, centre, out=rows[end - len(sequence) : end, :feature_count])
        rows[:, feature_count] = 1
        self._tiles = allocate_aligned(block_count, BLOCK_FRAMES // TILE_FRAMES, feature_count, TILE_FRAMES)
        self._tiles[:] = rows.reshape(*self._tiles.shape[:2], TILE_FRAMES, -1)[..., :feature_count].mT
        self._rows = rows.reshape(block_count, BLOCK_FRAMES, -1, CHUNK_FEATURES)

    def compute_log_densities(
        self, weights: np.ndarray, means: np.ndarray, variances: np.ndarray
    ) -> np.ndarray:
        """Return the mixture's log density at each frame, with shape (n_frames,)."""
        peaks, sums = allocate_aligned(2, len(self._tiles), BLOCK_FRAMES)
        kernel.compute_block_densities(
            self._tiles, self._rows, *self._pack_mixture(weights, means, variances), peaks, sums
        )
        return (np.log(2) * peaks + np.log(sums)).ravel()[: self.frame_count]

    def estimate_components(
        self, weights: np.ndarray, means: np.ndarray, variances: np.ndarray, frame_weights: np.ndarray | float
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the mixture after one step of EM. A component without frames keeps its mean and variance."""
        padded_weights = allocate_aligned(len(self._tiles), BLOCK_FRAMES)
        padded_weights.ravel()[: self.frame_count] = frame_weights
        mixture = self._pack_mixture(weights, means, variances)
        moments = np.zeros((self._rows.shape[2], len(weights), 2, CHUNK_FEATURES))
        for start in range(0, len(self._tiles), _FLOAT32_BLOCKS):
            blocks, partial_moments = slice(start, start + _FLOAT32_BLOCKS), allocate_aligned(*moments.shape)
            kernel.accumulate_moments(
                self._tiles[blocks], self._rows[blocks], padded_weights[blocks], *mixture, partial_moments
            )
            moments += partial_moments
        totals, squares = np.concatenate(moments, axis=2).swapaxes(0, 1)
        feature_count = len(self._centre)
        is_used = totals[:, [feature_count]] > 0
        counts = np.maximum(totals[:, [feature_count]], _MIN_COUNT)
        offsets = totals[:, :feature_count] / counts
        return (
            counts[:, 0] / counts.sum(),
            np.where(is_used, self._centre + offsets, means),
            np.where(is_used, squares[:, :feature_count] / counts - offsets**2, variances),
        )

    def _pack_mixture(
        self, weights: np.ndarray, means: np.ndarray, variances: np.ndarray
    ) -> tuple[np.ndarray, tuple]:
        """Return the coefficients of (x², x, 1) in log2(weight × density), and the kernel's buffers."""
        offsets, precisions = means - self._centre, 1 / variances
        constants = (
            np.log(weights) - (np.log(2 * np.pi * variances) + offsets**2 * precisions).sum(axis=1) / 2
        )
        table = np.zeros((-(-len(weights) // TILE_COMPONENTS) * TILE_COMPONENTS, 2 * len(self._centre) + 1))
        table[:, -1] = -np.inf  # The padding components have no weight.
        table[: len(weights)] = np.column_stack([-precisions / 2, offsets * precisions, constants]) / np.log(
            2
        )
        scratch = (
            allocate_aligned(2 * len(self._centre), TILE_FRAMES),  # A tile's x² and x.
            allocate_aligned(len(table), BLOCK_FRAMES),  # A block's densities.
            *allocate_aligned(2, BLOCK_FRAMES),
        )
        groups = table.reshape(-1, TILE_COMPONENTS, table.shape[1]).mT
        return np.ascontiguousarray(groups, np.float32), scratch
