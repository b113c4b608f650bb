"""Canonical forms of labels, ids and missing values."""

import re
import unicodedata

UNDECIDED = "undecided"
PLACEHOLDER = "LABEL"  # The target of a proposed mapping that only the user can complete.

_MISSING_MARKERS = {"", "na", "n/a", "#n/a", "nan", "<na>", "null"}
_UNDECIDED_PATTERN = re.compile(r"undecided|(cant|cannot|couldnt|couldnot)decide|i?(dont|donot)know")


def normalise_label(text: str) -> str:
    """Return the canonical label: `Angry` is `angry`, `2,0` is `2`, `Can't decide` is `undecided`."""
    label = " ".join(unicodedata.normalize("NFC", text).lower().split())
    if re.fullmatch(r"-?\d{1,9}([.,]\d{1,2})?", label):
        return f"{float(label.replace(',', '.')):.12g}"
    return UNDECIDED if _UNDECIDED_PATTERN.fullmatch(re.sub(r"[\W_]", "", label)) else label


def normalise_id(text: str) -> str:
    """Return a comparison key: no leading zeros, upper case, repeated whitespace or invisible characters."""
    number = re.fullmatch(r"0*(\d+)([.,]0+)?", text)
    return number[1] if number else "".join(filter(str.isprintable, " ".join(text.lower().split())))


def is_missing(text: str) -> bool:
    """Return whether `text` is how a spreadsheet, R or pandas writes an empty cell."""
    return text.lower() in _MISSING_MARKERS


def clear_missing(text: str) -> str:
    """Return `text`, or "" if it is a missing-value marker."""
    return "" if is_missing(text) else text
