"""Turn class scores into probabilities by temperature scaling, which preserves their order."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.metaestimators import available_if

DEFAULT_TEMPERATURE = 1.0
_LOG_TEMPERATURE_BOUNDS = (-7.0, 5.0)  # Relative to the mean range of a sample's scores.


class ScoringClassifier(ClassifierMixin, BaseEstimator, ABC):
    """Base class of classifiers that predict the class with the highest score."""

    probability: bool
    classes_: np.ndarray
    temperature_: float

    @abstractmethod
    def score_classes(self, X: Any) -> np.ndarray:
        """Return the scores of `X`, shape (n_samples, n_classes)."""

    def predict(self, X: Any) -> np.ndarray:
        """Predict the class of each sample.

        Parameters
        ----------
        X : array-like
            Test samples, in the form that `fit` takes.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        labels = self.score_classes(X).argmax(axis=1)
        return self.classes_[labels]

    @available_if(lambda self: self.probability)
    def predict_proba(self, X: Any) -> np.ndarray:
        """Predict class probabilities. The class that `predict` returns has the highest.

        Parameters
        ----------
        X : array-like
            Test samples, in the form that `fit` takes.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        return softmax(self._compute_logits(X) / self.temperature_, axis=1)

    def _compute_logits(self, X: Any) -> np.ndarray:
        return self.score_classes(X)


def fit_temperature(scores: np.ndarray, labels: np.ndarray) -> float:
    """Return the T that minimises the cross-entropy of ``softmax(scores / T)``.

    Targets are smoothed by ``1 / (n_samples + 1)``, so that T stays positive if every sample is correct.

    Parameters
    ----------
    scores : ndarray of shape (n_samples, n_classes)
        Held-out scores; ``-inf`` for a class that was absent from training. Its samples are ignored.
    labels : ndarray of shape (n_samples,)
        The true class indices.

    Returns
    -------
    float
        `DEFAULT_TEMPERATURE` if no sample has two different scores.
    """
    is_scored = np.isfinite(scores[np.arange(len(labels)), labels])
    scores, labels = scores[is_scored], labels[is_scored]
    scores = scores - scores.max(axis=1, keepdims=True)
    finite_scores = np.ma.masked_invalid(scores)
    if not finite_scores.filled(0).any():
        return DEFAULT_TEMPERATURE
    scale, smoothing = -finite_scores.min(axis=1).mean(), 1 / (len(labels) + 1)
    true_score = scores[np.arange(len(labels)), labels].mean()
    target_score = (1 - smoothing) * true_score + smoothing * finite_scores.mean(axis=1).mean()

    def compute_loss(log_temperature: float) -> float:
        temperature = scale * np.exp(log_temperature)
        return np.log(np.exp(scores / temperature).sum(axis=1)).mean() - target_score / temperature

    result = minimize_scalar(compute_loss, bounds=_LOG_TEMPERATURE_BOUNDS, method="bounded")
    return float(scale * np.exp(result.x))


def expand_scores(scores: np.ndarray, training_labels: np.ndarray, n_classes: int) -> np.ndarray:
    """Widen `scores` to `n_classes` columns, with ``-inf`` for the classes not in `training_labels`."""
    expanded = np.full((len(scores), n_classes), -np.inf)
    expanded[:, np.unique(training_labels)] = scores
    return expanded
