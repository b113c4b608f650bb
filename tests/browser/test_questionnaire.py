"""The questionnaire: validation, the Enter key, and questions that an exclusion rule requires."""

import json

import pytest

from tests.studies import read_export, wait_until


def read_questionnaire(served):
    return json.loads(wait_until(lambda: served.read_listeners("questionnaire")[0]))


def test_blank_answers_are_accepted_and_an_age_out_of_range_is_not(serve_study, open_page):
    served = serve_study(questionnaire=["age", "gender", "first_language", "corpus_language"])
    tab = open_page(served.url).advance_to("questionnaire")
    assert "You can leave any of these blank" in tab.text
    tab.page.fill("[name=age]", "7")
    assert tab.click_action("continue").screen == "questionnaire"
    tab.page.fill("[name=age]", " 34 ")
    tab.page.get_by_label("Non-binary").check()
    tab.click_action("continue").wait_for_screen("volume")
    assert read_questionnaire(served) == {"age": "34", "gender": "non-binary"}
    assert tab.reload().click_action("continue").screen == "volume"


@pytest.mark.parametrize(
    "answers",
    [{"age": "34"}, {"age": "34", "gender": "woman", "first_language": "Polish"}],
    ids=["one field", "three fields"],
)
def test_enter_in_a_field_moves_the_focus_and_does_not_submit(serve_study, open_page, answers):
    served = serve_study(questionnaire=list(answers))
    tab = open_page(served.url).advance_to("questionnaire")
    tab.page.focus("[name=age]")
    for question_id, answer in answers.items():
        assert tab.read_all(":focus", "name") == [question_id]
        tab.page.keyboard.type(" " if question_id == "gender" else answer)
        tab.press_key("Enter")
        tab.evaluate("() => document.forms[0].requestSubmit()")  # The Go key of a phone's keyboard.
        assert tab.screen == "questionnaire"
    assert tab.read_all(":focus", "dataset.action") == ["continue"]
    tab.press_key("Enter")
    assert read_questionnaire(served) == answers


def test_a_question_that_an_exclusion_rule_depends_on_is_required(serve_study, open_page):
    served = serve_study(
        questionnaire=["corpus_language", "age"], exclude=["knows_language"], spoken_language="de"
    )
    tab = open_page(served.url).wait_for_screen("consent")
    assert "optional unless marked as required" in tab.text and "all optional" not in tab.text
    tab.advance_to("questionnaire")
    assert tab.read_all("legend") == ["How well do you understand German? (required)"]
    assert "blank" not in tab.text and "No answer" not in tab.text
    assert tab.click_action("continue").screen == "questionnaire"
    assert tab.read_all(":focus", "validationMessage") == ["Please answer this question to continue."]
    tab.page.get_by_label("Well").check()
    tab.click_action("continue").wait_for_screen("volume")
    assert read_questionnaire(served) == {"corpus_language": "good"}


def test_a_required_question_is_asked_even_if_all_trials_are_answered(serve_study, open_page):
    served = serve_study(questionnaire=["corpus_language"], exclude=["knows_language"])
    tab = open_page(served.create_personal_link(answer_count=70)).wait_for_screen("questionnaire")
    tab.page.get_by_label("A little").check()
    tab.click_action("continue").wait_for_screen("finish")
    assert [row["flags"].count("knows_language") for row in read_export(served.directory)["raters"]] == [1]


def test_required_questions_of_every_kind_must_be_answered(serve_study, open_page):
    required_ids = ["age", "first_language", "gender"]
    served = serve_study(questionnaire=[*required_ids, "hearing"], required_questions=required_ids)
    tab = open_page(served.url).advance_to("questionnaire")
    assert tab.text.count("(required)") == 3 and tab.text.count("No answer") == 1
    missing = "Please answer this question to continue."
    for question_id, message, next_text in [
        ("age", missing, "7"),
        ("age", "Please enter a whole number from 18 to 120.", "34"),
        ("first_language", missing, "  "),
        ("first_language", missing, "Polish"),
        ("gender", missing, " "),
    ]:
        tab.click_action("continue")
        assert tab.read_all(":focus", "name") == [question_id]
        assert tab.read_all(":focus", "validationMessage") == [message]
        tab.press_key("ControlOrMeta+a")
        tab.page.keyboard.type(next_text)
    tab.click_action("continue").wait_for_screen("volume")
    assert read_questionnaire(served) == {"age": "34", "first_language": "Polish", "gender": "woman"}
