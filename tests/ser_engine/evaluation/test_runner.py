import json
from dataclasses import replace

import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.model_selection import GridSearchCV, LeaveOneGroupOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

from ser_engine.classifiers import markov
from ser_engine.errors import EngineError
from ser_engine.evaluation import evaluate, training
from ser_engine.evaluation.normalisation import standardise_groups
from ser_engine.evaluation.protocols import ClipLabels
from ser_engine.features import FEATURE_SETS, extract
from ser_engine.systems import PAPER_SYSTEMS, System
from tests.ser_engine.small_corpora import assign_columns, evaluate_system, filter_clips, get_responses


@pytest.fixture
def shuffled_corpus(small_corpus):
    """Shuffled labels make the predictions sensitive to any change in training."""
    return assign_columns(
        small_corpus, emotion=np.random.default_rng(0).permutation(small_corpus.clips["emotion"])
    )


def test_speaker_out_matches_scikit_learn_cross_validation(shuffled_corpus):
    X = np.array(extract(shuffled_corpus.clips, FEATURE_SETS["mfcc"], jobs=1))
    reference = make_pipeline(MinMaxScaler((-1, 1)), KNeighborsClassifier(3))
    y, speakers = shuffled_corpus.clips["emotion"].tolist(), shuffled_corpus.clips["speaker"].tolist()
    expected = cross_val_predict(reference, X, y, groups=speakers, cv=LeaveOneGroupOut())
    assert (
        evaluate_system(shuffled_corpus, "mfcc-knn:k=3").judgements["response"].tolist() == expected.tolist()
    )


def test_predictions_are_independent_of_jobs_other_systems_and_only_clips(shuffled_corpus):
    systems = [*PAPER_SYSTEMS, System("trees", "mfcc", ExtraTreesClassifier(3))]
    clip_ids = shuffled_corpus.clips["clip"][::17].tolist()
    for system, joint_result in zip(
        systems, evaluate(shuffled_corpus, systems, protocol="kfold", jobs=2), strict=True
    ):
        single_result = evaluate_system(shuffled_corpus, system, protocol="kfold", only_clips=clip_ids)
        assert get_responses(single_result) == {clip: get_responses(joint_result)[clip] for clip in clip_ids}
        assert "corpus_accuracy" not in single_result.provenance


def test_hmms_train_each_distinct_model_once(small_corpus, monkeypatch):
    calls, original = [], markov.run_baum_welch
    monkeypatch.setattr(markov, "run_baum_welch", lambda *arguments: calls.append(1) or original(*arguments))
    list(evaluate(small_corpus, ["hmm", "hmm-background"], probabilities=False, jobs=1))
    assert len(calls) == 4 * (4 + 4)  # Speakers × (emotions + backgrounds)
    calls.clear()
    evaluate_system(small_corpus, "hmm", protocol="sample-out", probabilities=False)
    assert len(calls) == 4 + 48  # Each emotion with all its clips, and without each one.


def test_provenance_is_serialisable_and_complete(small_corpus):
    result = evaluate_system(small_corpus, "mfcc-ova", only_clips=small_corpus.clips["clip"][::6])
    provenance = json.loads(json.dumps(result.provenance, allow_nan=False))
    assert (provenance["corpus_checksum"], provenance["corpus_n"], len(result.judgements)) == (
        small_corpus.checksum,
        48,
        8,
    )
    assert provenance["corpus_accuracy"] == evaluate_system(small_corpus, "mfcc-ova").accuracy > 0.9
    assert sum(provenance["settings"]["folds_that_chose"]["C"].values()) == 4
    assert provenance["versions"]["numpy"] == np.__version__


@pytest.mark.parametrize(
    ("name", "options", "rater"),
    [
        ("hmm:mixtures=64", {}, "hmm"),
        ("hmm:mixtures=4,2:states=2", {}, "hmm:states=2:mixtures=2,4"),
        ("auditory-bdt:C=1.0", {"protocol": "sample-out"}, "auditory-bdt:C=1:sample-out"),
        ("mfcc-knn:target=truth", {"protocol": "speaker-kfold"}, "mfcc-knn:speaker-kfold"),
        ("mfcc-knn", {"default_protocol": "speaker-kfold"}, "mfcc-knn"),
        ("mfcc-knn", {"default_protocol": "kfold", "protocol": "speaker-out"}, "mfcc-knn:speaker-out"),
        ("mfcc-knn", {"seed": 3, "normalise_speakers": True}, "mfcc-knn:normalised-per-speaker:seed=3"),
    ],
)
def test_rater_name_lists_non_default_arguments(small_corpus, name, options, rater):
    assert evaluate_system(small_corpus, name, only_clips=["s1_fear_1"], **options).rater == rater


