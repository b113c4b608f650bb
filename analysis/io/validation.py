"""Checks that the analysis makes of ids, labels and sizes, for any code that admits them."""

import re
import unicodedata
from collections.abc import Collection, Iterable

import pandas as pd

from analysis.columns import get_probability_columns
from analysis.errors import TableError
from analysis.io.categoricals import drop_duplicate_rows, list_distinct, match_cells
from analysis.io.normalisation import UNDECIDED, is_missing, normalise_id, normalise_label

MAX_RATERS = 25_000
MAX_SYSTEMS = 200
MAX_CLIPS = 200_000
MAX_CATEGORIES = 100
MAX_CONDITIONS = 1_000
MAX_VOTES = 1_000_000_000  # The square of a total fits a 64-bit integer.
MAX_RATERS_TIMES_CLIPS = 200_000_000
MAX_CONFUSION_CELLS = 20_000_000  # raters × labels²


def check_limits(
    source: str, *, rater_count: int = 0, system_count: int = 0, clip_count: int = 0, label_count: int = 0
) -> None:
    """Raise `TableError` if a table of this size exceeds a limit of the analysis.

    Parameters
    ----------
    source : str
        The name of the data, for the message.
    rater_count, system_count, clip_count, label_count : int
        Numbers of distinct values. Raters include systems, a clip counts once in each condition, and labels
        include `undecided`.
    """
    _check_counts(
        source,
        ("raters", rater_count, MAX_RATERS),
        ("systems", system_count, MAX_SYSTEMS),
        ("clips", clip_count, MAX_CLIPS),
        ("labels", label_count, MAX_CATEGORIES),
        ("raters times clips", rater_count * clip_count, MAX_RATERS_TIMES_CLIPS),
        ("cells in its raters' confusion matrices", rater_count * label_count**2, MAX_CONFUSION_CELLS),
    )


def _check_counts(source: str, *checks: tuple[str, int, int]) -> None:
    for quantity, count, limit in checks:
        if count > limit:
            raise TableError(
                f"{source} has {count:,} {quantity}; the limit is {limit:,}. "
                "Check that the right columns are used, or split the data."
            )


def check_table_limits(table: pd.DataFrame, source: str) -> None:
    """Apply `check_limits`, and the limits on conditions and votes, to a typed table of judgements."""
    condition_count = len(list_distinct(table["condition"]))
    stimulus_count = len(list_distinct(table["clip"]))
    if condition_count > 1:
        stimulus_count = len(drop_duplicate_rows(table, ["clip", "condition"]))
    labels = {
        *list_distinct(table["truth"]),
        *list_distinct(table["response"]),
        *get_probability_columns(table),
    }
    _check_counts(
        source,
        ("conditions", condition_count, MAX_CONDITIONS),
        ("votes", table["count"].sum() if "count" in table else 0, MAX_VOTES),
    )
    check_limits(
        source,
        rater_count=len(list_distinct(table["rater"])),
        system_count=len(list_distinct(table["rater"][match_cells(table["kind"], "system".__eq__)])),
        clip_count=stimulus_count,
        label_count=len(labels - {""}),
    )


def check_ids(ids: pd.Series | Iterable[str], name: str, source: str) -> None:
    """Raise `TableError` for ids that a spreadsheet would merge (`07` and `7`) or has rounded.

    Parameters
    ----------
    ids : Series or iterable of str
        The ids, with or without repeats. The index of a Series gives the line numbers for the message.
    name : str
        What they identify: "rater", "clip" or "speaker".
    source : str
        The name of the data, for the message.
    """
    has_lines = isinstance(ids, pd.Series)
    first_seen: dict[str, tuple[object, str]] = {}
    for line, raw_id in ids.drop_duplicates().items() if isinstance(ids, pd.Series) else enumerate(ids):
        text = unicodedata.normalize("NFC", raw_id)
        if re.fullmatch(r"\d([.,]\d+)?E\+\d\d", text):
            raise TableError(
                f"{source}{f', line {line}' * has_lines}: a spreadsheet has rounded the {name} id to "
                f"{text!r}, which may merge different ids. Open that column of the original as text."
            )
        first_line, first_text = first_seen.setdefault(key := normalise_id(text), (line, text))
        if first_text != text:
            cause = "zeros, which Excel drops" if key.isdecimal() else "letter case or invisible characters"
            raise TableError(
                f"{source}{f', lines {first_line} and {line}' * has_lines}: the {name} ids {first_text!r} "
                f"and {text!r} differ only in {cause}. If they are one {name}, spell them alike; if two, "
                "rename one."
            )


def check_emotions(emotions: Collection[str], source: str) -> None:
    """Raise `TableError` if the analysis would refuse these true labels, or merge two of them.

    Parameters
    ----------
    emotions : collection of str
        The distinct true labels, without `undecided`.
    source : str
        The name of the data, for the message.
    """
    check_limits(f"{source}, with “can't decide”,", label_count=len(emotions) + 1)
    first_seen: dict[str, str] = {}
    for emotion in emotions:
        label = normalise_label(emotion)
        if label == UNDECIDED or is_missing(label):
            raise TableError(f"{source}: the emotion {emotion!r} would be read as no answer. Rename it.")
        if (first := first_seen.setdefault(label, emotion)) != emotion:
            raise TableError(f"{source}: the emotions {first!r} and {emotion!r} are one label. Rename one.")
