"""The built-in language files agree with each other and with the page."""

import re
import tomllib

import pytest

from listening_app.settings.model import Settings
from listening_app.settings.wording import BUILT_IN_LANGUAGES
from listening_app.workflows import demo
from tests.browser.screens import read_page_scripts
from tests.studies import update_settings
from tests.support import ROOT


def read_placeholders(language):
    """Return the set of placeholders of each text, by its dotted key."""

    def flatten_table(table, prefix=""):
        for key, value in table.items():
            if isinstance(value, dict):
                yield from flatten_table(value, f"{prefix}{key}.")
            else:
                yield prefix + key, set(re.findall(r"\{\w+\}", value))

    text = (BUILT_IN_LANGUAGES / f"{language}.toml").read_text(encoding="utf-8")
    return dict(flatten_table(tomllib.loads(text)))


@pytest.mark.parametrize("language", ["de", "tr"])
def test_a_translation_has_every_text_with_its_placeholders(language):
    assert read_placeholders(language) == read_placeholders("en")


def test_every_message_key_in_the_scripts_exists():
    scripts = read_page_scripts()
    screens = re.findall(r'(?:showNotice|showPlayback|restartAfterNotice)\("(\w+)"', scripts)
    as_first_argument = r"(?:translateMessage|getProgress|createCheckbox|createConfirmActions)\("
    as_second_argument = r'(?:createMessage|createButton|createCopyField|openDialog)\("[^"]+", '
    keys = re.findall(rf'(?:{as_first_argument}|{as_second_argument}|buttonKey: )"(\w+)"', scripts)
    used_keys = {*keys, *screens, *(f"{screen}_title" for screen in screens)}
    assert len(used_keys) > 70
    assert {f"page.{key}" for key in used_keys} <= set(read_placeholders("en"))


def test_the_default_and_demo_titles_are_translated():
    assert {f"page.title: {settings.title}" for settings in (Settings(), demo.SETTINGS)} <= set(
        read_placeholders("de")
    )


def test_the_examples_in_the_manual_work(study, serve_study, open_page):
    manual = (ROOT / "docs" / "languages.md").read_text(encoding="utf-8")
    languages_setting, overrides, french = re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)
    (study / "languages").mkdir(exist_ok=True)
    (study / "languages" / "fr.toml").write_text(french, encoding="utf-8")
    update_settings(study, overrides, languages=[*tomllib.loads(languages_setting)["languages"], "fr"])
    served = serve_study(title="Voices and feelings")
    german = open_page(served.create_personal_link(language="de")).advance_to("trial").text
    assert all(
        expected in german for expected in ("Wut", "Angst", "Wie klingt diese Stimme?", "Stimmen und Gefühle")
    )
    tab = open_page(f"{served.url}?language=fr").wait_for_screen("consent")
    assert tab.read_all("[aria-pressed=true]") == ["Français"]
    tab.advance_to("trial")
    assert all(expected in tab.text for expected in ("Peur", "Enregistrement 1 sur 70", "Which emotion"))
