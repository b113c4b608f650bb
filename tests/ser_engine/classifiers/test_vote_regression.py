import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from ser_engine.classifiers.vote_regression import VoteRegression


def simulate_votes(sample_count, feature_count, effect=1.0):
    rng = np.random.default_rng(0)
    latent = rng.normal(size=(sample_count, 3))
    X = latent @ rng.normal(size=(3, feature_count)) + rng.normal(5, 1, size=(sample_count, feature_count))
    counts = rng.multinomial(rng.integers(1, 15, sample_count), softmax(effect * latent, axis=1))
    return X, pd.DataFrame(counts, columns=["sadness", "anger", "fear"])


@pytest.mark.parametrize("feature_count", [6, 400])
def test_shares_match_logistic_regression_on_single_votes(feature_count):
    X, counts = simulate_votes(120, feature_count)
    X[1] = X[0]  # A duplicate recording makes the Gram matrix singular.
    train, votes = X[:80], counts[:80].stack()
    scaled = StandardScaler().fit(train).transform(X) / np.sqrt(feature_count)
    # With unit penalty, multiplying the weights by C is equivalent.
    weights = 4 * votes.to_numpy() / counts[:80].sum(axis=1).mean()
    oracle = LogisticRegression(tol=1e-9, max_iter=5000)
    oracle.fit(scaled[votes.index.get_level_values(0)], votes.index.get_level_values(1), weights)
    model = VoteRegression(C=4).fit(train, counts[:80].assign(unchosen=0))
    assert model.classes_.tolist() == ["anger", "fear", "sadness"]
    np.testing.assert_allclose(model.predict_proba(X[80:]), oracle.predict_proba(scaled[80:]), atol=3e-3)


@pytest.mark.parametrize(("effect", "expected"), [(0, 1e-4), (2, 10)])
def test_inner_folds_select_a_strong_penalty_only_for_noise(effect, expected):
    assert expected == VoteRegression(C=(1e-4, 10)).fit(*simulate_votes(90, 200, effect)).C_


def test_negative_counts_are_refused():
    X, counts = simulate_votes(10, 3)
    with pytest.raises(ValueError, match="Negative"):
        VoteRegression().fit(X, -counts)


@parametrize_with_checks([VoteRegression(C=4)])
def test_scikit_learn_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    check(estimator)
