"""Fit and test one system on every fold."""

import logging
from collections import Counter
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ser_engine.errors import EngineError
from ser_engine.evaluation.folds import Folds
from ser_engine.evaluation.prediction import PROBABILITY_PREFIX, list_probability_columns, predict_responses
from ser_engine.evaluation.protocols import ClipLabels, Protocol
from ser_engine.evaluation.stimuli import ConditionSplit, Stimuli, find_stimulus_rows
from ser_engine.evaluation.training import PackedFeatures, fit_system, get_selected_hyperparameters
from ser_engine.parallel import run_tasks
from ser_engine.systems import System


@dataclass(frozen=True, eq=False)
class FoldRunner:
    """What a worker process needs to run any fold. `X` and `vote_counts` have one row per stimulus."""

    system: System
    X: PackedFeatures
    vote_counts: pd.DataFrame | None
    labels: ClipLabels
    protocol: Protocol
    stimulus_rows: dict[str, np.ndarray]
    sources: np.ndarray
    seed: int
    memory: str
    probabilities: bool

    def run_fold(self, task: tuple[np.ndarray, ConditionSplit]) -> tuple[pd.DataFrame, dict[str, str]]:
        """Fit once. Return the predictions, indexed by stimulus, and the selected hyperparameters."""
        test, split = task
        clips = self.protocol.find_training_rows(self.labels, test)
        train = find_stimulus_rows(self.stimulus_rows, split.training, clips)
        try:
            estimator = fit_system(
                self.system,
                self.X[train],
                self.labels.select_rows(self.sources[train]),
                vote_counts=None if self.vote_counts is None else self.vote_counts.iloc[train],
                by_speaker=self.protocol.unseen_speakers,
                seed=self.seed,
                memory=self.memory,
                calibrate=self.probabilities,
            )
            # One call per condition: a batch's size affects rounding, and the other conditions must not.
            tables = [self._predict_condition(estimator, condition, test) for condition in split.test]
        except EngineError:
            raise
        except (ValueError, TypeError) as error:
            message = f"{self.system.name} failed on a training set of {len(clips)} clips: {error}"
            raise EngineError(message) from error
        return pd.concat(tables), get_selected_hyperparameters(self.system, estimator)

    def _predict_condition(self, estimator: Any, condition: str, test: np.ndarray) -> pd.DataFrame:
        rows = find_stimulus_rows(self.stimulus_rows, [condition], test)
        table = predict_responses(self.system.name, estimator, self.X[rows], probabilities=self.probabilities)
        return table.set_axis(rows)


def cross_validate(
    runner: FoldRunner, folds: Folds, stimuli: Stimuli, **options: Any
) -> tuple[pd.DataFrame, dict[str, dict[str, int]]]:
    """Run each fold once per training set. `options` go to `run_tasks`.

    Returns
    -------
    judgements : DataFrame
        As `Evaluation.judgements`, always with `condition`.
    selections : dict
        For each hyperparameter, how many fits selected each value, in descending order.
    """
    results = run_tasks(runner.run_fold, product(folds.test_sets, stimuli.splits), **options)
    tables, selections = zip(*results, strict=True)
    predictions = pd.concat(tables)
    table = stimuli.table.iloc[predictions.index].rename(columns={"emotion": "truth"})
    table = table[["clip", "truth", "speaker", "condition"]]
    table.insert(2, "response", predictions["response"].to_numpy())
    if not folds.protocol.is_partition:
        numbers = 1 + np.arange(len(tables)) // len(stimuli.splits)
        table["split"] = np.repeat(numbers, [len(fold_table) for fold_table in tables])
    if all(map(list_probability_columns, tables)):
        names = {*list_probability_columns(predictions), *(PROBABILITY_PREFIX + folds.clips["emotion"])}
        table[sorted(names)] = predictions.reindex(columns=sorted(names)).fillna(0).to_numpy()
    elif runner.probabilities and hasattr(runner.system.estimator, "predict_proba"):
        logging.getLogger(__name__).warning(
            f"{runner.system.name} has no probabilities: its predict_proba must return, for each clip, "
            "one number >= 0 per label in classes_, with a sum of 1."
        )
    return table.sort_index() if folds.protocol.is_partition else table, _count_selections(list(selections))


def _count_selections(selections: list[dict[str, str]]) -> dict[str, dict[str, int]]:
    table = pd.DataFrame(selections)  # Folds of a search over several grids may select different names.
    return {name: dict(Counter(values.dropna()).most_common()) for name, values in table.items()}
