"""Read tables as people save them, and write CSV files that are safe to open in a spreadsheet."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from analysis.errors import TableError
from analysis.io.cells import format_csv_cell, join_cells, parse_column_name
from analysis.io.decoding import log_encoding, open_row_readers
from analysis.io.doubled_columns import merge_doubled_columns
from analysis.io.layout import find_headers
from analysis.io.sheets import read_sheets

_ROWS_PER_WRITE = 200_000


def read_table(
    path: Path | str,
    *,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    error_parameters: Mapping[str, object] | None = None,
) -> pd.DataFrame:
    """Read a CSV, TSV or .xlsx file as text.

    Titles, blank rows, repeated headers and unnamed columns are dropped. All sheets that have the
    `required` columns are concatenated. A repeated column name gets a suffix, as in "note #2".

    Parameters
    ----------
    path : path-like
        The file. Text may be UTF-8, UTF-16 or Windows-1252.
    required : sequence of str, default=()
        Column names that the header must have, in any letter case.
    optional : sequence of str, default=()
        Further names that identify the header. Those that it has are required of every sheet.
    error_parameters : mapping, optional
        The `parameters` of the `TableError` for a missing column, if the caller can rename columns.

    Returns
    -------
    DataFrame
        Cells are stripped strings, "" if empty, and column names are in lower case. The index is the line
        number, or text such as "5 of sheet 'B'" if several sheets were read.
    """
    names = [parse_column_name(name) for name in required]
    optional_names = [*map(parse_column_name, optional)]
    with open_row_readers(Path(path)) as readers:
        header, headers = find_headers(path, readers, names + optional_names)
        log_encoding(path, header.reader.encoding)
        if missing := [name for name in names if name not in header.names]:
            actual = ", ".join(name[:40] for name in header.names[:20] if name)
            raise TableError(
                f"{path} has no column {', '.join(map(repr, missing))}. Line {header.line} holds: {actual}. "
                f"Give it a header that names {', '.join(names)}, separated by commas, semicolons or tabs"
                + (", or say which columns to use." if error_parameters else "."),
                parameters=error_parameters,
            )
        names += [name for name in optional_names if name in header.names]
        table = read_sheets(path, header, headers, [*dict.fromkeys(names)])
    return merge_doubled_columns(table, names, path)


def read_list(path: Path | str, *, column: str) -> pd.Series:
    """Read one column of a table, or a file with one entry per line and no header.

    Parameters
    ----------
    path : path-like
        The file, in any format of `read_table`.
    column : str
        The column's name, in lower case.

    Returns
    -------
    Series of str
        The non-empty entries, indexed as by `read_table`.
    """
    with open_row_readers(Path(path)) as readers:
        header, headers = find_headers(path, readers, [column])
        log_encoding(path, header.reader.encoding)
        if column not in header.names:
            if sum(map(bool, header.names)) > 1:
                raise TableError(
                    f"{path}, line {header.line}: several columns, and none is named {column!r}. "
                    f"Name one of them so, or give one {column} on each line."
                )
            is_r_vector = header.names == ["", "x"]
            names = [column if name else "" for name in header.names]
            header = header._replace(line=header.line if is_r_vector else 0, names=names)
        entries = read_sheets(path, header, headers, [column])[column]
    return entries[entries != ""]


def write_csv(frame: pd.DataFrame, path: Path | str) -> None:
    """Write `frame` as UTF-8 CSV, without its index.

    Text that could be a formula gets a leading apostrophe, which `read_table` removes.

    Parameters
    ----------
    frame : DataFrame
        Missing values become empty cells, and booleans `true` or `false`.
    path : path-like
        The file to create or replace.
    """
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        file.write(",".join(map(format_csv_cell, frame.columns)) + "\n")
        # Formatting each distinct value once is several times as fast as `to_csv` on a million rows.
        for start in range(0, len(frame), _ROWS_PER_WRITE):
            block = frame.iloc[start : start + _ROWS_PER_WRITE]
            file.writelines(row + "\n" for row in join_cells(block, [format_csv_cell] * block.shape[1], ","))
