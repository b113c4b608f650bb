"""Numbers in APA style, for the results' text."""

import math
import re

from analysis.formatting import format_interval, format_number, format_percent


def format_p(p_value: float) -> str:
    """Return "p = .012", "p < .001" or "p > .999"."""
    if p_value < 0.001 or p_value > 0.999:
        return "p < .001" if p_value < 0.001 else "p > .999"
    return f"p = {remove_leading_zeros(format_number(p_value, 3))}"


def format_ci(low: float, high: float, *, as_percent: bool = False, level: int = 95) -> str:
    """Return "95% CI [low, high]"."""
    return f"{level}% CI {format_interval(low, high, as_percent=as_percent)}"


def format_with_ci(value: float, low: float, high: float, *, as_percent: bool = False, unit: str = "") -> str:
    """Return "value, 95% CI [low, high]" with `unit` after the value, or only the value if `low` is NaN."""
    text = (format_percent if as_percent else format_number)(value) + unit
    return text if math.isnan(low) else f"{text}, {format_ci(low, high, as_percent=as_percent)}"


def remove_leading_zeros(text: str) -> str:
    """Write each "0.12" in `text` as ".12", as APA style does for a statistic that cannot exceed 1."""
    return re.sub(r"(?<![\d,.])0(?=\.\d)", "", text)
