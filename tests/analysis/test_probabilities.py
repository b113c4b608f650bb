"""Systems' probabilities are validated, and their labels are mapped like responses."""

import numpy as np
import pandas as pd
import pytest

from analysis import Judgements, TableError
from tests.analysis.tables import make_judgements

SYSTEM = make_judgements("af", system="aa").assign(p_anger=[0.875, 0.5], p_fear=[0.125, 0.5])
EXPECTED = np.array([[0.875, 0.125, 0], [0.5, 0.5, 0]])


@pytest.mark.parametrize(
    ("frame", "labels"),
    [
        (SYSTEM, None),
        (SYSTEM.assign(p_anger=["0,875", "5E-01"], p_fear=["1,25e-1", ",5"]), None),
        (SYSTEM.rename(columns={"p_anger": "P_Anger", "p_fear": "P Fear"})[::-1], None),
        (SYSTEM.assign(p_anger=[0.84, 0.51], p_fear=[0.12, 0.51]), None),  # Rounded, so they are rescaled.
        (SYSTEM.assign(p_value=0.03, p_id=["x", "y"], p_sadness=0), None),
        (SYSTEM.rename(columns={"p_anger": "p_angry"}), {"angry": "anger"}),
        (SYSTEM.assign(p_anger=[0.5, 0.25], p_rage=[0.375, 0.25]), {"rage": "anger"}),
        (SYSTEM.drop(columns="kind"), None),
    ],
)
def test_other_forms_give_the_same_probabilities(frame, labels):
    data = Judgements.of(frame, labels=labels)
    assert data.raters["kind"].tolist() == ["system"]
    assert data.get_probabilities(0) == pytest.approx(EXPECTED)


def test_column_name_may_have_a_dot_for_a_space():
    frame = SYSTEM.replace("anger", "hot anger").rename(columns={"p_anger": "p_hot.anger"})
    assert Judgements.of(frame).get_probabilities(0) == pytest.approx(EXPECTED[:, [1, 0, 2]])


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (SYSTEM.assign(p_anger=[0.875, 50]), "line 1: p_anger is '50'.*percentages"),
        (SYSTEM.assign(p_fear=[-0.1, 0.5]), "line 0: p_fear is '-0.1'"),
        (SYSTEM.assign(p_fear=[0.125, "high"]), "line 1: p_fear is 'high'"),
        (SYSTEM.assign(p_fear=[0.125, None]), "line 1: the sum of p_anger, p_fear is 0.5"),
        (SYSTEM.assign(p_fear=0.9), "line 0 .and 1 more.: the sum"),
        (SYSTEM.rename(columns={"p_anger": "p_angry"}), "'p_angry' looks like 'anger'"),
        (pd.concat([SYSTEM, make_judgements("af", ann="af")]).drop(columns="kind"), "'ann' has none"),
    ],
)
def test_invalid_or_ambiguous_probabilities_are_refused(frame, message):
    with pytest.raises(TableError, match=message):
        Judgements.of(frame)


def test_naming_the_systems_resolves_a_missing_kind():
    frame = pd.concat([SYSTEM, make_judgements("af", ann="af")]).drop(columns="kind")
    assert Judgements.of(frame, systems=["system"]).raters["kind"].tolist() == ["listener", "system"]


def test_unrelated_p_columns_make_nobody_a_system():
    data = Judgements.of(make_judgements("af", ann="af").drop(columns="kind").assign(p_age="31", p_value=1))
    assert (data.raters["kind"].tolist(), data.table["p_age"].tolist()) == (["listener"], ["31", "31"])


def test_system_without_all_probabilities_is_one_hot(caplog):
    partial = SYSTEM.assign(p_anger=[0.875, None], p_fear=[0.125, None])
    data = Judgements.of(pd.concat([partial, make_judgements("af", system2="-f")]))
    assert data.has_probabilities.tolist() == [False, False]
    assert "'system' has probabilities in only some rows" in caplog.text
    assert data.get_probabilities(0).tolist() == [[1, 0, 0], [1, 0, 0]]
    assert data.get_probabilities(1).tolist() == [[0, 0, 0], [0, 1, 0]]


def test_label_that_only_a_system_knows_is_a_category_but_no_choice():
    system = SYSTEM.assign(p_anger=[0.375, 0.5], p_surprise=[0.5, 0])
    data = Judgements.of([system, make_judgements("af", ann="ab")])
    assert data.categories == ["anger", "fear", "boredom", "surprise", "undecided"]
    assert data.choices == ["anger", "fear", "boredom"]
    assert data.get_probabilities(1)[0].tolist() == [0.375, 0.125, 0, 0.5, 0]
