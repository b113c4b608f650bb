"""One hidden Markov model per emotion, as in "Tuning Hidden Markov Model for Speech Emotion Recognition"."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress, product
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import check_consistent_length, check_random_state, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

from ser_engine import array_store
from ser_engine.classifiers import markov
from ser_engine.classifiers.calibration import ScoringClassifier, expand_scores, fit_temperature
from ser_engine.classifiers.model_selection import (
    encode_classes,
    list_candidates,
    list_folds,
    select_hyperparameter,
)
from ser_engine.classifiers.validation import validate_parameters

CALIBRATION_ITERATIONS = 5


class HmmClassifier(ScoringClassifier):
    """Classify sequences by their likelihood under each class's Gaussian-mixture HMM.

    Parameters
    ----------
    states : int or sequence of int, default=1
        The number of left-to-right states, 1 or 2, or both as candidates.
    mixtures : int or sequence of int, default=64
        The number of diagonal Gaussians per state, at least 1, or several candidates.
    background : bool, default=False
        Whether to score each class against a model of all other classes ("one against other"), instead of
        by its likelihood alone ("one from all"). A background model with at least 300 frames per Gaussian
        uses every third frame in the first two thirds of its iterations.
    iterations : int, default=15
        The number of Baum-Welch iterations, at least 1.
    cv : int, splitter or iterable, default=3
        The inner folds that select among several candidates, and calibrate the probabilities.
    probability : bool, default=False
        Whether to calibrate and provide `predict_proba`. It does not affect `predict`.
    memory : str or Path, optional
        A cache directory. An HMM depends only on its sequences, size and seed, so folds and classifiers
        that share the directory train it once.
    random_state : int or RandomState, optional
        The seed for the initial means.

    Attributes
    ----------
    states_, mixtures_ : int
        The selected size.
    weights_, means_, variances_, stay_ : ndarray
        The fields of each `markov.Hmm`, stacked: one per class, then one per background model.
    accuracies_ : ndarray of shape (n_candidates,)
        Each candidate's cross-validated accuracy, in ascending order of value. NaN without a search.
    temperature_ : float
        The divisor of the scores in the softmax of `predict_proba`.
    classes_ : ndarray of shape (n_classes,)
        The sorted class labels.
    """

    def __init__(
        self,
        states: int | Sequence[int] = 1,
        mixtures: int | Sequence[int] = 64,
        *,
        background: bool = False,
        iterations: int = 15,
        cv: Any = 3,
        probability: bool = False,
        memory: str | Path | None = None,
        random_state: Any = None,
    ) -> None:
        self.states = states
        self.mixtures = mixtures
        self.background = background
        self.iterations = iterations
        self.cv = cv
        self.probability = probability
        self.memory = memory
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Fit the classifier.

        Parameters
        ----------
        X : list of ndarray of shape (n_frames, n_features)
            Training sequences. In a matrix, each row is a sequence of one frame.
        y : array-like of shape (n_samples,)
            Class labels, of at least two classes.

        Returns
        -------
        self
        """
        validate_parameters(self)
        sequences, targets = self._validate_sequences(X, reset=True), column_or_1d(y, warn=True)
        check_consistent_length(sequences, targets)
        self.classes_, labels = encode_classes(targets)
        sizes = list(product(list_candidates(self.states), list_candidates(self.mixtures)))

        def score_fold(train: np.ndarray, test: np.ndarray) -> Iterator[np.ndarray]:
            X_train, X_test = ([sequences[index] for index in indices] for indices in (train, test))
            for states, mixtures in sizes:
                candidate = clone(self).set_params(states=states, mixtures=mixtures, probability=False)
                logits = candidate.fit(X_train, labels[train])._compute_logits(X_test)
                yield expand_scores(logits, labels[train], len(self.classes_))

        (self.states_, self.mixtures_), self.accuracies_, self.temperature_ = select_hyperparameter(
            sizes, score_fold, labels, self.cv, calibrate=self.probability and len(sizes) > 1
        )
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        models = self._train_models(sequences, labels, self.iterations, seed)
        if self.probability and len(sizes) == 1 and (folds := list_folds(self.cv, labels)):
            self.temperature_ = self._estimate_temperature(sequences, labels, *folds[0], seed)
        self.weights_, self.means_, self.variances_, self.stay_ = map(np.array, zip(*models, strict=True))
        return self

    def score_classes(self, X: Any) -> np.ndarray:
        """Compute each sequence's log-likelihood, or with `background` its log-likelihood ratio, per class.

        Parameters
        ----------
        X : list of ndarray of shape (n_frames, n_features)
            Test sequences.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        check_is_fitted(self)
        sequences = self._validate_sequences(X, reset=False)
        models = map(markov.Hmm, self.weights_, self.means_, self.variances_, self.stay_, strict=True)
        return self._score_sequences(models, sequences)

    def _compute_logits(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        sequences = self._validate_sequences(X, reset=False)
        return _divide_by_length(self.score_classes(sequences), sequences)

    def _score_sequences(self, models: Iterable[markov.Hmm], sequences: list[np.ndarray]) -> np.ndarray:
        scores = markov.compute_log_likelihoods(models, sequences)
        return np.subtract(*np.hsplit(scores, 2)) if self.background else scores

    def _estimate_temperature(
        self, sequences: list[np.ndarray], labels: np.ndarray, train: np.ndarray, test: np.ndarray, seed: int
    ) -> float:
        """Fit the temperature on one inner fold, with fewer iterations and subsampled background frames."""
        X_train, X_test = ([sequences[index] for index in indices] for indices in (train, test))
        iterations = min(self.iterations, CALIBRATION_ITERATIONS)
        models = self._train_models(X_train, labels[train], iterations, seed, markov.FRAME_STEP)
        logits = _divide_by_length(self._score_sequences(models, X_test), X_test)
        return fit_temperature(expand_scores(logits, labels[train], len(self.classes_)), labels[test])

    def _train_models(
        self, sequences: list[np.ndarray], labels: np.ndarray, iterations: int, seed: int, frame_step: int = 1
    ) -> list[markov.Hmm]:
        """Train an HMM per class in `labels`, then each background model on every `frame_step`-th frame."""
        masks = [labels == label for label in np.unique(labels)]
        subsets = [(mask, 1, False) for mask in masks]
        if self.background:
            subsets += [(~mask, frame_step, frame_step == 1) for mask in masks]
        digests = [] if self.memory is None else list(map(_hash_sequence, sequences))
        return [
            self._train_cached(
                [frames[::step] for frames in compress(sequences, mask)],
                (step, *compress(digests, mask)),
                (self.states_, self.mixtures_, iterations, seed, subsample),
            )
            for mask, step, subsample in subsets
        ]

    def _train_cached(
        self, sequences: list[np.ndarray], sequences_key: tuple, parameters: tuple[int, int, int, int, bool]
    ) -> markov.Hmm:
        if self.memory is None:
            return markov.train_hmm(sequences, *parameters)
        # joblib.Memory takes longer to record the arguments than training takes.
        path = Path(self.memory, hashlib.sha256(repr((parameters, sequences_key)).encode()).hexdigest())
        if (record := array_store.load_array(path)) is None:
            model = markov.train_hmm(sequences, *parameters)
            record = np.array(tuple(model), dtype=[("", float, np.shape(field)) for field in model])
            array_store.save_array(path, record)
        return markov.Hmm(*record.item())

    def _validate_sequences(self, X: Any, *, reset: bool) -> list[np.ndarray]:
        if not (isinstance(X, list | tuple | np.ndarray) and len(X) and np.ndim(X[0]) == 2):
            return list(validate_data(self, X, reset=reset)[:, None])
        n_features = validate_data(self, X[0], reset=reset).shape[1]
        sequences = [np.asarray(sequence) for sequence in X]
        for index, frames in enumerate(sequences):
            if frames.shape[1:] != (n_features,) or not len(frames) or not np.isfinite(frames).all():
                raise ValueError(f"X[{index}] must be a finite array of shape (n_frames > 0, {n_features}).")
        return sequences


def _hash_sequence(frames: np.ndarray) -> str:
    return f"{frames.dtype}{frames.shape}{hashlib.sha256(np.ascontiguousarray(frames).data).hexdigest()}"


def _divide_by_length(scores: np.ndarray, sequences: list[np.ndarray]) -> np.ndarray:
    """Return `scores` per frame. Frames are correlated, so a total would make long clips overconfident."""
    return scores / np.array([[len(frames)] for frames in sequences])
