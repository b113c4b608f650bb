"""The auditory features as a step of a scikit-learn `Pipeline`."""

from collections.abc import Iterable
from numbers import Integral, Real
from typing import Self

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags, check_scalar

from ser_engine.features.auditory import COLUMNS, auditory_features
from ser_engine.features.waveform import MAX_RATE, MIN_RATE


class AuditoryFeatures(TransformerMixin, BaseEstimator):
    """Transform mono waveforms of any lengths into rows of 566 auditory features. It is stateless.

    Parameters
    ----------
    rate : float
        The waveforms' sample rate in Hz, from 1,000 to 768,000.
    jobs : int, default=-1
        The number of cores; -1 means all.
    """

    def __init__(self, rate: float, *, jobs: int = -1) -> None:
        self.rate = rate
        self.jobs = jobs

    def fit(self, X: Iterable[ArrayLike], y: object = None) -> Self:
        """Validate the parameters and return `self`. `X` and `y` are ignored."""
        check_scalar(self.rate, "rate", Real, min_val=MIN_RATE, max_val=MAX_RATE)
        if self.jobs is not None and check_scalar(self.jobs, "jobs", Integral) == 0:
            raise ValueError("jobs must be a number of cores, or -1 for all; got 0.")
        return self

    def transform(self, X: Iterable[ArrayLike]) -> np.ndarray:
        """Compute `auditory_features` for each waveform.

        Parameters
        ----------
        X : iterable of array-like of shape (n_samples,)
            Mono waveforms. Their lengths may differ.

        Returns
        -------
        ndarray of shape (n_waveforms, 566)
        """
        parallel = Parallel(self.jobs, prefer="threads")
        rows = parallel(delayed(auditory_features)(waveform, self.rate) for waveform in X)
        return np.reshape(rows, (-1, len(COLUMNS)))

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """Return the 566 column names. `input_features` is ignored."""
        return np.array(COLUMNS, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags
