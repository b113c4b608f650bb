"""Anonymous vote counts, against the same votes at trial level."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from scipy.stats import entropy
from sklearn.metrics import cohen_kappa_score
from statsmodels.stats.inter_rater import fleiss_kappa

import analysis
from analysis.simulation import make_synthetic_clips
from analysis.statistics.comparison import is_sparse_design
from tests.analysis.tables import approx, count_votes, judgement_tables, make_judgements
from tests.support import get_shared_path


@pytest.fixture(scope="module")
def crowd():
    """A sparse design with two systems, at trial level and as vote counts."""
    frame = analysis.simulate(40, make_synthetic_clips(140), systems=2, clips_each=20)
    return analysis.Judgements.of(frame), analysis.Judgements.of(count_votes(frame))


def test_real_votes_give_the_corpus_accuracy_and_no_count_of_listeners():
    data = analysis.read_judgements(get_shared_path("statistics/likeness/votes.csv"))
    (row,) = analysis.accuracy(data).itertuples()
    assert (row.rater, row.kind, row.n, round(row.accuracy, 3)) == ("listeners", "votes", 17_363, 0.397)
    mean = analysis.listener_accuracy(data).iloc[0]
    assert mean[["estimate", "ci_low", "ci_high"]].tolist() == approx([row.accuracy, row.ci_low, row.ci_high])
    assert pd.isna(mean["listeners"])
    assert analysis.reliability(data)["listeners"].isna().all()


@settings(max_examples=12)
@given(judgement_tables(listeners=(2, 4), systems=(0, 2)))
def test_counts_give_the_tables_of_trials(frame):
    trials, votes = analysis.Judgements.of(frame), analysis.Judgements.of(count_votes(frame))
    for statistic in (analysis.per_clip, analysis.panel, analysis.confusion_matrix):
        pd.testing.assert_frame_equal(statistic(votes), statistic(trials), check_dtype=False)
    pooled = analysis.confusion_matrix(trials, trials.raters.index[trials.listeners])
    pd.testing.assert_frame_equal(analysis.confusion_matrix(votes, ["listeners"]), pooled)
    assert analysis.reliability(votes)["value"][1] == approx(analysis.reliability(trials)["value"][1])


def test_recognition_equals_that_of_one_rater_with_every_answer(crowd):
    trials, votes = crowd
    merged = trials.table[trials.table["kind"] == "listener"].assign(rater="listeners")
    for statistic in (analysis.per_emotion, analysis.confusion, analysis.accuracy):
        actual = statistic(votes).query("rater == 'listeners'").reset_index(drop=True)
        columns = actual.columns.difference(["kind", "ci_low", "ci_high"])
        pd.testing.assert_frame_equal(actual[columns], statistic(merged)[columns], check_dtype=False)
    pd.testing.assert_frame_equal(analysis.per_speaker(votes), analysis.per_speaker(trials))


@pytest.mark.parametrize("decided_only", [False, True])
def test_comparison_equals_that_of_a_sparse_design(crowd, decided_only):
    assert is_sparse_design(crowd[0])
    expected, actual = (analysis.compare(data, decided_only=decided_only, resamples=4) for data in crowd)
    # Without undecided answers, listeners differ in their number of trials, so their mean is not the pool.
    rows = (expected["statistic"] != "accuracy") | (not decided_only)
    for column in ("estimate", "maximum"):
        assert actual[column][rows].tolist() == pytest.approx(expected[column][rows].tolist(), nan_ok=True)
    expected, actual = (analysis.listener_agreement(data, resamples=4)["estimate"] for data in crowd)
    assert actual.tolist() == pytest.approx(expected.tolist())


def test_comparison_takes_only_the_systems_clips():
    frame = count_votes(make_judgements("aaaa", ann="abab", bob="aabb", cat="a---", system="ab--"))
    rows = analysis.compare(frame).set_index(["statistic", "of"])["estimate"]
    assert rows["accuracy"].tolist() == approx([3 / 5, 4 / 5, -1 / 5])
    assert rows["agreement"].tolist()[:2] == approx([4 / 5, 6 / 8])


def test_fleiss_kappa_equals_statsmodels_and_the_complete_design():
    frame = analysis.simulate(6, systems=0)
    expected = fleiss_kappa(pd.crosstab(frame["clip"], frame["response"]).to_numpy())
    assert [analysis.reliability(rows)["value"][0] for rows in (frame, count_votes(frame))] == approx(
        [expected] * 2
    )


def test_fleiss_kappa_weights_clips_equally_if_their_totals_differ():
    # Agreeing pairs: 1 of 1 and 1 of 3. Anger's mean share is 2/3. The clip with one vote has no pair.
    frame = count_votes(make_judgements("aab", ann="aab", bob="ab-", cat="-b-"))
    assert analysis.reliability(frame)["value"][0] == approx((2 / 3 - 5 / 9) / (1 - 5 / 9))


def test_each_vote_is_compared_with_the_majority_of_the_others(crowd):
    trials, votes = (analysis.agreement_with_panel(data).set_index("kind") for data in crowd)
    pd.testing.assert_frame_equal(votes.loc[["system"]], trials.loc[["system"]])
    listeners, pooled = trials.loc["listener"], votes.loc["votes"]
    assert pooled["n"] == listeners["n"].sum()
    assert pooled["agreement"] == approx(np.average(listeners["agreement"], weights=listeners["n"]))
    assert pooled[["se", "ci_low", "ci_high"]].isna().all()


def test_distribution_and_entropy_of_each_clip():
    frame = count_votes(make_judgements("aab", ann="aa?", bob="abb", cat="aba", system="sss"))
    table = analysis.per_clip(frame).sort_values("clip")
    expected = {"votes_anger": [3, 1, 1], "votes_boredom": [0, 2, 1], "votes_undecided": [0, 0, 1]}
    assert table.filter(like="votes_").to_dict("list") == expected
    assert table["entropy"].tolist() == approx(entropy([*expected.values()], base=2).tolist())


def test_interval_is_that_of_a_ratio_clustered_by_clip(crowd):
    rows = crowd[0].table.query("kind == 'listener'")
    clips = (rows["response"] == rows["truth"]).groupby(rows["clip"]).agg(["sum", "size"])
    row = analysis.accuracy(crowd[1]).iloc[-1]
    error = np.linalg.norm(clips["sum"] - row["accuracy"] * clips["size"]) / len(rows)
    assert row["ci_high"] - row["ci_low"] == pytest.approx(2 * 1.96 * error, rel=0.06)


@pytest.mark.parametrize(
    "statistic",
    [
        analysis.pairs,
        analysis.listeners_with_systems,
        analysis.per_group,
        analysis.retest_agreement,
        lambda frame: analysis.listener_accuracy(frame, {"a": pd.Index(["ann"])}),
    ],
)
def test_function_that_needs_ids_raises(statistic):
    with pytest.raises(analysis.TableError, match=r"needs listeners' ids, but .* anonymous vote counts"):
        statistic(count_votes(make_judgements("ab", ann="ab", bob="aa", system="ab")))


def test_pairs_of_systems_are_given_with_a_warning(crowd, caplog):
    (pair,) = analysis.pairs(crowd[1]).itertuples()
    responses = crowd[0].response_matrix[crowd[0].systems]
    assert pair.kappa == approx(cohen_kappa_score(*responses))
    assert "needs listeners' ids, so it omits 800 anonymous votes" in caplog.text


def test_listeners_with_ids_are_pooled_with_anonymous_votes():
    frame = make_judgements("aabb", ann="aabb", bob="abab", cat="aaaa", system="aaba")
    is_identified = frame["rater"] == "ann"
    mixed = [frame[is_identified], count_votes(frame[~is_identified])]
    scores = analysis.accuracy(mixed).set_index("rater")
    assert scores["n"].to_dict() == {"ann": 4, "system": 4, "listeners": 12}
    pd.testing.assert_frame_equal(analysis.compare(mixed), analysis.compare(count_votes(frame)))
