"""The distribution of simulated raters, and expectations over its normal logits."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit

from analysis.statistics.validation import check_number

# Gauss–Hermite quadrature of the standard normal distribution.
NORMAL_NODES, NORMAL_WEIGHTS = np.polynomial.hermite_e.hermegauss(40)
NORMAL_WEIGHTS /= NORMAL_WEIGHTS.sum()


@dataclass(frozen=True)
class Population:
    """The distribution of simulated raters. Spreads are standard deviations of the logit of accuracy.

    Parameters
    ----------
    listener_accuracy, system_accuracy : float, default=0.7 and 0.65
        Expected accuracies, strictly between 0 and 1.
    listener_spread : float, default=0.5
        Spread of the listeners' skill.
    clip_spread : float, default=1.2
        Spread of the clips' easiness.
    speaker_spread : float, default=0
        Spread of each system's skill over speakers.
    likeness : float, default=0.5
        Correlation between a clip's easiness for listeners and for a system.
    lured : float, default=0.5
        Proportion of incorrect responses that go to the clip's distractor rather than a random label.
    abstaining : float, default=0.1
        Proportion of a listener's incorrect responses that are `undecided`.
    listener_effect_spread, clip_effect_spread : float, default=0.3 and 0.4
        Spread of a listener's skill, and of a clip's easiness, over conditions.
    clip_group_spread : float, default=0.2
        Spread of a clip's easiness over groups of listeners.
    """

    listener_accuracy: float = 0.7
    system_accuracy: float = 0.65
    listener_spread: float = 0.5
    clip_spread: float = 1.2
    speaker_spread: float = 0.0
    likeness: float = 0.5
    lured: float = 0.5
    abstaining: float = 0.1
    listener_effect_spread: float = 0.3
    clip_effect_spread: float = 0.4
    clip_group_spread: float = 0.2

    def __post_init__(self) -> None:
        bounds = {"accuracy": (1e-9, 1 - 1e-9), "spread": (0, np.inf), "likeness": (-1, 1)}
        for name, value in vars(self).items():
            check_number(name, value, *bounds.get(name.rpartition("_")[2], (0, 1)))


def compute_expected_accuracy(mean: np.ndarray | float, spread: float) -> np.ndarray:
    """Return the expected accuracy for normal logits with each `mean` and standard deviation `spread`."""
    return expit(np.add.outer(mean, spread * NORMAL_NODES)) @ NORMAL_WEIGHTS


def solve_mean_logit(accuracy: float, spread: float) -> float:
    """Return the mean of a normal logit with standard deviation `spread` that gives expected `accuracy`."""
    return brentq(lambda mean: compute_expected_accuracy(mean, spread) - accuracy, -50, 50)
