"""Psychometric functions, their thresholds and the differences between them."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime, brentq
from scipy.special import expit

from analysis import Judgements, psychometric
from analysis.statistics.logistic_curve import fit_logistic_curve
from tests.analysis.experiments import LABELS, LISTENERS, SYSTEM, make_noise_trials, simulate_noise_study

LEVELS = [-12, -6, 0, 6, 12]


def make_votes(accuracies, labels=LABELS[:4]):
    """Return vote counts on 12 clips with exactly these accuracies by condition."""
    rows = [
        (f"C{clip}", labels[clip % len(labels)], condition, labels[(clip + is_wrong) % len(labels)], count)
        for clip in range(12)
        for condition, accuracy in accuracies.items()
        for is_wrong, count in enumerate(np.round(10_000 * np.array([accuracy, 1 - accuracy])).astype(int))
    ]
    return Judgements.from_table(
        pd.DataFrame(rows, columns=["clip", "truth", "condition", "response", "count"])
    )


@pytest.mark.parametrize(
    ("option", "levels", "transform", "steepness"),
    [
        ("noise:snr", [-10, -5, 0, 5, 10], float, 0.4),
        ("reverb:rt60", [0.2, 1, 2, 4], float, -1.5),
        ("vocoder:channels", [1, 2, 4, 16], np.log2, 1.8),
    ],
)
def test_known_curve_is_recovered(option, levels, transform, steepness):
    def predict(x):
        return 0.25 + 0.6 * expit(steepness * (x - 1.3))

    accuracies = {f"{option}={level}": predict(transform(level)) for level in levels}
    row = psychometric(make_votes(accuracies | {"clean": 0.3})).iloc[0]
    threshold = brentq(lambda x: predict(x) - 0.5, -10, 10)
    assert transform(row["threshold"]) == pytest.approx(threshold, abs=0.01)
    assert row["slope"] == pytest.approx((predict(threshold + 1e-6) - 0.5) / 1e-6, rel=0.01)
    assert (row["condition"], row["guessing"]) == (option, 0.25)
    assert row["asymptote"] == pytest.approx(0.85, abs=0.005)


@pytest.mark.parametrize(
    ("accuracies", "side"),
    [
        ([0.6, 0.8, 0.9], "below"),
        ([0.27, 0.3, 0.45], "above"),
        ([0.9, 0.8, 0.6], "above"),
        ([0.45, 0.3, 0.27], "below"),
        ([1, 1, 1], "below"),
        ([0, 0, 0], "above"),
    ],
)
def test_threshold_outside_the_levels_has_only_a_side(accuracies, side):
    row = psychometric(make_votes({f"noise:snr={x}": p for x, p in enumerate(accuracies)})).iloc[0]
    assert row["threshold_side"] == side
    assert row[["threshold", "ci_low", "slope"]].isna().all()


def test_step_has_a_threshold_between_its_levels_and_no_slope():
    row = psychometric(make_votes({"gate:ms=100": 0.2, "gate:ms=200": 0.2, "gate:ms=400": 1})).iloc[0]
    assert 200 < row["threshold"] < 400
    assert np.isnan(row["slope"])


def test_two_labels_have_the_threshold_at_75_percent():
    votes = make_votes({"noise:snr=0": 0.6, "noise:snr=5": 0.75, "noise:snr=10": 0.9}, LABELS[:2])
    assert psychometric(votes).loc[0, ["criterion", "threshold"]].tolist() == pytest.approx(
        [0.75, 5], abs=0.01
    )


def test_two_levels_give_no_curve():
    assert psychometric(make_votes({"clean": 0.9, "noise:snr=0": 0.4, "noise:snr=5": 0.7})).empty


def test_gradients_match_finite_differences_of_the_fit():
    levels, trials = np.array(LEVELS, dtype=float), np.array([50, 80, 60, 70, 40])

    def linearise(proportions):
        curve = fit_logistic_curve(levels, trials * proportions, trials, 0.2)[0]
        return curve.linearise_crossing(0.5, levels, trials)

    proportions = 0.2 + 0.7 * expit(0.3 * levels)
    expected = approx_fprime(proportions, lambda values: [item.value for item in linearise(values)], 1e-3)
    assert np.array([item.gradient for item in linearise(proportions)]) == pytest.approx(expected, 0.02, 2e-3)


def test_systems_are_compared_with_all_listeners_and_each_group():
    table = psychometric(simulate_noise_study(make_noise_trials(20, 40, LEVELS, groups=2), seed=0))
    thresholds = table[table["kind"] != "difference"].set_index(["rater", "group"])["threshold"]
    differences = table[table["kind"] == "difference"]
    assert differences[["rater", "group", "group_b"]].to_numpy().tolist() == [
        ["listeners", "g0", "g1"],
        *(["model", "", group] for group in ("", "g0", "g1")),
    ]
    for row in differences.itertuples():
        expected = thresholds[row.rater, row.group] - thresholds[row.rater_b, row.group_b]
        assert row.threshold == pytest.approx(expected)
    assert differences["p_holm"][1:].min() == pytest.approx(3 * differences["p_value"][1:].min())


def test_intervals_cover_the_true_thresholds():
    """A small version of `python -m benchmarks.inference thresholds`."""
    trials, observers = make_noise_trials(10, 40, LEVELS), (LISTENERS, replace(SYSTEM, asymptote=0.9))
    frames = (simulate_noise_study(trials, seed, observers) for seed in range(20))
    table = pd.concat(psychometric(Judgements.from_table(frame)) for frame in frames)
    listeners, system = (observer.compute_threshold() for observer in observers)
    expected = table["kind"].map({"listener": listeners, "system": system, "difference": system - listeners})
    assert expected.between(table["ci_low"], table["ci_high"]).mean() > 0.88
    errors = (table["threshold"] - expected).abs() / (table["ci_high"] - table["ci_low"])
    assert errors.groupby(table["kind"].to_numpy()).median().min() > 0.08  # 0.15 if the width is exact.
