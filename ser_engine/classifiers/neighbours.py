"""k-nearest neighbours, as in Sivalingam's paper on MFCC statistics."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn import neighbors
from sklearn.utils.validation import check_is_fitted, validate_data

from ser_engine.classifiers.calibration import ScoringClassifier
from ser_engine.classifiers.model_selection import encode_classes, list_candidates, select_hyperparameter
from ser_engine.classifiers.validation import validate_parameters

K_VALUES = (1, 3, 5, 7, 11, 13)


class NearestNeighbours(ScoringClassifier):
    """Majority vote of the `k` nearest samples by Euclidean distance. A tie goes to the first class.

    One neighbour search serves all candidates for `k`.

    Parameters
    ----------
    k : int or sequence of int, default=(1, 3, 5, 7, 11, 13)
        The number of neighbours, at least 1, or several candidates.
    cv : int, splitter or iterable, default=3
        The inner folds that select among several candidates, and calibrate the probabilities.
    probability : bool, default=False
        Whether to calibrate and provide `predict_proba`. It does not affect `predict`.

    Attributes
    ----------
    k_ : int
        The selected value of `k`.
    samples_ : ndarray of shape (n_samples, n_features)
        The training samples.
    labels_ : ndarray of shape (n_samples,)
        Their class indices.
    accuracies_ : ndarray of shape (n_candidates,)
        Each candidate's cross-validated accuracy, in ascending order of value. NaN without a search.
    temperature_ : float
        The divisor of the scores in the softmax of `predict_proba`.
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    """

    def __init__(self, k: int | Sequence[int] = K_VALUES, *, cv: Any = 3, probability: bool = False) -> None:
        self.k = k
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
        self.samples_, targets = validate_data(self, X, y, dtype=np.float64)
        self.classes_, self.labels_ = encode_classes(targets)
        k_values = list_candidates(self.k)

        def score_fold(train: np.ndarray, test: np.ndarray) -> list[np.ndarray]:
            return self._compute_shares(train, self.samples_[test], k_values)

        self.k_, self.accuracies_, self.temperature_ = select_hyperparameter(
            k_values, score_fold, self.labels_, self.cv, calibrate=self.probability
        )
        return self

    def score_classes(self, X: ArrayLike) -> np.ndarray:
        """Compute each class's share of the `k_` nearest samples.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Test samples.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        check_is_fitted(self)
        queries = validate_data(self, X, dtype=np.float64, reset=False)
        return self._compute_shares(np.arange(len(self.samples_)), queries, [self.k_])[0]

    def _compute_shares(self, train: np.ndarray, queries: np.ndarray, k_values: list[int]) -> list[Any]:
        """Return, for each k, the class shares among each query's neighbours in the samples `train`."""
        search = neighbors.NearestNeighbors(n_neighbors=min(max(k_values), len(train)), algorithm="brute")
        nearest = search.fit(self.samples_[train]).kneighbors(queries, return_distance=False)
        votes = self.labels_[train][nearest, None] == np.arange(len(self.classes_))
        return [votes[:, :k].mean(axis=1) for k in k_values]
