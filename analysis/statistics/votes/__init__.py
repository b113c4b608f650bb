"""Likeness statistics on arrays of vote counts. They import no pandas, so that the server can use them."""

from analysis.statistics.votes.divergence import Disagreement, rank_disagreements
from analysis.statistics.votes.response_bias import ResponseBias, detect_response_bias
from analysis.statistics.votes.shared_error import (
    SharedError,
    compute_listener_shared_error,
    compute_shared_error,
)
from analysis.statistics.votes.table import VoteTable
from analysis.statistics.votes.verdicts import MIN_ERRORS, Verdict

__all__ = [
    "MIN_ERRORS",
    "Disagreement",
    "ResponseBias",
    "SharedError",
    "Verdict",
    "VoteTable",
    "compute_listener_shared_error",
    "compute_shared_error",
    "detect_response_bias",
    "rank_disagreements",
]
