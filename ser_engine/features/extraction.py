"""Compute a feature set for many clips, in parallel and through the cache."""

import hashlib
import re
from collections.abc import Iterable
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from functools import partial
from itertools import batched, chain
from pathlib import Path
from pickle import PickleError
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np
from joblib import effective_n_jobs

from ser_engine import array_store
from ser_engine.audio import compute_audio_digest, read_verified_audio
from ser_engine.cache import get_cache_directory
from ser_engine.errors import EngineError, describe_user_exception
from ser_engine.features.sets import FeatureSet
from ser_engine.features.workers import prepare_for_workers
from ser_engine.parallel import run_tasks
from ser_engine.progress import ProgressCallback, ignore_progress

if TYPE_CHECKING:
    import pandas as pd

MAX_BATCH_SIZE = 8


class StimulusRenderer(Protocol):
    """What `extract` uses of `ser_engine.conditions.Renderer`."""

    id: str
    is_clean: bool

    def render(self, path: str, checksum: str, speaker: str) -> tuple[np.ndarray, int]: ...

    def compute_cache_key(self, checksum: str, speaker: str) -> str | None: ...


class _Source(NamedTuple):
    """The input of one call of a feature function."""

    cache_key: str | None
    path: str
    checksum: str
    speaker: str = ""

    @property
    def id(self) -> str:
        return self.checksum + self.speaker


def extract(
    clips: pd.DataFrame,
    feature_set: FeatureSet,
    *,
    condition: StimulusRenderer | None = None,
    jobs: int = -1,
    progress: ProgressCallback = ignore_progress,
) -> list[np.ndarray]:
    """Return the features of each clip.

    If the set has a version, each clip is cached as soon as it is computed, so an interrupted run resumes.

    Parameters
    ----------
    clips : DataFrame
        A corpus's clips, or any table with the columns ``path`` and ``audio_sha256``.
    feature_set : FeatureSet
        A value of `FEATURE_SETS`, or a result of `FeatureSet.from_function`.
    condition : Renderer, optional
        From `ser_engine.conditions.prepare_conditions`: the features are those of each clip in that
        condition. `clips` then needs the column ``speaker`` too.
    jobs : int, default=-1
        The number of cores; -1 means all. A function that cannot be pickled runs on one.
    progress : callable, optional
        Called with ``(description, completed, total)``.

    Returns
    -------
    list of ndarray
        For each row of `clips`, an array of shape (n_features,) or (n_frames, n_features).

    Raises
    ------
    EngineError
        If a file has changed, or the function fails or returns non-finite or inconsistently shaped values.
    """
    if not isinstance(feature_set, FeatureSet):
        raise EngineError(f"feature_set must be a FeatureSet, as in FEATURE_SETS; got {feature_set!r}.")
    name, cache_key = re.sub(r"\W", "", feature_set.name), feature_set.compute_cache_key()
    directory = get_cache_directory() / "features" / f"{name}-{cache_key}" if cache_key else None
    condition = None if condition is None or condition.is_clean else condition
    sources = _list_sources(clips, condition)
    distinct = {source.id: source for source in sources}
    values = {
        source.id: array
        for source in distinct.values()
        if directory and source.cache_key
        if (array := array_store.load_array(directory / source.cache_key)) is not None
    }
    missing = [source for source in distinct.values() if source.id not in values]
    batches = list(batched(missing, min(MAX_BATCH_SIZE, 1 + len(missing) // 64), strict=False))

    compute = partial(_compute_batch, feature_set, condition, directory)
    description = f"Computing features ({feature_set.name}{f', {condition.id}' if condition else ''})"
    run = partial(run_tasks, items=batches, threads=feature_set.threads, progress=progress)
    results = None
    if len(batches) > 1 and effective_n_jobs(jobs) > 1 and not feature_set.threads:
        with suppress(BrokenExecutor, PickleError):
            results = run(prepare_for_workers(compute), jobs=jobs, description=description)
        jobs, description = 1, f"{description} on one core"
    values.update(chain(*(results or run(compute, jobs=jobs, description=description))))

    examples = {(array.ndim, array.shape[-1]): source_id for source_id, array in values.items()}
    if len(examples) > 1:
        first, second, *_ = [
            f"{values[source_id].shape} for {distinct[source_id].path}" for source_id in examples.values()
        ]
        raise EngineError(
            f"The feature function {feature_set.name} returned shape {first}, but {second}; "
            "expected the same number of features for every clip, such as means over time."
        )
    return [values[source.id] for source in sources]


def _list_sources(clips: pd.DataFrame, condition: StimulusRenderer | None) -> list[_Source]:
    if condition is None:
        rows = zip(clips["audio_sha256"], clips["path"], strict=True)
        return [_Source(checksum, path, checksum) for checksum, path in rows]
    return [
        _Source(condition.compute_cache_key(checksum, speaker), path, checksum, speaker)
        for path, checksum, speaker in clips[["path", "audio_sha256", "speaker"]].to_numpy()
    ]


def _compute_batch(
    feature_set: FeatureSet,
    condition: StimulusRenderer | None,
    directory: Path | None,
    sources: Iterable[_Source],
) -> list[tuple[str, np.ndarray]]:
    """Map each source to ``(source.id, features)``, and cache the features in `directory`."""
    results = []
    for source in sources:
        if condition is None:
            samples, rate = read_verified_audio(source.path, source.checksum)
        else:
            samples, rate = condition.render(source.path, source.checksum, source.speaker)
        key, values = source.cache_key, None
        if key is None:  # A user's condition has no version, so only its result identifies the stimulus.
            key = compute_audio_digest(hashlib.sha256(samples.data).hexdigest(), rate)
            values = array_store.load_array(directory / key) if directory else None
        if values is None:
            name = f"{source.path} in the condition {condition.id}" if condition else source.path
            values = _compute_features(feature_set, samples, rate, name)
            if directory:
                array_store.save_array(directory / key, values)
        results.append((source.id, values))
    return results


def _compute_features(feature_set: FeatureSet, samples: np.ndarray, rate: int, name: str) -> np.ndarray:
    context = f"The feature function {feature_set.name}, given {name},"
    try:
        values = np.array(feature_set.compute(samples, rate))  # Copied: the function may reuse its array.
    except EngineError as error:
        raise EngineError(f"{context} failed. {error}") from error
    except Exception as error:
        raise EngineError(f"{context} failed {describe_user_exception(error)}") from error
    if values.dtype.kind not in "biuf" or values.ndim not in (1, 2) or values.size == 0:
        raise EngineError(
            f"{context} returned {values.dtype} values of shape {values.shape}; "
            "expected real numbers of shape (n_features,) or (n_frames, n_features)."
        )
    if not np.isfinite(values).all():
        raise EngineError(f"{context} returned NaN or infinity; expected finite numbers for every clip.")
    return values if values.dtype.kind == "f" else values.astype(float)