def test_seed_changes_hmm_predictions(shuffled_corpus):
    assert get_responses(evaluate_system(shuffled_corpus, "hmm")) != get_responses(
        evaluate_system(shuffled_corpus, "hmm", seed=1)
    )


def test_user_search_gets_inner_folds_grouped_by_speaker(small_corpus):
    system = System("search", "mfcc", make_pipeline(MinMaxScaler(), GridSearchCV(SVC(), {"C": [1, 9]}, cv=2)))
    labels, X = (
        ClipLabels.from_clips(small_corpus.clips),
        training.compute_features(system, small_corpus.clips, jobs=1)[:],
    )
    folds = training.fit_system(system, X, labels, by_speaker=True, seed=0)[-1].cv
    assert [set(labels.speaker[train]) & set(labels.speaker[test]) for train, test in folds] == [set(), set()]
    assert (
        sum(evaluate_system(small_corpus, system).provenance["settings"]["folds_that_chose"]["C"].values())
        == 4
    )


def test_progress_is_reported_for_each_fold(small_corpus):
    reports = []
    evaluate_system(small_corpus, "mfcc-knn", progress=lambda *report: reports.append(report))
    assert reports[-5:] == [("Training mfcc-knn", completed, 4) for completed in range(5)]


def test_standardise_groups_by_clip_and_by_speaker():
    frames = [np.array([[1.0, 5], [3, 5]]), np.array([[0.0, 0], [0, 2]]), np.array([[5.0, 5], [7, 5]])]
    assert standardise_groups(frames, np.arange(3))[0].tolist() == [[-1, 0], [1, 0]]
    by_speaker = standardise_groups(frames, np.array(["p", "q", "p"]))
    np.testing.assert_allclose(by_speaker[0], [[-3 / 5**0.5, 0], [-1 / 5**0.5, 0]])
    assert np.array(standardise_groups(list(frames[0]), np.array(["p", "p"]))).tolist() == [
        [-1, 0],
        [1, 0],
    ]


def test_cross_corpus_uses_shared_emotions_in_any_spelling(small_corpus):
    test_corpus = filter_clips(small_corpus, "speaker < 's3' and emotion != 'fear'")
    training_corpus = replace(
        filter_clips(small_corpus, "speaker >= 's3' and emotion != 'disgust'"), name="other"
    )
    training_corpus = assign_columns(
        training_corpus, emotion=training_corpus.clips["emotion"].replace("anger", "Angry")
    )
    result = evaluate_system(test_corpus, "mfcc-ova", protocol="cross-corpus", train_on=training_corpus)
    assert result.rater == "mfcc-ova:cross-corpus:from=other"
    assert (
        list(get_responses(result))
        == filter_clips(test_corpus, "emotion != 'disgust'").clips["clip"].tolist()
    )
    assert result.accuracy == 1
    assert "disgust, fear" in result.provenance["notes"][0]
    with pytest.raises(EngineError, match="lacks the emotion of s1_disgust_1"):
        evaluate(
            test_corpus,
            ["hmm"],
            protocol="cross-corpus",
            train_on=training_corpus,
            only_clips=["s1_disgust_1"],
        )
    with pytest.raises(EngineError, match="same recordings"):
        evaluate(test_corpus, ["hmm"], protocol="cross-corpus", train_on=small_corpus)


def test_emotion_absent_from_training_is_noted_and_never_predicted(small_corpus, system):
    result = evaluate_system(
        filter_clips(small_corpus, "emotion != 'fear' or speaker == 's1'"), system, only_clips=["s1_fear_1"]
    )
    assert get_responses(result)["s1_fear_1"] in ("anger", "boredom", "disgust")
    assert "fear (3)" in result.provenance["notes"][0]


@pytest.mark.parametrize("protocol", ["speaker-out", "sample-out"])
def test_minimal_corpus_is_evaluated(small_corpus, system, protocol):
    tiny_corpus = filter_clips(small_corpus, "speaker < 's3' and emotion < 'c' and text == 't1'")
    judgements = evaluate_system(tiny_corpus, system, protocol=protocol).judgements
    assert len(judgements) == 4
    assert set(judgements["response"]) <= {"anger", "boredom"}


