import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from listening_app.errors import StudyError
from listening_app.workflows.list_selection import select_lists


def make_clips(emotion_sizes, speaker_count):
    rows = [
        (emotion, take % speaker_count) for emotion, size in enumerate(emotion_sizes) for take in range(size)
    ]
    clips = pd.DataFrame(rows, columns=["emotion", "speaker"])
    return clips.assign(audio_sha256=clips.index)


@settings(max_examples=12)
@given(st.integers(2, 3), st.integers(1, 4), st.integers(2, 4), st.integers(0, 2), st.integers(0, 99))
def test_lists_are_disjoint_and_each_is_balanced(emotion_count, speaker_count, list_count, spare_count, seed):
    clips = make_clips([speaker_count * (list_count + spare_count)] * emotion_count, speaker_count)
    lists = select_lists(clips, str(emotion_count * speaker_count), list_count, np.random.default_rng(seed))
    assert len(lists) == list_count
    assert pd.concat(lists).index.is_unique
    for clip_list in lists:
        assert (
            clip_list.groupby(["emotion", "speaker"]).size().tolist() == [1] * emotion_count * speaker_count
        )


@settings(max_examples=25)
@given(st.lists(st.integers(1, 12), min_size=2, max_size=4), st.integers(0, 99), st.data())
def test_all_covers_the_corpus_with_the_fewest_lists_in_its_mix_of_emotions(emotion_sizes, seed, data):
    clips = make_clips(emotion_sizes, 3)
    count = data.draw(st.integers(len(emotion_sizes), len(clips)))
    lists = select_lists(clips, str(count), None, np.random.default_rng(seed))
    occurrences = pd.concat(lists).index.value_counts()
    assert len(occurrences) == len(clips) > (len(lists) - 1) * count
    assert occurrences.max() <= 2
    for clip_list in lists:
        assert len(clip_list) == clip_list.index.nunique() == count
        actual = np.bincount(clip_list["emotion"], minlength=len(emotion_sizes))
        assert np.abs(actual - count * np.array(emotion_sizes) / len(clips)).max() < 1 + 1 / len(lists)


def test_duplicate_recording_is_in_one_list_once(caplog):
    clips = make_clips([3, 3], 1).assign(audio_sha256=[0, 0, 1, 2, 3, 3])
    lists = select_lists(clips, "2", None, np.random.default_rng(0))
    assert sorted(pd.concat(lists)["audio_sha256"]) == [0, 1, 2, 3]
    assert "Duplicates left out: 2" in caplog.text


@pytest.mark.parametrize(
    ("emotion_sizes", "clips", "list_count", "message", "parameters"),
    [
        ([50, 100], None, 2, "needs 70 clips of each emotion, 35 per list", {"lists": 1}),
        ([5, 5], "11", None, "at most the corpus's 10", {"clips": 10}),
        ([5, 5], "1", None, "from 2, one per emotion", {}),
        ([1001, 1001], "2", None, "1,001 lists; the limit is 1,000", {"clips": 3}),
        ([5, 5], "chosen.csv", 2, "lists must be 1", {}),
    ],
)
def test_impossible_lists_are_refused(emotion_sizes, clips, list_count, message, parameters):
    with pytest.raises(StudyError, match=message) as error:
        select_lists(make_clips(emotion_sizes, 2), clips, list_count, np.random.default_rng(0))
    assert error.value.parameters == parameters
