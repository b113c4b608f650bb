"""Locate the header among a file's rows."""

from collections.abc import Collection
from itertools import islice
from pathlib import Path
from statistics import median
from typing import NamedTuple

from analysis.errors import TableError
from analysis.io.cells import parse_column_name
from analysis.io.decoding import MAX_COLUMNS, RowReader

HEADER_SEARCH_ROWS = 30


class Header(NamedTuple):
    reader: RowReader
    line: int
    names: list[str]  # In lower case, and "" for an unnamed column.
    titles: list[str]  # As the file spells them.


def find_headers(
    path: Path | str, readers: list[RowReader], required: Collection[str], sufficient: Collection[str] = ()
) -> tuple[Header, list[Header]]:
    """Return the best header of the file, and the header of each non-empty sheet or the best one alone.

    A header is the first row with the most `required` names; among equals, one as wide as the rows below.
    In a text file, the search ends at a row that has all of the `sufficient` names.
    """
    required_names = set(required)

    def count_matches(row: Header) -> int:
        return len(required_names.intersection(row.names))

    def count_names(row: Header) -> int:
        return sum(map(bool, row.names)) + (row.names[0] == "" and row.names[-1] != "")  # R's row names.

    candidates, errors = [], []
    for reader in readers:
        rows: list[Header] = []
        try:
            parsed_rows = (_parse_header(reader, *row) for row in reader.iterate_rows(None))
            for row in islice((row for row in parsed_rows if any(row.names)), HEADER_SEARCH_ROWS):
                if row.line == 0 or (sufficient and not reader.sheet_name and {*sufficient} <= {*row.names}):
                    return row, [row]
                rows.append(row)
        except TableError as error:
            if reader.sheet_name:
                raise
            errors.append(error)  # Possibly a wrong delimiter. The right one raises again on the data.
        if rows:
            median_width = median(map(count_names, rows))
            header = max(rows, key=lambda row: (count_matches(row), count_names(row) > median_width / 2))
            width = min(len(header.names), median(len(row.names) for row in rows if row.line >= header.line))
            candidates.append(((count_matches(header), width), header))
    if not candidates:
        raise errors[0] if errors else TableError(f"{path} is empty. Save the table into it.")
    best = max(candidates, key=lambda candidate: candidate[0])[1]
    if any("\0" in name for name in best.names):
        raise TableError(f"{path} is not a table of text. Save it as “CSV UTF-8” or .xlsx.")
    return best, [header for _, header in candidates if header.reader.sheet_name] or [best]


def _parse_header(reader: RowReader, line: int, cells: list[str]) -> Header:
    names = [parse_column_name(cell) for cell in cells[: MAX_COLUMNS + 1]]
    while reader.sheet_name and names and not names[-1]:  # Empty cells that only have a style.
        names.pop()
    return Header(reader, line, names, [cell.strip() for cell in cells[: len(names)]])
