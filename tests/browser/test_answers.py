"""No answer is lost or stored twice, whatever happens to the tab, the network or the server."""

import pytest

from listening_app.storage.study_directory import get_clip_path
from listening_app.workflows.init import init_study
from tests.browser.participant_page import HIDE_TAB, UNLOCKED_CHOICE
from tests.browser.proxy import drop_request, drop_response, make_stub_interceptor
from tests.studies import EMOTIONS, query_database, wait_until

HAS_UNSENT_ANSWERS = "#connection:not(:empty)"
HAS_NO_UNSENT_ANSWERS = "#connection:empty"
BLOCK_STORAGE = """for (const name of ["localStorage", "sessionStorage", "indexedDB"]) {
  Object.defineProperty(window, name, { get() { throw new DOMException("Blocked", "SecurityError"); } });
}"""
HAS_FETCHED = "(suffix) => performance.getEntriesByType('resource').some(({ name }) => name.endsWith(suffix))"
FILL_STORAGE = "Storage.prototype.setItem = () => { throw new DOMException('Full', 'QuotaExceededError'); }"


def test_a_reload_resumes_at_the_next_trial(served, open_in_each_browser):
    tab = open_in_each_browser(served.url).answer_trials("fear", "anger")
    button_order = tab.wait_for_screen("trial").choices
    tab.reload().wait_for_screen("resume")
    assert "2 of 70" in tab.text
    assert tab.advance_to("trial").position == 3 and tab.choices == button_order
    tab.answer_trials("sadness")
    served.assert_responses(["fear", "anger", "sadness"])
    assert served.read_listeners() == ["L0001"]


def test_the_personal_link_resumes_on_another_device(served, open_page):
    tab = open_page(served.url).answer_trials("fear", "anger")
    link, button_order = tab.personal_link, tab.choices
    served.assert_responses(["fear", "anger"])
    tab.page.close()
    other_device = open_page(link).advance_to("trial")
    assert (other_device.position, other_device.choices, other_device.page.url) == (
        3,
        button_order,
        served.url,
    )
    assert other_device.code == "L0001"


def test_offline_answers_survive_a_reload_and_are_sent_later(served, open_in_each_browser):
    tab = open_in_each_browser(served.url).advance_to("trial")
    wait_until(lambda: served.proxy.find_forwarded("/trials/7/audio"))
    served.proxy.interceptors[""] = drop_request
    tab.answer_trials(*EMOTIONS[:5]).play_clip()
    wait_until(lambda: "Answers waiting on this device: 5" in tab.text)
    served.proxy.interceptors = {"PUT": drop_request}
    assert tab.reload().advance_to("trial").position == 6 and not served.read_answers()
    served.proxy.interceptors.clear()
    served.assert_responses(EMOTIONS[:5])
    tab.wait_for(HAS_NO_UNSENT_ANSWERS)


def test_closing_a_tab_with_an_unsent_answer_warns_and_the_next_page_load_sends_it(served, open_page):
    served.proxy.interceptors["PUT"] = drop_request
    tab = open_page(served.url).answer_trials("fear")
    tab.wait_for(HAS_UNSENT_ANSWERS)
    with tab.page.expect_event("dialog") as warning:
        tab.page.close(run_before_unload=True)
    assert warning.value.type == "beforeunload"
    with tab.page.expect_event("close"):
        warning.value.accept()
    served.proxy.interceptors.clear()
    tab.open_tab(served.url)
    served.assert_responses(["fear"])


def test_answers_are_sent_when_a_killed_server_restarts(served, open_in_each_browser):
    tab = open_in_each_browser(
        served.create_personal_link(answer_count=67).replace(served.url, served.server.url)
    ).answer_trials("fear")
    wait_until(lambda: len(served.read_answers()) == 68)
    wait_until(lambda: tab.evaluate(HAS_FETCHED, "/trials/70/audio"))
    served.server.kill()
    tab.answer_trials("anger", "sadness").wait_for_screen("saving").wait_for(HAS_UNSENT_ANSWERS)
    served.server.start()
    tab.wait_for_screen("finish")
    assert served.read_answers()[67:] == ["fear", "anger", "sadness"]


def test_the_completion_code_is_withheld_until_the_last_answer_is_stored(serve_study, open_page):
    served = serve_study(completion_code="C0FFEE")
    tab = open_page(served.create_personal_link(answer_count=69)).advance_to("trial")
    interceptors = [
        make_stub_interceptor(503, {"error": "storage", "message": "The disk is full."}),
        make_stub_interceptor(503, {"error": "not_found", "message": "A 5xx status is never final."}),
        make_stub_interceptor(404, "<h1>Not found</h1>"),
        make_stub_interceptor(200, "<h1>Sign in to this network</h1>"),
        make_stub_interceptor(200, {"status": "sign in"}),
    ]
    served.proxy.interceptors["PUT"] = lambda forward: interceptors.pop(0)(forward) if interceptors else None
    tab.answer_trials("fear").wait_for_screen("saving")
    while interceptors:
        tab.evaluate("() => dispatchEvent(new Event('online'))")
    tab.wait_for(HAS_UNSENT_ANSWERS)
    assert not any(b"C0FFEE" in response.body for _, response in served.proxy.exchanges)
    served.proxy.interceptors.clear()
    tab.evaluate("() => dispatchEvent(new Event('online'))")
    assert tab.wait_for_screen("finish").read_all("[name=completion-code]", "value") == ["C0FFEE"]
    assert served.read_answers()[69:] == ["fear"]


