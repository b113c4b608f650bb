"""The compiled part of a diagonal Gaussian mixture: its densities, and its sufficient statistics for EM.

A vector holds one value for consecutive frames (see `simd.lanes`), except in `_accumulate_component`,
where it holds consecutive features. The arrays' layouts are those of `mixtures`.
"""

import numpy as np

from ser_engine.simd.compilation import compile_cached, compile_inline, compile_internal
from ser_engine.simd.lanes import (
    Rows,
    allocate_rows,
    broadcast_scalar,
    compare_greater,
    count_trailing_zeros,
    exp2,
    prefetch_line,
    view_rows,
)
from ser_engine.simd.target import LANE_COUNT

# A tile of log densities stays in registers while it is summed over the features.
TILE_COMPONENTS = 4
TILE_VECTORS = 3
TILE_FRAMES = TILE_VECTORS * LANE_COUNT
_TILE_SIZE = TILE_COMPONENTS * TILE_VECTORS

BLOCK_FRAMES = 192  # A multiple of `TILE_FRAMES` and of `_MASK_BITS`. A block's features fit in the L1 cache.
_BLOCK_VECTORS = BLOCK_FRAMES // LANE_COUNT
_MASK_BITS = 64
_MASK_VECTORS = _MASK_BITS // LANE_COUNT

# The statistics of this many features stay in registers while they are summed over the frames.
_CHUNK_VECTORS = -(-40 // LANE_COUNT)
CHUNK_FEATURES = _CHUNK_VECTORS * LANE_COUNT

# A frame does not update a component whose density is below this fraction of the frame's highest.
MIN_DENSITY_RATIO = 1e-5
_MIN_LOG2_RATIO = -43.0  # Smaller ratios are clipped, because subnormal numbers are slow.


@compile_cached
def compute_block_densities(
    tiles: np.ndarray,
    rows: np.ndarray,
    coefficients: np.ndarray,
    scratch: tuple,
    peaks: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Write each frame's highest log2 density to `peaks`, and the sum of the ratios to it to `sums`."""
    for block in range(len(tiles)):
        _compute_densities(
            tiles[block], rows[block], coefficients, scratch, view_rows(peaks[block]), view_rows(sums[block])
        )


@compile_cached
def accumulate_moments(
    tiles: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    coefficients: np.ndarray,
    scratch: tuple,
    moments: np.ndarray,
) -> None:
    """Add the sums of x and x² over `rows`, weighted by responsibility and by `weights`, to `moments`."""
    _, densities, peaks, scales = scratch
    for block in range(len(tiles)):
        scale_rows, weight_rows = view_rows(scales), view_rows(weights[block])
        _compute_densities(tiles[block], rows[block], coefficients, scratch, view_rows(peaks), scale_rows)
        for vector in range(_BLOCK_VECTORS):
            scale_rows[vector] = weight_rows[vector] / scale_rows[vector]
        for chunk in range(len(moments)):
            features, stride = view_rows(rows[block, 0, chunk]), len(moments) * _CHUNK_VECTORS
            for component in range(moments.shape[1]):
                _accumulate_component(
                    features, stride, densities[component], scales, view_rows(moments[chunk, component])
                )


@compile_internal
def _compute_densities(
    tiles: np.ndarray, rows: np.ndarray, coefficients: np.ndarray, scratch: tuple, peaks: Rows, sums: Rows
) -> None:
    """Write one block's densities, relative to each frame's highest, to `scratch`."""
    expanded, densities = view_rows(scratch[0]), view_rows(scratch[1])
    feature_vectors = tiles.shape[1] * TILE_VECTORS
    line_count = rows.size // (16 * len(tiles) * len(coefficients)) + 1
    for tile in range(len(tiles)):
        x, start = view_rows(tiles[tile]), tile * TILE_VECTORS
        for row in range(feature_vectors):
            expanded[row], expanded[feature_vectors + row] = x[row] * x[row], x[row]
        peak, total = allocate_rows(TILE_VECTORS), allocate_rows(TILE_VECTORS)
        for vector in range(TILE_VECTORS):
            peak[vector], total[vector] = broadcast_scalar(-np.inf), broadcast_scalar(0)
        for group in range(len(coefficients)):
            # The frames exceed the cache, so load the next tile and this block's rows during the arithmetic.
            for line in range(group * line_count, (group + 1) * line_count):
                prefetch_line(x, feature_vectors * LANE_COUNT // 16 + line)
                prefetch_line(view_rows(rows[tile * TILE_FRAMES]), line)
            logs = _multiply_tile(coefficients[group], expanded, allocate_rows(_TILE_SIZE))
            for index in range(_TILE_SIZE):
                component, vector = group * TILE_COMPONENTS + index // TILE_VECTORS, index % TILE_VECTORS
                densities[component * _BLOCK_VECTORS + start + vector] = logs[index]
                peak[vector] = max(peak[vector], logs[index])
        for component in range(len(coefficients) * TILE_COMPONENTS):
            for vector in range(TILE_VECTORS):
                row = component * _BLOCK_VECTORS + start + vector
                ratio = exp2(max(densities[row] - peak[vector], _MIN_LOG2_RATIO))
                densities[row], total[vector] = ratio, total[vector] + ratio
        for vector in range(TILE_VECTORS):
            peaks[start + vector], sums[start + vector] = peak[vector], total[vector]


@compile_inline
def _multiply_tile(coefficients: np.ndarray, expanded: Rows, out: Rows) -> Rows:
    """Multiply (x², x, 1) by `coefficients`, of shape (2 * n_features + 1, TILE_COMPONENTS)."""
    term_count = len(coefficients) - 1
    for index in range(_TILE_SIZE):
        out[index] = broadcast_scalar(coefficients[term_count, index // TILE_VECTORS])
    for term in range(term_count):
        for index in range(_TILE_SIZE):
            x = expanded[term * TILE_VECTORS + index % TILE_VECTORS]
            out[index] = out[index] + coefficients[term, index // TILE_VECTORS] * x
    return out


@compile_inline
def _accumulate_component(
    features: Rows, stride: int, densities: np.ndarray, scales: np.ndarray, moments: Rows
) -> None:
    """Add one block to one component's `moments`, skipping the frames below `MIN_DENSITY_RATIO`."""
    totals, squares = allocate_rows(_CHUNK_VECTORS), allocate_rows(_CHUNK_VECTORS)
    for vector in range(_CHUNK_VECTORS):
        totals[vector] = squares[vector] = broadcast_scalar(0)
    ratios, threshold = view_rows(densities), broadcast_scalar(MIN_DENSITY_RATIO)
    for word in range(BLOCK_FRAMES // _MASK_BITS):
        mask = 0
        for vector in range(_MASK_VECTORS):
            mask |= compare_greater(ratios[word * _MASK_VECTORS + vector], threshold) << vector * LANE_COUNT
        while mask:
            frame = word * _MASK_BITS + count_trailing_zeros(mask)
            mask &= mask - 1
            responsibility = broadcast_scalar(densities[frame] * scales[frame])
            for vector in range(_CHUNK_VECTORS):
                x = features[frame * stride + vector]
                weighted = responsibility * x
                totals[vector], squares[vector] = totals[vector] + weighted, squares[vector] + weighted * x
    for vector in range(_CHUNK_VECTORS):
        moments[vector] = moments[vector] + totals[vector]
        moments[_CHUNK_VECTORS + vector] = moments[_CHUNK_VECTORS + vector] + squares[vector]
