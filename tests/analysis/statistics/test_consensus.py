"""The majority vote and inter-rater reliability."""

from itertools import permutations

import krippendorff
import numpy as np
import pytest
from hypothesis import given
from sklearn.metrics import cohen_kappa_score

import analysis
from analysis.statistics.consensus import compute_pooled_kappas
from tests.analysis.tables import LABELS, approx, judgement_tables, make_judgements, pivot_responses

# The oracles warn where a value is undefined.
pytestmark = pytest.mark.filterwarnings("ignore:::sklearn", "ignore:::krippendorff")


@given(judgement_tables(listeners=(2, 5)))
def test_fleiss_kappa_equals_cohens_kappa_of_all_ordered_pairs(frame):
    # Pooling both orders of every pair gives both sides the overall marginals, which is Fleiss' chance model.
    complete = pivot_responses(frame[frame["kind"] == "listener"]).dropna(axis="columns").to_numpy().T
    expected = cohen_kappa_score(*np.hstack([*permutations(complete, 2)])) if len(complete) > 1 else np.nan
    assert analysis.reliability(frame)["value"][0] == approx(expected)


def test_fleiss_kappa_matches_a_manual_calculation():
    # Agreeing pairs per clip: 1, 1/3, 1 and 1/3, so 2/3 observed. Anger has 7 of 12 votes: 74/144 by chance.
    table = analysis.reliability(make_judgements("aabb", ann="aaba", bob="aaba", cat="abbb"))
    assert table["value"][0] == approx((2 / 3 - 74 / 144) / (1 - 74 / 144))


@given(judgement_tables(listeners=(2, 5)))
def test_alpha_matches_krippendorff(frame):
    codes = pivot_responses(frame[frame["kind"] == "listener"]).map(
        list(LABELS.values()).index, na_action="ignore"
    )
    expected = krippendorff.alpha(
        codes.T.to_numpy(float), value_domain=range(5), level_of_measurement="nominal"
    )
    assert analysis.reliability(frame)["value"][1] == approx(expected)


def test_panel_is_the_majority_of_listeners_and_undecided_in_a_tie():
    table = analysis.panel(make_judgements("aaaa", ann="ab?-", bob="af?-", cat="b-a-", system="bbbb"))
    assert table["response"].tolist() == ["anger", "undecided", "undecided"]
    assert table["tie"].tolist() == [False, True, False]


def test_listener_is_compared_with_a_panel_of_the_others():
    table = analysis.agreement_with_panel(make_judgements("aabb", ann="aabb", bob="bbaa", system="aabb"))
    assert table.set_index("rater")["kappa"].to_dict() == {"ann": -1, "bob": -1, "system": 0}


def test_kappa_between_groups_pools_their_pairs():
    frame = analysis.simulate(4, systems=0, clips_each=40)
    responses = pivot_responses(frame)
    groups = [responses.columns[:2], responses.columns[2:]]
    for (row, column), kappa in np.ndenumerate(compute_pooled_kappas(analysis.Judgements.of(frame), groups)):
        pairs = [responses[[a, b]].dropna() for a in groups[row] for b in groups[column] if a != b]
        assert kappa == pytest.approx(cohen_kappa_score(*np.concatenate(pairs).T))
