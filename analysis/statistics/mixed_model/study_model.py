"""The model that a study's factors and groups imply, as the report and a pilot's analysis fit it."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from analysis.judgements import Judgements
from analysis.statistics.factors import Factor
from analysis.statistics.mixed_model import terms
from analysis.statistics.mixed_model.estimation import (
    MAX_COEFFICIENTS,
    MixedModel,
    count_coefficients,
    fit_terms,
)
from analysis.statistics.mixed_model.laplace import is_gpboost_installed
from analysis.statistics.mixed_model.model_data import UNIT_COLUMNS, build_model_data
from analysis.statistics.mixed_model.terms import Term

MIN_LISTENERS = 5
MAX_COST = 100_000_000  # As from `compute_cost`: about a minute.


@dataclass(frozen=True)
class ModelSpecification:
    """The `rows` of `build_model_data`, and the `fixed` and `random` terms that they identify."""

    rows: pd.DataFrame
    fixed: list[Term]
    random: list[Term]

    @property
    def formula(self) -> str:
        """The model in lme4's notation."""
        random = [f"(1 | {terms.format_term(term)})" for term in self.random]
        return f"correct ~ {' + '.join([*map(terms.format_term, self.fixed), *random])}"

    @property
    def is_identified(self) -> bool:
        """Whether there are `MIN_LISTENERS`, and the variance between them can be estimated."""
        return self.rows["rater"].nunique() >= MIN_LISTENERS and ("rater",) in self.random

    def compute_cost(self) -> int:
        """Return judgements × fits × the random effects of listeners or of clips, whichever are fewer.

        Those effects form the dense block of the Cholesky factor, so the time is about proportional to this.
        """
        level_counts = {True: 0, False: 0}
        for term in self.random:
            level_counts["rater" in term] += int(terms.encode_term(self.rows, term).max()) + 1
        return len(self.rows) * (len(self.fixed) + 1) * min(level_counts.values())

    def describe_obstacle(self) -> str:
        """Return a clause that says why the model is not to be fitted, or "" if it can be."""
        if not self.is_identified:
            return f"it needs at least {MIN_LISTENERS} listeners with ids and several answers each"
        if (count := count_coefficients(self.rows, self.fixed)) > MAX_COEFFICIENTS:
            return f"it would have {count:,} coefficients, and the limit is {MAX_COEFFICIENTS}"
        if self.compute_cost() > MAX_COST:
            return f"fitting it to these {len(self.rows):,} answers would take over a minute"
        return "" if is_gpboost_installed() else "the package gpboost is not installed"

    def fit(self, *, with_tests: bool = True) -> MixedModel:
        """Fit the model, and test each effect if `with_tests`."""
        return fit_terms(self.rows, self.fixed, self.random, with_tests=with_tests)


def specify_study_model(data: Judgements, factors: Sequence[Factor]) -> ModelSpecification:
    """Specify the main effect of each of `factors`, and the interaction of each factor with each group."""
    columns, is_group = dict[str, pd.Categorical](), {}
    for factor in factors:
        name = factor.name
        while name in (*UNIT_COLUMNS, "correct", *columns):
            name += " (fixed)"
        columns[name], is_group[name] = (
            pd.Categorical.from_codes(factor.codes, factor.levels),
            factor.is_group,
        )
    rows = build_model_data(data, columns)
    names = [name for name in columns if rows[name].nunique() > 1]
    fixed: list[Term] = [(name,) for name in names]
    fixed += [(a, b) for a in names for b in names if is_group[b] and not is_group[a]]
    return ModelSpecification(rows, fixed, terms.list_random_terms(rows, fixed))