def test_dropped_responses_and_double_clicks_store_no_duplicates(served, open_page):
    served.proxy.interceptors = {"POST": drop_response}
    tab = open_page(served.url).give_consent()
    wait_until(lambda: len(served.proxy.intercepted_requests) >= 2)
    served.proxy.interceptors = {"PUT": drop_response}
    tab.advance_to("trial").play_clip().page.dblclick("[data-choice=fear]")
    tab.wait_for(HAS_UNSENT_ANSWERS)
    served.proxy.interceptors.clear()
    tab.wait_for(HAS_NO_UNSENT_ANSWERS)
    assert (served.read_listeners(), served.read_answers(), tab.position) == (["L0001"], ["fear"], 2)


def test_two_tabs_answer_each_trial_once_and_share_the_outbox(served, open_in_each_browser):
    first_tab = open_in_each_browser(served.url).advance_to("trial")
    second_tab = first_tab.open_tab(served.url).advance_to("trial")
    served.proxy.interceptors["PUT"] = drop_request
    first_tab.answer_trials("fear")
    wait_until(lambda: second_tab.position == 2)
    second_tab.answer_trials("anger")
    wait_until(lambda: first_tab.position == 3)
    assert first_tab.read_all("button.play", "dataset.state") == ["ready"], (
        "the inactive tab must not autoplay"
    )
    first_tab.answer_trials("sadness")
    served.proxy.interceptors.clear()
    served.assert_responses(["fear", "anger", "sadness"])


def test_a_stale_device_synchronises_and_the_first_answer_is_kept(served, open_page):
    tab = open_page(served.url).advance_to("trial")
    served.submit_answers(tab.token, range(1, 6))
    tab.answer_trials("fear")
    wait_until(lambda: tab.position == 6)
    tab.answer_trials("anger")
    served.assert_responses(["neutral"] * 5 + ["anger"])


@pytest.mark.parametrize("script", [BLOCK_STORAGE, FILL_STORAGE], ids=["blocked", "full"])
def test_without_storage_an_unsent_answer_still_survives_a_reload(served, open_page, script):
    served.proxy.interceptors["PUT"] = drop_request
    tab = open_page(served.url, script=script).answer_trials("fear")
    assert tab.reload().advance_to("trial").position == 2
    served.proxy.interceptors.clear()
    served.assert_responses(["fear"])


def test_another_study_at_the_same_url_does_not_discard_queued_answers(
    served, open_page, serve, tone_corpus, tmp_path
):
    tab = open_page(served.url).advance_to("trial").play_clip()
    init_study(tmp_path / "other", str(tone_corpus), clips="7")
    served.proxy.upstream_port = serve(tmp_path / "other").port
    tab.select_choice("fear")
    wait_until(lambda: len(served.proxy.find_forwarded("PUT")) >= 2)
    tab.reload().wait_for_screen("consent")
    served.proxy.upstream_port = served.server.port
    tab.reload()
    served.assert_responses(["fear"])


def test_trials_missing_on_the_server_are_repeated_at_the_end(served, open_page):
    tab = open_page(served.create_personal_link(answer_count=69)).advance_to("trial")
    query_database(
        served.directory, "UPDATE trials SET response = NULL, answered_at = NULL WHERE position = 12"
    )  # As after restoring a backup.
    assert tab.answer_trials("fear").advance_to("trial").position == 12
    tab.answer_trials("anger").wait_for_screen("finish")
    assert served.read_answers()[11] == "anger"


def test_queued_answers_are_sent_when_the_tab_is_hidden_without_a_warning(served, open_page):
    served.proxy.interceptors["PUT"] = drop_request
    tab = open_page(served.url).answer_trials("fear", "anger")
    tab.wait_for(HAS_UNSENT_ANSWERS)
    assert "Please keep this page open" in tab.text
    # As on iOS: timers stop, and visibilitychange is the last event.
    tab.evaluate("""() => {
      const { fetch } = window;
      window.fetch = (url, options) => (options.keepalive ? fetch(url, options) : new Promise(() => {}));
    }""")
    served.proxy.interceptors.clear()
    tab.evaluate(HIDE_TAB)
    tab.page.close()
    served.assert_responses(["fear", "anger"])


def test_answers_stay_queued_and_no_trial_can_be_skipped_while_the_study_is_moved(served, open_page):
    tab = open_page(served.create_personal_link(answer_count=68))
    moved_directory = served.directory.with_name("moved")
    served.proxy.interceptors["/trials/70/audio"] = drop_request
    tab.advance_to("trial").play_clip()
    served.directory.rename(moved_directory)
    served.proxy.interceptors.clear()
    tab.select_choice("fear").wait_for(HAS_UNSENT_ANSWERS)
    tab.wait_for(".player [role=alert] p")
    assert "The server cannot send recordings" in tab.text and not tab.read_all("[data-action=skip]")
    moved_directory.rename(served.directory)
    tab.answer_trials("anger").wait_for_screen("finish")
    assert served.read_answers()[68:] == ["fear", "anger"]


def test_an_altered_clip_is_not_played_and_the_trial_resumes_once_it_is_restored(served, open_page):
    link = served.create_personal_link(answer_count=69)
    ((clip_id,),) = query_database(served.directory, "SELECT clip_id FROM trials WHERE position = 70")
    clip_path = get_clip_path(served.directory, clip_id)
    original = clip_path.read_bytes()
    clip_path.write_bytes(original[:-100] + bytes(100))
    tab = open_page(link).advance_to("trial")
    tab.wait_for("[data-action=skip]")
    assert not tab.read_all(UNLOCKED_CHOICE)
    clip_path.write_bytes(original)
    tab.select_choice("fear").wait_for_screen("finish")
    assert served.read_answers()[69:] == ["fear"]
