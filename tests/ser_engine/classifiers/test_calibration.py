import numpy as np
import pytest
from scipy.special import softmax
from sklearn.base import clone
from sklearn.datasets import make_blobs

from ser_engine.classifiers import HmmClassifier, NearestNeighbours, OneVersusAllSvm, SvmTree
from ser_engine.classifiers.calibration import DEFAULT_TEMPERATURE, fit_temperature

CLASSIFIERS = [
    SvmTree(),
    SvmTree([0.01, 1]),
    OneVersusAllSvm(),
    OneVersusAllSvm(1e-4),
    NearestNeighbours(),
    NearestNeighbours(2),
    HmmClassifier(mixtures=2, random_state=0),
    HmmClassifier(mixtures=[1, 2], random_state=0),
    HmmClassifier(mixtures=2, background=True, random_state=0),
]


@pytest.mark.parametrize("temperature", [1e-3, 1, 400])
def test_temperature_of_sampled_labels_is_recovered(temperature):
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(8000, 5))
    labels = rng.multinomial(1, softmax(logits, axis=1)).argmax(axis=1)
    assert fit_temperature(logits * temperature, labels) == pytest.approx(temperature, rel=0.05)


def test_separable_scores_stay_below_certainty():
    temperature = fit_temperature(np.eye(2)[[0, 1] * 2], np.array([0, 1] * 2))
    assert softmax([1 / temperature, 0])[0] == pytest.approx(1 - 0.5 / 5, abs=1e-4)


def test_classes_absent_from_training_are_ignored():
    scores, labels = np.random.default_rng(0).normal(size=(60, 2)), np.arange(60) % 3
    expanded = np.column_stack([scores, np.full(60, -np.inf)])
    assert fit_temperature(expanded, labels) == fit_temperature(scores[labels < 2], labels[labels < 2])
    assert fit_temperature(expanded, np.full(60, 2)) == DEFAULT_TEMPERATURE


@pytest.mark.parametrize("classifier", CLASSIFIERS, ids=repr)
def test_probabilities_are_calibrated_and_preserve_labels(classifier):
    X, y = make_blobs(3600, n_features=4, centers=np.eye(4) * 2, random_state=0)
    plain = clone(classifier).fit(X[:600], y[:600])
    calibrated = clone(classifier).set_params(probability=True).fit(X[:600], y[:600])
    labels, probabilities = plain.predict(X[600:]), calibrated.predict_proba(X[600:])
    assert not hasattr(plain, "predict_proba")
    assert labels.tolist() == calibrated.predict(X[600:]).tolist() == probabilities.argmax(axis=1).tolist()
    assert probabilities.max(axis=1).mean() == pytest.approx((labels == y[600:]).mean(), abs=0.07)


@pytest.mark.parametrize("classifier", CLASSIFIERS, ids=repr)
def test_memorised_noise_gives_no_confidence(classifier):
    X, y = np.random.default_rng(0).normal(size=(400, 80)), np.arange(400) % 4
    calibrated = clone(classifier).set_params(probability=True).fit(X[:200], y[:200])
    probabilities = calibrated.predict_proba(X[200:])
    assert probabilities.max(axis=1).mean() < 0.4
    assert probabilities.argmax(axis=1).tolist() == calibrated.predict(X[200:]).tolist()
