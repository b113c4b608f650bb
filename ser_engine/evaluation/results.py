"""The result of evaluating one system."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from ser_engine.conditions import CLEAN


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One system's predictions.

    Attributes
    ----------
    rater : str
        The system's name, followed by each argument that differs from its default.
    judgements : DataFrame
        The columns `clip`, `truth`, `response` and `speaker`. Under `holdout`, which tests a clip several
        times, also `split`. If conditions were given, `condition`. If the system has probabilities,
        ``p_LABEL`` for each emotion and each other label that it was trained on.
    provenance : dict
        The corpus, protocol, target, training mode, seed, settings and library versions, as JSON types.
        `missing_labels` lists the tested emotions that the system could not respond with, if there are any.
    """

    rater: str
    judgements: pd.DataFrame
    provenance: dict[str, Any]

    @property
    def accuracy(self) -> float:
        """The proportion of correct judgements, over all conditions."""
        return float((self.judgements["response"] == self.judgements["truth"]).mean())

    def split_conditions(self) -> dict[str, Evaluation]:
        """Return the evaluation in each condition, by id. Without conditions, the one id is "clean"."""
        if "condition" not in self.judgements:
            return {CLEAN: self}
        groups = self.judgements.groupby("condition", sort=False)
        return {str(condition): replace(self, judgements=table) for condition, table in groups}

    @property
    def protocol(self) -> str:
        """The protocol for display, such as ``"kfold, normalised per speaker"``."""
        suffix = ", normalised per speaker" if self.provenance["normalised_per_speaker"] else ""
        return self.provenance["protocol"] + suffix
