"""The console needs a session, which only an unused sign-in link opens and which ends on the server."""

import re
import time

import pytest
import requests
from flask import Flask

from listening_app.storage.study_directory import open_study
from listening_app.web import authentication, console
from tests.studies import EMOTIONS, query_database, read_form_key
from tests.support import run_earbench

URL_ARGUMENTS = {"code": "L0001", "clip_id": 1, "name": "export"}
FORM = {"enrolment": "close", "decision": "exclude", "reason": "x", "code": "L0001"}


def list_console_routes():
    """Return (method, path) pairs from the blueprint, so that a new view is tested without being listed."""
    app = Flask(__name__, static_folder=None)
    app.register_blueprint(console.blueprint)
    return [
        (method, rule.build({name: URL_ARGUMENTS[name] for name in rule.arguments})[1][1:])
        for rule in app.url_map.iter_rules()
        for method in rule.methods & {"GET", "POST"}
        if rule.rule != "/console/enter"
    ]


def dump_tables(study):
    tables = ("study", "listeners", "decisions", "copies")
    return [query_database(study, f"SELECT * FROM {table}") for table in tables]


def create_sign_in_url(study, *options):
    return re.search(r"http\S+", run_earbench("console", study, *options).stdout)[0]


def try_sign_in(server, sign_in_url):
    return requests.Session().post(f"{server.url}console/enter", {"link": sign_in_url}).status_code


def get_console_status(server, cookies):
    return requests.get(f"{server.url}console/", cookies=cookies).status_code


def test_nothing_is_reachable_without_a_session(server, study):
    server.complete_test(server.enrol_listener())
    tables = dump_tables(study)
    ((secret,),) = query_database(study, "SELECT secret FROM study")
    for link in ("", "guess", "ü", secret, server.console_url.replace("#", "#x")):
        assert try_sign_in(server, link) == 401
    assert len(list_console_routes()) > 10
    for method, path in list_console_routes():
        response = requests.request(method, server.url + path, data=FORM if method == "POST" else None)
        assert response.status_code == 401, path
        assert not re.search("|".join([*EMOTIONS, "L0001"]), response.text), path
    assert dump_tables(study) == tables


def test_a_form_without_the_sessions_key_changes_nothing(server, study):
    server.complete_test(server.enrol_listener())
    tables, session = dump_tables(study), server.open_console()
    other_page = server.open_console(create_sign_in_url(study)).get(f"{server.url}console/")
    for method, path in list_console_routes():
        for key in ({}, {"form_key": read_form_key(other_page.text)}) if method == "POST" else ():
            assert session.post(server.url + path, FORM | key).status_code == 403, path
    assert dump_tables(study) == tables


def test_a_link_works_once_and_not_after_a_restart(server, study):
    used_url, unused_url = server.console_url, create_sign_in_url(study)
    cookies = server.open_console().cookies
    assert get_console_status(server, cookies) == 200
    assert try_sign_in(server, used_url) == 401
    server.kill()
    server.start()
    assert [try_sign_in(server, url) for url in (used_url, unused_url, server.console_url)] == [401, 401, 200]
    assert get_console_status(server, cookies) == 401


def test_signing_out_invalidates_a_copied_cookie_but_no_other_session(server, study):
    session, other_session = server.open_console(), server.open_console(create_sign_in_url(study))
    copied_cookies, page = session.cookies.copy(), session.get(f"{server.url}console/")
    assert page.headers["Cache-Control"] == "no-store"
    assert get_console_status(server, copied_cookies) == 200
    session.post(f"{server.url}console/leave", {"form_key": read_form_key(page.text)})
    assert get_console_status(server, copied_cookies) == 401
    assert get_console_status(server, other_session.cookies) == 200


def test_a_new_secret_ends_sessions_links_and_previews_but_not_listeners(server, study):
    listener, session, unused_url = server.enrol_listener(), server.open_console(), create_sign_in_url(study)
    preview_key = re.search(r"#preview=(\w+)", session.get(f"{server.url}console/").text)[1]
    assert server.enrol_listener(preview=preview_key)["preview"]
    new_url = create_sign_in_url(study, "--new-secret")
    assert server.send_request("POST", "api/listeners", {"consent": True, "preview": preview_key})[0] == 403
    assert get_console_status(server, session.cookies) == 401
    assert [try_sign_in(server, url) for url in (unused_url, new_url)] == [401, 200]
    assert server.submit_answer(listener, 1, "fear") == 200


def test_without_a_server_there_is_no_link_but_the_secret_can_be_changed(study):
    assert "earbench serve" in run_earbench("console", study, status=2).stderr
    secret = query_database(study, "SELECT secret FROM study")
    assert "http" not in run_earbench("console", study, "--new-secret").stdout
    assert query_database(study, "SELECT secret FROM study") != secret


@pytest.mark.parametrize("margin_seconds, is_valid", [(-60, True), (60, False)])
def test_links_and_idle_sessions_expire(study, monkeypatch, margin_seconds, is_valid):
    with open_study(study) as opened_study:
        authenticator = authentication.Authenticator(opened_study)
        with authenticator.publish_server("http://localhost/") as first_url:
            second_url = authentication.create_sign_in_url(study)
        session_id, now = authenticator.create_session(first_url.partition("#")[2]), time.time()
        monkeypatch.setattr(time, "time", lambda: now + 3600 + margin_seconds)
        assert bool(authenticator.create_session(second_url.partition("#")[2])) == is_valid
        monkeypatch.setattr(time, "time", lambda: now + 12 * 3600 + margin_seconds)
        assert authenticator.renew_session(session_id) == is_valid
