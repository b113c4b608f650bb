"""Validation of public functions' parameters."""

from collections.abc import Iterable
from numbers import Integral, Real

import numpy as np
import pandas as pd


def check_number(name: str, value: float, low: float, high: float = np.inf, *, kind: type = Real) -> None:
    """Raise ValueError unless the parameter `name` is an instance of `kind` in [`low`, `high`]."""
    if not (isinstance(value, kind) and low <= value <= high):
        expected = "an integer" if kind is Integral else "a number"
        raise ValueError(f"{name} must be {expected} in the range [{low}, {high}]; got {value!r}.")


def check_integer(name: str, value: int, low: int = 0, high: float = np.inf) -> None:
    """Raise ValueError unless the parameter `name` is an integer in [`low`, `high`]."""
    check_number(name, value, low, high, kind=Integral)


def get_rater_indices(name: str, ids: Iterable[str], raters: pd.DataFrame) -> np.ndarray:
    """Return the row indices of `ids` in `raters`. Raise ValueError naming the parameter if one is absent."""
    ids = list(ids)
    indices = raters.index.get_indexer(ids)
    if (indices < 0).any():
        raise ValueError(f"{name} must contain ids of included raters; got {ids[indices.argmin()]!r}.")
    return indices
