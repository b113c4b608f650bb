"""Validate the estimators' parameters. Each error names the parameter, its range and the value."""

import os
from collections.abc import Callable, Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator


def validate_parameters(estimator: BaseEstimator) -> None:
    """Raise `ValueError` if a parameter of `estimator` violates its entry in `CONSTRAINTS`."""
    for name, value in estimator.get_params(deep=False).items():
        expected, is_valid = CONSTRAINTS.get(name, ("", None))  # A subclass may add parameters.
        if is_valid and not is_valid(value):
            owner = type(estimator).__name__
            raise ValueError(f"The {name!r} parameter of {owner} must be {expected}; got {value!r}.")


def is_estimator(value: Any) -> bool:
    """Return whether `value` is an instance with the methods of a scikit-learn classifier."""
    methods = ("fit", "predict", "get_params")
    return not isinstance(value, type) and all(hasattr(value, name) for name in methods)


def is_seed(value: Any) -> bool:
    """Return whether `value` is an int in [0, 2**32 - 1]."""
    return isinstance(value, Integral) and 0 <= int(value) < 2**32


def _is_positive(value: Any, number_type: Any = Integral, maximum: float = np.finfo(float).max) -> bool:
    return not isinstance(value, bool) and isinstance(value, number_type) and 0 < value <= maximum


def _are_positive(value: Any, *limits: Any) -> bool:
    candidates = np.array(value, dtype=object, ndmin=1)
    return candidates.size > 0 and all(_is_positive(candidate, *limits) for candidate in candidates)


def _is_cv(cv: Any) -> bool:
    if isinstance(cv, Integral | str):
        return _is_positive(cv) and cv != 1
    return hasattr(cv, "split") or isinstance(cv, Iterable | None)


def _is_binary_tree(tree: Any) -> bool:
    is_pair = isinstance(tree, tuple | list) and len(tree) == 2
    return is_pair and all(np.isscalar(subtree) or _is_binary_tree(subtree) for subtree in tree)


# By parameter name: a description of the valid values, and their predicate.
CONSTRAINTS: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "C": ("one or more floats in (0, inf)", lambda value: _are_positive(value, Real)),
    "k": ("one or more ints in [1, inf)", _are_positive),
    "states": ("one or more ints in [1, 2]", lambda value: _are_positive(value, Integral, 2)),
    "mixtures": ("one or more ints in [1, inf)", _are_positive),
    "components": ("an int in [1, inf)", _is_positive),
    "iterations": ("an int in [1, inf)", _is_positive),
    "background": ("a bool", lambda value: isinstance(value, bool | np.bool)),
    "cv": ("None, an int in [2, inf), a splitter or an iterable of (train, test) indices", _is_cv),
    "estimator": ("a scikit-learn classifier instance", is_estimator),
    "groups": ("None or a sequence of group names", lambda value: value is None or np.ndim(value) == 1),
    "memory": ("None or a directory path", lambda value: isinstance(value, str | os.PathLike | None)),
    "probability": ("a bool", lambda value: isinstance(value, bool | np.bool)),
    "random_state": (
        "None, an int in [0, 2**32 - 1] or a RandomState",
        lambda value: is_seed(value) or isinstance(value, np.random.RandomState | None),
    ),
    "tree": ("None or nested pairs of classes", lambda value: value is None or _is_binary_tree(value)),
}
