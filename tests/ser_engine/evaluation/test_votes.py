from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from ser_engine.classifiers import VoteRegression
from ser_engine.errors import EngineError
from ser_engine.evaluation import evaluate
from ser_engine.evaluation.votes import find_majority_labels
from ser_engine.models import Model
from ser_engine.systems import System
from tests.ser_engine.small_corpora import assign_columns, evaluate_system, filter_clips, get_responses

HEARD_AS = {"anger": "fear", "boredom": "neutral", "disgust": "disgust", "fear": "anger"}
REGRESSION = System("shares", "mfcc", VoteRegression(C=64), target="votes")


@pytest.fixture
def votes(small_corpus):
    """Per clip: 6 votes for `HEARD_AS`, 2 for the intended emotion and 9 undecided."""
    rows = [
        (clip, response, count)
        for clip, emotion in small_corpus.clips[["clip", "emotion"]].to_numpy()
        for response, count in [(HEARD_AS[emotion], 6), (emotion, 2), ("undecided", 9)]
    ]
    return pd.DataFrame(rows, columns=["clip", "response", "count"])


def draw_votes(corpus, seed):
    index = pd.MultiIndex.from_product([corpus.clips["clip"], corpus.emotions], names=["clip", "response"])
    return pd.DataFrame({"count": np.random.default_rng(seed).poisson(1, len(index))}, index).reset_index()


@pytest.mark.parametrize("system", ["mfcc-knn:target=votes", "hmm:mixtures=2:target=votes", REGRESSION])
def test_system_predicts_what_listeners_hear(small_corpus, votes, system):
    result = evaluate_system(small_corpus, system, votes=votes)
    assert (result.judgements["response"] == result.judgements["truth"].map(HEARD_AS)).mean() > 0.9
    assert result.rater == getattr(system, "name", system)
    assert (result.provenance["target"], result.provenance["settings"]["votes"]) == ("votes", 48 * 8)
    assert list(result.judgements.filter(like="p_")) == [f"p_{name}" for name in [*HEARD_AS, "neutral"]]


def test_counts_reach_the_last_step_of_a_pipeline(small_corpus, votes):
    system = replace(REGRESSION, estimator=make_pipeline(StandardScaler(), VoteRegression(C=64)))
    anger = evaluate_system(small_corpus, system, votes=votes).judgements.query("truth == 'anger'")
    np.testing.assert_allclose(anger[["p_anger", "p_fear"]].mean(), [0.25, 0.75], atol=0.06)


@pytest.mark.parametrize("protocol", ["speaker-out", "speaker-kfold", "cross-corpus"])
@pytest.mark.parametrize(
    "system",
    ["mfcc-knn:target=votes", replace(REGRESSION, estimator=VoteRegression())],
    ids=["labels", "counts"],
)
def test_no_vote_on_a_test_speaker_reaches_training(small_corpus, system, protocol):
    corpus = assign_columns(small_corpus, corpus=np.where(small_corpus.clips["speaker"] == "s2", "A", "B"))
    votes, other_votes = draw_votes(corpus, 0), draw_votes(corpus, 1)

    def evaluate_with_changed_votes(speaker):
        is_changed = votes["clip"].str.startswith(speaker)
        changed = pd.concat([votes[~is_changed], other_votes[is_changed].replace("fear", "awe")])
        options = {"votes": changed, "protocol": protocol, "only_clips": ["s2_fear_1", "s2_anger_2"]}
        return evaluate_system(corpus, system, **options).judgements

    expected = evaluate_with_changed_votes("nobody")
    pd.testing.assert_frame_equal(evaluate_with_changed_votes("s2"), expected, check_exact=True)
    assert not evaluate_with_changed_votes("s1")[expected.columns].equals(expected)


