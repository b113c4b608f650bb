import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ser_engine.corpora import Corpus
from ser_engine.errors import EngineError
from ser_engine.evaluation.folds import make_folds
from ser_engine.evaluation.protocols import PROTOCOLS, ClipLabels, make_inner_folds

ROWS = st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("pqrs"), st.integers(0, 60)), min_size=2)


def build_corpus(rows):
    clips = pd.DataFrame(rows, columns=["emotion", "speaker", "audio_sha256"])
    ids = [f"{number:03}" for number in range(len(rows))]
    clips["fold"] = [number[-1] for number in ids]
    return Corpus("generated", clips.assign(clip=ids, corpus=np.where(clips["speaker"] < "r", "A", "B")))


BALANCED = build_corpus([("abc"[n % 3], "pqrs"[n % 4], n) for n in range(120)])


@pytest.mark.parametrize("protocol", PROTOCOLS)
@given(rows=ROWS)
def test_any_corpus_gives_disjoint_folds_or_an_engine_error(protocol, rows):
    try:
        folds = make_folds(build_corpus(rows * 2), protocol)
    except EngineError:
        return
    for test in folds.test_sets:
        training = folds.labels.select_rows(folds.protocol.find_training_rows(folds.labels, test))
        assert not set(training.recording) & set(folds.labels.recording[test])
        assert len(set(training.emotion)) > 1


@given(ROWS, st.booleans())
def test_inner_folds_separate_recordings_and_speakers(rows, by_speaker):
    labels = ClipLabels.from_clips(build_corpus(rows).clips)
    for train, test in make_inner_folds(labels, 3, by_speaker=by_speaker, seed=0):
        assert len(test)
        assert not set(labels.recording[train]) & set(labels.recording[test])
        if by_speaker and len(set(labels.speaker)) > 1:
            assert not set(labels.speaker[train]) & set(labels.speaker[test])


def test_speaker_kfold_deals_speakers_into_ten_seeded_folds():
    corpus = build_corpus([("abc"[n % 3], f"s{n % 23}", n) for n in range(230)])

    def list_test_speakers(seed):
        folds = make_folds(corpus, "speaker-kfold", seed=seed)
        splits = [[set(folds.labels.speaker[rows]) for rows in split] for split in folds.list_splits()]
        assert all(len(train | test) == len(train) + len(test) == 23 for train, test in splits)
        return [test for _, test in splits]

    assert sorted(map(len, list_test_speakers(0))) == [2] * 7 + [3] * 3
    assert len(set.union(*list_test_speakers(0))) == 23
    assert list_test_speakers(0) == list_test_speakers(0) != list_test_speakers(1)


@given(ROWS, st.booleans())
def test_inner_folds_keep_all_conditions_of_a_clip_together(rows, by_speaker):
    labels = ClipLabels.from_clips(build_corpus(rows).clips)
    in_three_conditions = labels.select_rows(np.tile(labels.source, 3))
    expected = make_inner_folds(labels, 3, by_speaker=by_speaker, seed=0)
    actual = make_inner_folds(in_three_conditions, 3, by_speaker=by_speaker, seed=0)
    assert [[in_three_conditions.source[rows].tolist() for rows in fold] for fold in actual] == [
        [rows.tolist() * 3 for rows in fold] for fold in expected
    ]


@pytest.mark.parametrize(
    ("protocol", "fold_count", "test_size", "training_size", "shared_speakers"),
    [
        ("speaker-out", 4, 30, 90, 0),
        ("speaker-kfold", 4, 30, 90, 0),
        ("sample-out", 120, 1, 119, 1),
        ("speaker-dependent", 120, 1, 29, 1),
        ("holdout", 10, 36, 84, 4),
        ("kfold", 10, 12, 108, 4),
        ("cross-corpus", 2, 60, 60, 0),
    ],
)
def test_fold_sizes_and_speaker_overlap(protocol, fold_count, test_size, training_size, shared_speakers):
    folds = make_folds(BALANCED, protocol)
    speaker, emotion = folds.labels.speaker, folds.labels.emotion
    pairs = [(folds.protocol.find_training_rows(folds.labels, test), test) for test in folds.test_sets]
    assert [(len(train), len(test)) for train, test in pairs] == [(training_size, test_size)] * fold_count
    assert max(len(set(speaker[train]) & set(speaker[test])) for train, test in pairs) == shared_speakers
    assert test_size == 1 or all((emotion[test] == "a").sum() == test_size / 3 for test in folds.test_sets)
    assert (sorted(np.concatenate(folds.test_sets)) == list(range(120))) == (protocol != "holdout")
