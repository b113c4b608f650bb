"""The MFCC paper's four steps, each evaluated twice.

Hyperparameters and statistics are selected once by nested cross-validation, and once on the test clips, as
the paper appears to have done.
"""

from collections import Counter
from dataclasses import dataclass
from functools import partial
from itertools import chain, product
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from listening_app.workflows.reproduce.experiments import ExperimentRunner, Score
from ser_engine.classifiers import ForwardSelection, NearestNeighbours, OneVersusAllSvm
from ser_engine.evaluation.folds import make_folds
from ser_engine.features.mfcc import COEFFICIENT_COUNT, STATISTICS
from ser_engine.parallel import run_tasks
from ser_engine.systems import System

GROUPS = np.repeat(STATISTICS, COEFFICIENT_COUNT)
EXPONENTS = range(-14, 11)
CLASSIFIERS = {"k-NN": NearestNeighbours(), "SVM": OneVersusAllSvm()}
_SWEEP_CLASSIFIERS = CLASSIFIERS | {"SVM": OneVersusAllSvm([2.0**exponent for exponent in EXPONENTS])}


@dataclass(frozen=True)
class Step:
    """One feature configuration: its statistics, and whether they are scaled and forward-selected."""

    name: str
    title: str
    statistics: tuple[str, ...] = STATISTICS
    scale: bool = True
    uses_selection: bool = False

    def build_system(self, classifier_name: str, estimator: Any) -> System:
        """Return the system that applies `estimator` to this step's features."""
        columns = np.flatnonzero(np.isin(GROUPS, self.statistics)).tolist()
        scaler = make_column_transformer((MinMaxScaler((-1, 1)) if self.scale else "passthrough", columns))
        classifier = ForwardSelection(estimator, GROUPS.tolist()) if self.uses_selection else estimator
        name = f"mfcc-{'ova' if classifier_name == 'SVM' else 'knn'}-{self.name}"
        return System(name, "mfcc", make_pipeline(scaler, classifier))


UNSCALED = Step("unscaled", "1. All 117, unscaled", scale=False)
SCALED = Step("scaled", "2. All 117, scaled")
SELECTED = Step("selected", "4. Forward selection", uses_selection=True)
STEPS = [UNSCALED, SCALED, *(Step(name, f"3. Only {name}", (name,)) for name in STATISTICS), SELECTED]
_TRIALS = list(product(STEPS, CLASSIFIERS))


@dataclass(frozen=True, eq=False)
class StepResult:
    """The result of one step with one classifier."""

    nested: Score
    sweep: np.ndarray  # Test accuracies of shape (n_splits, n_candidates).
    nested_counts: Counter[str]  # By statistic: how many splits selected it in training.
    test_counts: Counter[str]  # The same, for selection on the test clips.

    @property
    def best_test_accuracy(self) -> float:
        """The mean over splits of the best candidate's test accuracy."""
        return float(self.sweep.max(axis=1).mean())


type StepResults = dict[tuple[Step, str], StepResult]


def evaluate_steps(runner: ExperimentRunner) -> StepResults:
    """Return the result for each (step, classifier name), or {} if the corpus does not support `holdout`."""
    systems = [step.build_system(name, CLASSIFIERS[name]) for step, name in _TRIALS]
    if not (evaluations := runner.run_systems(systems, "holdout")):
        return {}
    folds = make_folds(runner.corpus, "holdout", seed=runner.seed)
    splits = [(folds.labels.find_training_rows(test), test) for test in folds.test_sets]
    sweep = partial(_select_on_test, runner.extract_features("mfcc"), folds.labels.emotion)
    by_split = run_tasks(sweep, splits, jobs=runner.jobs, description="Sweeping", progress=runner.progress)
    results = {}
    for trial, result, *split_results in zip(_TRIALS, evaluations, *by_split, strict=True):
        sweeps, test_subsets = zip(*split_results, strict=True)
        subsets = Counter(result.provenance["settings"]["folds_that_chose"].get("selected")).elements()
        nested_subsets = [subset.split(", ") for subset in subsets]
        counts = Counter(chain(*nested_subsets)), Counter(chain(*test_subsets))
        results[trial] = StepResult(runner.compute_score(result), np.array(sweeps), *counts)
    return results


def _select_on_test(X: np.ndarray, y: np.ndarray, split: tuple[np.ndarray, np.ndarray]) -> list[Any]:
    """Return each trial's (candidate accuracies, selected statistics), with `split` as the only fold."""
    results = []
    for step, name in _TRIALS:
        scaler, classifier = clone(step.build_system(name, _SWEEP_CLASSIFIERS[name]).estimator)
        classifier.set_params(cv=[split]).fit(scaler.fit(X[split[0]]).transform(X), y)
        search = classifier.estimator_ if step.uses_selection else classifier
        results.append((search.accuracies_, classifier.selected_ if step.uses_selection else []))
    return results
