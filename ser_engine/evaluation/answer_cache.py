"""Call a frozen system's function, validate its answers, and cache them under its version."""

import hashlib
import inspect
import json
import logging
from collections.abc import Mapping
from contextlib import suppress
from numbers import Real

import joblib
import numpy as np

from ser_engine import array_store
from ser_engine.audio import compute_audio_digest
from ser_engine.cache import get_cache_directory
from ser_engine.errors import EngineError, describe_user_exception
from ser_engine.evaluation.prediction import SUM_TOLERANCE
from ser_engine.features.cache_keys import hash_implementation
from ser_engine.features.hub import HubModel
from ser_engine.systems import FrozenSystem

type Answer = str | dict[str, float]


class AnswerCache:
    """The answers of a frozen system, by the audio that it heard. Without a version, none is stored.

    For a user's function, only the system's name and version key the cache. Neither a fix to its code nor an
    upgrade of earbench makes a paid service answer again.
    """

    def __init__(self, system: FrozenSystem) -> None:
        self._system, self._name = system, system.name.partition(":")[0]
        if isinstance(system.function, HubModel):
            key = joblib.hash([system.function.describe_settings(), hash_implementation()])
        else:
            key = system.version and hashlib.sha256(repr((self._name, system.version)).encode()).hexdigest()
        self._directory = get_cache_directory() / "answers" / key[:32] if key else None
        self._source_digest = _hash_source(system.function)
        self._warnings: set[str] = set()

    def get_answer(self, samples: np.ndarray, rate: int, description: str) -> Answer:
        """Return the cached answer for `samples`, or call the function. Errors name `description`."""
        if self._directory is None:
            return self._call_function(samples, rate, description)
        path = self._directory / compute_audio_digest(hashlib.sha256(samples.tobytes()).hexdigest(), rate)
        if (content := array_store.load_array(path)) is not None:
            answer, source_digest = json.loads(content.item())
            if source_digest != self._source_digest:
                self._warn_once(
                    f"Cached answers of {self._name} are from before its function's code changed. If it "
                    f"would now answer differently, change its version, which is {self._system.version!r}."
                )
            return answer
        answer = self._call_function(samples, rate, description)
        array_store.save_array(path, np.array(json.dumps([answer, self._source_digest]).encode()))
        if not path.is_file():
            self._warn_once(
                f"The answers of {self._name} cannot be cached in {self._directory}, so the next run will "
                "ask for them again. Free some space, or set EARBENCH_CACHE to a writable directory."
            )
        return answer

    def _call_function(self, samples: np.ndarray, rate: int, description: str) -> Answer:
        context = f"{self._system.name}, given {description},"
        try:
            answer = self._system.function(samples, rate)
        except Exception as error:
            remedy = "\nIts earlier answers are cached: run it again to go on." if self._directory else ""
            raise EngineError(f"{context} failed {describe_user_exception(error)}{remedy}") from error
        if _is_label(answer):
            return str(answer)
        if isinstance(answer, Mapping) and all(map(_is_label, answer)) and _is_distribution(answer):
            return {str(label): float(value) for label, value in answer.items()}
        raise EngineError(
            f"{context} returned {answer!r:.200}; expected a label, or a dict from labels to probabilities "
            'with a sum of 1. For no answer, return "undecided".'
        )

    def _warn_once(self, message: str) -> None:
        if message not in self._warnings:
            self._warnings.add(message)
            logging.getLogger(__name__).warning(message)


def _is_label(value: object) -> bool:
    return isinstance(value, str) and bool(value.strip())


def _is_distribution(answer: Mapping) -> bool:
    are_valid = all(isinstance(value, Real) and float(value) >= 0 for value in answer.values())
    return are_valid and abs(sum(answer.values()) - 1) <= SUM_TOLERANCE


def _hash_source(function: object) -> str:
    """Return a digest of `function`'s source, or "" if it has none."""
    with suppress(OSError, TypeError):
        return hashlib.sha256(inspect.getsource(function).encode()).hexdigest()  # type: ignore[arg-type]
    return ""
