""" "Next participant" and previews on a computer that several people use."""

import pytest

from tests.browser.proxy import drop_request
from tests.studies import read_export


def test_next_participant_leaves_no_trace_and_queued_answers_are_still_sent(served, open_page):
    link = served.create_personal_link()
    token = link.partition("=")[2]
    tab = open_page(link).advance_to("trial")
    stale_tab = tab.open_tab(served.url).wait_for_screen("resume")
    served.proxy.interceptors[f"PUT .*{token}"] = drop_request
    tab.answer_trials("fear").start_next_participant()
    for each_tab in (tab, stale_tab.wait_for_screen("moved")):
        traces = each_tab.page.content() + each_tab.page.url + str(each_tab.evaluate("() => history.state"))
        assert token not in traces and "L0001" not in traces
    assert tab.evaluate("() => navigation.entries().map(({ url }) => url)") == [served.url]
    tab.reload().answer_trials("anger")
    served.assert_responses(["anger"], "L0002")
    assert not served.read_answers()
    served.proxy.interceptors.clear()
    served.assert_responses(["fear"], "L0001")


def test_next_participant_asks_first_and_shows_the_personal_link_and_completion_code(serve_study, open_page):
    served = serve_study(completion_code="C0FFEE")
    link = served.create_personal_link(answer_count=70)
    tab = open_page(link).wait_for_screen("finish").click_action("next-participant")
    assert tab.read_all("dialog input", "value") == ["C0FFEE", link]
    tab.click_action("cancel").reload().wait_for_screen("finish")
    tab.click_action("next-participant").click_action("confirm").wait_for_screen("consent")
    assert "C0FFEE" not in tab.page.content()


def test_next_participant_gets_the_language_of_the_link_not_of_the_last_participant(serve_study, open_page):
    served = serve_study(languages=["en", "de", "tr"])
    tab = open_page(f"{served.url}?language=de").wait_for_screen("consent")
    tab.click("button[lang=tr]")
    tab.wait_for("html[lang=tr]")
    tab.reload().advance_to("volume").reload().start_next_participant().advance_to("volume")
    assert [row["language"] for row in read_export(served.directory)["raters"]] == ["tr", "de"]


@pytest.mark.parametrize("replaced_by", ["next participant", "another link"])
def test_a_choice_awaiting_its_rating_is_stored_when_the_participant_changes(
    serve_study, open_page, replaced_by
):
    served = serve_study(confidence=True)
    tab = open_page(served.url).answer_trials("fear").wait_for_screen("rating")
    if replaced_by == "next participant":
        tab.start_next_participant()
    else:
        tab.open_url(f"{served.url}?survey_code=7").advance_to("volume")
    served.assert_responses(["fear"])
    assert (served.read_answers("confidence"), served.read_answers("plays")) == ([None], [1])


def test_next_participant_follows_a_recruited_participant_without_their_id(served, open_page):
    tab = open_page(f"{served.url}?survey_code=0042").advance_to("volume")
    served.submit_answers(tab.token, range(1, 71))
    tab.reload().wait_for_screen("finish").click_action("next-participant").click_action("confirm")
    assert "0042" not in tab.wait_for_screen("consent").page.url + tab.text
    tab.reload().advance_to("volume")
    assert served.read_listeners("recruiter_id") == ["sona:0042", None]


def test_next_participant_is_not_offered_without_shared_computer(serve_study, open_page):
    served = serve_study(shared_computer=False)
    tab = open_page(served.create_personal_link(answer_count=70)).wait_for_screen("finish").open_menu()
    assert not tab.read_all("[data-action=next-participant]")


def test_a_preview_is_marked_stores_no_data_and_does_not_replace_the_participant(served, open_page):
    tab = open_page(served.url).answer_trials("fear")
    served.close_enrolment()
    preview = tab.open_tab(served.url + served.get_preview_fragment()).wait_for_screen("consent")
    assert "Preview" in preview.text
    preview.answer_trials("anger", "anger").reload().advance_to("trial")
    assert preview.position == 3 and "Preview" in preview.text and preview.page.url == served.url
    assert tab.position == 2 and "Preview" not in tab.text
    assert [row["response"] for row in read_export(served.directory)["judgements"]] == ["fear"]
    open_page(f"{served.url}#preview=wrong").give_consent().wait_for_screen("refused")


def test_next_participant_ends_a_preview_and_does_not_resume_an_earlier_participant(served, open_page):
    earlier = open_page(served.url).answer_trials("anger")
    tab = (
        earlier.open_tab(served.url + served.get_preview_fragment())
        .advance_to("volume")
        .start_next_participant()
    )
    assert "Preview" not in tab.reload().wait_for_screen("consent").text
    tab.answer_trials("fear")
    served.assert_responses(["anger"], "L0001")
    served.assert_responses(["fear"], "L0002")
