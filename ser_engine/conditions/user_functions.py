"""Import and call a user's own condition."""

import threading
from collections.abc import Callable

import numpy as np

from ser_engine.audio import MAX_CLIP_SECONDS, MIN_CLIP_SECONDS
from ser_engine.conditions.level import restore_rms
from ser_engine.errors import EngineError, describe_user_exception
from ser_engine.importing import import_variable

type UserFunction = Callable[[np.ndarray, int, np.random.Generator], np.ndarray]

_call_lock = threading.Lock()  # Stimuli are rendered in threads, and the function may not be thread-safe.


def import_function(name: str) -> UserFunction:
    """Return the function that `name`, ``module:function``, specifies."""
    if not callable(function := import_variable(*name.split(":"))):
        raise EngineError(
            f"{name} must be a function of (samples, rate, rng); got {type(function).__name__}."
        )
    return function


def apply_user_function(
    function: UserFunction, samples: np.ndarray, rate: int, rng: np.random.Generator
) -> np.ndarray:
    """Call `function` on a copy of `samples`, validate its result and restore the RMS."""
    with _call_lock:
        try:
            result = function(samples.copy(), rate, rng)
        except Exception as error:
            raise EngineError(f"The function failed {describe_user_exception(error)}") from error
        if isinstance(result, tuple):
            raise EngineError("The function returned a tuple; expected real samples only, at the same rate.")
        result = np.array(result)  # Copied: the function may reuse its array.
    if result.ndim != 1 or result.dtype.kind not in "fi":
        raise EngineError(
            f"The function returned {result.dtype} values of shape {result.shape}; "
            "expected real samples of shape (n_samples,), at the same rate."
        )
    if not MIN_CLIP_SECONDS <= (seconds := len(result) / rate) <= MAX_CLIP_SECONDS:
        raise EngineError(
            f"The function returned {seconds:g} s; expected {MIN_CLIP_SECONDS} to {MAX_CLIP_SECONDS:,} s."
        )
    if not np.isfinite(result).all():
        raise EngineError("The function returned NaN or infinity; expected finite samples.")
    return restore_rms(result / np.float64(np.abs(result, dtype=np.float64).max() or 1), samples)
