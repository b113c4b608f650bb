"""External dependencies of the tests, and the installed command."""

import importlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
EARBENCH = shutil.which("earbench", path=Path(sys.executable).parent)


def skip_or_fail(reason):
    """Skip a test whose external dependency is missing; in CI, fail it."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def get_shared_path(name):
    path = ROOT.parent / "shared" / name
    if not path.exists():
        skip_or_fail(f"needs the reference material in ../shared/{name}")
    return path


def find_program(*names):
    """Return the path of the first of these programs that is installed."""
    return next(filter(None, map(shutil.which, names)), None) or skip_or_fail(f"needs {names[0]} on PATH")


def import_optional(name):
    """Import a package that cannot be installed everywhere."""
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        skip_or_fail(f"needs the package {error.name}")


def fill_disk(disk, *, leaving=0):
    """Fill `disk` until `leaving` bytes are free, and return the filler file."""
    (disk / "filler").write_bytes(bytes(shutil.disk_usage(disk).free - leaving))
    return disk / "filler"


def run_earbench(*arguments, status=0, **options):
    """Run the installed command in a child process, and check its exit status."""
    result = subprocess.run(
        [EARBENCH, *map(str, arguments)], capture_output=True, encoding="utf-8", **options
    )
    assert result.returncode == status, result.stdout + result.stderr
    assert "Traceback" not in result.stderr, result.stderr
    return result