class NumericPredictor(DummyRegressor):
    def fit(self, X, y):
        return super().fit(X, np.zeros(len(y)))


@pytest.mark.parametrize(
    ("estimator", "message"),
    [(NumericPredictor(), "expected one emotion's name per clip"), (SVC(C=-1), "'C' parameter")],
)
def test_failing_user_estimator_is_named(small_corpus, estimator, message):
    with pytest.raises(EngineError, match=f"mine.*{message}"):
        evaluate_system(small_corpus, System("mine", "mfcc", estimator))


@pytest.mark.parametrize(
    ("query", "options", "message"),
    [
        ("speaker == 's1'", {}, "one speaker.*kfold"),
        ("speaker == 's1'", {"protocol": "speaker-kfold"}, "one speaker; speaker-kfold needs"),
        ("emotion == 'fear'", {}, "only one emotion"),
        ("speaker == 's1' or emotion == 'fear'", {}, "s1_anger_1.* contains only fear"),
        (
            "speaker == 's1' or emotion == 'fear'",
            {"protocol": "speaker-dependent"},
            "s2_fear_1 contains only fear",
        ),
        ("speaker == 's1'", {"protocol": "kfold"}, "each of 10 folds"),
        ("emotion != 'fear' or clip == 's1_fear_1'", {"protocol": "holdout"}, "fear has 1"),
        ("speaker != 's1' or clip == 's1_fear_1'", {"normalise_speakers": True}, "only clip of s1"),
        ("rms > 0", {"protocol": "holdout", "only_clips": ["s1_fear_1"]}, "some clips several times"),
        ("rms > 0", {"protocol": "cross-corpus"}, "second corpus"),
        ("rms > 0", {"protocol": "loso"}, "protocol must be one of .*; got 'loso'"),
        ("rms > 0", {"only_clips": ["lost"]}, "no clip lost"),
        ("rms > 0", {"only_clips": []}, "at least one clip"),
        ("rms > 0", {"seed": -1}, "seed must be .*; got -1"),
        ("rms > 0", {"seed": 0.5}, "seed must be an int"),
    ],
)
def test_invalid_arguments_are_rejected_before_training(small_corpus, query, options, message):
    with pytest.raises(EngineError, match=message) as error:
        evaluate(filter_clips(small_corpus, query), ["hmm"], **options)
    assert "--" not in str(error.value)


def test_missing_speakers_suggest_a_working_protocol(small_corpus):
    anonymous_corpus = assign_columns(small_corpus, speaker="")
    for options in [{}, {"protocol": "speaker-dependent"}]:
        with pytest.raises(EngineError, match="Set protocol to kfold") as error:
            evaluate(anonymous_corpus, ["mfcc-ova"], **options)
        assert error.value.parameters == {"protocol": "kfold"}
    assert evaluate_system(anonymous_corpus, "mfcc-ova", protocol="kfold").accuracy > 0.9


@pytest.mark.parametrize(
    ("specification", "message"),
    [
        ("svm", "system must be .*; got 'svm'"),
        ("hmm:states=3", "1 or 2"),
        ("hmm:mixtures=1000000", "from 1 to 2048"),
        ("hmm:k=1", "no option k"),
        ("hmm:target=people", "target must be truth or votes; got 'people'"),
        ("hmm:target=votes", "trained on listeners' votes"),
        ("mfcc-ova:C=nan", "positive"),
        ("mfcc-knn:k=", "positive integer"),
        (System("hmm", "mfcc", SVC()), "not a built-in name"),
        (System("mine", "mfcc", SVC), "scikit-learn classifier"),
        (System("mine", "plp", SVC()), "features of mine .*; got 'plp'"),
    ],
)
def test_invalid_system_is_rejected_before_training(small_corpus, specification, message):
    with pytest.raises(EngineError, match=message):
        evaluate(small_corpus, ["hmm", specification])


def test_system_names_are_unique(small_corpus):
    assert len(list(evaluate(small_corpus, ["mfcc-knn", "mfcc-knn"], jobs=1))) == 1
    with pytest.raises(EngineError, match="Two different systems"):
        evaluate(small_corpus, [System("mine", "mfcc", SVC()), System("mine", "mfcc", SVC(C=2))])
