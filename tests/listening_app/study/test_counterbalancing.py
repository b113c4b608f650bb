"""Properties of the Latin square and of the practice clips."""

from collections import Counter
from dataclasses import replace
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from listening_app.errors import StudyError
from listening_app.study.counterbalancing import build_cells
from tests.listening_app.study.helpers import KINDS, make_stimuli


@st.composite
def draw_design(draw):
    """Return stimuli, lists that may overlap and have any mix of emotions, and each condition's kind."""
    truths = draw(st.lists(st.sampled_from("abcde"), min_size=2, max_size=40))
    kind_names = draw(st.lists(st.sampled_from("stuvwxyz+"), min_size=1, max_size=10))
    kinds = {f"{kind}:level={level}": kind for level, kind in enumerate(kind_names)}
    counts = {"speaker_count": draw(st.integers(1, 6)), "practice_count": draw(st.integers(0, 7))}
    size, orders = draw(st.integers(1, len(truths))), st.permutations(range(len(truths)))
    lists = [
        [f"c{index}" for index in order[:size]] for order in draw(st.lists(orders, min_size=1, max_size=3))
    ]
    return make_stimuli(truths, kinds, **counts), lists, kinds


def get_stimuli(clips, clip_ids):
    return [clips[clip_id - 1] for clip_id in clip_ids]


@given(draw_design(), st.booleans())
def test_rotations_present_each_clip_once_in_each_condition(design, between_conditions):
    clips, lists, kinds = design
    cells = build_cells(*design, between_conditions=between_conditions)
    for number, names in enumerate(lists, 1):
        rotations = [get_stimuli(clips, cell.clip_ids) for cell in cells if cell.list_number == number]
        assert all(sorted(clip.name for clip in rotation) == sorted(names) for rotation in rotations)
        heard = [(clip.name, clip.condition) for rotation in rotations for clip in rotation]
        assert sorted(heard) == sorted(product(names, kinds))


@given(draw_design())
def test_conditions_differ_by_one_at_most_overall_and_within_each_emotion(design):
    clips, _, kinds = design
    for cell in build_cells(*design):
        for emotions in ("abcde", *"abcde"):
            counts = Counter(c.condition for c in get_stimuli(clips, cell.clip_ids) if c.truth in emotions)
            assert max(counts[name] for name in kinds) - min(counts[name] for name in kinds) <= 1


@given(draw_design())
def test_between_conditions_a_cell_and_its_practice_have_one_condition(design):
    clips, _, kinds = design
    for cell in build_cells(*design, between_conditions=True):
        conditions = {clip.condition for clip in get_stimuli(clips, cell.clip_ids + cell.practice_ids)}
        assert conditions == {list(kinds)[cell.rotation - 1]}


@given(draw_design())
def test_practice_has_each_kind_and_no_clip_of_the_list(design):
    clips, lists, kinds = design
    for cell in build_cells(*design):
        practice, names = get_stimuli(clips, cell.practice_ids), set(lists[cell.list_number - 1])
        other_names = {clip.name for clip in clips} - names
        assert len({clip.name for clip in practice} & other_names) >= min(len(other_names), 7)
        assert names.isdisjoint(clip.name for clip in practice)
        first_kinds = [kinds[clip.condition] for clip in practice[: cell.min_practice_count]]
        assert sorted(first_kinds) == (sorted(set(kinds.values())) if other_names else [])


def test_practice_omits_a_duplicate_recording_of_a_listed_clip():
    first, second, third = make_stimuli("abc", ["clean"])
    cells = build_cells(
        [first, replace(second, sha256=first.sha256), third], [["c0"], ["c1"], ["c2"]], {"clean": "clean"}
    )
    assert [cell.practice_ids for cell in cells] == [[3], [3], [1, 2]]


@pytest.mark.parametrize("condition_count", [2, 3, 5])
def test_no_speaker_is_tied_to_a_condition(condition_count):
    """With ten speakers in each of seven emotions, plain cycling gives a speaker one condition of 2 or 5."""
    kinds = {str(number): "noise" for number in range(condition_count)}
    clips = make_stimuli(sorted("abcdefg" * 10), kinds, speaker_count=10)
    for cell in build_cells(clips, [[f"c{index}" for index in range(70)]], kinds):
        pairs = {(clip.speaker, clip.condition) for clip in get_stimuli(clips, cell.clip_ids)}
        assert len(pairs) == 10 * condition_count


@pytest.mark.parametrize("lists", [[["c0"], ["c1", "c2"]], [["c0", "c0"]], []])
def test_lists_must_have_equally_many_distinct_clips(lists):
    with pytest.raises(StudyError, match="equally many distinct clips"):
        build_cells(make_stimuli("abc", KINDS), lists, KINDS)
