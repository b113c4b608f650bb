from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import LeaveOneGroupOut
from sklearn.naive_bayes import GaussianNB

from ser_engine.conditions import prepare_conditions
from ser_engine.errors import EngineError
from ser_engine.evaluation import evaluate
from ser_engine.features import FEATURE_SETS, FeatureSet, extract
from ser_engine.systems import System
from tests.ser_engine.small_corpora import assign_columns, evaluate_system, filter_clips

CONDITIONS = ["noise:snr=0", "clean", "reverse"]


@pytest.mark.parametrize("training", ["clean", "matched", "mixed"])
def test_training_modes_match_a_direct_computation(small_corpus, training):
    estimator, clips = GaussianNB(var_smoothing=10), small_corpus.clips
    X = {
        renderer.id: np.array(extract(clips, FEATURE_SETS["mfcc"], condition=renderer, jobs=1), dtype=float)
        for renderer in prepare_conditions(small_corpus, CONDITIONS, seed=3)
    }
    options = {"conditions": CONDITIONS, "training": training, "seed": 3}
    result = evaluate_system(small_corpus, System("mine", "mfcc", estimator), **options)
    assert result.rater == "mine" + f":training={training}" * (training != "clean") + ":seed=3"
    assert result.provenance["training"] == training
    assert list(result.split_conditions()) == CONDITIONS
    for condition, evaluation in result.split_conditions().items():
        names = {"clean": ["clean"], "matched": [condition], "mixed": CONDITIONS}[training]
        assert evaluation.judgements["clip"].tolist() == clips["clip"].tolist()
        for train, test in LeaveOneGroupOut().split(clips, groups=clips["speaker"].tolist()):
            estimator.fit(
                np.vstack([X[name][train] for name in names]), [*clips["emotion"][train]] * len(names)
            )
            actual = evaluation.judgements.filter(like="p_").iloc[test]
            np.testing.assert_allclose(actual, estimator.predict_proba(X[condition][test]), atol=1e-9)


@pytest.mark.parametrize(
    ("system", "options"),
    [
        ("mfcc-ova", {"training": "matched"}),
        ("hmm:mixtures=2", {}),
        ("mfcc-knn", {"normalise_speakers": True}),
        ("mfcc-knn", {"protocol": "holdout"}),
    ],
)
def test_clean_judgements_are_independent_of_other_conditions(small_corpus, system, options):
    emotions = np.random.default_rng(0).permutation(small_corpus.clips["emotion"])
    corpus = assign_columns(small_corpus, emotion=emotions)
    expected = evaluate_system(corpus, system, **options | {"training": "clean"}).judgements
    result = evaluate_system(corpus, system, conditions=CONDITIONS, **options)
    actual = result.split_conditions()["clean"].judgements.drop(columns="condition").reset_index(drop=True)
    pd.testing.assert_frame_equal(actual, expected, check_exact=True)
    assert "corpus_accuracy" not in result.provenance


@pytest.mark.parametrize("options", [{}, {"normalise_speakers": True}, {"training": "mixed"}], ids=str)
def test_judgements_are_independent_of_only_clips(small_corpus, options):
    options, clip_ids = options | {"conditions": ["noise:snr=0,-5"]}, ["s1_fear_1", "s3_anger_2"]
    complete = evaluate_system(small_corpus, "mfcc-knn", **options).judgements
    actual = evaluate_system(small_corpus, "mfcc-knn", only_clips=clip_ids, **options).judgements
    assert actual["condition"].tolist() == ["noise:snr=0"] * 2 + ["noise:snr=-5"] * 2
    pd.testing.assert_frame_equal(actual, complete[complete["clip"].isin(clip_ids)].reset_index(drop=True))


@pytest.mark.parametrize(
    ("training", "training_sizes", "extraction_count"),
    [("clean", [36] * 2, 48 + 2 * 2), ("matched", [36] * 6, 48 * 3), ("mixed", [108] * 2, 48 * 3)],
)
def test_only_needed_fits_and_features_are_computed(small_corpus, training, training_sizes, extraction_count):
    sizes, extractions = [], []

    class RecordingClassifier(DummyClassifier):
        def fit(self, X, y):
            sizes.append(len(X))
            return super().fit(X, y)

    system = System(
        "mine", lambda samples, _rate: extractions.append(1) or samples[:2], RecordingClassifier()
    )
    options = {"conditions": CONDITIONS, "training": training, "only_clips": ["s1_fear_1", "s3_anger_2"]}
    evaluate_system(small_corpus, system, **options)
    assert (sizes, len(extractions)) == (training_sizes, extraction_count)


def test_matched_training_uses_the_votes_of_its_condition(small_corpus):
    clean = small_corpus.clips[["clip"]].assign(response=small_corpus.clips["emotion"], count=1)
    votes = pd.concat([clean, clean.assign(condition="reverse").replace("fear", "awe")])
    options = {"votes": votes, "conditions": ["clean", "reverse"], "only_clips": ["s1_fear_1"]}
    for training, expected in [("clean", ["fear", "fear"]), ("matched", ["fear", "awe"])]:
        result = evaluate_system(small_corpus, "mfcc-knn:k=1:target=votes", training=training, **options)
        assert result.judgements["response"].tolist() == expected


def test_renderer_keeps_its_seed(small_corpus):
    def compute_probabilities(conditions, seed):
        system = System("mine", "mfcc", GaussianNB(var_smoothing=10))
        return evaluate_system(small_corpus, system, conditions=conditions, seed=seed).judgements["p_fear"]

    expected = compute_probabilities(["noise:snr=0"], 1)
    assert compute_probabilities(prepare_conditions(small_corpus, ["noise:snr=0"], seed=1), 2).equals(
        expected
    )
    assert not compute_probabilities(["noise:snr=0"], 2).equals(expected)


def test_manifest_columns_named_like_judgement_columns_are_ignored(small_corpus):
    corpus = assign_columns(small_corpus, condition="studio", source="tape", truth="yes")
    actual, expected = (evaluate_system(each, "mfcc-knn").judgements for each in (corpus, small_corpus))
    pd.testing.assert_frame_equal(actual, expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"conditions": ["echo"]}, "echo"),
        ({"conditions": ["lowpass:hz=90000"]}, "lowpass"),
        ({"training": "matched"}, "needs conditions"),
        ({"conditions": ["reverse"], "training": "noisy"}, "clean, matched, mixed; got 'noisy'"),
    ],
)
def test_invalid_conditions_are_rejected_before_training(small_corpus, options, message):
    with pytest.raises(EngineError, match=message):
        evaluate(small_corpus, ["hmm"], **options)


def test_training_corpus_is_rendered_for_matched_training(small_corpus):
    training_corpus = replace(filter_clips(small_corpus, "speaker >= 's3'"), name="other")
    options = {"protocol": "cross-corpus", "train_on": training_corpus, "conditions": ["noise:snr=-5"]}
    clean, matched = (
        evaluate_system(
            filter_clips(small_corpus, "speaker < 's3'"), "mfcc-knn", training=training, **options
        )
        for training in ("clean", "matched")
    )
    assert len(matched.judgements) == 24
    assert matched.accuracy > clean.accuracy


def test_feature_count_that_depends_on_the_condition_is_rejected(small_corpus):
    features = FeatureSet.from_function(lambda samples, _rate: np.ones(1 + (len(samples) > 1000)))
    with pytest.raises(EngineError, match=r"shape \(2,\) in clean, but \(1,\) in gate:ms=50"):
        evaluate_system(small_corpus, System("mine", features, GaussianNB()), conditions=["gate:ms=50"])
