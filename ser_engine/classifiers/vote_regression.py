"""Softmax regression on listeners' vote counts."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import linalg, optimize, special
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import check_cv
from sklearn.preprocessing import StandardScaler
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, validate_data

from ser_engine.classifiers.model_selection import encode_classes, list_candidates
from ser_engine.classifiers.validation import validate_parameters

C_VALUES = (2.0, 4.0, 8.0, 16.0, 32.0)
GRAM_JITTER = 1e-3  # Keeps the Gram matrix, whose diagonal is about 1, positive definite in float32.


class VoteRegression(ClassifierMixin, BaseEstimator):
    """Predict the share of votes for each class, by softmax regression with an L2 penalty.

    Features are standardised and divided by ``sqrt(n_features)``, so that `C` is independent of their
    number. Each sample is weighted by its vote count, relative to the mean count.

    Parameters
    ----------
    C : float or sequence of float, default=(2, 4, 8, 16, 32)
        The inverse strength of the penalty, or several candidates.
    cv : int, splitter or iterable, default=3
        The inner folds that select the candidate under which held-out votes are most likely.

    Attributes
    ----------
    C_ : float
        The selected value of `C`.
    coef_ : ndarray of shape (n_features, n_classes)
        The weights of the unscaled features.
    intercept_ : ndarray of shape (n_classes,)
    classes_ : ndarray of shape (n_classes,)
        The sorted labels that have a vote.
    """

    accepts_vote_counts = True

    def __init__(self, C: float | Sequence[float] = C_VALUES, *, cv: Any = 3) -> None:
        self.C = C
        self.cv = cv

    def fit(self, X: ArrayLike, y: ArrayLike | pd.DataFrame) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Training samples.
        y : DataFrame of shape (n_samples, n_classes), or array-like of shape (n_samples,)
            Vote counts with one column per label, or one vote for each sample.

        Returns
        -------
        self
        """
        validate_parameters(self)
        if isinstance(y, pd.DataFrame):
            features = validate_data(self, X, dtype=np.float32)
            y = y.loc[:, (y != 0).any()].sort_index(axis=1)
            counts = check_array(
                y.to_numpy(), ensure_non_negative=True, ensure_min_features=2, input_name="y"
            )
            self.classes_ = np.array(y.columns.tolist())
            check_consistent_length(features, counts)
        else:
            features, votes = validate_data(self, X, y, dtype=np.float32)
            self.classes_, labels = encode_classes(votes)
            counts = np.eye(len(self.classes_))[labels]
        scaler = StandardScaler().fit(features)
        scale = (scaler.scale_ * np.sqrt(features.shape[1])).astype(np.float32)
        features = (features - scaler.mean_.astype(np.float32)) / scale
        basis = features
        if is_wide := features.shape[1] > len(features):  # Solve in the samples' span, which is smaller.
            gram = features @ features.T
            gram[np.diag_indices_from(gram)] += GRAM_JITTER
            basis = linalg.cholesky(gram, lower=True, overwrite_a=True)
        counts = counts / counts.sum(axis=1).mean()

        self.C_ = self._select_candidate(basis, counts)
        [(weights, intercept)] = _fit_path(basis, counts, [self.C_])
        if is_wide:
            weights = features.T @ linalg.solve_triangular(basis, weights, lower=True, trans="T")
        self.coef_ = (weights / scale[:, None]).astype(np.float64)
        self.intercept_ = intercept - scaler.mean_ @ self.coef_
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Predict each sample's vote shares.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Test samples.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        check_is_fitted(self)
        return special.softmax(validate_data(self, X, reset=False) @ self.coef_ + self.intercept_, axis=1)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the label with the most votes.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Test samples.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        shares = self.predict_proba(X)
        return self.classes_[shares.argmax(axis=1)]

    def _select_candidate(self, basis: np.ndarray, counts: np.ndarray) -> float:
        candidates, majority = list_candidates(self.C), counts.argmax(axis=1)
        folds = list(check_cv(self.cv).split(majority, majority)) if len(candidates) > 1 else []
        log_likelihoods = np.zeros(len(candidates))
        for train, test in folds:
            for index, (weights, intercept) in enumerate(_fit_path(basis[train], counts[train], candidates)):
                log_shares = special.log_softmax(basis[test] @ weights + intercept, axis=1)
                log_likelihoods[index] += (counts[test] * log_shares).sum()
        return candidates[log_likelihoods.argmax() if folds else len(candidates) // 2]


def _fit_path(
    basis: np.ndarray, counts: np.ndarray, candidates: list[float]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the weights and the intercept for each C, starting each fit from the previous solution."""
    class_count, totals = counts.shape[1], counts.sum(axis=1, keepdims=True)

    def unpack_parameters(parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return parameters[class_count:].reshape(-1, class_count).astype(np.float32), parameters[:class_count]

    def compute_loss(parameters: np.ndarray, C: float) -> tuple[float, np.ndarray]:
        weights, intercept = unpack_parameters(parameters)
        log_shares = special.log_softmax(basis @ weights + intercept, axis=1)
        residuals = totals * np.exp(log_shares) - counts
        gradient = basis.T @ residuals.astype(np.float32) + weights / C
        loss = (parameters[class_count:] ** 2).sum() / (2 * C) - (counts * log_shares).sum()
        return loss, np.concatenate([residuals.sum(axis=0), gradient.ravel()])

    parameters = np.zeros((basis.shape[1] + 1) * class_count)
    for C in candidates:
        options = {"ftol": 1e-7, "maxiter": 300}
        parameters = optimize.minimize(compute_loss, parameters, (C,), "L-BFGS-B", True, options=options).x
        yield unpack_parameters(parameters)
