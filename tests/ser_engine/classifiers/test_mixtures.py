import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import norm

from ser_engine.classifiers.mixtures import PackedFrames


# The sizes lie on both sides of a block, a float32 sum, a chunk of features and a tile of components.
@pytest.mark.parametrize(
    ("frame_count", "feature_count", "component_count"),
    [(1, 1, 1), (192, 39, 64), (193, 40, 5), (500, 130, 3), (50_000, 2, 4)],
)
def test_densities_and_em_step_match_scipy(frame_count, feature_count, component_count):
    rng = np.random.default_rng(0)
    X, frame_weights = rng.normal(100, 1, (frame_count, feature_count)), rng.uniform(0.1, 1, frame_count)
    weights, means = rng.dirichlet(np.ones(component_count)), X[:component_count]
    variances = rng.uniform(1, 2, means.shape)
    logs = np.log(weights) + norm.logpdf(X[:, None], means, np.sqrt(variances)).sum(axis=2)
    responsibilities = softmax(logs, axis=1) * frame_weights[:, None]
    counts = responsibilities.sum(axis=0)
    expected_means = responsibilities.T @ X / counts[:, None]
    expected_variances = responsibilities.T @ X**2 / counts[:, None] - expected_means**2

    frames = PackedFrames(np.array_split(X, min(3, frame_count)), means.mean(axis=0))
    np.testing.assert_allclose(
        frames.compute_log_densities(weights, means, variances), logsumexp(logs, axis=1), rtol=1e-5
    )
    actual = frames.estimate_components(weights, means, variances, frame_weights)
    np.testing.assert_allclose(actual[0], counts / counts.sum(), atol=1e-5)
    # The kernel skips densities below 1e-5 of the highest, and a component may have only a few frames.
    np.testing.assert_allclose(actual[1:], [expected_means, expected_variances], atol=1e-3)


def test_component_without_frames_keeps_its_mean_and_variance():
    frames = PackedFrames([np.array([[-1.0], [1.0]])], np.zeros(1))
    weights, means, variances = frames.estimate_components(
        np.full(2, 0.5), np.array([[0.5], [50]]), np.array([[2.0], [3.0]]), 1.0
    )
    assert 0 < weights[1] < 1e-20
    np.testing.assert_allclose([means, variances], [[[0], [50]], [[1], [3]]], atol=1e-6)
