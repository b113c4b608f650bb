"""Fit one system on one training set. Evaluations and saved models share this code."""

from collections.abc import Sequence
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from ser_engine.classifiers import ForwardSelection, HmmClassifier, SvmTree, VoteRegression
from ser_engine.classifiers.calibration import ScoringClassifier
from ser_engine.conditions import CLEAN, Renderer
from ser_engine.errors import EngineError
from ser_engine.evaluation.normalisation import standardise_groups
from ser_engine.evaluation.protocols import INNER_FOLD_COUNT, ClipLabels, make_inner_folds
from ser_engine.evaluation.votes import find_majority_labels
from ser_engine.features import extract
from ser_engine.systems import System, list_steps


class PackedFeatures:
    """All clips' features in one array, which joblib shares with worker processes without pickling it.

    Indexing returns a `dtype` matrix (n_clips, n_features), or a list of arrays (n_frames, n_features).
    """

    def __init__(self, features: Sequence[np.ndarray], dtype: type = np.float64) -> None:
        self._dtype = dtype
        self._values = np.vstack(features)
        self._offsets = np.cumsum([0, *map(len, features)]) if features[0].ndim == 2 else None

    def __getitem__(self, rows: np.ndarray | slice) -> np.ndarray | list[np.ndarray]:
        values = np.asarray(self._values)
        if self._offsets is None:
            return values[rows].astype(self._dtype, copy=False)
        return [values[start:end] for start, end in np.c_[self._offsets[:-1], self._offsets[1:]][rows]]


def compute_features(
    system: System,
    clips: pd.DataFrame,
    *,
    renderers: Sequence[Renderer] = (),
    normalise_speakers: bool = False,
    **options: Any,
) -> PackedFeatures:
    """Extract and normalise the system's features, separately in each condition.

    With `renderers`, the column `condition` of `clips` holds `CLEAN` or one of their ids, and each
    condition's rows are adjacent. `options` (`jobs`, `progress`) go to `extract`.
    """
    by_id = {renderer.id: renderer for renderer in renderers}
    features: list[np.ndarray] = []
    for condition, subset in clips.groupby("condition", sort=False) if renderers else [(CLEAN, clips)]:
        values = extract(subset, system.feature_set, condition=by_id.get(str(condition)), **options)
        if features and (values[0].ndim, values[0].shape[-1]) != (features[0].ndim, features[0].shape[-1]):
            raise EngineError(
                f"The features of {system.name} have shape {values[0].shape} in {condition}, but "
                f"{features[0].shape} in {clips['condition'].iloc[0]}; expected the same number in each."
            )
        if normalise_speakers:
            values = standardise_groups(values, subset["speaker"].to_numpy())
        elif system.normalise_clips:
            values = standardise_groups(values, np.arange(len(subset)))
        features += values
    return PackedFeatures(
        features, np.float32 if isinstance(system.estimator, VoteRegression) else np.float64
    )


def fit_system(
    system: System,
    X: Any,
    labels: ClipLabels,
    *,
    vote_counts: pd.DataFrame | None = None,
    by_speaker: bool,
    seed: int,
    memory: str | None = None,
    calibrate: bool = True,
) -> Any:
    """Fit a clone of the system's estimator.

    Parameters
    ----------
    system : System
    X : ndarray of shape (n_clips, n_features), or list of ndarray of shape (n_frames, n_features)
        The training clips' features.
    labels : ClipLabels
        The training clips' labels.
    vote_counts : DataFrame of shape (n_clips, n_labels), optional
        The training clips' votes, which replace their emotions. Clips without a vote are omitted.
    by_speaker : bool
        Whether inner folds are grouped by speaker. They replace each step's `cv` that is None or an int.
    seed : int
        The seed for inner folds, and for each `random_state` that is None.
    memory : str, optional
        A cache directory for HMMs.
    calibrate : bool, default=True
        False skips the built-in classifiers' calibration, and hence their `predict_proba`.

    Returns
    -------
    estimator
    """
    estimator, y = clone(system.estimator), labels.emotion
    if vote_counts is not None:
        X, labels, vote_counts = _select_voted_clips(X, labels, vote_counts)
        accepts_counts = getattr(list_steps(estimator)[-1], "accepts_vote_counts", False)
        y = vote_counts if accepts_counts else labels.emotion
    for name, value in estimator.get_params().items():
        if name.split("__")[-1] == "random_state" and value is None:
            estimator.set_params(**{name: seed})
    for step in list_steps(estimator):
        if isinstance(cv := getattr(step, "cv", ""), int | None):
            n_folds = INNER_FOLD_COUNT if cv is None else cv
            step.set_params(cv=make_inner_folds(labels, n_folds, by_speaker=by_speaker, seed=seed))
        if isinstance(step, HmmClassifier):
            step.set_params(memory=step.memory or memory)
        if isinstance(step, ScoringClassifier) and not calibrate:
            step.set_params(probability=False)
    return estimator.fit(X, y)


def _select_voted_clips(
    X: Any, labels: ClipLabels, counts: pd.DataFrame
) -> tuple[Any, ClipLabels, pd.DataFrame]:
    """Keep the clips and labels that have a vote, and replace each emotion by the majority label."""
    has_votes = counts.any(axis=1).to_numpy()
    counts = counts.loc[has_votes, counts.any()].reset_index(drop=True)
    if not has_votes.all():
        X = X[has_votes] if isinstance(X, np.ndarray) else list(compress(X, has_votes))
    return X, labels.select_rows(has_votes)._replace(emotion=find_majority_labels(counts)), counts


def get_selected_hyperparameters(system: System, estimator: Any) -> dict[str, str]:
    """Return what the last step of the fitted `estimator` selected from its training set, as text."""
    step = list_steps(estimator)[-1]
    values = {name: getattr(step, f"{name}_") for name in system.options if np.size(getattr(step, name)) > 1}
    if isinstance(step, SvmTree):
        values["tree"] = step.tree_
    if isinstance(step, ForwardSelection):
        values["selected"] = ", ".join(map(str, step.selected_))
    return {name: str(value) for name, value in (values | getattr(step, "best_params_", {})).items()}
