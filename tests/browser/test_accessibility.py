"""Accessibility and layout: axe-core, small viewports, keyboard operation, and unbiased choice buttons."""

import re

import pytest

from listening_app.workflows.init import init_study
from tests.browser.axe import find_violations, read_axe_script
from tests.browser.participant_page import PHONE, UNLOCKED_CHOICE
from tests.browser.screens import ALL_FEATURES, ALL_SCALES, iterate_screens, read_page_scripts
from tests.browser.served_study import add_stub_system
from tests.studies import EMOTIONS, make_corpus, query_database, update_settings

TWELVE_EMOTIONS = [*EMOTIONS, "calm", "surprise", "contempt", "relief", "disappointment"]

MEASURE_OVERFLOW = """() => ({
  horizontal: document.documentElement.scrollWidth - document.documentElement.clientWidth,
  vertical: document.documentElement.scrollHeight - document.documentElement.clientHeight,
})"""
READ_SIZE_AND_STYLE = """(selector) => [...document.querySelectorAll(selector)].map((button) => {
  const style = getComputedStyle(button), { width, height } = button.getBoundingClientRect();
  const visualPattern = /color|shadow|font|outline|border|opacity|decoration|filter/;
  const properties = [...style].filter((name) => visualPattern.test(name));
  const values = properties.map((name) => style.getPropertyValue(name));
  return [Math.round(width), Math.round(height), values.join()];
})"""


def test_axe_finds_no_violation_on_any_screen_in_either_colour_scheme(serve_study, open_page):
    served = serve_study(ALL_SCALES, **ALL_FEATURES)
    add_stub_system(served.directory, "hmm", lambda truth: "fear")
    # German has the longest words.
    first_tab = open_page(script=read_axe_script(), locale="de", **PHONE)
    violations_by_screen, screens = {}, set()
    for name, tab in iterate_screens(served, first_tab):
        screens.update(tab.read_all("main", "dataset.screen"))
        violations_by_screen[name] = find_violations(tab)
    assert {name: violations for name, violations in violations_by_screen.items() if violations} == {}
    assert screens >= set(
        re.findall(r'(?:show[A-Z]\w+|restartAfterNotice)\("([\w-]+)"', read_page_scripts())
    ) - {"loading"}

    tab.evaluate("() => document.querySelector('main').append(document.createElement('button'))")
    assert find_violations(tab), "axe-core must notice a button without a name"


@pytest.mark.parametrize("emotions", [TWELVE_EMOTIONS[:2], EMOTIONS, TWELVE_EMOTIONS], ids=len)
def test_choices_have_equal_sizes_and_fit_every_viewport(serve_study, open_page, tmp_path, emotions):
    corpus = make_corpus(tmp_path / "corpus", emotions=emotions, speakers=1, takes=3)
    init_study(tmp_path / "sized", str(corpus), clips=str(len(emotions)))
    query_database(tmp_path / "sized", "UPDATE study SET synthetic = 1")
    served = serve_study(directory=tmp_path / "sized", languages=["de"])  # The longest words.
    tab = open_page(served.url, **PHONE).wait_for_screen("consent")
    assert "Diese Stimmen sind synthetisch" in tab.text
    tab.advance_to("trial").wait_for(UNLOCKED_CHOICE)
    assert "Synthetische Stimmen" in tab.text
    for width, height in [(320, 568), (375, 553), (390, 664), (667, 331), (768, 1024), (1366, 650)]:
        tab.page.set_viewport_size({"width": width, "height": height})
        assert tab.evaluate(MEASURE_OVERFLOW) == {"horizontal": 0, "vertical": 0}, (width, height)
        ((button_width, button_height, _),) = set(
            map(tuple, tab.evaluate(READ_SIZE_AND_STYLE, ".choice-grid .choice"))
        )
        assert button_width >= 44 and button_height >= 44
    first, last = tab.choices[0], tab.choices[-2]
    tab.page.tap(f"[data-choice={first}]")
    tab.answer_trials(last)
    served.assert_responses([first, last])


def test_choices_have_no_hover_style_and_do_not_keep_the_focus(served, open_page):
    tab = open_page(served.url).advance_to("trial").play_clip()
    bounding_boxes = [button.bounding_box() for button in tab.page.locator(".choice").all()]
    tab.click("[data-choice=fear]")
    tab.wait_for_screen("trial").play_clip()
    assert tab.read_all(".choice:hover", "dataset.choice") == ["fear"]
    assert len(set(map(tuple, tab.evaluate(READ_SIZE_AND_STYLE, ".choice-grid .choice")))) == 1
    assert tab.read_all(":focus", "dataset.action") == ["play"]
    assert [button.bounding_box() for button in tab.page.locator(".choice").all()] == bounding_boxes


def test_the_test_is_operable_by_keyboard_on_any_layout(served, open_page):
    tab = open_page(served.url).wait_for_screen("consent")

    def activate_by_keyboard(selector, key="Enter"):
        for _ in range(20):
            if tab.read_all(f"{selector}:focus"):
                return tab.press_key(key)
            tab.press_key("Tab")
        pytest.fail(f"Tab never reaches {selector}")

    activate_by_keyboard("[name=adult]", "Space")
    activate_by_keyboard("[data-action=agree]")
    tab.wait_for_screen("volume")
    activate_by_keyboard("[data-action=play]")
    tab.wait_for("[data-state=ended]")
    for screen in ("instructions", "trial"):
        activate_by_keyboard("[data-action=continue]")
        tab.wait_for_screen(screen)
    tab.wait_for(UNLOCKED_CHOICE)
    activate_by_keyboard("[data-action=meanings]")
    assert "Anxious, frightened" in tab.text
    for key in ("1", "Escape", "Control+1"):  # None of these selects a choice.
        tab.press_key(key)
    activate_by_keyboard("[data-choice=fear]")
    tab.wait_for_screen("trial").wait_for(UNLOCKED_CHOICE)
    dispatch_keydown = "(event) => dispatchEvent(new KeyboardEvent('keydown', event))"
    tab.evaluate(
        dispatch_keydown, {"key": "1", "code": "Digit1", "repeat": True}
    )  # Held down since the last trial.
    tab.evaluate(dispatch_keydown, {"key": "é", "code": "Digit2"})  # A French keyboard.
    served.assert_responses(["fear", tab.choices[1]])


def test_a_language_file_can_set_a_right_to_left_layout(study, serve_study, open_page):
    (study / "languages").mkdir(exist_ok=True)
    language_file = 'name = "العربية"\ndirection = "rtl"\n[choices.fear]\nlabel = "خوف"\n'
    (study / "languages" / "ar.toml").write_text(language_file, encoding="utf-8")
    update_settings(study, languages=["ar"])
    tab = open_page(serve_study().url, **PHONE).advance_to("trial")
    first, second = (tab.page.locator(".choice").nth(index).bounding_box() for index in (0, 1))
    assert first["x"] > second["x"] and tab.evaluate(MEASURE_OVERFLOW) == {"horizontal": 0, "vertical": 0}
    assert tab.read_all("[data-choice=fear] span") == ["خوف"] and "Which emotion" in tab.text
