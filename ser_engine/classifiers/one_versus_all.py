"""Linear one-versus-all SVMs, as in Sivalingam's paper on MFCC statistics."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg.lapack import dposv
from sklearn.utils.validation import check_is_fitted, validate_data

from ser_engine.classifiers.calibration import ScoringClassifier, expand_scores
from ser_engine.classifiers.model_selection import encode_classes, list_candidates, select_hyperparameter
from ser_engine.classifiers.validation import validate_parameters

C_VALUES = tuple(2.0**exponent for exponent in range(-14, 11, 4))
_MAX_NEWTON_STEPS = 200
_STEP_SIZES = 0.7 ** np.arange(40)


class OneVersusAllSvm(ScoringClassifier):
    """One linear SVM per class against the rest. The class with the largest decision value is predicted.

    Each SVM minimises ``|w|² / 2 + C Σ max(0, 1 - y (w·x + b))²``, the loss of scikit-learn's `LinearSVC`.
    Each candidate for `C` is warm-started from the solution for the next smaller one.

    Parameters
    ----------
    C : float or sequence of float, default=(2**-14, 2**-10, ..., 2**10)
        The inverse regularisation strength, positive, or several candidates.
    cv : int, splitter or iterable, default=3
        The inner folds that select among several candidates, and calibrate the probabilities.
    probability : bool, default=False
        Whether to calibrate and provide `predict_proba`. It does not affect `predict`.

    Attributes
    ----------
    C_ : float
        The selected value of `C`.
    coef_ : ndarray of shape (n_classes, n_features)
        Each SVM's weights.
    intercept_ : ndarray of shape (n_classes,)
        Each SVM's intercept.
    accuracies_ : ndarray of shape (n_candidates,)
        Each candidate's cross-validated accuracy, in ascending order of value. NaN without a search.
    temperature_ : float
        The divisor of the scores in the softmax of `predict_proba`.
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    """

    def __init__(
        self, C: float | Sequence[float] = C_VALUES, *, cv: Any = 3, probability: bool = False
    ) -> None:
        self.C = C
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
        mean = samples.mean(axis=0)  # Centring changes only the intercepts, and improves the conditioning.
        design = np.column_stack([samples - mean, np.ones(len(samples))])
        c_values = list_candidates(self.C)

        def score_fold(train: np.ndarray, test: np.ndarray) -> Iterator[np.ndarray]:
            for weights in _solve_path(c_values, design[train], labels[train]):
                yield expand_scores(design[test] @ weights.T, labels[train], len(self.classes_))

        self.C_, self.accuracies_, self.temperature_ = select_hyperparameter(
            c_values, score_fold, labels, self.cv, calibrate=self.probability
        )
        *_, weights = _solve_path([C for C in c_values if C <= self.C_], design, labels)
        self.coef_ = weights[:, :-1]
        self.intercept_ = weights[:, -1] - self.coef_ @ mean
        return self

    def score_classes(self, X: ArrayLike) -> np.ndarray:
        """Compute each SVM's decision value.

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
        return samples @ self.coef_.T + self.intercept_


def _solve_path(c_values: Sequence[float], design: np.ndarray, labels: np.ndarray) -> Iterator[np.ndarray]:
    """Yield, for each C, weights of shape (n_classes_in_labels, n_features + 1), with the intercept last."""
    signs = [np.where(labels == label, 1.0, -1.0) for label in np.unique(labels)]
    weights = np.zeros((len(signs), design.shape[1]))
    for C in c_values:
        weights = np.array([_solve_svm(design, *problem, C) for problem in zip(signs, weights, strict=True)])
        yield weights


def _solve_svm(design: np.ndarray, signs: np.ndarray, weights: np.ndarray, C: float) -> np.ndarray:
    """Solve one binary SVM by the finite Newton method (Keerthi and DeCoste, 2005), starting at `weights`.

    Ridge regression on the active set, the samples inside the margin, is the solution once that set stops
    changing. Unlike a dual solver's, the cost does not grow steeply with C when the classes overlap.
    """
    ridge = np.append(np.full(len(weights) - 1, 0.5 / C), 1e-9)  # The intercept is almost unpenalised.
    slack = 1 - signs * (design @ weights)
    for _ in range(_MAX_NEWTON_STEPS):
        is_active = slack > 0
        rows = design[is_active]
        gram, right_side = rows.T @ rows + np.diag(ridge), signs[is_active] @ rows
        _, solution, error_code = dposv(gram, right_side)
        if error_code:
            solution = np.linalg.lstsq(gram, right_side)[0]
        solution_slack = 1 - signs * (design @ solution)
        if np.array_equal(solution_slack > 0, is_active):
            return solution
        step_weights = weights + np.outer(_STEP_SIZES, solution - weights)
        step_slacks = slack + np.outer(_STEP_SIZES, solution_slack - slack)
        losses = step_weights**2 @ ridge + (np.maximum(step_slacks, 0) ** 2).sum(axis=1)
        if losses.min() >= weights**2 @ ridge + slack[is_active] @ slack[is_active]:
            break
        weights, slack = step_weights[losses.argmin()], step_slacks[losses.argmin()]
    return weights
