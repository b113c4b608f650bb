"""Accuracy by speaker, and the responses to each stimulus."""

import numpy as np
import pandas as pd
from scipy.special import entr

from analysis.judgements import UNANSWERED, Judgements
from analysis.statistics.consensus import find_majority
from analysis.statistics.pooling import mark_pooled_conditions
from analysis.statistics.recognition import count_vote_hits
from analysis.statistics.resampling import divide_or_nan


def per_speaker(judgements: pd.DataFrame | Judgements) -> pd.DataFrame:
    """Compute accuracy on each speaker's clips, for each system and for the pooled listeners.

    Parameters
    ----------
    judgements : DataFrame or Judgements

    Returns
    -------
    DataFrame
        Columns `speaker`, `kind`, `rater` (empty for the listeners), `n`, `correct` and `accuracy`.
    """
    data = Judgements.of(judgements)
    vote_clip, vote_response = np.nonzero(data.anonymous_votes)
    is_listener = np.append(data.by_listener, np.ones(len(vote_clip), dtype=bool))
    clip, raters = np.append(data.clip, vote_clip), np.full(len(is_listener), "", dtype=object)
    raters[~is_listener] = data.raters.index.to_numpy()[data.rater[~data.by_listener]]
    counts = np.append(np.ones_like(data.clip), data.anonymous_votes[vote_clip, vote_response])
    hits = counts * (np.append(data.response, vote_response) == data.truth[clip])
    rows = pd.DataFrame({"n": counts, "correct": hits}).assign(
        speaker=data.clips["speaker"].to_numpy()[clip],
        kind=np.where(is_listener, "listener", "system"),
        rater=raters,
    )
    table = rows[rows["speaker"] != ""].groupby(["speaker", "kind", "rater"]).sum().reset_index()
    return mark_pooled_conditions(table.assign(accuracy=table["correct"] / table["n"]), data)


def per_clip(judgements: pd.DataFrame | Judgements) -> pd.DataFrame:
    """Summarise the first responses to each stimulus.

    Parameters
    ----------
    judgements : DataFrame or Judgements

    Returns
    -------
    DataFrame
        One row per stimulus: `clip`, `condition` (if any is not `clean`), `truth`, `speaker`, the counts of
        answers `listeners` and `systems`, the proportions `listeners_right` and `systems_right`, `panel`,
        `difference` (systems minus listeners), `response_SYSTEM`, the listeners' counts `votes_LABEL`, and
        their `entropy` in bits, with "undecided" as a category. Sorted by descending absolute `difference`.
    """
    return sort_by_difference(tabulate_stimuli(Judgements.of(judgements)))


def tabulate_stimuli(data: Judgements) -> pd.DataFrame:
    """Return the rows of `per_clip` in the order of `data.clips`."""
    votes, labels = data.votes, np.array([*data.categories, ""], dtype=object)
    hits, totals = count_vote_hits(data)
    responses = data.response_matrix[data.systems]
    system_counts = (responses != UNANSWERED).sum(axis=0)
    table = (
        data.clips[[*["condition"] * data.has_conditions, "truth", "speaker"]]
        .reset_index()
        .assign(
            listeners=totals,
            listeners_right=divide_or_nan(hits, totals),
            panel=labels[find_majority(votes)[0]],
            systems=system_counts,
            systems_right=divide_or_nan((responses == data.truth).sum(axis=0), system_counts),
            difference=lambda rows: rows["systems_right"] - rows["listeners_right"],
        )
    )
    distribution = pd.DataFrame(votes, columns=data.categories)[[*data.choices, data.categories[-1]]]
    entropy = entr(divide_or_nan(votes, totals[:, None])).sum(axis=1) / np.log(2)
    system_responses = pd.DataFrame(labels[responses].T, columns=data.raters.index[data.systems])
    table = table.join([system_responses.add_prefix("response_"), distribution.add_prefix("votes_")])
    return table.assign(entropy=entropy)


def sort_by_difference(table: pd.DataFrame) -> pd.DataFrame:
    """Sort the result of `tabulate_stimuli` by descending absolute `difference`."""
    return table.sort_values("difference", key=lambda x: -x.abs().round(12), kind="stable", ignore_index=True)
