import re

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB

from ser_engine.classifiers import (
    ForwardSelection,
    HmmClassifier,
    NearestNeighbours,
    OneVersusAllSvm,
    SvmTree,
)

ESTIMATORS = [
    SvmTree(),
    OneVersusAllSvm(),
    NearestNeighbours(),
    HmmClassifier(),
    ForwardSelection(GaussianNB()),
]
INVALID_COUNTS = [0, -1, 1.5, True, "3", None]
INVALID_VALUES = {
    "C": [0, -1, np.nan, np.inf, "1", None, [], [1, -1], [[1, 2]]],
    "k": [*INVALID_COUNTS, [], (3, 0)],
    "states": [*INVALID_COUNTS, 3, (1, 3)],
    "mixtures": [*INVALID_COUNTS, []],
    "components": [*INVALID_COUNTS, [2]],
    "iterations": INVALID_COUNTS,
    "background": ["no", None],
    "probability": ["no", None],
    "cv": [1, -1, 2.5, "3"],
    "memory": [3],
    "random_state": [-1, 2**32, "seed"],
    "tree": ["a", ("a", "b", "c"), ("a", ("b",))],
    "estimator": [None, GaussianNB],
    "groups": [3, "ab"],
}


@pytest.mark.parametrize(
    ("estimator", "name"),
    [(estimator, name) for estimator in ESTIMATORS for name in estimator.get_params(deep=False)],
)
def test_fit_names_the_invalid_parameter_its_range_and_its_value(estimator, name):
    for value in INVALID_VALUES[name]:
        invalid = clone(estimator)
        setattr(invalid, name, value)
        message = f"'{name}' parameter of {type(estimator).__name__} must be .+; got {re.escape(repr(value))}"
        with pytest.raises(ValueError, match=message):
            invalid.fit(np.arange(24.0).reshape(12, 2), ["a", "b"] * 6)


@pytest.mark.parametrize("k", [np.int64(3), np.array([1, 3]), range(1, 4)])
def test_numpy_values_and_ranges_are_valid(k):
    assert NearestNeighbours(k).fit(np.arange(12.0)[:, None], list("aaaaaabbbbbb")).predict([[0]]) == ["a"]
