"""Rating scales: touch, keyboard and screen reader input, and interruptions between ratings."""

import json

import pytest

from tests.browser.participant_page import PHONE

SCALES = "[scales.intensity]\nsteps = 11\n[scales.naturalness]\nslider = true\n"


def read_ratings(served):
    return [json.loads(ratings or "{}") for ratings in served.read_answers("ratings")]


def test_scales_are_operable_by_keyboard_and_labelled_for_screen_readers(serve_study, open_page):
    served = serve_study(SCALES, confidence=True)
    tab = open_page(served.url).answer_trials("undecided").wait_for_scale("intensity")
    steps = tab.page.get_by_role("group", name="How strong is the emotion?")
    assert [line.split('"')[1] for line in steps.aria_snapshot().splitlines() if "button" in line] == [
        "1: Very weak",
        *map(str, range(2, 11)),
        "11: Very strong",
    ]
    tab.select_choice(11).wait_for_scale("naturalness").press_key("Enter")
    slider = tab.page.get_by_role("slider", name="How natural does the voice sound?")
    assert slider.get_attribute("aria-valuetext") == "No answer"
    assert tab.read_all("#scale-range", "textContent") == ["From 0 (Very unnatural) to 100 (Very natural)"]
    for key in ("End", "ArrowLeft", "Home"):
        tab.press_key(key)
        assert slider.get_attribute("aria-valuetext") == {"End": "100", "ArrowLeft": "99", "Home": "0"}[key]
    tab.press_key("Enter")
    served.assert_responses(["undecided"])
    assert read_ratings(served) == [{"intensity": 11, "naturalness": 0}]
    assert served.read_answers("confidence") == [None]


def test_a_slider_has_no_value_until_it_is_set_even_to_its_midpoint(serve_study, open_page):
    served = serve_study("[scales.naturalness]\nslider = true\n", practice=1)
    tab = open_page(served.url, **PHONE).advance_to("rating").tap_slider(0.9).click_action("continue")
    assert tab.wait_for_screen("ready").answer_trials("fear").wait_for_scale("naturalness")
    tab.page.locator("[data-action=continue]").tap(force=True)
    assert tab.screen == "rating" and not tab.page.is_visible(".slider-thumb")
    assert tab.tap_slider(0.5).page.is_visible(".slider-thumb")
    tab.click_action("continue")
    served.assert_responses(["fear"])
    assert read_ratings(served) == [{"naturalness": 50}]


def test_dragging_a_right_to_left_slider_past_its_left_end_gives_the_maximum(serve_study, open_page):
    served = serve_study("[scales.naturalness]\nslider = true\n[wording.en]\ndirection = 'rtl'\n")
    tab = open_page(served.url).answer_trials("fear").tap_slider(0.75)
    assert tab.read_all("[type=range]", "value") == ["25"]
    tab.page.mouse.down()
    tab.page.mouse.move(1, 1)
    tab.page.mouse.up()
    low, high = (tab.page.get_by_text(text, exact=True) for text in ("Very unnatural", "Very natural"))
    assert high.bounding_box()["x"] < low.bounding_box()["x"]
    tab.click_action("continue")
    served.assert_responses(["fear"])
    assert read_ratings(served) == [{"naturalness": 100}]


@pytest.mark.parametrize("last_action", ["continue", "next participant"])
def test_interruptions_between_ratings_lose_no_input(serve_study, open_page, last_action):
    served = serve_study(SCALES, confidence=True)
    tab = open_page(served.url).answer_trials("fear").wait_for_scale("confidence").select_choice(4)
    tab.reload().advance_to("rating").wait_for_scale("intensity").select_choice(9)
    tab.tap_slider(0.2).reload().advance_to("rating").wait_for_scale("naturalness")
    assert tab.read_all("[type=range]", "ariaValueText") == ["20"] and not served.read_answers()
    if last_action == "continue":
        tab.click_action("continue")
    else:
        tab.start_next_participant()
    served.assert_responses(["fear"])
    assert read_ratings(served) == [{"intensity": 9, "naturalness": 20}]
    assert served.read_answers("confidence") == [4] and None not in served.read_answers("rt_ms")
