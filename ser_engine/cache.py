"""Locate the cache for downloads and computed features."""

import os
from pathlib import Path

from platformdirs import user_cache_path


def get_cache_directory() -> Path:
    """Return `$EARBENCH_CACHE`, by default the user's cache directory. It may not exist yet."""
    path = os.environ.get("EARBENCH_CACHE")
    return Path(path).expanduser().absolute() if path else user_cache_path("earbench", appauthor=False)
