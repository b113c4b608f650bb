import itertools
import random
from collections import Counter

from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from listening_app.storage.study_directory import Clip
from listening_app.study.orders import (
    insert_retests,
    sample_attention_positions,
    shuffle_clips,
    shuffle_items,
)
from tests.listening_app.study.helpers import shuffle_by_weighted_draws
from tests.studies import EMOTIONS


def make_clips(speakers):
    return [Clip(n, str(n), "test", "anger", speaker, 1.0, "", {}) for n, speaker in enumerate(speakers)]


def count_repeats(speakers):
    return sum(first == second for first, second in itertools.pairwise(speakers))


@given(st.lists(st.sampled_from("abc"), min_size=1, max_size=7), st.integers())
def test_order_minimises_adjacent_clips_of_one_speaker(speakers, seed):
    order = shuffle_clips(make_clips(speakers), random.Random(seed))
    assert sorted(clip.id for clip in order) == list(range(len(speakers)))
    assert count_repeats(clip.speaker for clip in order) == min(
        map(count_repeats, itertools.permutations(speakers))
    )


def test_every_clip_and_button_is_first_equally_often():
    clips, rng = make_clips("abcdefghij" * 7), random.Random(0)
    first_clips = Counter(shuffle_clips(clips, rng)[0].id for _ in range(1400))
    first_buttons = Counter(shuffle_items(EMOTIONS, rng)[0] for _ in range(1400))
    assert chisquare([first_clips[clip.id] for clip in clips]).pvalue > 0.01
    assert chisquare([first_buttons[emotion] for emotion in EMOTIONS]).pvalue > 0.01


@given(st.integers(0, 10), st.integers(2, 200), st.integers())
def test_attention_trials_lie_between_different_clips(count, trial_count, seed):
    positions = sample_attention_positions(count, trial_count, random.Random(seed))
    assert len(set(positions)) == len(positions) == min(count, trial_count - 1)
    assert all(1 <= position < trial_count for position in positions)


@given(st.integers(2, 200), st.data())
def test_retests_repeat_stimuli_of_the_first_half_late_in_the_test(trial_count, data):
    count, seed = data.draw(st.integers(0, trial_count // 2)), data.draw(st.integers())
    trials = insert_retests(range(trial_count), count, random.Random(seed))
    assert [item for item, is_retest in trials if not is_retest] == list(range(trial_count))
    positions = {item: position for position, (item, is_retest) in enumerate(trials) if is_retest}
    assert len(positions) == count == len(trials) - trial_count
    for item, position in positions.items():
        assert position >= min(0.75 * len(trials), len(trials) - 2 * count)
        assert item < trial_count // 2 and position - trials.index((item, False)) >= trial_count // 4


def test_retests_for_a_seed_never_change():
    trials = insert_retests("abcdefgh", 2, random.Random(2**47 + 1))
    assert "".join(item.upper() if is_retest else item for item, is_retest in trials) == "abcdefgCDh"


def test_order_for_a_seed_never_changes():
    """A pruned enrolment is restored from its seed, perhaps by a later release."""
    order = shuffle_clips(make_clips("aaaaaaabbbbccddef"), random.Random(2**47 + 1))
    assert [clip.id for clip in order] == [11, 0, 13, 1, 15, 7, 4, 16, 6, 14, 5, 12, 8, 2, 10, 3, 9]


@given(st.lists(st.sampled_from("aaaabbcdefgh"), max_size=60), st.integers())
def test_order_equals_that_of_weighted_draws_among_the_allowed_speakers(speakers, seed):
    rng, expected_rng, clips = random.Random(seed), random.Random(seed), make_clips(speakers)
    assert shuffle_clips(clips, rng) == shuffle_by_weighted_draws(clips, expected_rng)
    assert rng.random() == expected_rng.random()  # The retest trials and buttons are drawn next.
