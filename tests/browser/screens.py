"""Iterate over every screen and dialog of the participant's page."""

from tests.browser.participant_page import UNLOCKED_CHOICE
from tests.browser.proxy import drop_request
from tests.studies import query_database, update_settings
from tests.support import ROOT

ALL_FEATURES = {
    "questionnaire": ["age", "gender", "first_language", "corpus_language"],
    "exclude": ["knows_language"],
    "languages": ["en", "de", "tr"],
    "contact": "lab@example.org",
    "completion_code": "C0FFEE",
    "completion_url": "http://127.0.0.1/complete",
    "practice": 1,
    "attention_trials": 1,
} | dict.fromkeys(["confidence", "headphone_check", "show_results", "shared_computer"], True)
ALL_SCALES = "[scales.intensity]\nsteps = 11\n[scales.naturalness]\nslider = true\n"


def read_page_scripts():
    paths = (ROOT / "listening_app/web/static/test").rglob("*.js")
    return "".join(path.read_text(encoding="utf-8") for path in paths)


def iterate_screens(served, tab):
    """Yield `(name, tab)` for each screen. `served` must have ALL_FEATURES, ALL_SCALES and a system."""

    def advance_through(*screens):
        for screen in screens:
            tab.advance_to(screen)
            if screen in ("practice", "trial", "attention", "rating"):
                tab.wait_for(UNLOCKED_CHOICE)
            yield screen, tab

    tab.open_url(f"{served.url}?PROLIFIC_PID=5f00dead5f00beef5f00cafe")
    yield from advance_through("consent")
    yield "consent with an error", tab.click_action("agree")
    tab.click_action("decline")
    yield from advance_through("declined", "questionnaire")
    tab.click("[name=corpus_language]")
    yield from advance_through("volume", "headphones", "headphones_example", "headphone-trial")
    token = tab.token
    for attempt, screen in ((1, "headphones_again"), (2, "instructions")):
        query_database(served.directory, "INSERT INTO headphone_checks VALUES (1, ?, 0)", attempt)
        tab.reload()
        yield from advance_through(screen)
    yield from advance_through("practice", "ready", "trial")
    yield "meanings", tab.click_action("meanings")
    yield "menu", tab.click_action("close").open_menu()
    yield "withdraw", tab.click_action("withdraw")
    yield "next participant", tab.click_action("close").open_menu().click_action("next-participant")

    served.submit_answers(token, [position for position in range(1, 70) if position != 35])
    query_database(served.directory, "UPDATE attention_trials SET after = 35")
    served.proxy.interceptors = {"/trials/70/audio": drop_request, "PUT": drop_request}
    tab.reload()
    yield from advance_through("resume")
    tab.answer_trials("anger")
    yield from advance_through("rating")
    tab.reload().advance_to("rating").wait_for(UNLOCKED_CHOICE)
    yield "confidence after a reload", tab
    yield "steps", tab.select_choice(3).wait_for_scale("intensity")
    yield "empty slider", tab.select_choice(3).wait_for_scale("naturalness")
    yield "slider", tab.tap_slider(0.3)
    yield from advance_through("attention", "break")
    tab.advance_to("trial").wait_for("[data-action=skip]")
    yield "download failure", tab
    yield "saving", tab.click_action("skip").wait_for_screen("saving")
    served.proxy.interceptors.clear()
    tab.wait_for_screen("finish").click("summary")
    yield "finish", tab
    yield "next participant after finishing", tab.click_action("next-participant")

    other_tab = tab.open_tab(served.url).wait_for_screen("finish").withdraw_consent()
    yield "moved", tab.wait_for_screen("moved")
    yield "withdrawn", other_tab
    yield "unknown", tab.open_url(f"{served.url}#listener={token}").wait_for_screen("unknown")
    yield "refused", tab.open_url(f"{served.url}#preview=wrong").give_consent().wait_for_screen("refused")
    served.close_enrolment()
    yield "closed", other_tab.click_action("continue").wait_for_screen("closed")
    update_settings(served.directory, groups=["control"])
    yield "group missing", other_tab.reload().wait_for_screen("group_missing")
