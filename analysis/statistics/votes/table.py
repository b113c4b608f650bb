"""The listeners' vote counts on each stimulus."""

import numpy as np
from numpy.typing import ArrayLike

MIN_SPEAKERS = 8  # With fewer, the jackknife deletes clips.


class VoteTable:
    """Vote counts, with the attributes of each stimulus that define strata and jackknife units.

    Parameters
    ----------
    counts : array-like of shape (n_stimuli, n_labels + 1)
        Number of listeners whose first answer was each label. The last column is "can't decide". A label
        that only systems answer has a column of zeros. Stimuli without votes are ignored.
    truth : array-like of int, of shape (n_stimuli,)
        Column index of the true label.
    clip, speaker, condition : array-like of shape (n_stimuli,), optional
        Ids, as integers or strings. By default each stimulus is a clip of its own, of an unknown speaker
        (""), in one condition.

    Attributes
    ----------
    totals : ndarray of shape (n_stimuli,)
        Number of votes, including "can't decide".
    shares : ndarray of shape (n_stimuli, n_labels)
        Each label's share of `totals`.
    clip, stratum : ndarray of shape (n_stimuli,)
        Integer codes for the source clip, and for the true label and the condition.
    """

    def __init__(
        self,
        counts: ArrayLike,
        truth: ArrayLike,
        *,
        clip: ArrayLike | None = None,
        speaker: ArrayLike | None = None,
        condition: ArrayLike | None = None,
    ) -> None:
        self.counts = np.asarray(counts, dtype=float)
        if self.counts.ndim != 2 or self.counts.shape[1] < 2:
            raise ValueError(f"counts must have shape (n_stimuli, n_labels + 1); got {self.counts.shape}.")
        if not (np.isfinite(self.counts) & (self.counts >= 0)).all():
            raise ValueError("counts must be finite and non-negative.")
        self.n_stimuli, self.n_labels = len(self.counts), self.counts.shape[1] - 1
        self.truth = self._check_indices("truth", truth, 0, self.n_labels - 1)
        self.totals = self.counts.sum(axis=1)
        self.shares = self.counts[:, :-1] / np.where(self.totals > 0, self.totals, 1)[:, None]
        self.stratum = self._encode_ids("condition", condition) * self.n_labels + self.truth
        self.clip = np.arange(self.n_stimuli) if clip is None else self._encode_ids("clip", clip)
        self._speaker = self._encode_ids("speaker", speaker)
        self._has_speaker = np.asarray([""] * self.n_stimuli if speaker is None else speaker, dtype=str) != ""

    def check_responses(self, responses: ArrayLike) -> np.ndarray:
        """Return `responses` as an array. Each must be a column index of `counts`, or -1 if unanswered."""
        return self._check_indices("responses", responses, -1, self.n_labels)

    def encode_responses(self, responses: np.ndarray, probabilities: ArrayLike | None = None) -> np.ndarray:
        """Return `probabilities` of shape (n_stimuli, n_labels), with one-hot rows where they are NaN."""
        one_hot = (responses[:, None] == np.arange(self.n_labels)).astype(float)
        if probabilities is None:
            return one_hot
        probabilities = np.asarray(probabilities, dtype=float)
        if probabilities.shape != one_hot.shape:
            raise ValueError(f"probabilities must have shape {one_hot.shape}; got {probabilities.shape}.")
        return np.where(np.isnan(probabilities).any(axis=1, keepdims=True), one_hot, probabilities)

    def select_stimuli(self, mask: np.ndarray, min_votes: int = 1) -> np.ndarray:
        """Return the indices in `mask` that have `min_votes` votes, and another such stimulus per stratum."""
        indices = np.flatnonzero(mask & (self.totals >= min_votes))
        return indices[np.bincount(self.stratum[indices])[self.stratum[indices]] > 1]

    def get_wrong_labels(self, indices: np.ndarray) -> np.ndarray:
        """Return whether each label is wrong for these stimuli, of shape (len(indices), n_labels)."""
        return np.arange(self.n_labels) != self.truth[indices, None]

    def get_units(self, indices: np.ndarray) -> tuple[str, np.ndarray]:
        """Return the jackknife's unit ("speaker" or "clip") for these stimuli, and the id of each."""
        speakers = self._speaker[indices]
        if self._has_speaker[indices].all() and len(np.unique(speakers)) >= MIN_SPEAKERS:
            return "speaker", speakers
        return "clip", self.clip[indices]

    def _check_length(self, name: str, values: ArrayLike) -> np.ndarray:
        values = np.asarray(values)
        if values.shape != (self.n_stimuli,):
            raise ValueError(f"{name} must have shape ({self.n_stimuli},); got {values.shape}.")
        return values

    def _check_indices(self, name: str, values: ArrayLike, low: int, high: int) -> np.ndarray:
        values = self._check_length(name, values)
        if len(values) and not (values.dtype.kind in "iu" and low <= values.min() <= values.max() <= high):
            raise ValueError(f"{name} must hold integers in the range [{low}, {high}].")
        return values.astype(np.intp)

    def _encode_ids(self, name: str, ids: ArrayLike | None) -> np.ndarray:
        if ids is None:
            return np.zeros(self.n_stimuli, dtype=np.intp)
        return np.unique(self._check_length(name, ids), return_inverse=True)[1]
