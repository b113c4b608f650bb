"""`System`, which earbench trains, and `FrozenSystem`, which it only calls."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from ser_engine.errors import EngineError
from ser_engine.features import FEATURE_SETS, FeatureSet


@dataclass(frozen=True)
class System:
    """A recogniser: a feature set and a scikit-learn classifier.

    Parameters
    ----------
    name : str
        The rater's name in every table, without a colon.
    features : str, FeatureSet or callable
        A key of `FEATURE_SETS`, a feature set, or a function of ``(samples, rate)`` that returns an array
        of shape (n_features,) or (n_frames, n_features).
    estimator : classifier
        Unfitted. Each fold fits a clone.
    normalise_clips : bool, default=False
        Whether to standardise each feature over the frames of each clip.
    options : tuple of str, default=()
        The parameters of the last step that a built-in system's name can set, as in ``hmm:states=2``.
    target : {"truth", "votes"}, default="truth"
        What it is trained on: the intended emotions, or listeners' votes. A last step with
        ``accepts_vote_counts = True`` gets a DataFrame of counts as `y`; any other, the most voted labels.
    """

    name: str
    features: str | FeatureSet | Callable[[np.ndarray, int], np.ndarray]
    estimator: Any
    _: KW_ONLY
    normalise_clips: bool = False
    options: tuple[str, ...] = ()
    target: str = "truth"

    @property
    def feature_set(self) -> FeatureSet:
        """`features` as a `FeatureSet`."""
        if isinstance(self.features, FeatureSet):
            return self.features
        if callable(self.features):
            return FeatureSet.from_function(self.features)
        if self.features not in FEATURE_SETS:
            expected = f"a function of (samples, rate) or one of {', '.join(FEATURE_SETS)}"
            raise EngineError(f"The features of {self.name} must be {expected}; got {self.features!r}.")
        return FEATURE_SETS[self.features]


@dataclass(frozen=True)
class FrozenSystem:
    """A recogniser that is used as it is: one function, and no training.

    Parameters
    ----------
    name : str
        The rater's name in every table, without a colon.
    function : callable
        Maps float32 samples of shape (n_samples,) and their rate in Hz to a label, or to a mapping from
        labels to probabilities with a sum of 1.
    version : str, default=""
        If empty, `function` is called on every run. Otherwise each answer is cached under `name` and
        `version` as soon as it arrives, so change it whenever the answers would change.
    labels : mapping of str to str, optional
        The emotion for each label of `function` that does not match one by name.
    restrict : bool, default=False
        Whether to renormalise the probabilities over the listeners' choices, and respond with one of those.
    threads : bool, default=False
        Whether `function` may be called from `jobs` threads at once.
    """

    name: str
    function: Callable[[np.ndarray, int], str | Mapping[str, float]]
    _: KW_ONLY
    version: str = ""
    labels: Mapping[str, str] = field(default_factory=dict)
    restrict: bool = False
    threads: bool = False

    @property
    def target(self) -> str:
        """Empty, as its training is unknown."""
        return ""


def list_steps(estimator: Any) -> list[Any]:
    """Return a pipeline's estimators, or ``[estimator]`` if it is not a pipeline."""
    return [step for _, step in estimator.steps] if isinstance(estimator, Pipeline) else [estimator]
