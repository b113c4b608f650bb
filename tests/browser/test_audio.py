"""Downloading and playing clips, and the playback metrics stored with each answer."""

import threading
import time

import pytest

from tests.browser.audio_scripts import LOOP_PLAYBACK, PLAYING, RECORD_PLAYBACKS, end_playback
from tests.browser.participant_page import HIDE_TAB, UNLOCKED_CHOICE
from tests.browser.proxy import drop_request, truncate_response
from tests.studies import query_database, read_export, wait_until


@pytest.fixture
def served(serve_study):
    return serve_study(replays=1)


@pytest.fixture
def looping_tab(served, open_page):
    """A tab at the instructions screen whose clips loop until `end_playback`."""
    tab = (
        open_page(served.url, script=RECORD_PLAYBACKS + LOOP_PLAYBACK)
        .advance_to("volume")
        .click_action("play")
    )
    return end_playback(tab).click_action("continue").wait_for_screen("instructions")


def test_a_truncated_clip_is_downloaded_again_and_a_failing_clip_can_be_skipped(served, open_in_each_browser):
    served.proxy.interceptors = {"/trials/69/audio": truncate_response, "/trials/70/audio": drop_request}
    tab = open_in_each_browser(served.create_personal_link(answer_count=68)).advance_to("trial")
    tab.press_key("r")
    tab.wait_for("[data-action=skip]")
    assert not tab.read_all(UNLOCKED_CHOICE)
    del served.proxy.interceptors["/trials/69/audio"]
    tab.select_choice("fear").wait_for_screen("trial").click_action("skip").wait_for_screen("finish")
    assert query_database(
        served.directory, "SELECT response, skipped, plays FROM trials WHERE position > 68"
    ) == [
        ("fear", False, 1),
        (None, True, 0),
    ]
    export = read_export(served.directory)
    assert len(export["judgements"]) == 69 and export["raters"][0]["skipped"] == "1"


def test_skipping_is_not_offered_while_offline(served, open_page):
    served.proxy.interceptors["/trials/1/audio"] = drop_request
    tab = open_page(served.url).advance_to("instructions")
    served.proxy.interceptors[""] = drop_request
    tab.advance_to("trial").wait_for(".player-alert p")
    assert "No connection" in tab.text and not tab.read_all("[data-action=skip]")
    served.proxy.interceptors.clear()
    tab.select_choice("fear")
    served.assert_responses(["fear"])


def test_clips_are_preloaded_and_play_automatically(served, open_page):
    tab = open_page(served.url).advance_to("trial").select_choice("fear")
    tab.wait_for_screen("trial").select_choice("anger")
    served.assert_responses(["fear", "anger"])
    wait_until(lambda: served.proxy.find_forwarded("/trials/13/audio"))
    assert len(served.proxy.find_forwarded("/trials/.*/audio")) == 13


def test_a_suspended_audio_context_is_reported_and_replaced_on_the_next_click(served, open_page):
    first_context_suspended = """let instanceCount = 0;
    window.AudioContext = class extends AudioContext {
      isSuspended = !instanceCount++;
      get state() { return this.isSuspended ? "suspended" : super.state; }
      resume() { return this.isSuspended ? new Promise(() => {}) : super.resume(); }
    };"""
    tab = (
        open_page(served.url, script=first_context_suspended + RECORD_PLAYBACKS)
        .advance_to("volume")
        .click_action("play")
    )
    tab.wait_for(".player-alert p")
    assert "then press Play" in tab.text and not tab.evaluate("() => playbacks")
    tab.click_action("play").wait_for("[data-state=ended]")
    assert not tab.read_all(".player-alert p")


def test_pitch_and_duration_are_independent_of_the_sample_rate_and_the_session_is_playback(served, open_page):
    link = served.create_personal_link()
    ((seconds,),) = query_database(served.directory, "SELECT seconds FROM clips WHERE role = 'volume'")
    zero_crossings = []
    for rate in (44_100, 48_000, 96_000):
        init_script = f"""navigator.audioSession = {{ type: "auto" }};
        window.AudioContext = AudioContext.bind(null, {{ sampleRate: {rate} }});"""
        (playback,) = (
            open_page(link, script=init_script + RECORD_PLAYBACKS)
            .advance_to("volume")
            .play_clip()
            .evaluate("() => playbacks")
        )
        assert (playback["bufferRate"], playback["contextRate"], playback["sessionType"]) == (
            rate,
            rate,
            "playback",
        )
        assert playback["seconds"] == pytest.approx(seconds, abs=0.001)
        zero_crossings.append(playback["zeroCrossings"])
    assert max(zero_crossings) <= 1.04 * min(zero_crossings)


