from dataclasses import replace

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator

from ser_engine.conditions import prepare_conditions
from ser_engine.errors import EngineError
from ser_engine.evaluation import evaluate
from ser_engine.systems import FrozenSystem, System
from tests.ser_engine.small_corpora import assign_columns, evaluate_system, filter_clips

SHARES = {"ANG": 0.2, "Bored": 0.1, "joy": 0.4, "rage": 0.25, "dis": 0.05}


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("EARBENCH_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def corpus(small_corpus):
    """Twelve clips of one speaker, which speaker-out cannot split."""
    return filter_clips(small_corpus, "speaker == 's1'")


class Service:
    """Records its requests, and fails after `request_limit` of them."""

    def __init__(self, request_limit=np.inf):
        self.requests, self.request_limit = [], request_limit

    def __call__(self, samples, rate):
        if len(self.requests) >= self.request_limit:
            raise ConnectionError("quota exceeded")
        self.requests.append((samples.copy(), rate))
        return "Angry" if samples[100] > 0 else "fear"


def create_constant_system(answer, **options):
    return FrozenSystem("constant", lambda _samples, _rate: answer, **options)


def test_function_hears_each_stimulus_of_each_condition(corpus):
    service, conditions = Service(), ["clean", "noise:snr=0"]
    result = evaluate_system(corpus, FrozenSystem("service", service), conditions=conditions, seed=3, jobs=2)
    clips = corpus.clips[["path", "audio_sha256", "speaker"]].to_numpy()
    stimuli = [
        item.render(*clip) for item in prepare_conditions(corpus, conditions, seed=3) for clip in clips
    ]
    np.testing.assert_equal(service.requests, stimuli)
    assert result.judgements["response"].tolist() == ["anger" if x[100] > 0 else "fear" for x, _ in stimuli]
    assert result.judgements["condition"].tolist() == np.repeat(conditions, 12).tolist()
    assert result.judgements["clip"].tolist() == corpus.clips["clip"].tolist() * 2
    assert result.rater == "service:seed=3"
    assert not {"corpus_accuracy", "missing_labels"} & set(result.provenance)


def test_protocol_is_never_that_of_the_trained_systems(small_corpus):
    options = {"protocol": "kfold", "normalise_speakers": True, "only_clips": ["s1_fear_1"], "jobs": 1}
    frozen, trained = evaluate(
        small_corpus, [FrozenSystem("service", service := Service()), "mfcc-knn"], **options
    )
    assert (frozen.rater, frozen.protocol) == ("service", "pretrained, training unknown")
    assert trained.protocol == "kfold, normalised per speaker"
    assert len(service.requests) == len(frozen.judgements) == 1


def test_classifier_in_a_frozen_estimator_is_not_speaker_out(small_corpus):
    estimator = FrozenEstimator(DummyClassifier().fit([[0]], ["fear"]))
    result = evaluate_system(small_corpus, System("fitted", "mfcc", estimator))
    assert result.protocol == "pretrained, training unknown"


def test_interrupted_run_resumes_and_each_version_is_asked_once(corpus):
    system = FrozenSystem("service", service := Service(request_limit=5), version="1")
    with pytest.raises(
        EngineError, match=r"(?s)\.wav, failed at .*test_frozen.py.*quota exceeded.*are cached"
    ):
        evaluate_system(corpus, system)
    service.request_limit = np.inf
    expected = evaluate_system(corpus, FrozenSystem("service", Service())).judgements
    for changes, request_count in [
        ({}, 12),
        ({"labels": {"a": "b"}}, 12),
        ({"version": "2"}, 24),
        ({"name": "b"}, 36),
    ]:
        assert evaluate_system(corpus, replace(system, **changes)).judgements.equals(expected)
        assert len(service.requests) == request_count


def test_function_without_a_version_is_asked_on_every_run(corpus):
    system = FrozenSystem("service", service := Service())
    for _ in range(2):
        evaluate_system(corpus, system)
    assert len(service.requests) == 24


def test_changed_code_with_the_same_version_keeps_the_answers_and_warns(corpus, caplog):
    evaluate_system(corpus, FrozenSystem("service", lambda *_: "anger", version="1"))
    assert not caplog.text
    result = evaluate_system(corpus, FrozenSystem("service", lambda *_: "fear", version="1"))
    assert set(result.judgements["response"]) == {"anger"}
    assert caplog.text.count("change its version") == 1


def test_unwritable_cache_warns(corpus, tmp_path, caplog):
    (tmp_path / "cache").touch()
    assert len(evaluate_system(corpus, create_constant_system("anger", version="1")).judgements) == 12
    assert caplog.text.count("cannot be cached") == 1


@pytest.mark.parametrize(
    ("options", "response", "expected"),
    [
        ({}, "joy", {"anger": 0.2, "boredom": 0.1, "disgust": 0.05, "fear": 0, "joy": 0.4, "rage": 0.25}),
        (
            {"labels": {"Rage": "angry"}},
            "anger",
            {"anger": 0.45, "boredom": 0.1, "disgust": 0.05, "fear": 0, "joy": 0.4},
        ),
        ({"restrict": True}, "anger", {"anger": 4 / 7, "boredom": 2 / 7, "disgust": 1 / 7, "fear": 0}),
    ],
)
def test_labels_are_mapped_summed_and_restricted(corpus, options, response, expected):
    result = evaluate_system(corpus, create_constant_system(SHARES, **options))
    assert set(result.judgements["response"]) == {response}
    actual = result.judgements.filter(like="p_").iloc[0].rename(lambda name: name[2:]).to_dict()
    assert actual == pytest.approx(expected)
    assert result.provenance["missing_labels"] == ["fear"]
    assert any("joy (12)" in note for note in result.provenance["notes"]) == (response == "joy")


def test_labels_take_the_spelling_of_the_corpus(corpus):
    corpus = assign_columns(corpus, emotion=corpus.clips["emotion"].replace("anger", "angry"))
    assert evaluate_system(corpus, create_constant_system("Anger")).accuracy == 0.25


def test_restricted_answer_without_any_choice_is_undecided(corpus):
    result = evaluate_system(corpus, create_constant_system({"joy": 1.0}, restrict=True))
    assert result.judgements.iloc[0][["response", "p_anger"]].tolist() == ["undecided", 0.25]


def test_mixed_answers_keep_only_labels(corpus):
    answers = iter(["fear", *[{"anger": 0.9, "fear": 0.1}] * 11])
    result = evaluate_system(corpus, FrozenSystem("mixed", lambda *_: next(answers)))
    assert result.judgements.columns.tolist() == ["clip", "truth", "response", "speaker"]
    assert result.judgements["response"].tolist() == ["fear", *["anger"] * 11]
    assert "no probabilities" in result.provenance["notes"][0]


@pytest.mark.parametrize(
    "answer",
    [None, " ", 3, {}, {"anger": 0.5}, {"anger": np.nan}, {"a": 2, "b": -1}, {0: 1.0}, np.ones(2) / 2],
)
def test_invalid_answer_is_refused_and_not_cached(corpus, answer):
    with pytest.raises(EngineError, match=r"s1_anger_\d\.wav, returned .* expected a label"):
        evaluate_system(corpus, create_constant_system(answer, version="1"))
    assert evaluate_system(corpus, create_constant_system("fear", version="1")).accuracy == 0.25


def test_two_functions_with_one_name_are_refused(corpus):
    with pytest.raises(EngineError, match="Two different systems"):
        evaluate(corpus, [create_constant_system("anger"), create_constant_system("fear")])
