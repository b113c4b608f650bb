"""Read a key, which gives each clip's truth and other properties, and look clips up in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from analysis.columns import BOOLEAN_DEFAULTS, is_numeric_column, is_rater_attribute
from analysis.errors import TableError
from analysis.formatting import format_list
from analysis.io.categoricals import decode_categories
from analysis.io.cells import convert_to_text
from analysis.io.clip_names import ClipFinder, group_by_stem, split_path
from analysis.io.doubled_columns import merge_doubled_columns
from analysis.io.normalisation import clear_missing, is_missing, normalise_label
from analysis.io.table_files import read_table
from analysis.io.values import reject_rows

# Each in order of preference.
CLIP_NAMES = ("clip", "path", "file", "file_name", "filename", "stimulus", "sound", "audio", "wav", "column")
TRUTH_NAMES = ("truth", "emotion", "label", "emo", "answer", "correct_response", "corrans")
_JUDGEMENT_NAMES = {"rater", "response", "kind", "count", "retest", "hidden", "made_up", *BOOLEAN_DEFAULTS}


@dataclass(frozen=True)
class Key:
    """A validated key.

    Attributes
    ----------
    name : str
        For messages.
    table : DataFrame
        Strings: `clip`, `truth` and the clips' other properties. The index is the name to look up: the
        column `column` if the key has one, and otherwise the clip.
    """

    name: str
    table: pd.DataFrame

    def find_positions(self, references: Sequence[str], source: str = "") -> list[int]:
        """Return the position in `table` of each of `references`, or -1.

        Directories may differ if the stem is unique on both sides. With `source`, an ambiguous reference
        raises `TableError`.
        """
        positions = {name: position for position, name in enumerate(self.table.index)}
        if all(reference in positions for reference in references):
            return [positions[reference] for reference in references]
        finder, own_stems, stems = ClipFinder(positions), group_by_stem(positions), group_by_stem(references)

        def find_position(reference: str) -> int:
            if name := finder.find_id(reference):
                return positions[name]
            stem = split_path(reference)[-1]
            if len(own_stems.get(stem, ())) == len(stems[stem]) == 1:
                return positions[next(iter(own_stems[stem]))]
            if source and reference and (ambiguity := finder.describe_ambiguity(reference)):
                raise TableError(f"{source}: in {self.name}, the clip {reference} {ambiguity}.")
            return -1

        return [*map(find_position, references)]


def load_key(source: Path | str | pd.DataFrame, name: str = "key") -> Key:
    """Validate a key from a file or a DataFrame. `name` is that of a DataFrame in messages."""
    if isinstance(source, pd.DataFrame):
        rows, name = decode_categories(convert_to_text(source)), source.attrs.get("name", name)
    else:
        rows, name = read_table(source, optional=[*CLIP_NAMES, *TRUTH_NAMES]), str(source)
    clip_name, truth_name = (
        next((n for n in names if n in rows), None) for names in (CLIP_NAMES, TRUTH_NAMES)
    )
    if not (clip_name and truth_name):
        raise TableError(
            f"{name} has no column {'truth' if clip_name else 'clip'!r}, which a key needs. "
            f"Its columns are {format_list([*rows], 30)}. Rename one."
        )
    rows = merge_doubled_columns(rows, [clip_name, truth_name, "speaker"], name)
    rows = rows.assign(clip=rows[clip_name], truth=rows[truth_name].map(clear_missing))
    lookup_name = "column" if "column" in rows else "clip"
    rows = rows[(rows[lookup_name] != "") & (rows["clip"] != "") & (rows["truth"] != "")]
    labels = rows[[lookup_name]].assign(truth=rows["truth"].map(normalise_label)).drop_duplicates()
    if len(conflicts := labels[labels[lookup_name].duplicated()]):
        problem = f"{conflicts[lookup_name].iloc[0]!r} has another truth on an earlier line. Correct one."
        reject_rows(name, conflicts, problem)
    if "speaker" in rows and all(map(is_missing, rows["speaker"].unique())):
        rows = rows.drop(columns="speaker")
    table = rows.drop_duplicates(lookup_name)
    properties = [
        column
        for column in rows
        if column in ("clip", "truth")
        or (
            _is_clip_property(column, has_columns=lookup_name == "column")
            and (len(table) == len(rows) or len(rows.drop_duplicates([lookup_name, column])) == len(table))
        )
    ]
    return Key(name, table[properties].set_axis(table[lookup_name].to_numpy()))


def _is_clip_property(name: str, *, has_columns: bool) -> bool:
    """A `condition` belongs to a column of a wide table, but not to a clip."""
    if name == "condition":
        return has_columns
    is_judgement_column = name in _JUDGEMENT_NAMES or is_rater_attribute(name) or is_numeric_column(name)
    return not (is_judgement_column or name.startswith("p_") or name in CLIP_NAMES)