def test_answers_unlock_at_the_end_and_replays_are_limited(served, looping_tab):
    looping_tab.advance_to("trial").wait_for(PLAYING)
    looping_tab.press_key("1")
    looping_tab.page.hover("[data-choice=anger]", force=True)
    looping_tab.page.mouse.down()
    end_playback(looping_tab).page.mouse.up()
    assert looping_tab.position == 1 and "Replays left: 1" in looping_tab.text
    looping_tab.press_key("r")
    looping_tab.wait_for(PLAYING)
    end_playback(looping_tab).press_key("r")
    looping_tab.page.wait_for_timeout(600)  # Longer than a playback takes to start.
    assert "No replays left" in looping_tab.text and looping_tab.evaluate("() => playbacks.length") == 1 + 2
    looping_tab.select_choice("fear")
    served.assert_responses(["fear"])
    assert served.read_answers("plays") == [2]


@pytest.mark.parametrize("screen", ["trial", "rating"])
def test_after_a_reload_one_playback_is_left_and_is_counted(serve_study, open_page, screen):
    served = serve_study(replays=0, confidence=True)
    tab = open_page(served.url).advance_to("trial").play_clip()
    assert "No replays left" in tab.text
    if screen == "rating":
        tab.select_choice("fear")
    tab.reload().advance_to(screen)
    wait_until(lambda: "Replays left: 1" in tab.text)
    tab.click_action("play").wait_for("button.play[aria-disabled=true]")
    if screen == "trial":
        tab.select_choice("fear")
    tab.wait_for_screen("rating").select_choice(3)
    served.assert_responses(["fear"])
    assert served.read_answers("plays") == [2]
    assert (served.read_answers("rt_ms") == [None]) == (screen == "trial")


def test_an_interrupted_playback_keeps_choices_locked_and_can_exceed_the_replay_limit(served, looping_tab):
    phone_call = "() => activeSource.context.suspend()"
    frozen_clock = "() => { Object.defineProperty(activeSource.context, 'currentTime', { value: 0 }); }"
    looping_tab.advance_to("trial")
    for interruption in (phone_call, frozen_clock):
        looping_tab.wait_for(PLAYING)
        looping_tab.evaluate(interruption)
        looping_tab.wait_for(".player-alert p")
        assert not looping_tab.read_all(UNLOCKED_CHOICE)
        looping_tab.click_action("play")
    end_playback(looping_tab).select_choice("fear")
    served.assert_responses(["fear"])
    assert served.read_answers("plays") == [3]


def test_rt_ms_starts_at_the_end_of_the_first_playback_and_a_hidden_tab_is_recorded(served, looping_tab):
    def get_time_ms():
        return looping_tab.evaluate("() => performance.now()")

    looping_tab.advance_to("trial").wait_for(PLAYING)
    time.sleep(0.5)  # Exposes a timer that starts with the playback instead of at its end.
    before_end, _, after_end = get_time_ms(), end_playback(looping_tab), get_time_ms()
    looping_tab.press_key("r")
    end_playback(looping_tab)
    before_choice, _, after_choice = get_time_ms(), looping_tab.select_choice("fear"), get_time_ms()

    looping_tab.wait_for_screen("trial").wait_for(PLAYING)
    looping_tab.evaluate(HIDE_TAB)
    end_playback(looping_tab)
    looping_tab.evaluate(
        "() => { const now = Date.now; Date.now = () => now() + 3600e3; }"
    )  # The device slept.
    looping_tab.select_choice("anger")
    served.assert_responses(["fear", "anger"])
    rt_ms, rt_ms_after_sleep = served.read_answers("rt_ms")
    assert before_choice - after_end <= rt_ms <= after_choice - before_end and rt_ms_after_sleep is None
    assert served.read_answers("hidden") == [False, True]


def test_live_regions_and_the_focus_do_not_change_during_playback(served, looping_tab):
    def read_accessible_state():
        live_regions = looping_tab.read_all("[role=status], [role=alert]", "textContent")
        return (
            live_regions,
            looping_tab.read_all(":focus", "ariaLabel"),
            looping_tab.read_all(":focus", "ariaDisabled"),
        )

    playback_started = threading.Event()
    served.proxy.interceptors["PUT"] = lambda forward: (
        playback_started.wait(60) and None
    )  # Fails during the next playback.
    looping_tab.click("[name=manual]")
    end_playback(looping_tab.advance_to("trial").click_action("play")).select_choice("fear").wait_for_screen(
        "trial"
    )
    assert looping_tab.read_all(":focus", "dataset.state") == ["ready"]
    looping_tab.press_key("Enter")
    looping_tab.wait_for(PLAYING)
    initial_state = read_accessible_state()
    playback_started.set()
    wait_until(lambda: len(served.proxy.intercepted_requests) >= 2)
    assert read_accessible_state() == initial_state
    end_playback(looping_tab).wait_for("#connection:not(:empty)")
    assert looping_tab.read_all("#announcement", "textContent") == ["Which emotion do you hear?"]
