"""The listeners as a group: their majority vote and their inter-rater reliability."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from analysis.judgements import UNANSWERED, Judgements
from analysis.statistics.agreement import compute_kappa_statistics, cross_tabulate
from analysis.statistics.clustering import compute_design_effects
from analysis.statistics.pooling import list_reported_raters, make_unique_id, mark_pooled_conditions
from analysis.statistics.resampling import divide_or_nan


def panel(judgements: pd.DataFrame | Judgements) -> pd.DataFrame:
    """Compute the listeners' most frequent response to each stimulus, as the judgements of one more rater.

    Parameters
    ----------
    judgements : DataFrame or Judgements

    Returns
    -------
    DataFrame
        One row per stimulus with a vote: `rater`, `kind` ("panel"), `clip`, `condition` (if any is not
        `clean`), `truth`, `response` and `tie`. The response is `undecided` in a tie. `rater` is "panel",
        with "*" appended until unique.
    """
    data = Judgements.of(judgements)
    majority, is_tie = find_majority(data.votes)
    rater, responses = make_unique_id(data, "panel"), np.array(data.categories)[majority]
    table = data.clips.reset_index().assign(rater=rater, kind="panel", response=responses, tie=is_tie)
    columns = ["rater", "kind", "clip", *["condition"] * data.has_conditions, "truth", "response", "tie"]
    return table.loc[data.votes.any(axis=1), columns]


def agreement_with_panel(judgements: pd.DataFrame | Judgements) -> pd.DataFrame:
    """Compute each rater's kappa with the panel. A listener is compared with a panel of the other listeners.

    Parameters
    ----------
    judgements : DataFrame or Judgements

    Returns
    -------
    DataFrame
        One row per rater: `rater`, `kind`, `n`, `agreement`, `kappa`, `se`, `ci_low`, `ci_high`, and
        `kappa_always_right`: the kappa of the true labels with the same panel. If any vote is anonymous, a
        last row "listeners" pools each vote with the majority of the other votes, and has no interval.
    """
    data = Judgements.of(judgements)
    tables, design_effects = [], []
    for responses, kind in zip(data.response_matrix, data.raters["kind"], strict=True):
        clips = np.flatnonzero(responses != UNANSWERED)
        other_votes = data.votes[clips]
        other_votes[np.arange(len(clips)), responses[clips]] -= kind == "listener"
        majority = find_majority(other_votes)[0][None]
        tables += [
            cross_tabulate(row[clips], majority, len(data.categories)) for row in (responses, data.truth)
        ]
        design_effects += [
            *compute_design_effects(responses[clips], majority, data.source_clip[clips], tables[-2])
        ]
    if data.has_anonymous_votes:
        tables += _cross_tabulate_votes(data)
        design_effects.append(np.nan)
    observed = compute_kappa_statistics(np.concatenate(tables[::2]), np.array(design_effects))
    always_right = compute_kappa_statistics(np.concatenate(tables[1::2]))["kappa"]
    table = list_reported_raters(data).assign(**observed, kappa_always_right=always_right)
    return mark_pooled_conditions(table, data)


def reliability(judgements: pd.DataFrame | Judgements) -> pd.DataFrame:
    """Compute Fleiss' (1971) kappa and nominal Krippendorff's alpha among the listeners.

    Parameters
    ----------
    judgements : DataFrame or Judgements

    Returns
    -------
    DataFrame
        One row per `statistic`, with `listeners` (missing for anonymous votes) and `value`. Krippendorff's
        alpha is among all listeners. Fleiss' kappa is among those who answered every stimulus; for anonymous
        votes, several lists or rotated conditions it is among all, each stimulus with the same weight.
    """
    data = Judgements.of(judgements)
    if is_fleiss_pooled(data):
        fleiss_count, fleiss_votes = len(data.listeners), data.votes
    else:
        complete = _find_complete_listeners(data)
        fleiss_count, fleiss_votes = len(complete), count_votes(data, complete)
    rows = [
        ("fleiss_kappa", fleiss_count, _compute_fleiss_kappa(fleiss_votes)),
        ("krippendorff_alpha", len(data.listeners), _compute_nominal_alpha(data.votes)),
    ]
    table = pd.DataFrame(rows, columns=["statistic", "listeners", "value"])
    if data.has_anonymous_votes:
        table["listeners"] = pd.array([None, None], "Int64")
    return mark_pooled_conditions(table, data)


def is_fleiss_pooled(data: Judgements) -> bool:
    """Return whether Fleiss' kappa takes all votes: they are anonymous, or no two hear all by design."""
    is_divided = len(data.conditions) > 1 or data.raters["list"].iloc[data.listeners].nunique() > 1
    return data.has_anonymous_votes or (is_divided and len(_find_complete_listeners(data)) < 2)


