"""Accuracy by questionnaire answer, and the suppression of small groups."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import analysis
from analysis.simulation import make_synthetic_clips


def make_study(**questions):
    """Return judgements of eight clips by one listener per answer in each of `questions`."""
    raters = pd.DataFrame(questions).add_prefix("q_")
    frame = analysis.simulate(len(raters), make_synthetic_clips(8, speakers=1), systems=0)
    return frame.join(raters.set_index(frame["rater"].unique()), on="rater")


def get_group_sizes(**questions):
    return analysis.per_group(make_study(**questions)).set_index("group")["listeners"].to_dict()


def test_group_accuracy_is_the_mean_over_its_listeners():
    frame = make_study(age=range(21, 36), native=["Yes", "yes"] * 2 + ["YES"] + ["no"] * 5 + [""] * 5)
    table = analysis.per_group(frame).set_index("group")
    assert list(table.index) == ["25 or less", "26 to 30", "31 or more", "no", "yes", "(no answer)"]
    thirds = (frame["response"] == frame["truth"]).to_numpy().reshape(3, -1).mean(axis=1)
    assert table["accuracy"].tolist() == pytest.approx(thirds[[0, 1, 2, 1, 0, 2]])


@pytest.mark.parametrize(
    ("answers", "expected"),
    [
        (["en"] * 6 + list("vwxyz"), {"en": 6, "(other answers)": 5}),
        (["en"] * 7 + ["de"] * 5 + ["cy"], {"en": 7, "(other answers)": 6}),
        (["en"] * 7 + ["de"] * 5 + [""], {"en": 7, "(other answers)": 6}),
        (["en"] * 9 + ["cy"], {}),
        (["en"] * 4, {}),
        (["en"] * 5, {"en": 5}),
        ([*range(20, 31), 83], {"25 or less": 6, "26 or more": 6}),
        (range(20, 28), {}),
        ([0] * 20 + [1, 2, 3, 4, 5], {"0": 20, "(other answers)": 5}),
        (list("abcdefghi") * 5, dict.fromkeys("abcdefg", 5) | {"(other answers)": 10}),
    ],
)
def test_small_groups_are_pooled(answers, expected):
    assert get_group_sizes(question=answers) == expected


def test_question_is_omitted_if_subtracting_another_would_isolate_a_small_group():
    native, language = ["yes"] * 11 + ["no"] * 5, ["en"] * 10 + ["cy"] + ["de"] * 5
    assert get_group_sizes(language=language) == {"en": 10, "(other answers)": 6}
    assert get_group_sizes(native=native, language=language) == {"no": 5, "yes": 11}


@settings(max_examples=25, deadline=None)
@given(st.lists(st.tuples(st.sampled_from("aaabbc"), st.sampled_from("xxxyyz")), min_size=12, max_size=24))
def test_no_small_group_is_a_linear_combination_of_published_groups(rows):
    answers = pd.DataFrame(rows, columns=["first", "second"])
    table = analysis.per_group(make_study(**answers))
    assert (table["listeners"] >= 5).all()
    published = [np.ones(len(answers))]
    published += [answers[row.question] == row.group for row in table.itertuples()]
    rank = np.linalg.matrix_rank(published)
    for _, indicator in pd.get_dummies(answers).items():
        assert indicator.sum() >= 5 or np.linalg.matrix_rank([*published, indicator]) > rank


@pytest.mark.parametrize("column", ["group", "hearing"])
def test_small_link_groups_and_named_groups_are_omitted(column):
    frame = make_study(native=["yes"] * 10)
    labels = ["implant"] * 4 + ["aided"] + ["control"] * 5
    frame[column] = frame["rater"].map(dict(zip(frame["rater"].unique(), labels, strict=True)))
    table = analysis.per_group(frame, groups=[column]).set_index(["question", "group"])
    assert table["listeners"].to_dict() == {(column, "control"): 5, ("native", "yes"): 10}
    expected = (frame["response"] == frame["truth"])[frame[column] == "control"].mean()
    assert table["accuracy"][column, "control"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ({"a": 5, "b": 4}, ""),
        ({"a": 6, "b": 5, "c": 7, "d": 1}, "ac"),
        ({"a": 6, "b": 5, "c": 1}, "ab"),
        ({"a": 5, "b": 4, "": 1}, "a"),
        ({"a": 5, "b": 5, "c": 5, "": 1}, "abc"),
    ],
)
def test_next_smallest_link_group_is_omitted_unless_only_two_are_compared(sizes, expected):
    labels = np.repeat([*sizes], [*sizes.values()])
    frame = make_study(link=labels).rename(columns={"q_link": "group"})
    assert analysis.per_group(frame)["group"].tolist() == [*expected]


def test_question_is_omitted_if_subtracting_a_link_group_would_isolate_a_small_group():
    frame = make_study(language=["en"] * 10 + ["cy"] + ["de"] * 5)
    frame["group"] = np.where(frame["q_language"] == "de", "abroad", "home")
    assert set(analysis.per_group(frame)["question"]) == {"group"}


def test_questionnaire_column_named_group_is_no_link_group():
    frame = make_study(group=["a"] * 6 + ["b"])
    assert analysis.per_group(frame.assign(group=frame["q_group"])).empty
