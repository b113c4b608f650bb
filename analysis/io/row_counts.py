"""Count the rows that were read, kept and passed over, for the summary of each source."""

import logging
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from analysis.formatting import format_count, format_list

MAX_EXAMPLES = 4


@dataclass
class RowCounts:
    """The number of rows that were passed over, by reason, with the lines of the first few."""

    counts: Counter[str] = field(default_factory=Counter)
    examples: dict[str, list[str]] = field(default_factory=dict)

    def add(self, reason: str, count: int, examples: list[str]) -> None:
        """Record `count` rows. `reason` completes "3 rows …"."""
        if count:
            self.counts[reason] += count
            self.examples[reason] = [*dict.fromkeys([*self.examples.get(reason, []), *examples])]
            del self.examples[reason][MAX_EXAMPLES + 1 :]

    def merge(self, other: RowCounts, suffix: str = "") -> None:
        """Add the counts of `other`, with `suffix` after each of its examples."""
        for reason, count in other.counts.items():
            self.add(reason, count, [example + suffix for example in other.examples[reason]])

    def drop_rows(self, rows: pd.DataFrame, mask: np.ndarray, reason: str, shown: str = "") -> pd.DataFrame:
        """Record and drop the rows in `mask`. The examples are values of the column `shown`, or lines."""
        if not mask.any():
            return rows
        if shown:
            examples = [f"{value!r:.60}" for value in rows[shown][mask].unique()[: MAX_EXAMPLES + 1]]
        else:
            examples = [f"line {rows.index[mask.argmax()]}"]
        self.add(reason, int(mask.sum()), examples)
        return rows[~mask]

    def describe_reasons(self) -> str:
        """Return the count and examples of each reason."""

        def describe_reason(reason: str, count: int) -> str:
            examples = self.examples[reason]
            line_count = sum(example.startswith("line ") for example in examples)
            is_partial = len(examples) > MAX_EXAMPLES or 0 < line_count < count
            listing = "such as " * is_partial + format_list(examples[:MAX_EXAMPLES])
            return f"{count:,} {reason}" + f" ({listing})" * bool(examples)

        return "; ".join(describe_reason(reason, count) for reason, count in self.counts.items())

    def log_summary(self, source: str, kept_count: int, *, unit: str = "row", remark: str = "") -> None:
        """Log the counts: as a warning if anything was passed over, and otherwise as information."""
        dropped_count = self.counts.total()
        message = (
            f"{source}: {format_count(kept_count + dropped_count, unit)} read, {kept_count:,} kept{remark}, "
            f"{dropped_count:,} passed over{f': {self.describe_reasons()}' * bool(dropped_count)}."
        )
        logging.getLogger(__name__).log(logging.WARNING if dropped_count else logging.INFO, message)
