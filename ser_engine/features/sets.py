"""`FeatureSet` and the registry of the built-in sets."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import joblib
import numpy as np

from ser_engine.errors import EngineError
from ser_engine.features import auditory, cache_keys, mfcc, whisper, whisper_model

type FeatureFunction = Callable[[np.ndarray, int], np.ndarray]

# Model files store these. Increment one when its set's values change, so that older models are refused.
VERSIONS = {"auditory": 3, "mfcc": 1, "frames": 1, "whisper": 1, "whisper-contours": 1}
VERSIONS |= {"whisper-tiny": 1, "whisper-small": 1, "whisper-medium": 1}

_POOLED_ENCODERS = {
    f"whisper-{variant.size}": variant
    for variant in (whisper_model.TINY, whisper_model.SMALL, whisper_model.MEDIUM)
}
_ENCODERS = {
    "whisper": whisper_model.BASE,
    "whisper-contours": whisper_model.SMALL_MIDDLE,
    **_POOLED_ENCODERS,
}


@dataclass(frozen=True)
class FeatureSet:
    """A named feature function.

    Attributes
    ----------
    name : str
        Used in messages and results.
    compute : callable
        Maps ``(samples, rate)`` to an array of shape (n_features,) or (n_frames, n_features).
    columns : tuple of str
        The names of the features; empty if they have none.
    get_version : callable
        Returns the version of the set's definition, or None if it has none and is never cached. Raises
        `EngineError` if the set cannot be computed on this machine.
    threads : bool, default=False
        Whether `compute` is thread-safe and releases the GIL. Otherwise it runs in worker processes.
    """

    name: str
    compute: FeatureFunction
    columns: tuple[str, ...]
    get_version: Callable[[], str | None]
    threads: bool = False

    @classmethod
    def from_function(cls, function: FeatureFunction, *, version: str = "") -> FeatureSet:
        """Create a feature set from a user's function.

        Parameters
        ----------
        function : callable
            Maps float32 samples of shape (n_samples,) and their rate in Hz to an array of shape
            (n_features,) or (n_frames, n_features).
        version : str, default=""
            If empty, the values are never cached. Otherwise they are, so change it whenever anything that
            `function` calls or reads changes.

        Returns
        -------
        FeatureSet
        """
        if not callable(function):
            raise EngineError(f"function must be a callable of (samples, rate); got {function!r}.")
        digest = None if version in ("", None) else cache_keys.hash_function(function)
        name = getattr(function, "__name__", type(function).__name__)
        return cls(name, function, (), lambda: digest and f"{version}-{digest}")

    def compute_cache_key(self) -> str | None:
        """Return a digest of the set's version, our source and our libraries; None if it is not cached."""
        version = self.get_version()
        return version and joblib.hash([self.name, version, cache_keys.hash_implementation()])


def _get_version(name: str) -> str:
    suffix = f"-{whisper_model.load_encoder(_ENCODERS[name]).checksum}" if name in _ENCODERS else ""
    return f"v{VERSIONS[name]}{suffix}"


def _build_set(name: str, compute: FeatureFunction, columns: tuple[str, ...]) -> FeatureSet:
    return FeatureSet(name, compute, columns, partial(_get_version, name), threads=True)


def _build_pooled_set(name: str) -> FeatureSet:
    variant = _POOLED_ENCODERS[name]
    compute = partial(whisper.compute_pooled_layers, variant=variant)
    return _build_set(name, compute, whisper.list_pooled_columns(variant))


FEATURE_SETS = {
    feature_set.name: feature_set
    for feature_set in [
        _build_set("auditory", auditory.auditory_features, auditory.COLUMNS),
        _build_set("mfcc", mfcc.compute_mfcc_statistics, mfcc.STATISTIC_COLUMNS),
        _build_set("frames", mfcc.compute_mfcc_frames, mfcc.FRAME_COLUMNS),
        _build_set("whisper", whisper.compute_whisper_features, whisper.COLUMNS),
        _build_set("whisper-contours", whisper.compute_whisper_contours, whisper.CONTOUR_COLUMNS),
        *map(_build_pooled_set, _POOLED_ENCODERS),
    ]
}
