"""Store arrays in cache files that are checksummed and written atomically."""

import io
import secrets
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np


def load_array(path: Path) -> np.ndarray | None:
    """Return the array at `path`, or None if the file is missing or fails its checksum."""
    try:
        return np.load(io.BytesIO(zlib.decompress(path.read_bytes())))
    except OSError, zlib.error:
        return None


def save_array(path: Path, values: np.ndarray) -> None:
    """Write `values` to `path` atomically. A full or read-only cache is ignored."""
    buffer = io.BytesIO()
    np.save(buffer, values)
    temporary_path = path.with_suffix(f".{secrets.token_hex(4)}.part")
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            temporary_path.write_bytes(zlib.compress(buffer.getbuffer(), level=0))  # Adds Adler-32.
            temporary_path.replace(path)
        finally:
            temporary_path.unlink(missing_ok=True)
