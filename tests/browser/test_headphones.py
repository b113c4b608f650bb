"""The headphone check: its example, its two attempts, and audio that fails to load."""

import io

import numpy as np
import pytest
import soundfile

from listening_app.study.headphones import get_target_intervals
from tests.browser.audio_scripts import ACCELERATE_PLAYBACK, RECORD_PLAYBACKS
from tests.browser.proxy import drop_request
from tests.studies import query_database, wait_until


@pytest.fixture
def served(serve_study):
    return serve_study(headphone_check=True, replays=0)


def find_tone_interval(wav):
    """Return the 1-based interval whose channels differ, given three noises of 1 s that are 1 s apart."""
    samples, sample_rate = soundfile.read(io.BytesIO(wav))
    seconds = samples.reshape(5, sample_rate, 2)
    assert not seconds[1::2].any() and seconds[::2].std(axis=1).min() > 0.04
    difference = seconds[::2, :, 0] - seconds[::2, :, 1]
    (index,) = np.flatnonzero(difference.std(axis=1) > 1e-3)
    assert 564 <= np.abs(np.fft.rfft(difference[index])).argmax() <= 636
    return index + 1


def test_a_replayable_example_with_its_answer_precedes_the_scored_trials(served, open_page):
    tab = open_page(served.url, script=ACCELERATE_PLAYBACK + RECORD_PLAYBACKS).advance_to("headphones")
    tab.click_action("continue").wait_for_screen("headphones_example")
    assert "the faint tone is in the second" in tab.text
    tab.page.click("[data-action=continue]", force=True)
    assert tab.screen == "headphones_example"
    for play_count in (1, 2, 3):
        tab.click_action("play")
        tab.page.wait_for_function(f"() => playbacks.length === 1 + {play_count}")
        tab.wait_for("[data-state=ended]")
    tab.click_action("continue").wait_for_screen("headphone-trial")
    wait_until(lambda: served.proxy.find_forwarded("/headphones/1/6/audio"))
    wavs = [response.body for request, response in served.proxy.exchanges if "/headphones/" in request.path]
    targets = get_target_intervals(served.read_listeners("seed")[0], 1)
    assert [find_tone_interval(wav) for wav in wavs] == [2, *targets]


def test_a_failed_attempt_is_followed_by_a_second_and_a_reload_keeps_the_answers(served, open_page):
    tab = open_page(served.url, script=ACCELERATE_PLAYBACK).advance_to("headphones")
    (seed,) = served.read_listeners("seed")
    wrong_intervals = [target % 3 + 1 for target in get_target_intervals(seed, 1)]

    def select_intervals(intervals):
        for interval in intervals:
            tab.advance_to("headphone-trial").play_clip().select_choice(interval)

    select_intervals(wrong_intervals[:2])
    tab.reload()
    select_intervals(wrong_intervals[2:])
    tab.wait_for_screen("headphones_again")
    select_intervals(get_target_intervals(seed, 2))
    tab.wait_for_screen("instructions")
    scores = query_database(served.directory, "SELECT attempt, correct FROM headphone_checks")
    assert scores == [(1, 0), (2, 6)]


@pytest.mark.parametrize(("path", "screen"), [("example", "headphones_example"), ("1/", "headphone-trial")])
def test_the_check_can_be_skipped_if_its_audio_fails_to_load(served, open_page, path, screen):
    served.proxy.interceptors[f"/headphones/{path}"] = drop_request
    tab = open_page(served.url, script=ACCELERATE_PLAYBACK).advance_to(screen).click_action("skip")
    tab.wait_for_screen("instructions").answer_trials("fear")
    served.assert_responses(["fear"])
    assert not query_database(served.directory, "SELECT * FROM headphone_checks")
