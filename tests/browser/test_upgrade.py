"""What an earlier release stored in the study or in the browser keeps working."""

import json
import re

from listening_app.settings.wording import BUILT_IN_LANGUAGES
from tests.browser.audio_scripts import ACCELERATE_PLAYBACK
from tests.studies import query_database

NEWER_KEYS = ["headphones_example_title", "headphones_example", "headphones_example_done"]


def test_wording_keys_missing_from_a_listeners_stored_version_come_from_their_language(
    serve_study, open_page
):
    served = serve_study(languages=["de"], headphone_check=True)
    link = served.create_personal_link(answer_count=69)
    for key in NEWER_KEYS:
        query_database(
            served.directory, "UPDATE versions SET shown = json_remove(shown, ?)", f"$.wording.{key}"
        )
    query_database(served.directory, "UPDATE versions SET shown = json_set(shown, '$.wording.play', 'Los')")
    tab = open_page(link, script=ACCELERATE_PLAYBACK).advance_to("headphones_example")
    assert tab.read_all("h1, .actions button") == ["Zuerst ein Beispiel", "Kopfhörertest starten"]
    assert tab.read_all("button.play", "ariaLabel") == ["Los"]


def test_wording_keys_missing_from_a_studys_language_file_are_english(study, serve_study, open_page):
    text = (BUILT_IN_LANGUAGES / "de.toml").read_text(encoding="utf-8")
    (study / "languages").mkdir(exist_ok=True)
    older_text = re.sub(rf"^({'|'.join(NEWER_KEYS)}) = .*\n", "", text, flags=re.MULTILINE)
    (study / "languages" / "gsw.toml").write_text(older_text, encoding="utf-8")
    served = serve_study(languages=["gsw"], headphone_check=True)
    tab = open_page(served.url, script=ACCELERATE_PLAYBACK).advance_to("headphones_example")
    assert tab.read_all("h1, #menu") == ["Menü", "An example first"]


def test_local_storage_of_the_first_release_is_read(serve_study, open_page):
    served = serve_study(confidence=True)
    token = served.server.enrol_listener(recruiter={"PROLIFIC_PID": "p1"})["token"]
    query_database(served.directory, "UPDATE versions SET shown = json_remove(shown, '$.scales')")
    unrated = {"response": "anger", "plays": 2}
    entries = {
        "current": {"token": token},  # As stored by a personal link: no recruiter id.
        "outbox:1700000000000:0f": {"token": token, "path": "trials/1", "body": {"response": "fear"}},
        f"notes:{token}:volume": True,
        f"notes:{token}:trials/2": {"plays": 2, "heard": True, "hidden": False, "answer": unrated},
    }
    tab = open_page(served.url).wait_for_screen("consent")
    prefix = f"earbench:{tab.read_all('html', 'dataset.study')[0]}:"
    items = {prefix + key: json.dumps(value) for key, value in entries.items()}
    tab.evaluate("(items) => { Object.assign(localStorage, items); }", items)
    tab.open_url(f"{served.url}?PROLIFIC_PID=p1").wait_for_screen("resume")
    assert tab.token == token
    tab.click_action("continue").wait_for_screen("rating").select_choice(4)
    served.assert_responses(["fear", "anger"])
    assert served.read_answers("plays") == [None, 2]
