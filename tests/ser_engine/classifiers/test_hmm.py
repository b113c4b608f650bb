import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ser_engine.classifiers import HmmClassifier, markov
from tests.support import import_optional


def make_sequences(lengths, seed=0, slope=3.0, offset=0.0):
    rng = np.random.default_rng(seed)
    return [rng.normal(offset, 1, (n, 3)) + slope * np.linspace(-1, 1, n)[:, None] for n in lengths]


def convert_to_hmmlearn(model, **parameters):
    states, mixtures, features = model.means.shape
    reference = import_optional("hmmlearn.hmm").GMMHMM(states, mixtures, init_params="", **parameters)
    reference.n_features, reference.startprob_ = features, np.eye(states)[0]
    reference.transmat_ = np.array([[model.self_transition, 1 - model.self_transition], [0, 1]])[
        :states, :states
    ]
    reference.weights_, reference.means_, reference.covars_ = (array.copy() for array in model[:3])
    return reference


@given(st.integers(1, 2), st.integers(1, 9), st.lists(st.integers(1, 700), min_size=1, max_size=5))
def test_likelihoods_match_hmmlearn(states, mixtures, lengths):
    model = markov.train_hmm(make_sequences([40, 60, 25]), states, mixtures, iterations=3, seed=0)
    test_sequences = make_sequences(lengths, seed=1)
    expected = [convert_to_hmmlearn(model).score(sequence) for sequence in test_sequences]
    np.testing.assert_allclose(
        markov.compute_log_likelihoods([model], test_sequences)[:, 0], expected, rtol=1e-5
    )


@pytest.mark.parametrize("states", [1, 2])
def test_baum_welch_step_matches_hmmlearn(states):
    sequences = make_sequences([900, 300, 1, 500, 40])
    initial_model = markov.initialise_hmm(sequences, states, 3, seed=0)
    reference = convert_to_hmmlearn(initial_model, n_iter=1, params="tmcw").fit(
        np.vstack(sequences), list(map(len, sequences))
    )
    actual = markov.run_baum_welch(initial_model, sequences, 1, floor=0)
    np.testing.assert_allclose(actual.weights, reference.weights_, atol=1e-5)
    np.testing.assert_allclose(actual.means, reference.means_, atol=1e-4)
    # hmmlearn computes the variances around the previous means.
    np.testing.assert_allclose(
        actual.variances + (actual.means - initial_model.means) ** 2, reference.covars_, rtol=1e-4
    )
    assert actual.self_transition == pytest.approx(reference.transmat_[0, 0])


@pytest.mark.parametrize("offset", [0, 10_000])
@pytest.mark.parametrize("states", [1, 2])
def test_every_iteration_increases_the_likelihood(states, offset):
    sequences = make_sequences([200] * 8, offset=offset)
    models = [markov.train_hmm(sequences, states, 4, iterations, seed=0) for iterations in range(8)]
    assert (np.diff(markov.compute_log_likelihoods(models, sequences).sum(axis=0)) > 0).all()


@pytest.mark.parametrize("states", [1, 2])
@pytest.mark.parametrize("sequences", [[np.ones((1, 3))], [np.zeros((50, 3))], make_sequences([2, 3])])
def test_likelihood_is_finite_with_more_mixtures_than_frames(states, sequences):
    model = markov.train_hmm(sequences, states, 64, iterations=15, seed=0)
    assert np.isfinite(markov.compute_log_likelihoods([model], make_sequences([10]))).all()


@pytest.mark.parametrize("value", [0.1, 12345.678])
def test_constant_feature_does_not_change_likelihood_ratios(value):
    X, y = make_sequences([30] * 6), [*"ab"] * 3
    extended = [np.insert(frames, 0, value, axis=1) for frames in X]
    actual, expected = (
        np.diff(HmmClassifier(mixtures=2, random_state=0).fit(data, y).score_classes(data))
        for data in (extended, X)
    )
    np.testing.assert_allclose(actual, expected, atol=1e-2)


def test_distant_model_does_not_affect_another_models_likelihoods():
    sequences = make_sequences([50, 20])
    near, far = (markov.train_hmm(make_sequences([90], offset=offset), 1, 2, 2, 0) for offset in (0, 1e5))
    np.testing.assert_array_equal(
        markov.compute_log_likelihoods([far, near], sequences)[:, 1:],
        markov.compute_log_likelihoods([near], sequences),
    )


@pytest.mark.parametrize("states", [1, 2])
def test_subsampled_training_reaches_the_likelihood_of_full_training(states):
    models = [markov.train_hmm(make_sequences([200] * 20), states, 4, 15, 0, flag) for flag in (False, True)]
    full, subsampled = markov.compute_log_likelihoods(models, make_sequences([200] * 5, seed=1)).sum(axis=0)
    assert subsampled != full
    assert subsampled == pytest.approx(full, rel=0.005)


def test_search_selects_two_states_for_ordered_sequences():
    X = make_sequences([30] * 12) + make_sequences([30] * 12, seed=1, slope=-3)
    y = ["rising"] * 12 + ["falling"] * 12
    fitted = HmmClassifier(states=(1, 2), mixtures=2, random_state=0).fit(X, y)
    assert fitted.states_ == 2
    assert fitted.predict(make_sequences([50], 5) + make_sequences([9], 6, slope=-3)).tolist() == [
        "rising",
        "falling",
    ]


def test_background_model_is_trained_on_the_other_classes():
    X, y = make_sequences([30] * 9), np.array([*"abc"] * 3)

    def compute_scores(labels, **parameters):
        return HmmClassifier(mixtures=2, random_state=0, **parameters).fit(X, labels).score_classes(X)

    class_scores, rest_scores = compute_scores(np.where(y == "a", "a", "rest")).T
    np.testing.assert_allclose(compute_scores(y, background=True)[:, 0], class_scores - rest_scores)


@pytest.mark.parametrize("invalid_sequence", [np.ones((0, 3)), np.ones((4, 2)), np.full((4, 3), np.nan)])
def test_invalid_sequence_is_named(invalid_sequence):
    with pytest.raises(ValueError, match=r"X\[1\] must be"):
        HmmClassifier().fit([np.ones((4, 3)), invalid_sequence], ["a", "b"])