def compute_pooled_kappas(data: Judgements, groups: Sequence[Sequence[str]]) -> np.ndarray:
    """Compute kappa between `groups` of listener ids, pooling their pairs. Returns (n_groups, n_groups)."""
    votes = np.stack([count_votes(data, data.raters.index.get_indexer(ids)) for ids in groups]).astype(float)
    tables = np.einsum("gci,hcj->ghij", votes, votes, optimize=True)
    for group, group_votes in enumerate(votes):
        tables[group, group] -= np.diag(
            group_votes.sum(axis=0)
        )  # Remove the pairs of a listener with itself.
    return compute_kappa_statistics(np.concatenate(tables))["kappa"].reshape(len(groups), -1)


def count_votes(data: Judgements, raters: np.ndarray) -> np.ndarray:
    """Count the first responses of the rater indices `raters`, in shape (n_stimuli, n_categories)."""
    mask = data.is_first & np.isin(data.rater, raters)
    cells = data.clip[mask] * len(data.categories) + data.response[mask]
    return np.bincount(cells, minlength=len(data.clips) * len(data.categories)).reshape(len(data.clips), -1)


def find_majority(votes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's modal category (`undecided` in a tie, `UNANSWERED` without votes) and tie flag."""
    maxima = votes.max(axis=1)
    is_tie = ((votes == maxima[:, None]).sum(axis=1) > 1) & (maxima > 0)
    majority = np.where(is_tie, votes.shape[1] - 1, votes.argmax(axis=1))
    return np.where(maxima > 0, majority, UNANSWERED), is_tie


def _cross_tabulate_votes(data: Judgements) -> list[np.ndarray]:
    """Tabulate each vote, and then its true label, against the majority of the other votes."""
    clip, response = np.nonzero(data.votes)
    other_votes = data.votes[clip]
    other_votes[np.arange(len(clip)), response] -= 1
    majority = find_majority(other_votes)[0]
    counts = data.votes[clip, response] * (majority != UNANSWERED)
    tables = np.zeros((2, 1, len(data.categories), len(data.categories)))
    for table, rows in zip(tables, (response, data.truth[clip]), strict=True):
        np.add.at(table[0], (rows, majority), counts)
    return [*tables]


def _find_complete_listeners(data: Judgements) -> np.ndarray:
    """Return the indices of the listeners who answered every stimulus that has a vote."""
    answer_counts = np.bincount(data.rater[data.is_first], minlength=len(data.raters))[data.listeners]
    return data.listeners[answer_counts == data.votes.any(axis=1).sum()]


def _compute_fleiss_kappa(votes: np.ndarray) -> float:
    """Compute Fleiss' kappa from means over the stimuli with two votes or more, whose totals may differ."""
    votes = votes[votes.sum(axis=1) > 1].astype(float)
    if not len(votes):
        return np.nan
    totals = votes.sum(axis=1, keepdims=True)
    observed = (votes * (votes - 1) / (totals * (totals - 1))).sum(axis=1).mean()
    chance = np.square((votes / totals).mean(axis=0)).sum()
    return float(divide_or_nan(observed - chance, 1 - chance))


def _compute_nominal_alpha(votes: np.ndarray) -> float:
    votes = votes[votes.sum(axis=1) > 1].astype(float)
    clip_totals, category_totals, total = votes.sum(axis=1), votes.sum(axis=0), votes.sum()
    disagreement = ((clip_totals**2 - (votes**2).sum(axis=1)) / (clip_totals - 1)).sum()
    return float(1 - divide_or_nan((total - 1) * disagreement, total**2 - (category_totals**2).sum()))
