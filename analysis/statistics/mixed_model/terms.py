"""The terms of a model: parsing, treatment coding, and the random terms that a design identifies.

A term is a tuple of column names. In each function, `rows` has one row per judgement, with `correct` and
categorical columns that have no unused category.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import combinations, product

import numpy as np
import pandas as pd

from analysis.statistics.votes.table import MIN_SPEAKERS

type Term = tuple[str, ...]

_TOKEN = re.compile(r"`[^`]+`|[+*:]|[^`+*:]+|`")
_OPERATORS = ("+", "*", ":")


def parse_formula(formula: str) -> list[Term]:
    """Expand a formula of column names with `+`, `*` and `:`, as R does. Nothing is evaluated.

    A name that contains an operator goes in backticks. "1" is the intercept, which every model has.
    """
    tokens = [token.strip() for token in _TOKEN.findall(formula) if token.strip()]
    names = [token.strip("`").lower() for token in tokens[::2]]
    if len(tokens) % 2 == 0 or not all(names) or [t in _OPERATORS for t in tokens] != _alternate(len(tokens)):
        raise ValueError(f"A formula must be column names joined by +, * or :; got {formula!r}.")
    sums: list[list[list[str]]] = []
    for operator, name in zip(["+", *tokens[1::2]], names, strict=True):
        if operator == "+":
            sums.append([])
        if operator != ":":
            sums[-1].append([])
        sums[-1][-1] += [name] * (name != "1")
    terms = [
        tuple(sorted({name for part in subset for name in part}, key=names.index))
        for parts in sums
        for size in range(1, len(parts) + 1)
        for subset in combinations(parts, size)
    ]
    return sorted(dict.fromkeys(filter(None, terms)), key=len)


def check_marginality(terms: Sequence[Term]) -> None:
    """Raise ValueError unless `terms` has every lower-order term of each interaction."""
    for term in terms:
        if len(term) > 1 and (missing := [t for t in combinations(term, len(term) - 1) if t not in terms]):
            raise ValueError(
                f"fixed has {format_term(term)} without {format_term(missing[0])}. Use * in place of :."
            )


def format_term(term: Term) -> str:
    """Join the columns of `term` with colons."""
    return ":".join(term)


def list_columns(terms: Iterable[Term]) -> list[str]:
    """Return the distinct columns of `terms`, in order of appearance."""
    return list(dict.fromkeys(name for term in terms for name in term))


def encode_term(rows: pd.DataFrame, term: Sequence[str]) -> np.ndarray:
    """Number the levels of `term` in order of appearance, so that equal partitions get equal codes."""
    codes = np.zeros(len(rows), dtype=np.int64)
    for name in term:
        codes = pd.factorize(codes * len(rows[name].cat.categories) + rows[name].cat.codes.to_numpy())[0]
    return codes


def build_design_matrix(rows: pd.DataFrame, terms: Sequence[Term]) -> pd.DataFrame:
    """Return the intercept and the treatment-coded columns of `terms`, in R's order.

    A column's label is its name and its term. One that is a linear combination of earlier ones is dropped,
    as in lme4.
    """
    _, first_rows, cell = np.unique(encode_term(rows, list_columns(terms)), True, True)
    cells, columns = rows.iloc[first_rows], {("(Intercept)", ""): np.ones(len(first_rows))}
    basis = np.ones((1, len(cells))) / np.sqrt(len(cells))
    for term in terms:
        for reversed_levels in product(*(rows[name].cat.categories[1:] for name in reversed(term))):
            pairs = list(zip(term, reversed(reversed_levels), strict=True))
            column = np.prod([cells[name] == level for name, level in pairs], axis=0, dtype=float)
            residual = column - basis @ column @ basis
            if (norm := np.linalg.norm(residual)) > 1e-7:
                basis = np.vstack([basis, residual / norm])
                columns[":".join(f"{name}[{level}]" for name, level in pairs), format_term(term)] = column
    return pd.DataFrame(columns).iloc[cell].reset_index(drop=True)


def has_separation(design_matrix: np.ndarray, correct: np.ndarray) -> bool:
    """Return whether a coefficient's estimate is infinite: complete or quasi-complete separation.

    That is so if some direction in the coefficients moves no linear predictor away from its response and at
    least one towards it, which a linear program decides.
    """
    from scipy.optimize import linprog  # Slow to import, and most reports fit no model.

    signed = np.unique(design_matrix * np.where(correct, 1, -1)[:, None], axis=0)
    return linprog(-signed.sum(axis=0), -signed, np.zeros(len(signed)), bounds=(-1, 1)).fun < -1e-6


def list_random_terms(rows: pd.DataFrame, fixed: Sequence[Term]) -> list[Term]:
    """Return the random terms that the design identifies.

    They are listener, clip, speaker if at least `MIN_SPEAKERS` are known, and the interaction of listener and
    of clip with each fixed column that varies within them.
    """
    speakers = rows["speaker"].cat.categories
    terms: list[Term] = [("rater",), ("clip",)]
    terms += [("speaker",)] * (len(speakers) >= MIN_SPEAKERS and "" not in speakers)
    terms += [(unit, name) for unit in ("rater", "clip") for name in list_columns(fixed)]
    return select_identified_terms(rows, terms, fixed)


def select_identified_terms(rows: pd.DataFrame, random: Sequence[Term], fixed: Sequence[Term]) -> list[Term]:
    """Return `random` without the terms whose variance cannot be estimated.

    Such a term has one level, or one judgement per level, or the levels of a fixed or an earlier term.
    """
    partitions = {encode_term(rows, term).tobytes() for term in [(), *fixed]}
    partitions.add(np.arange(len(rows), dtype=np.int64).tobytes())
    identified = []
    for term in random:
        if (partition := encode_term(rows, term).tobytes()) not in partitions:
            partitions.add(partition)
            identified.append(term)
    return identified


def _alternate(length: int) -> list[bool]:
    return [index % 2 == 1 for index in range(length)]
