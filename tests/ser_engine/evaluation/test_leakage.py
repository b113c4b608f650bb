import numpy as np
import pandas as pd
import pytest

from ser_engine.evaluation import cross_validation
from ser_engine.evaluation.protocols import PROTOCOLS, Protocol
from tests.ser_engine.small_corpora import assign_columns, evaluate_system, filter_clips, get_responses

ALPHA = 0.05 / 20  # Six systems under two protocols, and one under eight.


def shuffle_emotions(corpus):
    return assign_columns(
        corpus,
        emotion=np.random.default_rng(0).permutation(corpus.clips["emotion"]),
        corpus=np.where(corpus.clips["speaker"] < "s3", "first", "second"),
        fold=corpus.clips["speaker"],
    )


def compute_uar_p_value(judgements):
    """Return the permutation p-value of the responses' unweighted average recall."""
    clip, _ = pd.factorize(judgements["clip"])
    truths = judgements.drop_duplicates("clip")["truth"].to_numpy(dtype=str)
    permutations = np.random.default_rng(1).permuted(np.tile(truths, (4000, 1)), axis=1)
    labels, responses = np.vstack([truths, permutations])[:, clip], judgements["response"].to_numpy(dtype=str)
    uars = sum(
        ((labels == emotion) & (responses == emotion)).sum(axis=1) / (labels == emotion).sum(axis=1)
        for emotion in set(truths)
    )
    return (uars >= uars[0]).mean()


@pytest.mark.parametrize("protocol", ["speaker-out", "kfold"])
def test_no_system_learns_shuffled_emotions(small_corpus, system, protocol):
    result = evaluate_system(shuffle_emotions(small_corpus), system, protocol=protocol)
    assert compute_uar_p_value(result.judgements) > ALPHA


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_no_protocol_reveals_shuffled_emotions(small_corpus, protocol):
    """A nearest neighbour reproduces every training label, so it detects any test clip in training."""
    result = evaluate_system(shuffle_emotions(small_corpus), "mfcc-knn:k=1", protocol=protocol)
    assert compute_uar_p_value(result.judgements) > ALPHA


def test_shuffled_emotions_cannot_be_learned_with_speaker_normalisation(small_corpus, system):
    assert (
        compute_uar_p_value(
            evaluate_system(shuffle_emotions(small_corpus), system, normalise_speakers=True).judgements
        )
        > ALPHA
    )


@pytest.mark.parametrize("high_capacity_system", ["hmm", "mfcc-knn:k=1", "auditory-bdt"])
def test_permutation_test_detects_a_leak(small_corpus, high_capacity_system, monkeypatch):
    monkeypatch.setattr(
        Protocol, "find_training_rows", lambda _self, labels, _test: np.arange(len(labels.recording))
    )
    assert (
        compute_uar_p_value(evaluate_system(shuffle_emotions(small_corpus), high_capacity_system).judgements)
        < ALPHA
    )


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_duplicate_recording_under_another_speaker_does_not_leak(small_corpus, protocol):
    corpus = shuffle_emotions(small_corpus)
    clips = corpus.clips
    other_speakers = clips["speaker"].map({"s1": "s2", "s2": "s1", "s3": "s4", "s4": "s3"})
    duplicates = clips.assign(clip=clips["clip"] + " again", speaker=other_speakers, fold=other_speakers)
    doubled = type(corpus)("doubled", pd.concat([clips, duplicates], ignore_index=True))
    assert evaluate_system(doubled, "mfcc-knn:k=1", protocol=protocol).accuracy < 0.5


def test_predictions_are_independent_of_the_test_speakers_labels(small_corpus, system):
    corpus = shuffle_emotions(small_corpus)  # Makes the predictions sensitive to any change in training.
    clip_ids = filter_clips(corpus, "speaker == 's2'").clips["clip"]
    relabelled = assign_columns(
        corpus, emotion=corpus.clips["emotion"].mask(corpus.clips["speaker"] == "s2", "awe")
    )
    assert get_responses(evaluate_system(relabelled, system, only_clips=clip_ids)) == get_responses(
        evaluate_system(corpus, system, only_clips=clip_ids)
    )


NEAR_DUPLICATE_CONDITIONS = {"conditions": ["clean", "noise:snr=60"], "training": "mixed"}


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_other_conditions_of_a_test_clip_do_not_leak(small_corpus, protocol):
    corpus = shuffle_emotions(small_corpus)
    result = evaluate_system(corpus, "mfcc-knn:k=1", protocol=protocol, **NEAR_DUPLICATE_CONDITIONS)
    assert compute_uar_p_value(result.judgements) > ALPHA
    assert result.accuracy < 0.4


def test_permutation_test_detects_a_leak_between_conditions(small_corpus, monkeypatch):
    def find_rows_with_leak(rows, conditions, clips):
        if len(conditions) == 1:
            return rows[conditions[0]][clips]
        return np.concatenate([rows["clean"][clips], rows["noise:snr=60"]])

    monkeypatch.setattr(cross_validation, "find_stimulus_rows", find_rows_with_leak)
    result = evaluate_system(shuffle_emotions(small_corpus), "mfcc-knn:k=1", **NEAR_DUPLICATE_CONDITIONS)
    assert compute_uar_p_value(result.split_conditions()["clean"].judgements) < ALPHA
