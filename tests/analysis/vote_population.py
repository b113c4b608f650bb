"""Simulated studies in which speakers affect listeners and systems independently."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from analysis.statistics.votes import VoteTable


class Design(NamedTuple):
    speakers: int
    emotions: int
    clips_per_cell: int
    votes_per_clip: int
    is_crossed: bool  # Every listener hears every clip. Otherwise each vote is another listener's.


class Study(NamedTuple):
    votes: VoteTable
    systems: dict[str, np.ndarray]


LABORATORY = Design(speakers=10, emotions=7, clips_per_cell=1, votes_per_clip=10, is_crossed=True)
CROWD = Design(speakers=30, emotions=6, clips_per_cell=8, votes_per_clip=10, is_crossed=False)


def simulate_study(design, seed, *, speaker_spread=0.7, clip_spread=1.0, listener_spread=0.4):
    """Draw new speakers, clips and listeners. Every effect is a normal term in the logits of the labels.

    `truth-only` knows the true emotion, and has confusions and speaker effects of its own. `alike` also
    shares the listeners' effects of speaker and clip. `corrected` is `alike` without 60% of its errors.
    """
    rng, n_labels = np.random.default_rng(seed), design.emotions
    speaker, truth, _ = np.indices((design.speakers, n_labels, design.clips_per_cell)).reshape(3, -1)
    confusions = np.random.default_rng(0).normal(0, 0.6, (n_labels, n_labels)) + 2.6 * np.eye(n_labels)

    def draw_speaker_effects():
        bias = rng.normal(0, speaker_spread, (design.speakers, 1, n_labels))
        interaction = rng.normal(0, speaker_spread, (design.speakers, n_labels, n_labels))
        return (bias + interaction)[speaker, truth]

    def draw_labels(logits):
        cumulative = softmax(logits, axis=-1).cumsum(axis=-1)[..., :-1]
        return (cumulative < rng.random((*logits.shape[:-1], 1))).sum(axis=-1)

    heard = confusions[truth] + draw_speaker_effects() + rng.normal(0, clip_spread, (len(truth), n_labels))
    bias_shape = (design.votes_per_clip, 1 if design.is_crossed else len(truth), n_labels)
    answers = draw_labels(heard + rng.normal(0, listener_spread, bias_shape))
    counts = (answers[..., None] == np.arange(n_labels + 1)).sum(axis=0)
    alike = draw_labels(heard + draw_speaker_effects())
    systems = {
        "constant": np.full(len(truth), seed % n_labels),
        "truth-only": draw_labels(confusions[truth] + draw_speaker_effects()),
        "alike": alike,
        "corrected": np.where(rng.random(len(truth)) < 0.6, truth, alike),
    }
    return Study(VoteTable(counts, truth, speaker=speaker), systems)
