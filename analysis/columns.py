"""The optional columns of the typed judgements table. Any other column is carried along as text."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

CLEAN = "clean"  # The condition of an unprocessed clip.
ANONYMOUS = ""  # The rater of a row of vote counts.
PROBABILITY_PREFIX = "p_"
RATING_PREFIX = "rating_"

BOOLEAN_DEFAULTS = {"included": True, "synthetic": False, "imported": False}
NUMERIC_COLUMNS = ("position", "rt_ms", "plays", "confidence", "corpus_accuracy", "corpus_n")  # float64
DESIGN_ATTRIBUTES = ("group", "list")
TRAINING_ATTRIBUTES = {
    "target": ("truth", "votes"),
    "training": ("clean", "matched", "mixed"),
    "baseline": ("metadata",),
}
RATER_ATTRIBUTES = (
    "exclusion",
    "flags",
    "protocol",
    "description",
    "missing_labels",
    "corpus_accuracy",
    "corpus_n",
    *DESIGN_ATTRIBUTES,
    *TRAINING_ATTRIBUTES,
)


def is_rater_attribute(name: str) -> bool:
    """Return whether the column `name` describes the rater: one of `RATER_ATTRIBUTES`, or `q_…`."""
    return name in RATER_ATTRIBUTES or name.startswith("q_")


def is_numeric_column(name: str) -> bool:
    """Return whether the column `name` holds measurements: one of `NUMERIC_COLUMNS`, or `rating_…`."""
    return name in NUMERIC_COLUMNS or name.startswith(RATING_PREFIX)


def get_probability_columns(table: pd.DataFrame) -> dict[str, str]:
    """Return the name of each label's column of probabilities. A `p_…` column of text is none."""
    return {
        name.removeprefix(PROBABILITY_PREFIX): name
        for name in table
        if name.startswith(PROBABILITY_PREFIX) and table[name].dtype.kind == "f"
    }
