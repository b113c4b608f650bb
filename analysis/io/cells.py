"""Convert between cell values and text, and escape text that a spreadsheet would run as a formula."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from analysis.io.categoricals import get_codes, map_categories

_NUMBER_PATTERN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")
_QUOTED_CHARACTERS = re.compile(r'[",;\t\r\n]')


def map_distinct(values: pd.Series, function: Callable[[Any], object], dtype: Any = None) -> pd.Series:
    """Map `function` over `values`, calling it once per distinct value, and with None for missing ones."""
    codes, distinct = get_codes(values)
    return pd.Series([*map(function, distinct)], dtype=dtype).take(codes).set_axis(values.index)


def convert_to_text(frame: pd.DataFrame) -> pd.DataFrame:
    """Return `frame` as the reader holds a file: lower-case names, and categoricals of stripped text."""

    def format_value(value: Any) -> str:
        if isinstance(value, float) and value.is_integer():
            return str(int(value))
        return "" if value is None else str(value).strip()

    columns = {
        str(name).strip().lower(): map_categories(column, format_value).array
        for name, column in frame.items()
    }
    return pd.DataFrame(columns, index=frame.index, copy=False)


def join_cells(
    frame: pd.DataFrame, formatters: Sequence[Callable[[Any], str]], separator: str
) -> Iterator[str]:
    """Return the text of each row: its cells, each formatted by its column's function, between `separator`s.

    Each distinct value is formatted once, and a column of one value is joined to its neighbour's texts.
    """
    parts: list[tuple[np.ndarray, np.ndarray]] = []
    for (_, values), formatter in zip(frame.items(), formatters, strict=True):
        codes, distinct = pd.factorize(values)
        arguments = [*distinct.tolist(), None] if (codes < 0).any() else distinct.tolist()
        texts = np.array([*map(formatter, arguments)], dtype=object)
        if parts and len(texts) == 1:
            parts[-1] = parts[-1][0] + (separator + texts[0]), parts[-1][1]
        else:
            parts.append((texts, codes))
    return map(separator.join, zip(*(texts[codes].tolist() for texts, codes in parts), strict=True))


def format_cell(value: object) -> str:
    """Return `value` as text: "" if it is missing, and booleans in lower case."""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    return "" if value is None or value is pd.NA or value != value else str(value)


def format_csv_cell(value: object) -> str:
    """Return `value` as a CSV field, with a leading apostrophe if it could be a formula."""
    if type(value) is float:  # The most frequent case in large files.
        return "" if value != value else repr(value)
    text = format_cell(value)
    if not isinstance(value, float | np.floating) and _needs_escape(text):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if _QUOTED_CHARACTERS.search(text) else text


def parse_cell(text: str) -> str:
    """Remove the apostrophe that `format_csv_cell` adds, or else surrounding whitespace."""
    return text[1:] if text.startswith("'") and _needs_escape(text) else text.strip()


def parse_column_name(text: str) -> str:
    """Return a header cell in lower case, without a byte-order mark."""
    return parse_cell(text.lstrip("\ufeff")).lower()


def _needs_escape(text: str) -> bool:
    bare = text.lstrip("'")
    is_formula = bare.startswith(("=", "+", "-", "@")) and not _NUMBER_PATTERN.fullmatch(bare)
    return is_formula or bare != bare.strip()
