"""The checklist before launch: an item is done only while the server has evidence of it."""

import dataclasses
import html
import re
import shutil
from urllib.parse import parse_qs, urlsplit

import pytest

from listening_app.settings.wording import BUILT_IN_LANGUAGES
from listening_app.storage.backups import write_backup
from listening_app.study.raters import Rater, store_raters
from tests.studies import update_settings


def list_done(client):
    states = re.findall(r'data-check="(\w+)"><span.*?>(.*?)<', client.read_page())
    assert len(states) == 6
    return [name for name, state in states if state == "done"]


def test_contact_consent_and_systems(study, open_client):
    client = open_client(study)
    (study / "languages").mkdir(exist_ok=True)
    shutil.copy(BUILT_IN_LANGUAGES / "de.toml", study / "languages")
    update_settings(study, "[wording.en.texts]\nconsent = 'Ours.'\n", languages=["en", "de"])
    responses = [(clip.id, "fear") for clip in client.study.test_clips]
    store_raters(client.study, [Rater("partial", "system", {}, responses[1:] * 2)])
    assert list_done(client) == [] and "The text in Deutsch is the built-in one" in client.read_page()
    update_settings(study, "[wording.de.texts]\nconsent = 'Unser.'\n", contact="Ada")
    store_raters(client.study, [Rater("whole", "system", {}, responses)])
    assert list_done(client) == ["contact", "consent", "systems"]


def test_a_preview_counts_from_its_first_answer_until_the_test_changes(study, open_client):
    update_settings(study, groups=["implant"], languages=["en", "de"])
    client = open_client(study)
    for link in re.findall(r'href="(/\?language=.*?)"', client.read_page()):
        url = urlsplit(html.unescape(link))
        fields = {key: value for key, (value,) in parse_qs(f"{url.query}&{url.fragment}").items()}
        preview = client.http.post("/api/listeners", json={"consent": True} | fields).json
        assert list_done(client) == []
        client.submit_answer(preview, 1, "fear")
    update_settings(study, target=20)
    assert list_done(client) == ["preview"]
    update_settings(study, headphone_check=False, practice=1)
    assert list_done(client) == []


def test_a_backup_counts_if_it_exists_elsewhere_and_has_the_current_settings(study, open_client, tmp_path):
    client = open_client(study)
    write_backup(client.study.db, study / "backup.zip")
    assert list_done(client) == []
    write_backup(client.study.db, tmp_path / "backup.zip")
    assert list_done(client) == ["backup"]
    (tmp_path / "backup.zip").rename(tmp_path / "moved.zip")
    assert list_done(client) == []
    (tmp_path / "moved.zip").rename(tmp_path / "backup.zip")
    update_settings(study, title="Changed")
    assert list_done(client) == []


@pytest.mark.parametrize(
    ("base_url", "host", "peer_address", "expected"),
    [
        ("http://127.0.0.1:8000/", "127.0.0.1:8000", "127.0.0.1", "Only this computer"),
        ("http://192.0.2.1:8000/", "192.0.2.1:8000", "192.0.2.1", "No other device"),
        ("http://192.0.2.1:8000/", "192.0.2.1:8000", "192.0.2.7", "Another device has opened"),
        ("http://192.0.2.9:8000/", "192.0.2.1:8000", "192.0.2.7", "No other device"),
        ("https://lab.test/", "127.0.0.1:8000", "127.0.0.1", "No other device"),
        ("https://lab.test:x/", "lab.test", "127.0.0.1", "No other device"),
        ("https://lab.test/", "lab.test", "127.0.0.1", "opened through its public address"),
    ],
)
def test_the_link_is_reachable_once_it_was_opened_from_elsewhere(
    study, open_client, base_url, host, peer_address, expected
):
    client = open_client(study)
    extensions = client.http.application.extensions
    extensions["earbench"] = dataclasses.replace(extensions["earbench"], base_url=base_url)
    environ = {
        "HTTP_HOST": host,
        "REMOTE_ADDR": peer_address,
        "SERVER_NAME": "192.0.2.1",
        "SERVER_PORT": "8000",
    }
    assert client.http.get("/", environ_overrides=environ).status_code == 200
    assert expected in client.read_page()
