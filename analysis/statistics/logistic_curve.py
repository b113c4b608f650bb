"""A logistic curve from guessing to a fitted asymptote, by maximum likelihood (Wichmann and Hill 2001)."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, xlogy

_MAX_LOGIT_STEP = 8  # Between the closest levels. A steeper curve is a step whose position is unidentified.
_EPSILON = 1e-9


class LinearisedValue(NamedTuple):
    """A value, and its derivatives by the proportions correct at each level, of shape (n_levels,)."""

    value: float
    gradient: np.ndarray


@dataclass(frozen=True)
class LogisticCurve:
    """The curve ``guessing + (asymptote - guessing) * expit(intercept + steepness * level)``."""

    guessing: float
    intercept: float
    steepness: float
    asymptote: float

    def predict(self, levels: np.ndarray) -> np.ndarray:
        """Return the accuracy at `levels`."""
        return self.guessing + (self.asymptote - self.guessing) * expit(
            self.intercept + self.steepness * levels
        )

    def compute_jacobian(self, levels: np.ndarray) -> np.ndarray:
        """Return the derivatives of `predict` by `intercept`, `steepness` and `asymptote`, one per column."""
        rise = expit(self.intercept + self.steepness * levels)
        derivative = (self.asymptote - self.guessing) * rise * (1 - rise)
        return np.column_stack([derivative, derivative * levels, rise])

    def linearise_crossing(
        self, criterion: float, levels: np.ndarray, trials: np.ndarray
    ) -> tuple[LinearisedValue, LinearisedValue]:
        """Return the level at which the curve equals `criterion`, and its derivative there.

        The curve must reach `criterion`, and have been fitted to `trials` at `levels`.
        """
        above, span = criterion - self.guessing, self.asymptote - self.guessing
        threshold = (logit(above / span) - self.intercept) / self.steepness
        shape = above * (1 - above / span)
        slope = self.steepness * shape
        threshold_gradient = -self.compute_jacobian(np.array([threshold]))[0] / slope
        slope_gradient = np.array([0, shape, self.steepness * (above / span) ** 2])
        accuracy = self.predict(levels).clip(_EPSILON, 1 - _EPSILON)
        root_weights = np.sqrt(trials / (accuracy * (1 - accuracy)))
        weighted = self.compute_jacobian(levels) * root_weights[:, None]
        sensitivity = np.linalg.pinv(weighted, rtol=1e-14) * root_weights  # One step of Fisher scoring.
        return (
            LinearisedValue(threshold, threshold_gradient @ sensitivity),
            LinearisedValue(slope, slope_gradient @ sensitivity),
        )


def fit_logistic_curve(
    levels: np.ndarray, hits: np.ndarray, trials: np.ndarray, guessing: float
) -> tuple[LogisticCurve, bool]:
    """Fit a rising or falling curve to binomial counts.

    Parameters
    ----------
    levels, hits, trials : ndarray of shape (n_levels,)
        At least three distinct levels in ascending order, with their numbers of correct and of all responses.
    guessing : float
        The lower asymptote.

    Returns
    -------
    curve : LogisticCurve
    is_step : bool
        Whether the curve is steeper than the levels resolve, so that `steepness` is only a bound.
    """
    from scipy.optimize import minimize  # Slow to import, and most reports fit no curve.

    centre, scale = (levels[0] + levels[-1]) / 2, np.ptp(levels) / 2
    scaled, proportions, weights = (levels - centre) / scale, hits / trials, trials / trials.sum()
    limit = _MAX_LOGIT_STEP / np.diff(scaled).min()

    def compute_loss(accuracy: np.ndarray) -> np.ndarray:
        return -(xlogy(proportions, accuracy) + xlogy(1 - proportions, 1 - accuracy)) @ weights

    def compute_loss_and_gradient(parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        curve = LogisticCurve(guessing, *parameters)
        accuracy = curve.predict(scaled)
        scores = weights * (accuracy - proportions) / (accuracy * (1 - accuracy))
        return compute_loss(accuracy), scores @ curve.compute_jacobian(scaled)

    # The likelihood can have several maxima, so the search starts from the best point of a grid.
    magnitudes = np.geomspace(0.25, limit / 2, 10)
    midpoint, steepness = (
        a.ravel() for a in np.meshgrid(np.linspace(-2, 2, 33), [*magnitudes, *-magnitudes])
    )
    rise = expit(steepness[:, None] * (scaled - midpoint[:, None])).clip(_EPSILON)
    span = (rise * (proportions - guessing)) @ weights / (rise**2 @ weights)
    span = span.clip(1e-3, 1 - guessing - 1e-3)
    best = compute_loss(guessing + span[:, None] * rise).argmin()
    intercept, fitted_steepness, asymptote = minimize(
        compute_loss_and_gradient,
        [-steepness[best] * midpoint[best], steepness[best], guessing + span[best]],
        method="L-BFGS-B",
        jac=True,
        bounds=[(None, None), (-limit, limit), (guessing, 1 - _EPSILON)],
        options={"ftol": 1e-14, "gtol": 1e-9},
    ).x
    curve = LogisticCurve(
        guessing, intercept - fitted_steepness * centre / scale, fitted_steepness / scale, asymptote
    )
    return curve, abs(fitted_steepness) > 0.99 * limit
