from collections import Counter

from listening_app.storage.study_directory import open_study
from listening_app.study import overview
from tests.listening_app.study.helpers import add_listener
from tests.studies import EMOTIONS, list_trial_clips


def test_counts_and_lists_cover_every_answer_except_previews(study):
    add_listener(study, preview=True)
    responses = {"L0001": EMOTIONS[:5] * 14, "L0002": ["undecided", "anger"] * 35, "L0003": ["anger"] * 3}
    expected = []
    for code, sequence in responses.items():
        add_listener(study, len(sequence), sequence)
        expected += [(code, *pair) for pair in zip(list_trial_clips(study, code), sequence, strict=False)]
    with open_study(study) as opened:
        counts, clips = overview.count_responses(opened), opened.test_clips
        listed = [
            (row.name, clip.name, row.response)
            for clip in clips
            for row in overview.list_clip_responses(opened, clip)
        ]
    assert sorted(listed) == sorted(expected)
    assert Counter(
        {(clip.name, name): counts[name][clip.id] for clip in clips for name in counts}
    ) == Counter((clip, response) for _, clip, response in expected)
