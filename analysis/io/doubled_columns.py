"""Give columns of one name distinct names, and merge or refuse them only if they are used."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

import pandas as pd

from analysis.io.categoricals import match_cells, replace_cells
from analysis.io.normalisation import is_missing
from analysis.io.values import reject_rows


def make_unique_names(
    names: Sequence[str], titles: Sequence[str] = (), exact: Collection[str] = ()
) -> list[str]:
    """Append " #2", " #3", … to each repeat among the non-empty `names`.

    If just one of their `titles` is in `exact` with its letter case, as `Response` beside `response`, that
    column keeps the name, and the others get " (other)".
    """
    title_counts = Counter(titles)
    chosen = {
        name: title
        for name, title in zip(names, titles, strict=False)
        if title in exact and title_counts[title] == 1
    }
    seen: set[str] = set()
    counts: Counter[str] = Counter()
    unique_names = []
    for index, name in enumerate(names):
        base = name = f"{name} (other)" if name in chosen and chosen[name] != titles[index] else name
        while name and name in seen:
            counts[base] += 1
            name = f"{base} #{counts[base] + 1}"
        seen.add(name)
        unique_names.append(name)
    return unique_names


def list_copies(name: str, names: Collection[str]) -> list[str]:
    """Return `name`, and those of `names` that `make_unique_names` made of its repeats."""
    copies = [name]
    while (copy := f"{name} #{len(copies) + 1}") in names:
        copies.append(copy)
    return copies


def merge_doubled_columns(rows: pd.DataFrame, used: Iterable[str], source: Path | str) -> pd.DataFrame:
    """Merge the repeats of each `used` column, or raise `TableError` for a row in which they differ."""
    for name in used:
        for copy in list_copies(name, rows.columns)[1:] if name in rows else ():
            is_empty = match_cells(rows[name], is_missing)
            is_conflict = rows[name].to_numpy() != rows[copy].to_numpy()
            is_conflict &= ~is_empty & ~match_cells(rows[copy], is_missing)
            if is_conflict.any():
                problem = (
                    f"two columns are named {name!r}, and their cells differ. Rename or remove one; or, if "
                    "their letter case differs, name the one to use exactly."
                )
                reject_rows(str(source), rows[is_conflict], problem)
            merged = replace_cells(rows[name], is_empty, rows[copy])
            is_categorical = isinstance(rows[name].dtype, pd.CategoricalDtype)
            rows = rows.drop(columns=copy).assign(**{name: merged if is_categorical else merged.astype(str)})
    return rows
