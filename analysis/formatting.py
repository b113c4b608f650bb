"""Number and text formatting. Imports only the standard library, so that any layer can use it."""

import math
import re
from collections.abc import Sequence
from decimal import ROUND_HALF_UP, Decimal

MISSING_VALUE = "–"


def round_half_away(value: float, digits: int = 0) -> Decimal:
    """Round `value` to `digits` decimals, with ties away from zero.

    Floating-point error below 1e-12 is removed first, so that 100 * 51 / 80 and 100 * (51 / 80) are both
    the tie 63.75. The result is a quiet NaN if `value` is NaN.
    """
    return Decimal(f"{round(float(value), 12):.13g}").quantize(Decimal(10) ** -digits, ROUND_HALF_UP)


def format_number(value: float, digits: int = 2, *, signed: bool = False) -> str:
    """Format `value` with thousands separators and a Unicode minus sign.

    Parameters
    ----------
    value : float
        NaN and infinity give `MISSING_VALUE`.
    digits : int, default=2
        Number of decimals. Ties round away from zero.
    signed : bool, default=False
        Prefix "+" if the rounded value is positive.

    Returns
    -------
    str
    """
    if not math.isfinite(value):
        return MISSING_VALUE
    rounded = round_half_away(value, digits)
    return f"{rounded:{'+' if signed and rounded else ''}z,f}".replace("-", "−")


def format_percent(proportion: float, digits: int = 1, *, signed: bool = False) -> str:
    """Format 100 × `proportion` as `format_number` does, without a percent sign."""
    return format_number(100 * float(proportion), digits, signed=signed)


def format_p_value(p_value: float) -> str:
    """Format `p_value` with three decimals, or as "<0.001"."""
    return "<0.001" if p_value < 0.001 else format_number(p_value, 3)


def format_interval(low: float, high: float, *, as_percent: bool = False) -> str:
    """Format "[low, high]". A bound that would round to 0 gets up to three more decimals to show its sign."""
    if math.isnan(low):
        return MISSING_VALUE
    scale, digits = (100, 1) if as_percent else (1, 2)

    def format_bound(bound: float) -> str:
        nonzero = (count for count in range(digits, digits + 4) if round_half_away(bound, count))
        return format_number(bound, next(nonzero, digits))

    return f"[{format_bound(scale * float(low))}, {format_bound(scale * float(high))}]"


def format_estimate(
    value: float, low: float, high: float, *, as_percent: bool = False, signed: bool = False, unit: str = ""
) -> str:
    """Format "value [low, high]" with `unit` after the value. Omit the interval if `low` is NaN."""
    text = (format_percent if as_percent else format_number)(value, signed=signed) + unit
    return text if math.isnan(low) else f"{text} {format_interval(low, high, as_percent=as_percent)}"


def format_count(count: int, noun: str) -> str:
    """Format `count` and `noun`, with a plural "s" unless `count` is 1."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_list(items: Sequence[str], max_items: int = 12) -> str:
    """Format "a, b and c". If `items` exceeds `max_items`, the last entry is "N more"."""
    if len(items) > max_items:
        items = [*items[: max_items - 1], f"{len(items) - max_items + 1:,} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def replace_control_characters(text: object) -> str:
    """Replace each run of control characters in `str(text)` with a space: Word and LaTeX reject them."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]+", " ", str(text))
