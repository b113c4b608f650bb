from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_blobs
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from ser_engine.classifiers import SvmTree, svm_tree

NAMES = np.array(["a", "b", "c", "d", "e"])


@pytest.fixture
def blobs():
    X, y = make_blobs(200, 12, centers=5, cluster_std=9, random_state=0)
    return X * np.geomspace(0.1, 10, 12) + 50, NAMES[y]


def predict_with_reference_tree(tree, X, y, C):
    """Predict as the paper describes, with an ordinary linear SVC at each node."""
    if isinstance(tree, str):
        return np.full(len(X), tree)
    node_mask, right = np.isin(y, svm_tree.list_leaves(tree)), np.isin(y, svm_tree.list_leaves(tree[1]))
    goes_right = SVC(C=C, kernel="linear").fit(X[node_mask], right[node_mask]).predict(X)
    return np.where(
        goes_right,
        predict_with_reference_tree(tree[1], X, y, C),
        predict_with_reference_tree(tree[0], X, y, C),
    )


@pytest.mark.parametrize("kernel_limit", [10, 1000])
@pytest.mark.parametrize("fixed_tree", [None, ("e", (("b", "a"), ("c", "d")))])
def test_predictions_match_an_svc_at_each_node(blobs, fixed_tree, kernel_limit, monkeypatch):
    monkeypatch.setattr(svm_tree, "MAX_KERNEL_SAMPLES", kernel_limit)
    X, y = blobs
    fitted = SvmTree(tree=fixed_tree).fit(X, y)
    assert fixed_tree in (None, fitted.tree_)
    assert fitted.predict(X).tolist() == predict_with_reference_tree(fitted.tree_, scale(X), y, 0.01).tolist()
    assert 0.4 < fitted.score(X, y) < 1


def test_tree_is_learned_from_unscaled_features():
    rng = np.random.default_rng(0)
    centres = np.array([[0, 0, 0], [0, 1, 1], [100, 0, 0], [100, 1, 1]])  # Scaled, a would pair with c.
    X = np.repeat(centres, 10, axis=0) + rng.normal(0, 0.01, (40, 3))
    assert SvmTree().fit(X, np.repeat(NAMES[:4], 10)).tree_ == (("a", "b"), ("c", "d"))


def test_projected_means_match_exact_pca(blobs):
    X, y = blobs
    scores = PCA(5, svd_solver="full").fit_transform(X)
    expected = [scores[y == name].mean(axis=0) for name in NAMES]
    np.testing.assert_allclose(abs(svm_tree.project_class_means(X, y, 5)), np.abs(expected), atol=1e-6)


@given(st.integers(2, 8), st.integers(0, 1000))
def test_two_means_minimises_inertia(count, seed):
    points = np.random.default_rng(seed).normal(size=(count, 3))

    def compute_inertia(mask):
        return sum(((part - part.mean(axis=0)) ** 2).sum() for part in (points[mask], points[~mask]))

    masks = [
        np.isin(range(count), indices) for n in range(1, count) for indices in combinations(range(count), n)
    ]
    assert compute_inertia(svm_tree.split_two_means(points)) == pytest.approx(
        min(map(compute_inertia, masks))
    )


def test_many_classes_use_approximate_two_means():
    X, y = make_blobs(200, 8, centers=40, cluster_std=0.1, random_state=0)
    assert SvmTree(C=100).fit(X, y).score(X, y) == 1


def test_fixed_tree_is_pruned_to_the_training_classes(blobs):
    X, y = blobs
    tree = (("a", "b"), ("c", ("d", "e")))
    assert SvmTree(tree=tree).fit(X[y != "c"], y[y != "c"]).tree_ == (("a", "b"), ("d", "e"))
    with pytest.raises(ValueError, match="must name each"):
        SvmTree(tree=("a", "b")).fit(X, y)


def test_selection_of_c_matches_grid_search(blobs):
    values, tree = [1e-4, 0.1, 10], (("a", "b"), ("c", ("d", "e")))
    estimator = SvmTree(values, tree=tree, cv=4).fit(*blobs)
    search = GridSearchCV(SvmTree(tree=tree), {"C": values}, cv=4).fit(*blobs)
    np.testing.assert_allclose(estimator.accuracies_, search.cv_results_["mean_test_score"], atol=0.02)
    assert estimator.C_ == values[estimator.accuracies_.argmax()] > values[0]


def test_inner_fold_may_lack_a_class(blobs):
    X, y = blobs
    folds = [(np.flatnonzero(y != "a"), np.flatnonzero(y == "a"))]
    assert SvmTree([0.1, 1], cv=folds).fit(X, y).accuracies_.tolist() == [0, 0]
