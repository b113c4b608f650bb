import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

from ser_engine.features import FEATURE_SETS, extract
from ser_engine.systems import System
from tests.ser_engine.small_corpora import assign_columns, evaluate_system, filter_clips


def test_built_in_system_gives_probabilities_without_changing_a_label(small_corpus, system):
    emotions = np.random.default_rng(0).permutation(small_corpus.clips["emotion"])
    corpus = assign_columns(small_corpus, emotion=emotions)
    options = {"only_clips": filter_clips(corpus, "speaker == 's2'").clips["clip"]}
    judgements = evaluate_system(corpus, system, **options).judgements
    expected = evaluate_system(corpus, system, probabilities=False, **options).judgements
    probabilities = judgements[[f"p_{emotion}" for emotion in corpus.emotions]]
    pd.testing.assert_frame_equal(judgements.drop(columns=probabilities.columns), expected)
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert probabilities.idxmax(axis=1).tolist() == ("p_" + expected["response"]).tolist()


@pytest.mark.filterwarnings("ignore:Number of classes in training fold")
def test_user_probabilities_match_scikit_learn_when_a_fold_lacks_an_emotion(small_corpus):
    corpus = filter_clips(small_corpus, "emotion != 'boredom' or speaker == 's2'")
    estimator = GaussianNB(var_smoothing=10)
    X = np.array(extract(corpus.clips, FEATURE_SETS["mfcc"], jobs=1), dtype=float)
    y, speakers = corpus.clips["emotion"].tolist(), corpus.clips["speaker"].tolist()
    expected = cross_val_predict(
        estimator, X, y, groups=speakers, cv=LeaveOneGroupOut(), method="predict_proba"
    )
    actual = evaluate_system(corpus, System("mine", "mfcc", estimator)).judgements.filter(like="p_")
    np.testing.assert_allclose(actual, expected)


class UnnormalisedClassifier(DummyClassifier):
    def predict_proba(self, X):
        return 2 * super().predict_proba(X)


@pytest.mark.parametrize(("estimator", "has_note"), [(SVC(), False), (UnnormalisedClassifier(), True)])
def test_missing_or_invalid_probabilities_leave_only_labels(small_corpus, estimator, has_note, caplog):
    judgements = evaluate_system(small_corpus, System("mine", "mfcc", estimator)).judgements
    assert list(judgements) == ["clip", "truth", "response", "speaker"]
    assert ("mine has no probabilities" in caplog.text) == has_note


class PretrainedClassifier(DummyClassifier):
    def fit(self, X, y):
        return super().fit(X, ["surprise"] * len(y))


def test_response_outside_the_emotions_is_kept_and_wrong(small_corpus):
    result = evaluate_system(small_corpus, System("mine", "mfcc", PretrainedClassifier()))
    assert (set(result.judgements["response"]), result.accuracy) == ({"surprise"}, 0)
    assert result.judgements[["p_anger", "p_surprise"]].mean().tolist() == [0, 1]
