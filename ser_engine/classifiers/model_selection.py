"""Select a hyperparameter and a temperature from one cross-validation, which the candidates share."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import check_cv
from sklearn.utils.multiclass import check_classification_targets

from ser_engine.classifiers.calibration import DEFAULT_TEMPERATURE, fit_temperature


def encode_classes(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted classes, shape (n_classes,), and each sample's class index, shape (n_samples,)."""
    check_classification_targets(y)
    classes, labels = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError("y must contain at least two classes; got 1 class.")
    return classes, labels


def list_candidates(parameter: ArrayLike) -> list[Any]:
    """Return the distinct values of a scalar or sequence `parameter`, in ascending order."""
    return np.unique(parameter).tolist()


def list_folds(cv: Any, labels: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return the (train, test) indices of `cv`, as `sklearn.model_selection.check_cv` interprets it."""
    return list(check_cv(cv, labels, classifier=True).split(labels, labels))


def select_hyperparameter[Candidate](
    candidates: Sequence[Candidate],
    score_fold: Callable[[np.ndarray, np.ndarray], Iterable[np.ndarray]],
    labels: np.ndarray,
    cv: Any,
    *,
    calibrate: bool = False,
) -> tuple[Candidate, np.ndarray, float]:
    """Select the candidate with the highest cross-validated accuracy.

    Parameters
    ----------
    candidates : sequence
        The hyperparameter's values.
    score_fold : callable
        ``score_fold(train, test)`` fits on the indices `train` and returns each candidate's class scores
        for `test`, of shape (len(test), n_classes).
    labels : ndarray of shape (n_samples,)
        The true class indices.
    cv : int, splitter or iterable
        The folds, as in `sklearn.model_selection.check_cv`.
    calibrate : bool, default=False
        Whether to fit a temperature. The folds are then run even for one candidate.

    Returns
    -------
    best : object
        The first of the most accurate candidates. Without folds, the middle candidate.
    accuracies : ndarray of shape (n_candidates,)
        NaN if there are no folds or only one candidate.
    temperature : float
        Fitted to the held-out scores of `best`. Without folds or `calibrate`, `DEFAULT_TEMPERATURE`.
    """
    accuracies = np.full(len(candidates), np.nan)
    if not (folds := list_folds(cv, labels) if calibrate or len(candidates) > 1 else []):
        return candidates[len(candidates) // 2], accuracies, DEFAULT_TEMPERATURE
    scores = np.concatenate([list(score_fold(train, test)) for train, test in folds], axis=1)
    test_labels = np.concatenate([labels[test] for _, test in folds])
    if len(candidates) > 1:
        accuracies = (scores.argmax(axis=2) == test_labels).mean(axis=1)
    best = int(accuracies.argmax())
    temperature = fit_temperature(scores[best], test_labels) if calibrate else DEFAULT_TEMPERATURE
    return candidates[best], accuracies, temperature
