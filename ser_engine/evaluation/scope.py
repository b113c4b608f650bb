"""The arguments of an evaluation that apply to trained and frozen systems alike."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from ser_engine.conditions import Renderer
from ser_engine.corpora import Corpus
from ser_engine.evaluation.provenance import get_library_versions
from ser_engine.evaluation.results import Evaluation
from ser_engine.progress import ProgressCallback


@dataclass(frozen=True, eq=False)
class Scope:
    """What is judged and returned. `corpus` has only the selected emotions; see `evaluate` for the rest."""

    corpus: Corpus
    only_clips: set[str] | None
    renderers: list[Renderer]
    probabilities: bool
    seed: int
    jobs: int
    progress: ProgressCallback

    def build_evaluation(
        self, rater: str, judgements: pd.DataFrame, provenance: dict[str, Any], *, is_complete: bool
    ) -> Evaluation:
        """Add the shared entries to `provenance`, and keep the requested rows of `judgements`.

        `is_complete` says whether `judgements` has each test clip of the corpus once, and only clean clips.
        """
        provenance = provenance | {
            "seed": self.seed,
            "corpus": self.corpus.name,
            "corpus_checksum": self.corpus.checksum,
            "versions": get_library_versions(),
        }
        if self.renderers:
            conditions = [renderer.describe() for renderer in self.renderers]
            provenance["settings"] = provenance["settings"] | {"conditions": conditions}
        if is_complete:
            accuracy = Evaluation(rater, judgements, provenance).accuracy
            provenance |= {"corpus_accuracy": accuracy, "corpus_n": len(judgements)}
        if self.only_clips is not None:
            judgements = judgements[judgements["clip"].isin(self.only_clips)]
        judgements = judgements if self.renderers else judgements.drop(columns="condition")
        return Evaluation(rater, judgements.reset_index(drop=True), provenance)
