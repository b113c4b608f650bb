"""Format lists in error messages about a corpus, which may have thousands of problems."""

from collections.abc import Iterable
from itertools import islice

from ser_engine.errors import EngineError

MAX_REPORTED_PROBLEMS = 200


def format_truncated_list(items: Iterable[object], *, max_items: int = 5) -> str:
    """Join at most `max_items` of `items` with commas and count the rest: ``a, b, c and 7 more``."""
    names = [str(item) for item in items]
    return ", ".join(names[:max_items]) + (
        f" and {len(names) - max_items:,} more" if len(names) > max_items else ""
    )


def raise_for_problems(source: object, problems: Iterable[str], *, remedy: str = "") -> None:
    """Raise one `EngineError` that lists the `problems` of `source`, if there are any.

    `problems` is consumed only up to `MAX_REPORTED_PROBLEMS`, so a generator bounds the work.
    """
    if lines := list(islice(problems, MAX_REPORTED_PROBLEMS + 1)):
        if len(lines) > MAX_REPORTED_PROBLEMS:
            lines[-1] = f"Only the first {MAX_REPORTED_PROBLEMS} problems are listed."
        message = "\n  ".join([f"{source} cannot be used as it is:", *lines])
        raise EngineError(f"{message}\n{remedy}".rstrip())
