"""Maximum likelihood by the Laplace approximation, through GPBoost, which is imported on first use."""

import logging
from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from gpboost import GPModel

ZERO_VARIANCE = 1e-3  # The optimiser works on the logarithm, so it never reaches 0 exactly.
MAX_ITERATIONS, MAX_RESTARTS = 300, 4
_INITIAL_VARIANCE = 0.1
_PROBE_VARIANCE = 0.01
_TOLERANCE = 2e-3  # Of the log-likelihood.


def is_gpboost_installed() -> bool:
    """Return whether GPBoost can be imported. It has no wheel for some platforms."""
    return find_spec("gpboost") is not None


class LaplaceFit:
    """A fitted logistic model with crossed random intercepts.

    Parameters
    ----------
    correct : ndarray of shape (n_judgements,)
    design_matrix : ndarray of shape (n_judgements, n_coefficients)
    codes : ndarray of shape (n_judgements, n_random_terms)
        Each judgement's level of each random term.
    start : LaplaceFit, optional
        A fit of the same judgements and random terms, whose estimates are the initial values.

    Attributes
    ----------
    coefficients, variances : ndarray
    log_likelihood : float
    has_converged : bool
        Whether restarting the optimiser from the estimates no longer raises the likelihood.
    """

    def __init__(
        self,
        correct: np.ndarray,
        design_matrix: np.ndarray,
        codes: np.ndarray,
        start: LaplaceFit | None = None,
    ) -> None:
        self._correct, self._design_matrix, self._codes = correct.astype(float), design_matrix, codes
        if start is None:
            self._optimise(np.full(codes.shape[1], _INITIAL_VARIANCE), None)
        else:
            coefficients = np.linalg.lstsq(design_matrix, start.linear_predictor)[0]
            self._optimise(np.maximum(start.variances, ZERO_VARIANCE / 10), coefficients)
        self.has_converged = False
        for _ in range(MAX_RESTARTS):
            previous = self.log_likelihood
            self._optimise(self._raise_stalled_variances(), self.coefficients)
            if abs(self.log_likelihood - previous) < _TOLERANCE:
                self.has_converged = True
                break

    @property
    def linear_predictor(self) -> np.ndarray:
        """The fixed part of each judgement's logit."""
        return self._design_matrix @ self.coefficients

    def compute_standard_errors(self) -> np.ndarray:
        """Return the coefficients' standard errors, from the Hessian of the log-likelihood."""
        return self._model.get_coef(std_err=True, format_pandas=False)[1]

    def _create_model(self) -> GPModel:
        import gpboost

        gpboost.register_logger(logging.getLogger("gpboost"))  # By default it prints to standard output.
        return gpboost.GPModel(
            group_data=self._codes,
            likelihood="bernoulli_logit",
            matrix_inversion_method="cholesky",
            num_parallel_threads=1,
        )

    def _optimise(self, variances: np.ndarray, coefficients: np.ndarray | None) -> None:
        options = {
            "init_cov_pars": variances,
            "init_coef": coefficients,
            "maxit": MAX_ITERATIONS,
            "m_lbfgs": 20,
            "delta_rel_conv": 1e-4 / len(self._correct),  # The default leaves standard errors 2% off.
        }
        self._model = self._create_model().fit(self._correct, self._design_matrix, params=options)
        self.coefficients = self._model.get_coef(format_pandas=False)
        self.variances = self._model.get_cov_pars(format_pandas=False)
        self.log_likelihood = -self._model.get_current_neg_log_likelihood()

    def _raise_stalled_variances(self) -> np.ndarray:
        """Return `variances`, with `_PROBE_VARIANCE` for each smaller one that it improves upon.

        The gradient in a variance's logarithm vanishes near 0, so the optimiser can stall there.
        """
        variances, model = self.variances.copy(), self._create_model()
        for index in np.flatnonzero(self.variances < _PROBE_VARIANCE):
            probe = np.where(np.arange(len(variances)) == index, _PROBE_VARIANCE, self.variances)
            if -model.neg_log_likelihood(probe, self._correct, self.linear_predictor) > self.log_likelihood:
                variances[index] = _PROBE_VARIANCE
        return variances
