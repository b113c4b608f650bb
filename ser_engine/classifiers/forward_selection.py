"""Forward selection over groups of features, such as the nine statistics of the MFCCs."""

from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.model_selection import check_cv, cross_val_score
from sklearn.utils.validation import check_is_fitted, validate_data

from ser_engine.classifiers.model_selection import encode_classes
from ser_engine.classifiers.validation import validate_parameters


class ForwardSelection(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """Greedily add the feature group that most increases cross-validated accuracy, until none does.

    Parameters
    ----------
    estimator : classifier
        Fitted on each subset. A classifier of this package selects its hyperparameter on the same folds.
    groups : sequence of shape (n_features,), optional
        Each feature's group name. By default, each feature is a group.
    cv : int, splitter or iterable, default=3
        The inner folds that score each subset.

    Attributes
    ----------
    selected_ : list
        The selected groups, in the order of selection.
    accuracies_ : list of float
        The cross-validated accuracy after each selection.
    support_ : ndarray of shape (n_features,)
        The mask of the selected features.
    estimator_ : classifier
        `estimator`, fitted on the selected features.
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    """

    def __init__(self, estimator: Any, groups: Sequence[Hashable] | None = None, *, cv: Any = 3) -> None:
        self.estimator = estimator
        self.groups = groups
        self.cv = cv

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
        samples, targets = validate_data(self, X, y)
        self.classes_, labels = encode_classes(targets)
        groups = np.arange(samples.shape[1]) if self.groups is None else np.asarray(self.groups)
        if len(groups) != samples.shape[1]:
            raise ValueError(f"groups must name all {samples.shape[1]} features; got {len(groups)} names.")
        folds = list(check_cv(self.cv, labels, classifier=True).split(samples, labels))
        self.selected_: list[Any] = []
        self.accuracies_: list[float] = []
        while remaining := [group for group in dict.fromkeys(groups.tolist()) if group not in self.selected_]:
            masks = [np.isin(groups, [*self.selected_, group]) for group in remaining]
            trials = [self._score_subset(samples[:, mask], targets, folds) for mask in masks]
            best = int(np.argmax([accuracy for accuracy, _ in trials]))
            if self.accuracies_ and trials[best][0] <= self.accuracies_[-1]:
                break
            self.selected_.append(remaining[best])
            self.accuracies_.append(trials[best][0])
            self.support_, self.estimator_ = masks[best], trials[best][1]
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Predict the class of each sample.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Test samples.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        check_is_fitted(self)
        return self.estimator_.predict(validate_data(self, X, reset=False)[:, self.support_])

    def _score_subset(self, samples: np.ndarray, targets: np.ndarray, folds: list[Any]) -> tuple[float, Any]:
        """Return the cross-validated accuracy on `samples`, and the estimator fitted on all of them."""
        estimator = clone(self.estimator)
        if hasattr(estimator, "cv"):
            estimator.set_params(cv=folds)
        accuracy = np.max(getattr(estimator.fit(samples, targets), "accuracies_", np.nan))
        if np.isnan(accuracy):
            accuracy = cross_val_score(self.estimator, samples, targets, cv=folds, error_score="raise").mean()
        return float(accuracy), estimator
