"""Pair statistics, against scikit-learn and statsmodels or against values computed manually."""

import numpy as np
import pytest
from hypothesis import given
from sklearn.metrics import cohen_kappa_score, confusion_matrix
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.inter_rater import cohens_kappa

import analysis
from analysis.statistics import agreement
from tests.analysis.tables import LABELS, approx, judgement_tables, make_judgements, pivot_responses

# The oracles warn where a value is undefined.
pytestmark = pytest.mark.filterwarnings("ignore:::sklearn", "ignore:::statsmodels")


@given(judgement_tables(listeners=(2, 2), systems=(0, 1)))
def test_pairs_match_sklearn_and_statsmodels(frame):
    responses, truth, table = (
        pivot_responses(frame),
        frame.groupby("clip")["truth"].first(),
        analysis.pairs(frame),
    )
    assert len(table) == responses.shape[1] * (responses.shape[1] - 1) / 2
    for row in table.itertuples():
        shared = responses[[row.rater_a, row.rater_b]].dropna()
        a, b = shared.to_numpy().T
        assert [row.n, row.agreement, row.kappa] == approx(
            [len(shared), np.mean(a == b), cohen_kappa_score(a, b)]
        )
        if min(len(set(a)), len(set(b))) == 1:
            assert np.isnan([row.ci_low, row.ci_high]).all()
        else:
            expected = cohens_kappa(confusion_matrix(a, b, labels=list(LABELS.values())))
            assert row.se**2 == approx(expected.var_kappa)
            if row.se:
                assert [row.ci_low, row.ci_high] == approx(
                    np.clip([expected.kappa_low, expected.kappa_upp], -1, 1)
                )
        correct = shared.eq(truth[shared.index], axis=0).to_numpy(dtype=bool).T
        assert row.error_consistency == approx(cohen_kappa_score(*correct))
        assert row.mcnemar_p == approx(mcnemar(confusion_matrix(*correct, labels=[False, True])).pvalue)


@given(judgement_tables())
def test_pairs_do_not_depend_on_row_order(frame):
    assert analysis.pairs(frame).equals(analysis.pairs(frame.sample(frac=1, random_state=0)))


def test_same_mistake_chance_uses_each_raters_error_distribution():
    # Both are incorrect and decided on the first three clips. Their errors on anger are bbf and bfff.
    pair = analysis.pairs(make_judgements("aaaaabf", ann="bbf?abf", bob="bfffabf")).iloc[0]
    assert (pair["both_wrong"], pair["same_mistake"]) == (3, approx(2 / 3))
    assert pair["same_mistake_chance"] == approx(2 / 3 * 1 / 4 + 1 / 3 * 3 / 4)


def test_holm_correction_covers_only_pairs_of_systems():
    table = analysis.pairs(
        make_judgements("a" * 8, ann="b" * 8, system1="a" * 8, system2="aabbbbbb", system3="b" * 8)
    )
    assert table.loc[table["rater_a"] == "ann", "mcnemar_p_holm"].isna().all()
    assert table["mcnemar_p_holm"].dropna().tolist() == approx([2 * 2 / 2**6, 3 * 2 / 2**8, 2 / 2**2])


def test_raters_without_a_shared_clip_have_no_row():
    table = analysis.pairs(make_judgements("abab", ann="ab--", bob="--ab", system="abab"))
    assert table[["rater_a", "rater_b", "n"]].to_numpy().tolist() == [
        ["ann", "system", 2],
        ["bob", "system", 2],
    ]


def test_only_pairs_of_listeners_are_sampled_above_the_limit(monkeypatch):
    monkeypatch.setattr(agreement, "MAX_LISTENERS_FOR_ALL_PAIRS", 50)
    monkeypatch.setattr(agreement, "SAMPLED_PAIR_COUNT", 1000)
    has_system = analysis.pairs(analysis.simulate(100))["rater_b"] == "simulated-system-1"
    assert has_system.sum() == 100
    assert (~has_system).sum() == pytest.approx(1000, rel=0.1)


def test_always_right_reference_uses_the_systems_clips():
    table = analysis.listeners_with_systems(make_judgements("aabbff", ann="abbbf?", system="bbaa--"))
    assert table["kappa_always_right"].item() == approx(cohen_kappa_score(list("abbb"), list("aabb")))


def test_maximum_error_consistency_is_the_best_of_all_orders_of_the_errors():
    frame = make_judgements("aaaaaa", ann="aaabbb", system="baaaaa")
    expected = max(cohen_kappa_score([0, 0, 0, 1, 1, 1], errors) for errors in np.eye(6, dtype=int))
    assert analysis.pairs(frame)["error_consistency_max"][0] == approx(expected)
    maxima = analysis.compare(frame).set_index(["statistic", "of"])["maximum"].dropna()
    assert maxima.to_dict() == approx({("error_consistency", "system"): expected})
