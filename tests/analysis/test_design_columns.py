"""Conditions, lists, groups, ratings and retest trials in a table of judgements."""

import pandas as pd
import pytest

from analysis import Judgements, accuracy
from analysis.io.conditions import normalise_condition
from tests.analysis.tables import make_judgements

CONDITIONS = ["clean", "noise:snr=-5", "noise:snr=5", "noise:snr=10"]


def make_design(*listeners):
    """Return a table from each listener's list, and their (clip, index in `CONDITIONS`) pairs."""
    rows = [
        (f"r{index}", list_name, f"c{clip}", CONDITIONS[condition])
        for index, (list_name, stimuli) in enumerate(listeners)
        for clip, condition in stimuli
    ]
    frame = pd.DataFrame(rows, columns=["rater", "list", "clip", "condition"])
    return frame.assign(truth="anger", response="anger")


def make_rotation(list_index, rotation, answer_count=30):
    return list_index, [(30 * list_index + clip, (clip + rotation) % 3) for clip in range(answer_count)]


def make_block(condition, clips):
    return "", [(clip, condition) for clip in clips]


def test_clip_in_two_conditions_is_two_stimuli():
    clean, noisy = make_judgements("ab", ann="ab"), make_judgements("ab", ann="b-", bob="ba")
    data = Judgements.of(pd.concat([noisy.assign(condition="noise:snr=0"), clean]))
    assert data.clips.reset_index()[["clip", "condition"]].to_numpy().tolist() == [
        [clip, condition] for clip in ("c000", "c001") for condition in ("clean", "noise:snr=0")
    ]
    assert (data.source_clip.tolist(), data.condition.tolist()) == ([0, 0, 1, 1], [0, 1, 0, 1])
    assert data.votes.tolist() == [[1, 0, 0], [0, 2, 0], [0, 1, 0], [1, 0, 0]]
    assert data.is_first.all()
    pd.testing.assert_frame_equal(accuracy(data.select_condition("noise:snr=0")), accuracy(noisy))
    with pytest.raises(ValueError, match="condition must be one of"):
        data.select_condition("reverse")


def test_conditions_are_sorted_by_level_and_spelled_alike():
    spellings = [*CONDITIONS[::-1], "Noise: SNR = −5,0", "CLEAN", "NA", "noise:snr=+5"]
    frame = make_judgements("a" * 8, ann="a" * 8).assign(condition=spellings)
    assert Judgements.of(frame).conditions == CONDITIONS


def test_order_matters_for_steps_but_not_for_options():
    assert normalise_condition("noise:type=Pink:snr=0.0") == normalise_condition("noise:snr=-0:type=pink")
    assert normalise_condition("reverse+gate:ms=250") != normalise_condition("gate:ms=250+reverse")


def test_retest_is_paired_with_the_first_hearing_and_counts_nowhere_else():
    first, second = make_judgements("abf", ann="ab-", bob="abf"), make_judgements("abf", ann="-ff", bob="a--")
    data = Judgements.of(pd.concat([second.assign(retest="TRUE"), first]))
    pd.testing.assert_frame_equal(accuracy(data), accuracy(first))
    assert data.retests.to_dict("list") == {
        "rater": [0, 1],
        "clip": [1, 0],
        "first": [1, 0],
        "second": [2, 0],
    }


def test_ratings_are_numbers_in_the_order_of_the_judgements():
    frame = make_judgements("ab", bob="ab", ann="ab").assign(rating_intensity=["1", "2,5", "3", "4"])
    data = Judgements.of(frame.assign(confidence=None))
    assert data.scales == {"intensity": "rating_intensity"}
    assert data.table["rating_intensity"].to_numpy()[data.row].tolist() == [3, 4, 1, 2.5]


def test_rater_attributes_ignore_other_uses_of_their_names():
    frame = make_judgements("ab", ann="ab", system="ab").assign(
        group=["implant"] * 2 + [""] * 2,
        list=range(4),
        target=["anger", "", "Votes", "Votes"],
        training="mixed",
    )
    attributes = Judgements.of(frame).raters[["group", "list", "target", "training"]]
    assert attributes.to_numpy().tolist() == [["implant", "", "", ""], ["", "", "votes", "mixed"]]


def test_condition_column_that_holds_the_truth_is_no_condition():
    frame = make_judgements("ab", ann="ab").rename(columns={"truth": "Condition"})
    assert not Judgements.of(frame, columns={"truth": "Condition"}).has_conditions


@pytest.mark.parametrize(
    ("listeners", "expected"),
    [
        ([make_rotation(index, rotation) for index in range(3) for rotation in range(3)], ()),
        ([make_rotation(0, 0, 9), *(make_rotation(i % 3, i // 3) for i in range(9))], ("r0",)),
        ([make_rotation(2, 0, 9), make_rotation(0, 0), make_rotation(1, 0)], ("r0",)),  # Alone in a list.
        ([*[make_rotation(0, 0, 12)] * 3, *[make_rotation(1, 0)] * 6], ()),  # A shorter list.
        ([make_block(0, range(9)), *(make_block(i % 3, range(30)) for i in range(6))], ("r0",)),
        ([*[make_block(0, range(12))] * 3, *[make_block(1, range(30))] * 6], ()),  # A shorter condition.
        ([("", [(i % 30, i // 30) for i in range(count)]) for count in (45, 90, 90)], ("r0",)),
    ],
)
def test_drop_outs_are_found_within_their_list_and_condition(listeners, expected):
    assert Judgements.of(make_design(*listeners)).inferred_unfinished == expected
