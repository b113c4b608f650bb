"""Evaluate systems on a corpus."""

from collections.abc import Collection, Iterator, Sequence
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from ser_engine.conditions import Renderer, prepare_conditions
from ser_engine.corpora import Corpus
from ser_engine.errors import EngineError
from ser_engine.evaluation.folds import make_folds
from ser_engine.evaluation.frozen import FrozenRunner
from ser_engine.evaluation.overlap import check_overlap
from ser_engine.evaluation.protocols import check_seed
from ser_engine.evaluation.provenance import describe_system
from ser_engine.evaluation.results import Evaluation
from ser_engine.evaluation.scope import Scope
from ser_engine.evaluation.trained import TrainedRunner
from ser_engine.features.hub import HubModel
from ser_engine.progress import ProgressCallback, ignore_progress
from ser_engine.systems import FrozenSystem, System, find_system

type AnySystem = System | FrozenSystem

DEFAULT_PROTOCOL = "speaker-out"


def evaluate(
    corpus: Corpus,
    systems: Sequence[str | AnySystem],
    *,
    protocol: str | None = None,
    default_protocol: str = DEFAULT_PROTOCOL,
    only_clips: Collection[str] | None = None,
    normalise_speakers: bool = False,
    train_on: Corpus | None = None,
    test_all_emotions: bool = False,
    emotions: Collection[str] = (),
    votes: pd.DataFrame | None = None,
    conditions: Sequence[str | Renderer] = (),
    training: str = "clean",
    probabilities: bool = True,
    seed: int = 0,
    jobs: int = -1,
    progress: ProgressCallback = ignore_progress,
) -> Iterator[Evaluation]:
    """Cross-validate systems on a corpus. A frozen system is not trained, and judges the clips as it is.

    A clip's prediction does not depend on `jobs`, on `only_clips` or on the other systems; nor, unless
    `training` is "mixed", on the other conditions.

    Parameters
    ----------
    corpus : Corpus
        The clips to classify.
    systems : sequence of str, System or FrozenSystem
        Systems, or their names as `find_system` takes them.
    protocol : str, optional
        A key of `PROTOCOLS`. It affects a frozen system only if it is "given" and has one test split.
    default_protocol : str, default="speaker-out"
        The protocol if `protocol` is None. Raters' names omit it.
    only_clips : collection of str, optional
        The ids of the clips to return. Only the folds that test them are fitted.
    normalise_speakers : bool, default=False
        Whether to standardise features over all of each speaker's clips, including unlabelled test clips.
    train_on : Corpus, optional
        The training corpus for "cross-corpus". By default, each corpus pooled in `corpus` is tested after
        training on the others.
    test_all_emotions : bool, default=False
        Whether to test the clips of emotions that `train_on` lacks too. They count as wrong.
    emotions : collection of str, optional
        The emotions to train and test on. By default, all. The check for speakers and recordings shared
        between corpora still uses every clip.
    votes : DataFrame, optional
        For systems whose target is votes: the columns `clip`, `response`, `count` and optionally
        `condition`. With `train_on`, they are that corpus's. A fold uses only its training stimuli's votes.
    conditions : sequence of str or Renderer, optional
        The conditions to test in, such as ``"noise:snr=10,0"``. By default, only clean clips. They are
        rendered with `seed`, except renderers from `prepare_conditions`, which keep their own.
    training : {"clean", "matched", "mixed"}, default="clean"
        Train on clean clips, on the test condition, or on all of `conditions` together.
    probabilities : bool, default=True
        False omits the ``p_LABEL`` columns, and the time that calibration takes.
    seed : int, default=0
        The seed for splits and estimators, in [0, 2**32 - 1].
    jobs : int, default=-1
        The number of CPU cores; -1 uses all.
    progress : callable, optional
        Called with (description, completed, total).

    Returns
    -------
    iterator of Evaluation
        One per distinct system, computed on demand.

    Raises
    ------
    EngineError
        At the call, for invalid arguments. During iteration, if a system fails.
    """
    check_seed(seed)
    protocol = default_protocol if protocol is None else protocol
    resolved_systems = _resolve_systems(systems)
    clip_ids = None if only_clips is None else set(only_clips)
    subset = corpus.select_emotions(emotions) if emotions else corpus
    renderers = prepare_conditions(subset, conditions, seed=seed) if conditions else []
    scope = Scope(subset, clip_ids, renderers, probabilities, seed, jobs, progress)
    if trained := [system for system, _ in resolved_systems if isinstance(system, System)]:
        folds = make_folds(
            subset,
            protocol,
            only_clips=clip_ids,
            train_on=train_on,
            test_all_emotions=test_all_emotions,
            seed=seed,
        )
        check_overlap(corpus, train_on, folds.protocol)
        runner = TrainedRunner(
            scope,
            folds,
            trained,
            protocol=protocol,
            default_protocol=default_protocol,
            train_on=train_on,
            training=training,
            normalise_speakers=normalise_speakers,
            votes=votes,
            all_emotions=[*corpus.emotions, *(train_on.emotions if train_on else ())],
        )
    frozen_runners = {
        system.name: FrozenRunner(scope, system, protocol)
        for system, _ in resolved_systems
        if isinstance(system, FrozenSystem)
    }

    def generate_results() -> Iterator[Evaluation]:
        with TemporaryDirectory(prefix="earbench-", ignore_cleanup_errors=True) as memory:
            for system, settings in resolved_systems:
                if isinstance(system, System):
                    yield runner.evaluate_system(system, settings, memory)
                else:
                    yield frozen_runners[system.name].evaluate_system(settings)

    return generate_results()


def _resolve_systems(systems: Sequence[str | AnySystem]) -> list[tuple[AnySystem, dict[str, Any]]]:
    """Return each distinct system with its description."""
    by_name: dict[str, tuple[AnySystem, dict[str, Any]]] = {}
    for system in map(
        find_system, [systems] if isinstance(systems, str | System | FrozenSystem) else systems
    ):
        settings = describe_system(system)
        first, first_settings = by_name.setdefault(system.name, (system, settings))
        if first_settings != settings or not _have_same_function(first, system):
            raise EngineError(f"Two different systems are named {system.name}. Rename one.")
    return list(by_name.values())


def _have_same_function(first: AnySystem, second: AnySystem) -> bool:
    """Compare users' frozen functions, which their descriptions do not identify."""
    functions = [system.function for system in (first, second) if isinstance(system, FrozenSystem)]
    return not functions or isinstance(functions[0], HubModel) or functions[0] == functions[-1]
