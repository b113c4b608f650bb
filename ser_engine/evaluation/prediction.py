"""Tabulate and validate a fitted estimator's labels and probabilities."""

from typing import Any

import numpy as np
import pandas as pd

from ser_engine.errors import EngineError
from ser_engine.messages import format_truncated_list

PROBABILITY_PREFIX = "p_"
SUM_TOLERANCE = 1e-3


def predict_responses(name: str, estimator: Any, X: Any, *, probabilities: bool = True) -> pd.DataFrame:
    """Predict with the fitted `estimator` of the system `name`.

    Returns
    -------
    DataFrame
        `response`, which may be a label that was not in training. With `probabilities`, also ``p_LABEL``
        for each of ``estimator.classes_``, if `predict_proba` exists and returns distributions over them.

    Raises
    ------
    EngineError
        Unless `predict` returns one non-empty string per sample.
    """
    responses = np.asarray(estimator.predict(X))
    if responses.shape != (len(X),) or not _are_labels(responses):
        actual = format_truncated_list(responses.ravel())
        raise EngineError(f"{name}.predict returned {actual}; expected one emotion's name per clip.")
    columns = {"response": responses.astype(str)}
    if probabilities and hasattr(estimator, "predict_proba"):
        values = np.asarray(estimator.predict_proba(X), dtype=float)
        classes = np.asarray(getattr(estimator, "classes_", []))
        if values.shape == (len(X), len(classes)) and _are_labels(classes) and _are_distributions(values):
            columns |= {PROBABILITY_PREFIX + label: values[:, index] for index, label in enumerate(classes)}
    return pd.DataFrame(columns)


def list_probability_columns(table: pd.DataFrame) -> list[str]:
    """Return the names of the ``p_LABEL`` columns of `table`, sorted."""
    return sorted(column for column in table.columns if column.startswith(PROBABILITY_PREFIX))


def list_probabilities(table: pd.DataFrame) -> list[dict[str, float]]:
    """Return each row's probabilities by label. They are empty if `table` has no ``p_LABEL`` column."""
    columns = list_probability_columns(table)
    labels = [column.removeprefix(PROBABILITY_PREFIX) for column in columns]
    return [dict(zip(labels, row, strict=True)) for row in table[columns].to_numpy().tolist()]


def _are_labels(values: np.ndarray) -> bool:
    return all(isinstance(value, str) and value.strip() for value in values.tolist())


def _are_distributions(values: np.ndarray) -> bool:
    return bool((values >= 0).all() and (np.abs(values.sum(axis=1) - 1) <= SUM_TOLERANCE).all())
