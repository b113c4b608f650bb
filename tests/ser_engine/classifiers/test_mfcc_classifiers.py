import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_blobs, make_classification
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

from ser_engine.classifiers import ForwardSelection, NearestNeighbours, OneVersusAllSvm


@pytest.fixture
def overlapping_blobs():
    return make_blobs(240, 6, centers=4, cluster_std=7, random_state=1)


@pytest.mark.parametrize("C", [2**-14, 2**-6, 1, 2**10])
def test_svm_weights_match_liblinear(overlapping_blobs, C):
    estimator = OneVersusAllSvm(C).fit(*overlapping_blobs)
    reference = LinearSVC(C=C, dual=False, intercept_scaling=1000, tol=1e-12, max_iter=10**5).fit(
        *overlapping_blobs
    )
    np.testing.assert_allclose(estimator.coef_, reference.coef_, atol=1e-4)
    np.testing.assert_allclose(estimator.intercept_, reference.intercept_, atol=1e-3)


@given(st.integers(4, 60), st.integers(1, 80), st.integers(-14, 10), st.integers(0, 99))
def test_svm_gradient_is_zero_for_any_shape(n_samples, n_features, exponent, seed):
    X, y = np.random.default_rng(seed).normal(size=(n_samples, n_features)), np.arange(n_samples) % 2
    C, signs = 2.0**exponent, 2 * y - 1
    fitted = OneVersusAllSvm(C).fit(X, y)
    dual_coefficients = (
        2 * C * signs * np.maximum(0, 1 - signs * (X @ fitted.coef_[1] + fitted.intercept_[1]))
    )
    np.testing.assert_allclose(fitted.coef_[1], dual_coefficients @ X, atol=1e-4)
    assert dual_coefficients.sum() == pytest.approx(0, abs=1e-4)


@pytest.mark.parametrize(
    ("estimator", "reference", "parameter"),
    [
        (NearestNeighbours(), KNeighborsClassifier(), "n_neighbors"),
        (OneVersusAllSvm(), OneVersusAllSvm(), "C"),
    ],
)
def test_shared_search_matches_grid_search(overlapping_blobs, estimator, reference, parameter):
    X, y = overlapping_blobs
    search = GridSearchCV(reference, {parameter: estimator.C if parameter == "C" else estimator.k}, cv=3).fit(
        X, y
    )
    np.testing.assert_allclose(estimator.fit(X, y).accuracies_, search.cv_results_["mean_test_score"])
    assert estimator.predict(X + 1).tolist() == search.predict(X + 1).tolist()


def test_knn_with_fewer_samples_than_k_and_no_folds():
    assert NearestNeighbours(cv=[]).fit([[0], [1], [2]], ["a", "b", "b"]).predict([[0]]).tolist() == ["b"]


def test_forward_selection_matches_sequential_feature_selector():
    X, y = make_classification(240, 8, n_informative=3, n_redundant=0, random_state=0)
    reference = SequentialFeatureSelector(GaussianNB(), tol=1e-12, cv=3).fit(X, y)
    assert ForwardSelection(GaussianNB()).fit(X, y).support_.tolist() == reference.support_.tolist()


def test_forward_selection_adds_whole_groups_until_no_improvement():
    rng = np.random.default_rng(0)
    y = np.arange(120) % 4
    X = rng.normal(0, 0.1, (120, 6)) + np.column_stack([0 * y, 0 * y, y % 2, y % 2, y // 2, y // 2])
    fitted = ForwardSelection(OneVersusAllSvm(), np.repeat(["noise", "odd", "high"], 2)).fit(X, y)
    assert sorted(fitted.selected_) == ["high", "odd"]
    assert fitted.support_.tolist() == [False, False, True, True, True, True]
    assert fitted.accuracies_[0] < fitted.accuracies_[1] == fitted.score(X, y) == 1
