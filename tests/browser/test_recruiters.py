"""Participants who come from Prolific or SONA keep their ids, and with them their payment."""

import json

import pytest

PROLIFIC_QUERY = "?PROLIFIC_PID={}&STUDY_ID=st1&SESSION_ID=se1"
SEVEN_HOURS_LATER = "{ const { now } = Date; Date.now = () => now() + 7 * 3600e3; }"


def assert_prolific_ids(served, *expected_ids):
    assert [json.loads(stored) for stored in served.read_listeners("recruiter")] == [
        {"PROLIFIC_PID": expected_id, "STUDY_ID": "st1", "SESSION_ID": "se1"} for expected_id in expected_ids
    ]


def test_ids_leave_the_url_on_enrolment_and_distinguish_participants_on_one_device(served, open_page):
    tab = open_page(served.url + PROLIFIC_QUERY.format("007")).wait_for_screen("consent")
    tab.reload().answer_trials("fear")
    assert tab.page.url == served.url and "PROLIFIC" not in str(tab.evaluate("() => history.state"))
    tab.open_url(served.url + PROLIFIC_QUERY.format("007")).wait_for_screen("resume")
    assert tab.advance_to("trial").position == 2
    tab.open_url(served.url + PROLIFIC_QUERY.format("NA")).wait_for_screen("consent").answer_trials("anger")
    served.assert_responses(["fear"], "L0001")
    served.assert_responses(["anger"], "L0002")
    assert_prolific_ids(served, "007", "NA")


@pytest.mark.parametrize("reopened_in", ["new tab", "another browser"])
def test_ids_survive_reopening_the_page_before_consent(served, open_page, reopened_in):
    tab = open_page(served.url + PROLIFIC_QUERY.format("p1")).wait_for_screen("consent")
    reopened = tab.open_tab(served.url) if reopened_in == "new tab" else open_page(tab.page.url)
    tab.page.close()
    reopened.advance_to("volume")
    assert_prolific_ids(served, "p1")


@pytest.mark.parametrize("withdrawn_on", ["this device", "personal link", "another device"])
def test_ids_survive_withdrawal(served, open_page, withdrawn_on):
    tab = open_page(served.url + PROLIFIC_QUERY.format("p1")).advance_to("volume")
    if withdrawn_on == "this device":
        tab = tab.withdraw_consent().open_tab(served.url)
    elif withdrawn_on == "personal link":
        tab = open_page(tab.personal_link).withdraw_consent()
    else:
        open_page(tab.personal_link).withdraw_consent()
        tab.reload().wait_for_screen("unknown")
    tab.advance_to("consent").advance_to("volume")
    assert_prolific_ids(served, "p1")


@pytest.mark.parametrize("event", ["not me", "declined", "expired", "withdrawn"])
def test_ids_are_not_passed_on_to_another_participant(served, open_page, event):
    tab = open_page(served.url + PROLIFIC_QUERY.format("p1")).wait_for_screen("consent")
    assert "recruiting site: p1" in tab.text
    if event == "not me":
        tab.click_action("not-me").wait_for_screen("consent")
    elif event == "declined":
        tab.click_action("decline").wait_for_screen("declined")
    elif event == "expired":
        tab.page.context.add_init_script(SEVEN_HOURS_LATER)
    else:
        tab.advance_to("volume").withdraw_consent().click_action("next-participant")
    reopened = tab.open_tab(served.url).wait_for_screen("consent")
    assert reopened.evaluate("() => localStorage.length") == 0
    reopened.advance_to("volume")
    assert served.read_listeners("recruiter_id") == [None]


def test_the_prolific_link_keeps_withdrawal_on_a_device_that_had_the_personal_link(served, open_page):
    link = served.create_personal_link(answer_count=2, recruiter={"PROLIFIC_PID": "p1"})
    tab = open_page(link).wait_for_screen("resume")
    tab.open_url(served.url + PROLIFIC_QUERY.format("p1")).wait_for_screen("resume")
    assert tab.personal_link == link
    tab.withdraw_consent()
    assert not served.read_listeners()


def test_an_id_alone_finishes_a_closed_study_without_results_or_withdrawal(serve_study, open_page):
    completion_url = "https://recruiter.example/complete?cc=C0FFEE"
    served = serve_study(completion_code="C0FFEE", completion_url=completion_url, show_results=True)
    served.create_personal_link(answer_count=69, recruiter={"PROLIFIC_PID": "p1"})
    served.close_enrolment()
    assert not open_page(served.url).wait_for_screen("closed").read_all("main button")
    unenrolled = open_page(served.url + PROLIFIC_QUERY.format("p2")).wait_for_screen("closed")
    unenrolled.click_action("continue").give_consent().wait_for_screen("closed")
    assert not unenrolled.read_all("main button")
    tab = open_page(served.url + PROLIFIC_QUERY.format("p1")).answer_trials("fear").wait_for_screen("finish")
    assert tab.read_all("a.button", "href") == [completion_url] and served.read_listeners() == ["L0001"]
    assert not tab.read_all(".results, [data-action=withdraw], [name=own-link]")


def test_the_sona_credit_url_holds_the_survey_code(serve_study, open_page):
    credit_url = "https://lab.sona.example/webstudy_credit.aspx?experiment_id=1&credit_token=abc&survey_code="
    served = serve_study(sona_url=credit_url + "XXXX")
    tab = open_page(f"{served.url}?survey_code=0042").advance_to("volume")
    served.submit_answers(tab.token, range(1, 71))
    assert tab.reload().wait_for_screen("finish").read_all("a.button", "href") == [credit_url + "0042"]
