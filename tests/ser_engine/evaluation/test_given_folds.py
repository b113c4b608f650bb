import pytest
from sklearn.model_selection import PredefinedSplit

from ser_engine.errors import EngineError
from ser_engine.evaluation import evaluate, make_folds
from ser_engine.systems import FrozenSystem
from tests.ser_engine.small_corpora import assign_columns, evaluate_system


def assign_speaker_folds(corpus, *values):
    folds = dict(zip(["s1", "s2", "s3", "s4"], values, strict=True))
    return assign_columns(corpus, fold=corpus.clips["speaker"].map(folds))


def test_numbered_folds_equal_predefined_split(small_corpus):
    corpus = assign_columns(small_corpus, fold=[str(index % 3) for index in range(48)])
    expected = PredefinedSplit(corpus.clips["fold"].astype(int)).split()
    actual = make_folds(corpus, "given").list_splits()
    assert [[*map(list, split)] for split in actual] == [[*map(list, split)] for split in expected]
    result = evaluate_system(corpus, "mfcc-knn", protocol="given")
    assert (result.rater, result.protocol) == ("mfcc-knn:given", "given, speakers mixed")
    assert "s1, s2, s3, s4" in result.provenance["notes"][0]


@pytest.mark.parametrize(
    ("values", "training_speakers", "test_speakers"),
    [
        (("train", "Train", "dev", "test"), {"s1", "s2"}, {"s4"}),
        (("training", "", "valid", "training"), {"s1", "s4"}, {"s3"}),
    ],
)
def test_named_split_trains_on_train_alone(small_corpus, values, training_speakers, test_speakers):
    corpus = assign_speaker_folds(small_corpus, *values)
    folds = make_folds(corpus, "given")
    [(train, test)] = folds.list_splits()
    assert (set(folds.labels.speaker[train]), set(folds.labels.speaker[test])) == (
        training_speakers,
        test_speakers,
    )
    assert folds.protocol.unseen_speakers
    assert folds.notes[0].startswith("12 clips are neither trained on nor tested")
    systems = ["mfcc-knn", FrozenSystem("constant", lambda *_: "anger")]
    trained, frozen = evaluate(corpus, systems, protocol="given", jobs=1)
    assert set(trained.judgements["speaker"]) == set(frozen.judgements["speaker"]) == test_speakers
    assert (trained.protocol, trained.provenance["corpus_n"]) == ("given", 12)


def test_unusable_folds_are_refused(small_corpus):
    with pytest.raises(EngineError, match="has no column fold"):
        make_folds(small_corpus, "given")
    for values in (["1"] * 4, ["train", "train", "extra", ""]):
        with pytest.raises(EngineError, match="at least two folds, or train and test"):
            make_folds(assign_speaker_folds(small_corpus, *values), "given")
    corpus = assign_speaker_folds(small_corpus, "train", "train", "train", "test")
    with pytest.raises(EngineError, match="does not test s1_fear_1"):
        make_folds(corpus, "given", only_clips=["s1_fear_1", "s4_fear_1"])
