"""The callback through which long computations report their progress."""

from collections.abc import Callable

# Called with (description, completed, total): first with completed=0, last with completed=total.
type ProgressCallback = Callable[[str, int, int], None]


def ignore_progress(description: str, completed: int, total: int) -> None:
    """Discard a progress report. This is the default callback."""
