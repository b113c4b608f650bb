"""Describe a system and the installed libraries as JSON-serialisable values."""

import hashlib
import platform
import re
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import numpy as np
import pandas as pd

from ser_engine.features.hub import HubModel
from ser_engine.systems import FrozenSystem, System, list_steps

_LIBRARIES = ("numpy", "scipy", "scikit-learn", "numba", "librosa", "soundfile", "soxr", "onnxruntime")
_FOLD_PARAMETERS = ("cv", "memory")


def describe_system(system: System | FrozenSystem) -> dict[str, Any]:
    """Return a system's features, parameters and versions. Raise `EngineError` if it cannot be loaded."""
    hub_settings = model.describe_settings() if (model := get_hub_model(system)) else {}
    if isinstance(system, FrozenSystem):
        return (hub_settings or {"version": system.version}) | {"restrict": bool(system.restrict)}
    features, steps = system.feature_set, _serialise_value(list_steps(system.estimator))
    return {
        "features": features.name,
        "features_version": features.get_version(),
        "steps": steps,
    } | hub_settings


def get_hub_model(system: System | FrozenSystem) -> HubModel | None:
    """Return the transformers model that `system` calls, if it has one."""
    function = system.function if isinstance(system, FrozenSystem) else system.feature_set.compute
    return function if isinstance(function, HubModel) else None


def describe_votes(counts: pd.DataFrame | None) -> dict[str, Any]:
    """Return the number of votes and of voted stimuli in `counts`, and its SHA-256. None gives {}."""
    if counts is None:
        return {}
    checksum = hashlib.sha256(counts.to_csv(index=False, lineterminator="\n").encode()).hexdigest()
    totals = counts.sum(axis=1)
    return {
        "votes": round(totals.sum()),
        "voted_stimuli": int((totals > 0).sum()),
        "votes_checksum": checksum,
    }


def get_library_versions() -> dict[str, str]:
    """Return the versions of Python, earbench and each installed library that affects predictions."""
    versions = {"python": platform.python_version()}
    for library in ("earbench", *_LIBRARIES):
        with suppress(PackageNotFoundError):  # An optional extra.
            versions[library] = version(library)
    return versions


def _serialise_value(value: Any) -> Any:
    """Convert a parameter to JSON types, without memory addresses, so that every run gives the same."""
    if hasattr(value, "get_params") and not isinstance(value, type):
        items = value.get_params(deep=False).items()
        parameters = {key: item for key, item in items if item is not None and key not in _FOLD_PARAMETERS}
        return {type(value).__name__: _serialise_value(parameters)}
    if isinstance(value, dict):
        return {str(key): _serialise_value(item) for key, item in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return _serialise_value(value.tolist())
    if isinstance(value, list | tuple):
        return [_serialise_value(item) for item in value]
    if isinstance(value, str | int | None) or (isinstance(value, float) and np.isfinite(value)):
        return value
    return re.sub(r" at 0x\w+", "", repr(value))
