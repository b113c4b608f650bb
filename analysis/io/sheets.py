"""Concatenate a table that continues over several sheets of a workbook."""

from pathlib import Path

import pandas as pd

from analysis.errors import TableError
from analysis.io.data_rows import read_data_rows
from analysis.io.decoding import check_extent
from analysis.io.layout import Header


def read_sheets(path: Path | str, best: Header, headers: list[Header], required: list[str]) -> pd.DataFrame:
    """Concatenate the sheets that have the `required` columns, or else all those of the `best` header.

    Raise `TableError` if another sheet looks like a part of the table, or one looks like a copy.
    """
    if len(headers) == 1:
        return read_data_rows(path, best)
    required = required or [name for name in best.names if name]
    tables, row_count, cell_count = {}, 0, 0
    for header in (best if header.reader is best.reader else header for header in headers):
        if set(required) <= set(header.names):
            name = header.reader.sheet_name
            tables[name] = table = read_data_rows(f"{path}, sheet {name!r}", header)
            check_extent(path, row_count := row_count + len(table), cell_count := cell_count + table.size)
    best_name = best.reader.sheet_name
    values = {name: set(tables[best_name][name].str.lower().unique()) - {""} for name in required}
    for header in (header for header in headers if header.reader.sheet_name not in tables):
        missing = [name for name in required if name not in header.names]
        # In a sheet without a header, the first row holds values of the same columns.
        cells = zip(best.names, header.names, strict=False)
        value_count = sum(cell in values.get(name, ()) for name, cell in cells)
        if value_count >= 2 or len(required) - len(missing) >= max(2, min(len(required) - 1, 4)):
            raise TableError(
                f"{path}: sheet {header.reader.sheet_name!r} seems to continue {best_name!r}, but has no "
                f"column {', '.join(map(repr, missing))}. Give it the same header, or remove the sheet."
            )
    if len(tables) == 1:
        return tables[best_name]
    _check_no_copies(path, tables)
    return pd.concat(
        table.add_suffix(f" of sheet {name!r}", axis=0) for name, table in tables.items()
    ).fillna("")


def _check_no_copies(path: Path | str, tables: dict[str, pd.DataFrame]) -> None:
    """Compare rows without `response`, so that a corrected copy of a sheet is recognised too."""
    names = sorted(set.intersection(*map(set, tables.values())) - {"response"})
    earlier_rows: set[tuple[str, ...]] = set()
    for name, table in tables.items():
        rows = set(map(tuple, table[names].to_numpy()))
        if len(rows & earlier_rows) > min(len(rows), len(earlier_rows)) / 2:
            raise TableError(
                f"{path}: sheet {name!r} repeats most of an earlier sheet in {', '.join(names[:10])}. "
                "If it is a copy, remove it; if not, add a column, such as rater, that tells them apart."
            )
        earlier_rows |= rows
