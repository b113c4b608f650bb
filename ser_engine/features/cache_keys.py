"""Digests that keep the cached values of different functions, sources and libraries apart."""

import hashlib
from functools import cache, partial
from importlib.metadata import distributions
from pathlib import Path
from types import CodeType, FunctionType, MethodType

import joblib

LIBRARIES = ("librosa", "llvmlite", "numba", "numpy", "onnxruntime", "scipy", "soxr")


@cache
def hash_implementation(package_directory: Path = Path(__file__).parent) -> str:
    """Return a digest of a package's source files and of the installed versions of `LIBRARIES`."""
    versions = [(name, package.version) for name in LIBRARIES for package in distributions(name=name)]
    sources = b"".join(path.read_bytes() for path in sorted(package_directory.rglob("*.py")))
    return hashlib.sha256(repr(versions).encode() + sources).hexdigest()[:16]


def hash_function(function: object) -> str | None:
    """Return a digest of `function`'s file, name, code and bound values; None if one cannot be hashed.

    Bound values are defaults, closures, the arguments of a partial and an instance's state. Globals, imports
    and the environment are not followed.
    """
    try:
        return joblib.hash(_describe_value(function))
    except Exception:  # Hashing pickles the user's objects, which may raise anything.
        return None


def _describe_value(value: object) -> object:
    match value:
        case FunctionType():
            closure = tuple(cell.cell_contents for cell in value.__closure__ or ())
            parts = value.__globals__.get("__file__"), value.__code__, closure
            return _describe_value((*parts, value.__defaults__, value.__kwdefaults__))
        case CodeType():
            names = value.co_filename, value.co_qualname, value.co_names
            return _describe_value((*names, value.co_code, value.co_consts))
        case partial():
            return _describe_value((value.func, value.args, value.keywords))
        case MethodType():
            return _describe_value(value.__func__), value.__self__
        case tuple():
            return [_describe_value(item) for item in value]
        case dict():
            return [(key, _describe_value(item)) for key, item in value.items()]
        case frozenset():
            return set(value)  # joblib sorts only sets.
        case object(__wrapped__=wrapped):  # For example `functools.cache`, which pickles by name alone.
            return _describe_value(wrapped)
        case object(__call__=MethodType() as method):
            return _describe_value(method)
    return value
