"""Standardise features to zero mean and unit variance, per clip or per speaker. No label is used."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ser_engine.evaluation.protocols import ProtocolError
from ser_engine.messages import format_truncated_list


def standardise_groups(features: Sequence[np.ndarray], groups: np.ndarray) -> list[np.ndarray]:
    """Standardise each feature over all the frames or clips of a group.

    Parameters
    ----------
    features : sequence of ndarray of shape (n_features,) or (n_frames, n_features)
        Each clip's features.
    groups : ndarray of shape (n_clips,)
        Each clip's group, such as its speaker.

    Returns
    -------
    list of ndarray
        In the shapes of `features`. A feature that is constant within a group becomes 0.
    """
    result = list(features)
    for rows in pd.Series(groups).groupby(groups).indices.values():
        stacked = np.vstack([features[row] for row in rows], dtype=np.float64)
        mean, std = stacked.mean(axis=0), np.where(np.ptp(stacked, axis=0) > 0, stacked.std(axis=0), 1.0)
        for row in rows:
            result[row] = ((features[row] - mean) / std).astype(np.result_type(features[row], np.float32))
    return result


def check_speaker_normalisation(clips: pd.DataFrame) -> None:
    """Raise `ProtocolError` unless every clip has a speaker with at least two recordings."""
    if (clips["speaker"] == "").any():
        raise ProtocolError("Normalising per speaker needs a speaker column that covers every clip.")
    counts = clips.groupby("speaker")["audio_sha256"].nunique()
    if speakers := format_truncated_list(counts.index[counts < 2]):
        raise ProtocolError(f"Normalising per speaker would erase the only clip of {speakers}. Turn it off.")
