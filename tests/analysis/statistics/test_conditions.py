"""Statistics of designs with conditions, lists, link groups and retest trials."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import binomtest, chi2
from sklearn.metrics import balanced_accuracy_score, cohen_kappa_score, precision_recall_fscore_support
from statsmodels.stats.inter_rater import fleiss_kappa

import analysis
from analysis.statistics.condition_series import find_condition_series
from tests.analysis.tables import approx, count_votes, make_judgements, simulate_conditions

ACCURACIES = {"clean": 0.85, "noise:snr=0": 0.55, "noise:snr=-5": 0.3}


@pytest.fixture(scope="module")
def study():
    frame = simulate_conditions(ACCURACIES, listeners=12)
    return frame.assign(group=frame["rater"].map({f"listener{i}": "ab"[i // 6] for i in range(12)}))


@pytest.fixture(scope="module")
def condition_table(study):
    return analysis.per_condition(study).set_index(["rater", "level", "group", "emotion"]).sort_index()


def test_rates_in_each_condition_match_sklearn(study, condition_table):
    raters = study["rater"].mask(study["kind"] == "listener", "listeners")
    for (rater, level), rows in study.groupby([raters, "condition"]):
        correct = rows["truth"] == rows["response"]
        precision, recall, _, support = precision_recall_fscore_support(
            rows["truth"], rows["response"], average=None
        )
        total, *emotions = condition_table.loc[rater, level, ""].itertuples()
        assert (total.n, total.correct) == (len(rows), correct.sum())
        assert total.accuracy == approx(correct.groupby(rows["rater"]).mean().mean())
        assert total.uar == approx(balanced_accuracy_score(rows["truth"], rows["response"]))
        assert total.unbiased_hit_rate == approx(np.mean(precision * recall))
        actual = [[row.n, row.accuracy, row.unbiased_hit_rate] for row in emotions]
        assert np.array(actual) == approx(np.column_stack([support, recall, precision * recall]))
        if rater != "listeners":
            wilson = binomtest(correct.sum(), len(rows)).proportion_ci(method="wilson")
            assert [total.ci_low, total.ci_high] == approx([*wilson])


def test_each_group_has_a_row_in_each_condition(study, condition_table):
    for (level, group), rows in study.groupby(["condition", "group"]):
        row = condition_table.loc["listeners", level, group, ""]
        expected = (rows["truth"] == rows["response"]).groupby(rows["rater"]).mean().mean()
        assert [row["listeners"], row["accuracy"]] == approx([6, expected])


def test_listeners_interval_matches_that_of_the_condition_alone(study, condition_table):
    expected = analysis.listener_accuracy(study[study["condition"] == "noise:snr=0"]).iloc[0]
    actual, bounds = condition_table.loc["listeners", "noise:snr=0", "", ""], ["ci_low", "ci_high"]
    assert actual[bounds].tolist() == pytest.approx(expected[bounds].tolist(), abs=0.01)


def test_vote_counts_give_the_pooled_rates(study, condition_table):
    actual = analysis.per_condition(count_votes(study), resamples=4).query("kind == 'listener'")
    expected = condition_table.loc["listeners"].xs("", level="group")
    actual = actual.set_index(["level", "emotion"]).loc[expected.index]
    columns = ["n", "correct", "uar", "unbiased_hit_rate"]
    assert actual[columns].to_numpy() == approx(expected[columns].to_numpy())
    assert actual["accuracy"].tolist() == approx((expected["correct"] / expected["n"]).tolist())
    assert actual["listeners"].isna().all()


def test_pairs_are_over_shared_stimuli(study):
    responses = study.pivot(index=["clip", "condition"], columns="rater", values="response")
    table = analysis.pairs(study)
    assert (
        len(table) == 3 * 6 + 12 * 2 + 1
    )  # Listeners of one rotation, each with each system, and the systems.
    for pair in table.itertuples():
        shared = responses[[pair.rater_a, pair.rater_b]].dropna().to_numpy()
        assert [pair.n, pair.kappa] == approx([len(shared), cohen_kappa_score(*shared.T)])


def test_identical_conditions_do_not_narrow_any_interval():
    single = analysis.simulate(3, systems=2).drop(columns="speaker")
    repeated = pd.concat([single.assign(condition=f"noise:snr={level}") for level in range(4)])
    for statistic, columns, tolerance in [
        (analysis.accuracy, ["accuracy", "ci_low", "ci_high"], 0.03),  # Percentiles against Wilson's.
        (analysis.pairs, ["kappa", "se"], 1e-9),
        (analysis.agreement_with_panel, ["kappa", "se"], 1e-9),
        (lambda frame: analysis.compare(frame, resamples=100), ["estimate", "ci_low", "ci_high"], 1e-5),
    ]:
        expected, actual = (statistic(frame)[columns].to_numpy() for frame in (single, repeated))
        assert actual == pytest.approx(expected, abs=tolerance)


def test_clustered_mcnemar_matches_a_generalised_estimating_equation(study):
    rows = study[study["kind"] == "system"]
    hits = (rows["response"] == rows["truth"]).groupby([rows["clip"], rows["condition"], rows["rater"]]).sum()
    differences = hits.unstack().diff(axis="columns")["system1"]
    clusters = pd.factorize(differences.index.get_level_values("clip"))[0]
    # The sandwich variance is about the mean; McNemar's is about 0, which adds Σd² / n_clusters.
    fit = sm.GEE(differences.to_numpy(float), np.ones((len(differences), 1)), clusters).fit()
    variance = (fit.bse[0] * len(differences)) ** 2 + differences.sum() ** 2 / 70
    assert analysis.pairs(rows)["mcnemar_p"][0] == approx(chi2.sf(differences.sum() ** 2 / variance, 1))


@pytest.mark.parametrize(
    "statistic",
    [
        *(analysis.accuracy, analysis.per_emotion, analysis.confusion, analysis.per_speaker),
        *(analysis.pairs, analysis.listeners_with_systems, analysis.agreement_with_panel),
        *(analysis.reliability, analysis.listener_accuracy, analysis.listener_agreement, analysis.compare),
        analysis.per_group,
    ],
)
def test_pooled_table_counts_its_conditions(statistic):
    frame = make_judgements("ab", ann="ab", bob="aa", cy="ba", di="ab", ed="bb", system="bb")
    frame = frame.assign(speaker="03", group="control")
    assert "pooled_conditions" not in statistic(frame)
    repeated = pd.concat([frame.assign(condition=condition) for condition in ACCURACIES])
    assert set(statistic(repeated)["pooled_conditions"]) == {3}


def test_each_stimulus_has_its_own_majority_and_distribution():
    frame = pd.concat(
        [
            make_judgements("a", ann="a", bob="a").assign(condition="clean"),
            make_judgements("a", cat="b", dan="b").assign(condition="reverse"),
        ]
    )
    expected = [["clean", "anger"], ["reverse", "boredom"]]
    assert analysis.panel(frame)[["condition", "response"]].to_numpy().tolist() == expected
    assert analysis.per_clip(frame)[["condition", "panel"]].to_numpy().tolist() == expected


def test_fleiss_kappa_of_several_lists_is_that_of_their_votes():
    frame = make_judgements("abab", ann="ab--", bob="aa--", cat="--ab", dan="--ab").assign(included=True)
    frame["list"] = np.where(frame["clip"] < "c002", "1", "2")
    expected = fleiss_kappa(pd.crosstab(frame["clip"], frame["response"]).to_numpy())
    assert analysis.reliability(frame).loc[0, ["listeners", "value"]].tolist() == approx([4, expected])


def test_retest_trials_give_agreement_with_oneself_and_enter_nothing_else():
    first = make_judgements("aabb", ann="aab?", bob="abab", cat="aaaa", system="aaba").assign(retest=False)
    frame = pd.concat([first, make_judgements("aabb", ann="abb?", bob="a---").assign(retest=True)])
    table = analysis.retest_agreement(frame).set_index("rater")
    columns = ["n", "agreement", "accuracy_first", "accuracy_retest"]
    assert table[columns].T.to_dict("list") == {"ann": [4, 0.75, 0.75, 0.5], "bob": [1, 1, 1, 1]}
    assert table.loc["ann", "kappa"] == approx(cohen_kappa_score([*"aab?"], [*"abb?"]))
    wilson = binomtest(3, 4).proportion_ci(method="wilson")
    assert table.loc["ann", ["ci_low", "ci_high"]].tolist() == approx([*wilson])
    assert analysis.retest_agreement(first).empty
    for statistic in (analysis.accuracy, analysis.confusion, analysis.pairs, analysis.compare):
        pd.testing.assert_frame_equal(statistic(frame), statistic(first))


@pytest.mark.parametrize(
    ("conditions", "expected"),
    [
        (["clean", "noise:snr=10", "noise:snr=-5", "reverse", "gate:ms=250"], {"noise:snr": [-5, 10]}),
        (
            ["noise:snr=0:type=white", "noise:snr=5:type=white", "noise:snr=9"],
            {"noise:snr:type=white": [0, 5]},
        ),
        (
            ["reverb:rt60=0.4+noise:snr=5", "reverb:rt60=1.2+noise:snr=5"],
            {"reverb:rt60+noise:snr=5": [0.4, 1.2]},
        ),
        (
            [f"reverb:rt60={rt60}+noise:snr={snr}" for rt60 in (1, 2) for snr in (0, 5)],
            {"reverb:rt60=1+noise:snr": [0, 5], "reverb:rt60=2+noise:snr": [0, 5]},
        ),
        (["-5", "0", "quiet"], {"": [-5, 0]}),
        (["noise:file=1.wav", "noise:file=2.wav", "noise:snr=5", "noise:snr=5.0"], {}),
    ],
)
def test_series_are_found_in_condition_ids(conditions, expected):
    assert {item.name: [*item.levels.values()] for item in find_condition_series(conditions)} == expected
