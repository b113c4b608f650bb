"""Run experiments, collect their results, and compare them with the published ones."""

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from analysis import accuracy
from analysis.formatting import format_estimate, format_percent
from analysis.report.rendering.figures import (
    DOUBLE_COLUMN_WIDTH,
    RenderedFigure,
    create_figure,
    render_figure,
)
from analysis.report.rendering.tables import Table
from ser_engine.corpora import Corpus
from ser_engine.evaluation import Evaluation, evaluate
from ser_engine.evaluation.protocols import ProtocolError
from ser_engine.features import FEATURE_SETS, extract
from ser_engine.progress import ProgressCallback

NOT_RUN = "The corpus does not allow these experiments; the end of this page says why."

create_wide_figure = partial(create_figure, DOUBLE_COLUMN_WIDTH)


@dataclass(frozen=True, eq=False)
class Score:
    """An experiment's accuracy, its 95% interval, its UAR and the published accuracy. NaN is unknown."""

    experiment: str
    protocol: str
    accuracy: float
    ci_low: float = np.nan
    ci_high: float = np.nan
    uar: float = np.nan
    published: float = np.nan

    @property
    def text(self) -> str:
        """The accuracy and its interval, in per cent."""
        return format_estimate(self.accuracy, self.ci_low, self.ci_high, as_percent=True)

    @property
    def comparison(self) -> str:
        """A phrase that compares the accuracy with the published one, or "" without one."""
        if np.isnan(difference := self.accuracy - self.published):
            return ""
        direction = "above" if difference > 0 else "below"
        position = "inside" if self.ci_low <= self.published <= self.ci_high else "outside"
        interval = "" if np.isnan(self.ci_low) else f", which lies {position} our interval"
        return f"{format_percent(abs(difference))} points {direction} the published accuracy{interval}"


@dataclass
class ExperimentRunner:
    """Evaluate systems on one corpus, and accumulate the results, the overview's scores and notes."""

    corpus: Corpus
    seed: int
    jobs: int
    progress: ProgressCallback
    results: list[Evaluation] = field(default_factory=list)
    main_scores: list[Score] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def warning(self) -> str:
        """The warning on every table and figure, or ""."""
        return "Synthetic voices" if self.corpus.synthetic else ""

    def run_systems(self, systems: list[Any], protocol: str, **options: Any) -> list[Evaluation]:
        """Return each system's result, or [] if the corpus does not support `protocol`."""
        options.update(protocol=protocol, seed=self.seed, jobs=self.jobs, progress=self.progress)
        try:
            results = list(evaluate(self.corpus, systems, probabilities=False, **options))
        except ProtocolError as error:
            self.notes.append(f"Not run under {protocol}: {error.reason}")
            return []
        self.results += results
        self.notes += [f"Under {protocol}: {note}" for note in results[0].provenance["notes"]]
        return results

    def extract_features(self, name: str) -> np.ndarray:
        """Return the built-in features `name` of every clip, shape (n_clips, n_features)."""
        features = extract(self.corpus.clips, FEATURE_SETS[name], jobs=self.jobs, progress=self.progress)
        return np.array(features)

    def compute_score(self, result: Evaluation, published: float = np.nan) -> Score:
        """Score `result`. The accuracy `published` applies only to the Berlin corpus."""
        estimates = accuracy(build_judgements(result)).iloc[0][["accuracy", "ci_low", "ci_high", "uar"]]
        published = published if self.corpus.is_berlin else np.nan
        return Score(result.provenance["system"], result.protocol, **estimates, published=published)

    def render_figure(self, figure: Figure, name: str, caption: str) -> RenderedFigure:
        """Render `figure` with the corpus's warning."""
        return render_figure(figure, name, caption, warning=self.warning)

    def build_overview(self) -> Table:
        """Tabulate `main_scores`."""
        data = pd.DataFrame(self.main_scores)
        cells = data[["experiment", "protocol"]].rename(columns=str.capitalize)
        cells["Accuracy (%)"] = [score.text for score in self.main_scores]
        cells["UAR (%)"] = data["uar"].map(format_percent)
        notes = [
            "Brackets hold 95% intervals over clips; they do not cover other speakers. "
            "UAR is the mean of the emotions’ rates."
        ]
        if self.corpus.is_berlin:
            cells["Published (%)"] = data["published"].map(format_percent)
            cells["Difference"] = (data["accuracy"] - data["published"]).apply(format_percent, signed=True)
            notes.append("A dash under Published means that we know of no result under that protocol.")
        return Table("overview", "The main results", data, cells, notes, text_columns=2)


def build_judgements(result: Evaluation) -> pd.DataFrame:
    """Return the judgements of `result` in the columns that `analysis` takes."""
    return result.judgements[["clip", "truth", "response"]].assign(rater=result.rater, kind="system")
