"""The weighted bootstrap, against one that copies listeners and clips and scores each pair separately."""

from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from sklearn.metrics import cohen_kappa_score

import analysis
from analysis.simulation import make_synthetic_clips
from analysis.statistics import comparison
from analysis.statistics.pair_means import PAIR_STATISTICS, make_mean_statistic, make_pooled_statistic
from analysis.statistics.resampling import Draws
from tests.analysis.tables import judgement_tables, make_judgements, pivot_responses

SYSTEM = "simulated-system-1"


def select_system(table, system=SYSTEM):
    return table[table["system"] == system].set_index(["statistic", "of"])


def score_pair(truth, responses_a, responses_b):
    """Return agreement, kappa, error consistency and the same-mistake rate of two arrays of responses."""
    is_shared = pd.notna(responses_a) & pd.notna(responses_b)
    truth, responses_a, responses_b = truth[is_shared], responses_a[is_shared], responses_b[is_shared]
    is_joint_error = (
        (responses_a != truth)
        & (responses_b != truth)
        & (responses_a != "undecided")
        & (responses_b != "undecided")
    )
    consistency = cohen_kappa_score(responses_a == truth, responses_b == truth)
    return [
        np.mean(responses_a == responses_b),
        cohen_kappa_score(responses_a, responses_b),
        consistency,
        np.mean((responses_a == responses_b)[is_joint_error]),
    ]


@pytest.fixture(scope="module")
def resample():
    """A study with missing responses, one draw from it as weights, and the same draw as copies."""
    frame = analysis.simulate(4, clips_each=60, population=analysis.Population(listener_accuracy=0.5))
    data = analysis.Judgements.of(frame)
    listeners, clips = [0, 0, 1, 3], np.random.default_rng(1).integers(70, size=70)
    draws = Draws(
        np.bincount([*listeners, 4])[:, None] * 1.0, np.bincount(clips, minlength=70)[:, None] * 1.0
    )
    responses = pivot_responses(frame).to_numpy()[clips].T
    return data, draws, listeners, data.clips["truth"].to_numpy()[clips], responses


def test_mean_over_pairs_excludes_pairs_of_copies(resample):
    data, draws, listeners, truth, responses = resample
    expected = [
        score_pair(truth, responses[a], responses[b]) for a, b in combinations(listeners, 2) if a != b
    ]
    statistic = make_mean_statistic(data, *np.triu_indices(4, 1))
    assert statistic(draws)[:4, 0] == pytest.approx(np.mean(expected, axis=0))


@pytest.mark.parametrize("system", [None, 4])
def test_pooled_statistic_equals_one_concatenated_table(resample, system):
    data, draws, listeners, truth, responses = resample
    pairs = (
        [(a, system) for a in listeners]
        if system
        else [(a, b) for a, b in permutations(listeners, 2) if a != b]
    )
    responses_a, responses_b = (np.concatenate(responses[list(side)]) for side in zip(*pairs, strict=True))
    expected = score_pair(np.tile(truth, len(pairs)), responses_a, responses_b)
    assert make_pooled_statistic(data, system)(draws)[:4, 0] == pytest.approx(expected)


@settings(max_examples=20)
@given(judgement_tables(listeners=(2, 4), systems=(1, 2), clips=(30, 40)))
def test_estimates_are_means_of_the_pairs_on_the_systems_clips(frame):
    system_clip_rows = frame[frame["clip"].isin(frame.loc[frame["rater"] == "system0", "clip"])]
    actual = (
        select_system(analysis.compare(frame, resamples=4), "system0")["estimate"]
        .unstack()
        .loc[PAIR_STATISTICS]
    )
    for side, rows, partner in [("system", frame, "system0"), ("listeners", system_clip_rows, "listener")]:
        pairs = analysis.pairs(rows)
        pairs = pairs[(pairs["n"] >= 10) & pairs["rater_a"].str.startswith("listener")]
        expected = pairs.loc[pairs["rater_b"].str.startswith(partner), PAIR_STATISTICS].mean()
        assert actual[side].tolist() == pytest.approx(expected.tolist(), abs=1e-6, nan_ok=True)


def test_accuracy_is_compared_on_the_clips_that_both_answered():
    frame = make_judgements("aaaaaa", ann="aab?--", bob="aaaab-", system="-abaab")
    for decided_only, expected in {
        False: [(2 / 3 + 3 / 4) / 2, (1 / 3 + 3 / 4) / 2],
        True: [5 / 8, 5 / 8],
    }.items():
        actual = select_system(analysis.compare(frame, decided_only=decided_only), "system").loc["accuracy"]
        assert actual["estimate"].tolist() == pytest.approx([*expected, expected[0] - expected[1]])


def test_interval_matches_a_naive_crossed_bootstrap():
    frame = analysis.simulate(10)
    correct = pivot_responses(frame.assign(response=frame["response"] == frame["truth"])).to_numpy(
        dtype=float
    )
    differences, rng = correct[:, 10:] - correct[:, :10], np.random.default_rng(5)
    means = [
        differences[np.ix_(rng.integers(70, size=70), rng.integers(10, size=10))].mean()
        for _ in range(20_000)
    ]
    table = analysis.compare(frame.drop(columns="speaker"), resamples=20_000)
    actual = select_system(table).loc[("accuracy", "difference"), ["ci_low", "ci_high"]]
    assert actual.tolist() == pytest.approx(np.percentile(means, [2.5, 97.5]).tolist(), abs=0.006)


def test_speaker_interval_matches_a_t_interval_of_speaker_means():
    frame = analysis.simulate(3, population=analysis.Population(speaker_spread=2))
    system_rows = frame[frame["kind"] == "system"]
    means = (system_rows["response"] == system_rows["truth"]).groupby(system_rows["speaker"]).mean()
    actual = select_system(analysis.compare(frame)).loc["accuracy", "system"]
    assert actual["speaker_ci_high"] - actual["estimate"] == pytest.approx(2.262 * means.sem(), rel=0.1)


def test_seed_determines_the_intervals():
    frame = analysis.simulate(5)
    first, repeated, reseeded = (analysis.compare(frame, seed=seed, resamples=100) for seed in (1, 1, 2))
    assert first.equals(repeated)
    assert first["estimate"].equals(reseeded["estimate"])
    assert not first["ci_low"].equals(reseeded["ci_low"])


def test_sampling_pairs_preserves_the_estimate_and_approximates_the_interval(monkeypatch):
    frame = analysis.simulate(50, systems=0).drop(columns="speaker")
    all_pairs = analysis.listener_agreement(frame, resamples=500)
    monkeypatch.setattr(comparison, "MAX_RESAMPLED_PAIRS", 600)
    sample = analysis.listener_agreement(frame, resamples=500)
    assert sample["estimate"].tolist() == pytest.approx(all_pairs["estimate"].tolist())
    assert sample["ci_low"].tolist() == pytest.approx(all_pairs["ci_low"].tolist(), abs=0.015)


def test_sparse_design_estimates_the_agreement_of_a_complete_design():
    clips = make_synthetic_clips(700, speakers=1)
    sparse, complete = analysis.simulate(400, clips, clips_each=30), analysis.simulate(30, clips)
    assert comparison.is_sparse_design(analysis.Judgements.of(sparse))
    assert not comparison.is_sparse_design(analysis.Judgements.of(complete))
    actual, expected = (
        analysis.listener_agreement(frame, resamples=4)["estimate"] for frame in (sparse, complete)
    )
    assert actual.tolist() == pytest.approx(expected.tolist(), abs=0.05)