@pytest.mark.parametrize("protocol", ["sample-out", "speaker-dependent", "kfold", "holdout"])
def test_protocols_that_train_on_test_speakers_are_rejected(small_corpus, votes, protocol):
    with pytest.raises(EngineError, match="votes for its test speakers") as error:
        evaluate(small_corpus, [REGRESSION], votes=votes, protocol=protocol)
    assert error.value.parameters == {"protocol": "speaker-kfold"}


def test_corpus_without_speakers_trains_on_votes_under_kfold(small_corpus, votes):
    corpus = assign_columns(small_corpus, speaker="")
    result = evaluate_system(corpus, "mfcc-knn:k=1:target=votes", votes=votes, protocol="kfold")
    assert get_responses(result)["s1_boredom_1"] == "neutral"


def test_votes_do_not_affect_other_systems(small_corpus, votes):
    with_votes, without = (evaluate_system(small_corpus, "mfcc-knn", votes=value) for value in (votes, None))
    pd.testing.assert_frame_equal(with_votes.judgements, without.judgements)
    assert with_votes.provenance == without.provenance
    assert without.provenance["target"] == "truth"


def test_training_omits_clips_without_decided_votes_and_unselected_emotions(small_corpus):
    rows = [
        ("s1_anger_1", "Angry", 3, None),
        ("s1_anger_1", "anger", 1, "clean"),
        ("s1_anger_1", "disgust", 50, ""),
        ("s1_anger_2", "fear", 50, "reverse"),
        ("s1_fear_1", "undecided", 5, ""),
        ("s1_fear_2", "calm", 1, ""),
        ("absent", "awe", 1, ""),
    ]
    votes = pd.DataFrame(rows, columns=["clip", "response", "count", "condition"])
    system = System("prior", "mfcc", DummyClassifier(), target="votes")
    model = Model.train(small_corpus, system, emotions=["anger", "fear"], votes=votes, jobs=1)
    assert dict(zip(model.emotions, model.estimator.class_prior_, strict=True)) == {"anger": 0.5, "calm": 0.5}
    assert (model.provenance["settings"]["votes"], model.provenance["settings"]["voted_stimuli"]) == (5, 2)


def test_votes_of_a_training_corpus_may_spell_emotions_differently(small_corpus, votes):
    training_corpus = replace(filter_clips(small_corpus, "speaker >= 's3'"), name="other")
    emotions = training_corpus.clips["emotion"].replace("anger", "angry")
    options = {"train_on": assign_columns(training_corpus, emotion=emotions), "protocol": "cross-corpus"}
    test_corpus = filter_clips(small_corpus, "speaker < 's3'")
    result = evaluate_system(test_corpus, REGRESSION, votes=votes.replace("anger", "angry"), **options)
    assert get_responses(result)["s1_fear_1"] == "anger"


def test_tied_votes_go_to_the_rarer_label():
    counts = pd.DataFrame({"anger": [2, 9, 0], "fear": [2, 0, 1], "sadness": [1, 0, 1]})
    assert find_majority_labels(counts).tolist() == ["fear", "anger", "sadness"]


@pytest.mark.parametrize(
    ("modify", "message"),
    [
        (lambda _votes: None, "Set votes"),
        (lambda votes: votes.drop(columns="count"), "columns clip, response, count"),
        (lambda votes: votes.assign(count=-1), ">= 0; got -1"),
        (lambda votes: votes.assign(count="many"), "got 'many'"),
        (lambda votes: votes.iloc[:0], "has no votes"),
        (lambda votes: votes.assign(response="undecided"), "has no votes"),
        (lambda votes: votes.assign(response="fear"), "votes only for fear"),
        (lambda votes: votes.assign(condition="reverse"), r"\(clean\) .* has no votes"),
        (lambda votes: votes[votes["clip"].str.startswith("s3")], "for s3_anger_1.* has no votes"),
    ],
)
def test_unusable_votes_are_rejected_before_training(small_corpus, votes, modify, message):
    with pytest.raises(EngineError, match=message):
        evaluate(small_corpus, [REGRESSION], votes=modify(votes))
