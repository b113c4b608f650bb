"""Classification of a confidence interval against zero."""

import math
from enum import StrEnum, auto

MIN_ERRORS = 10  # A rater with fewer errors gets no verdict on likeness.


class Verdict(StrEnum):
    """The position of an interval relative to 0, or the reason why there is no verdict."""

    ABOVE = auto()
    BELOW = auto()
    INCLUDES_ZERO = auto()
    TOO_FEW_ERRORS = auto()
    NO_INTERVAL = auto()


def classify_interval(low: float, high: float) -> Verdict:
    """Return the verdict on the interval [`low`, `high`]; `NO_INTERVAL` if `low` is NaN."""
    if math.isnan(low):
        return Verdict.NO_INTERVAL
    return Verdict.ABOVE if low > 0 else Verdict.BELOW if high < 0 else Verdict.INCLUDES_ZERO
