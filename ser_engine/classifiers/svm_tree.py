"""The binary tree of SVMs from Yüncü, Hacıhabiboğlu and Bozşahin's paper on auditory features."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.extmath import randomized_svd
from sklearn.utils.validation import check_is_fitted, validate_data

from ser_engine.classifiers.calibration import ScoringClassifier
from ser_engine.classifiers.model_selection import encode_classes, list_candidates, select_hyperparameter
from ser_engine.classifiers.validation import validate_parameters

type Tree = Any  # A class, or a pair of trees: (("anger", "happiness"), "sadness").

MAX_KERNEL_SAMPLES = 8_000  # 512 MB. With more samples, libsvm computes the kernel on demand.
MAX_EXHAUSTIVE_CLASSES = 16


class SvmTree(ScoringClassifier):
    """A binary tree whose leaves are the classes, with a linear SVM on standardised features at each node.

    All nodes and all candidates for `C` share one precomputed linear kernel.

    Parameters
    ----------
    C : float or sequence of float, default=0.01
        The inverse regularisation strength, positive, or several candidates.
    tree : nested pairs of classes, optional
        For example ``(("anger", "fear"), "sadness")``. By default, each node projects its samples' unscaled
        features on their principal components, and splits the class means by 2-means.
    components : int, default=5
        The number of principal components, at least 1.
    cv : int, splitter or iterable, default=3
        The inner folds that select among several candidates, and calibrate the probabilities.
    probability : bool, default=False
        Whether to calibrate and provide `predict_proba`. It does not affect `predict`.

    Attributes
    ----------
    C_ : float
        The selected value of `C`.
    sides_ : ndarray of shape (n_nodes, n_classes)
        For each node in pre-order: -1 for a class in its left subtree, 1 in its right subtree, else 0.
    coef_ : ndarray of shape (n_nodes, n_features)
        Each node's weights, for unscaled features.
    intercept_ : ndarray of shape (n_nodes,)
        Each node's intercept.
    accuracies_ : ndarray of shape (n_candidates,)
        Each candidate's cross-validated accuracy, in ascending order of value. NaN without a search.
    temperature_ : float
        The divisor of the scores in the softmax of `predict_proba`.
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    """

    def __init__(
        self,
        C: float | Sequence[float] = 0.01,
        *,
        tree: Tree = None,
        components: int = 5,
        cv: Any = 3,
        probability: bool = False,
    ) -> None:
        self.C = C
        self.tree = tree
        self.components = components
        self.cv = cv
        self.probability = probability

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit the classifier.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Training samples.
        y : array-like of shape (n_samples,)
            Class labels, of at least two classes.

        Returns
        -------
        self
        """
        validate_parameters(self)
        samples, targets = validate_data(self, X, y, dtype=np.float64)
        self.classes_, labels = encode_classes(targets)
        tree = _learn_tree(samples, targets, self.components) if self.tree is None else self.tree
        if any(list_leaves(tree).count(name) != 1 for name in self.classes_):
            raise ValueError(f"tree must name each of {self.classes_.tolist()} once; got {tree!r}.")
        sides = [
            np.isin(self.classes_, right).astype(int) - np.isin(self.classes_, left)
            for left, right in iterate_nodes(tree)
        ]
        self.sides_ = np.array([row for row in sides if row.min() < 0 < row.max()])  # Prunes absent classes.
        scaler = StandardScaler().fit(samples)
        scaled = scaler.transform(samples)
        kernel = scaled @ scaled.T if len(scaled) <= MAX_KERNEL_SAMPLES else None
        c_values = list_candidates(self.C)

        def fit_nodes(train: np.ndarray, C: float) -> tuple[np.ndarray, np.ndarray]:
            weights = np.array([_fit_node(scaled, kernel, row[labels], train, C) for row in self.sides_])
            return weights[:, :-1], weights[:, -1]

        def score_fold(train: np.ndarray, test: np.ndarray) -> Iterator[np.ndarray]:
            for weights, intercepts in (fit_nodes(train, C) for C in c_values):
                yield self._score_paths(scaled[test] @ weights.T + intercepts)

        self.C_, self.accuracies_, self.temperature_ = select_hyperparameter(
            c_values, score_fold, labels, self.cv, calibrate=self.probability
        )
        weights, intercepts = fit_nodes(np.arange(len(labels)), self.C_)
        self.coef_ = weights / scaler.scale_
        self.intercept_ = intercepts - self.coef_ @ scaler.mean_
        return self

    def score_classes(self, X: ArrayLike) -> np.ndarray:
        """Compute the smallest signed margin on the path to each class. It is positive for one class.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Test samples.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        check_is_fitted(self)
        samples = validate_data(self, X, dtype=np.float64, reset=False)
        return self._score_paths(samples @ self.coef_.T + self.intercept_)

    @property
    def tree_(self) -> Tree:
        """The fitted tree, as nested pairs of classes."""
        nodes = iter(self.sides_)

        def build_subtree(class_mask: np.ndarray) -> Tree:
            if class_mask.sum() == 1:
                return self.classes_[class_mask].item()
            sides = next(nodes)
            return build_subtree(sides < 0), build_subtree(sides > 0)

        return build_subtree(np.ones(len(self.classes_), dtype=bool))

    def _score_paths(self, decisions: np.ndarray) -> np.ndarray:
        """Map `decisions`, shape (n_samples, n_nodes), to class scores. A decision of 0 leads left."""
        decisions = np.where(decisions == 0, -np.finfo(float).tiny, decisions)
        margins = [decisions[:, sides != 0] * sides[sides != 0] for sides in self.sides_.T]
        return np.column_stack([path_margins.min(axis=1) for path_margins in margins])


def list_leaves(tree: Tree) -> list[Any]:
    """Return the classes of `tree`, from left to right."""
    is_node = isinstance(tree, tuple | list)
    return [leaf for subtree in tree for leaf in list_leaves(subtree)] if is_node else [tree]


def iterate_nodes(tree: Tree) -> Iterator[tuple[list[Any], list[Any]]]:
    """Yield the classes in the left and the right subtree of each node, in pre-order."""
    if isinstance(tree, tuple | list):
        yield list_leaves(tree[0]), list_leaves(tree[1])
        for subtree in tree:
            yield from iterate_nodes(subtree)


def project_samples(samples: np.ndarray, n_components: int) -> np.ndarray:
    """Return the principal component scores of `samples`, shape (n_samples, n_components)."""
    centred = samples - samples.mean(axis=0)
    return centred @ randomized_svd(centred, n_components, random_state=0)[2].T


def project_class_means(samples: np.ndarray, labels: np.ndarray, n_components: int) -> np.ndarray:
    """Return the mean principal component scores of each sorted label, shape (n_classes, n_components)."""
    scores = project_samples(samples, n_components)
    return np.array([scores[labels == label].mean(axis=0) for label in np.unique(labels)])


def split_two_means(points: np.ndarray) -> np.ndarray:
    """Cluster `points` by 2-means, and return the mask of the cluster that excludes the first point.

    The search is exhaustive for up to `MAX_EXHAUSTIVE_CLASSES` points.
    """
    count = len(points)
    if count > MAX_EXHAUSTIVE_CLASSES:
        clusters = KMeans(2, n_init=50, random_state=0).fit_predict(points)
        return clusters != clusters[0] if clusters.any() else np.arange(count) > 0
    masks = (np.arange(2, 2**count, 2)[:, None] >> np.arange(count)) & 1
    sizes = masks.sum(axis=1)
    between_variance = ((masks @ (points - points.mean(axis=0))) ** 2).sum(axis=1) / (sizes * (count - sizes))
    return masks[between_variance.argmax()] == 1


def _learn_tree(samples: np.ndarray, targets: np.ndarray, n_components: int) -> Tree:
    classes = np.unique(targets)
    if len(classes) <= 2:
        return tuple(classes) if len(classes) == 2 else classes[0]
    right = np.isin(targets, classes[split_two_means(project_class_means(samples, targets, n_components))])
    return tuple(_learn_tree(samples[mask], targets[mask], n_components) for mask in (~right, right))


def _fit_node(
    scaled: np.ndarray, kernel: np.ndarray | None, sides: np.ndarray, train: np.ndarray, C: float
) -> np.ndarray:
    """Return one node's weights, with the intercept last, fitted on the samples of `train` that reach it."""
    rows = train[sides[train] != 0]
    if len(np.unique(sides[rows])) < 2:  # An inner fold may lack one side: always predict the other.
        return np.append(np.zeros(scaled.shape[1]), np.sign(sides[rows].sum()))
    if kernel is None:
        svm = SVC(C=C, kernel="linear").fit(scaled[rows], sides[rows])
    else:
        gram = kernel if np.array_equal(rows, np.arange(len(kernel))) else kernel[np.ix_(rows, rows)]
        svm = SVC(C=C, kernel="precomputed").fit(gram, sides[rows])
    return np.append(svm.dual_coef_[0] @ scaled[rows[svm.support_]], svm.intercept_)
