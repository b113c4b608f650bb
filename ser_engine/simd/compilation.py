"""Decorators that compile a kernel and its internal functions with numba."""

import inspect
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, cast

from numba import njit

# Without wrappers and reference counts, which no kernel needs, there is less to compile.
_jit: Any = partial(cast(Any, njit), error_model="numpy", no_cfunc_wrapper=True, _nrt=False)
compile_internal = _jit(no_cpython_wrapper=True)
compile_inline = _jit(no_cpython_wrapper=True, forceinline=True)


def compile_cached(function: Callable) -> Callable:
    """Compile `function` to run without the GIL, and cache it beside its file or in the user's cache."""
    # numba watches only the function's file, so the cached name includes a CRC of its package and this one.
    directories = Path(inspect.getfile(function)).parent, Path(__file__).parent
    paths = [path for directory in directories for path in sorted(directory.glob("*.py"))]
    function.__qualname__ += f"_{zlib.crc32(b''.join(map(Path.read_bytes, paths))):08x}"
    compiled = _jit(nogil=True)(function)
    with suppress(RuntimeError):  # No cache directory is writable.
        compiled.enable_caching()
    return compiled
