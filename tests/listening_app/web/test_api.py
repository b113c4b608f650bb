"""The participant's HTTP API, on a real server."""

import io
import json
import mimetypes
import os
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
import requests
import soundfile

from listening_app.storage.study_directory import open_study
from listening_app.study.raters import Rater, store_raters
from listening_app.web.app import STATIC_DIRECTORY
from listening_app.web.hosting import MAX_BODY_BYTES
from tests.studies import EMOTIONS, list_trial_clips, query_database, read_export, update_settings


def list_stored_answers(study):
    return query_database(study, "SELECT position, response FROM trials WHERE answered_at IS NOT NULL")


def test_enrolment_requires_only_consent(server):
    listener = server.enrol_listener()
    assert sorted(listener["choices"][:-1]) == EMOTIONS
    assert listener["choices"][-1] == "undecided"
    assert [(trial["position"], trial["answered"]) for trial in listener["trials"]] == [
        (position, False) for position in range(1, 71)
    ]
    assert listener["complete"] is False
    assert server.send_request("GET", f"api/listeners/{listener['token']}") == (200, listener)


def test_trial_audio_equals_the_corpus_samples(server, study, tone_corpus):
    listener = server.enrol_listener()
    for trial, name in zip(listener["trials"], list_trial_clips(study, listener["code"]), strict=True):
        with soundfile.SoundFile(
            io.BytesIO(requests.get(server.url + trial["audio"][1:]).content)
        ) as audio_file:
            assert (audio_file.format, audio_file.subtype) == ("WAV", "PCM_16")
            samples, _ = soundfile.read(tone_corpus.with_name(f"{name}.wav"), dtype="int16")
            assert audio_file.read(dtype="int16").tolist() == samples.tolist()


def test_the_first_answer_is_never_replaced(server, study):
    listener = server.enrol_listener()
    assert server.submit_answer(listener, 3, "fear", rt_ms=812, plays=2) == 200
    assert server.submit_answer(listener, 3, "fear", rt_ms=5, plays=1) == 200
    assert server.submit_answer(listener, 3, "anger") == 409
    assert server.submit_answer(listener, 3, None, skipped=True) == 409
    (row,) = read_export(study)["judgements"]
    assert [row[name] for name in ("position", "response", "rt_ms", "plays")] == ["3", "fear", "812", "2"]
    assert datetime.now(UTC) - datetime.fromisoformat(row["answered_at"]) < timedelta(minutes=5)


def test_exactly_one_of_concurrent_answers_is_acknowledged(server, study):
    listener = server.enrol_listener()
    with ThreadPoolExecutor(7) as pool:
        statuses = list(pool.map(lambda response: server.submit_answer(listener, 1, response), EMOTIONS))
    assert sorted(statuses) == [200] + [409] * 6
    assert list_stored_answers(study) == [(1, EMOTIONS[statuses.index(200)])]


def test_enrolment_with_a_key_is_idempotent(server, study):
    with ThreadPoolExecutor(5) as pool:
        tokens = set(pool.map(lambda _: server.enrol_listener(key="k" * 24)["token"], range(5)))
    assert len(tokens) == 1
    assert query_database(study, "SELECT code FROM listeners") == [("L0001",)]


@pytest.mark.parametrize("rt_ms", [-5, 3_600_000, 1e300])
def test_an_answer_with_an_implausible_time_is_stored_without_it(server, study, rt_ms):
    assert server.submit_answer(server.enrol_listener(), 1, "fear", rt_ms=rt_ms) == 200
    assert query_database(study, "SELECT response, rt_ms FROM trials WHERE position = 1") == [("fear", None)]


def test_a_skip_completes_a_trial_but_is_no_answer(study, serve):
    update_settings(study, completion_code="C0DE")
    server = serve(study)
    listener = server.enrol_listener()
    for position in range(1, 70):
        assert server.submit_answer(listener, position, None, skipped=True) == 200
    assert server.submit_answer(listener, 5, "fear") == 200  # The clip played after all, in another tab.
    assert "C0DE" not in json.dumps(server.send_request("GET", f"api/listeners/{listener['token']}"))
    assert server.submit_answer(listener, 70, "anger") == 200
    assert server.send_request("GET", f"api/listeners/{listener['token']}")[1]["completion"]["code"] == "C0DE"
    files = read_export(study)
    assert [row["position"] for row in files["judgements"]] == ["5", "70"]
    assert [files["raters"][0][name] for name in ("answered", "skipped", "complete")] == ["2", "68", "true"]


def test_a_recruiters_ids_are_returned_only_for_the_full_token(server):
    recruiter = {"PROLIFIC_PID": "5f00"}
    assert server.enrol_listener(recruiter=recruiter)["recruiter"] == recruiter
    returning_listener = server.enrol_listener(recruiter=recruiter)
    assert (returning_listener["limited"], returning_listener["recruiter"]) == (True, None)


def test_invalid_requests_get_json_errors_and_store_nothing(study, serve):
    update_settings(study, cant_decide=False)
    server = serve(study)
    listener_path = f"api/listeners/{server.enrol_listener()['token']}"
    valid_body = {"response": "anger"}
    for method, path, body, status in [
        ("PUT", "api/listeners/unknown/trials/1", valid_body, 404),
        ("GET", "api/listeners/unknown", None, 404),
        ("GET", "api/listeners/unknown/trials/1/audio", None, 404),
        *[
            ("PUT", f"{listener_path}/trials/{position}", valid_body, 404)
            for position in (0, 71, -1, "x", 10**30)
        ],
        *[
            ("PUT", f"{listener_path}/trials/1", body, 400)
            for body in (
                {"response": "surprise"},
                {"response": "undecided"},
                {"response": "Anger"},
                {"response": ["anger"]},
                {},
                valid_body | {"skipped": True},
                valid_body | {"plays": -1},
                valid_body | {"plays": 10**30},
                valid_body | {"confidence": 6},
                valid_body | {"rt_ms": "soon"},
                ["anger"],
                b"{not json",
                b"\xff\xfe",
                b"[" * 20_000,
            )
        ],
        ("PUT", f"{listener_path}/trials/1", valid_body | {"padding": "x" * MAX_BODY_BYTES}, 413),
        ("POST", "api/listeners", {}, 400),
        ("POST", "api/listeners", {"consent": False}, 400),
        ("POST", "api/listeners", {"consent": "yes"}, 400),
        ("POST", "api/listeners", {"consent": True, "adult": False}, 400),
        ("POST", "api/listeners", {"consent": True, "preview": "guess"}, 403),
        ("POST", "api/listeners", {"consent": True, "version": "of an older consent text"}, 409),
        ("PUT", f"{listener_path}/questionnaire", {"answers": {"age": "7"}}, 400),
        ("PUT", f"{listener_path}/questionnaire", {"answers": {"first_language": "x" * 201}}, 400),
        ("PUT", f"{listener_path}/questionnaire", {"answers": {"unasked": "x"}}, 400),
        ("PUT", f"{listener_path}/attention/1", valid_body, 404),
        ("PUT", f"{listener_path}/headphones/1", {"answers": [1] * 6}, 404),
        ("GET", f"{listener_path}/results", None, 403),
        ("POST", listener_path, valid_body, 405),
    ]:
        actual_status, response_body = server.send_request(method, path, body)
        assert (actual_status, bool(response_body["message"])) == (status, True), (
            method,
            path,
            str(body)[:50],
            response_body,
        )
    assert list_stored_answers(study) == []
    assert query_database(study, "SELECT questionnaire FROM listeners") == [(None,)]
    assert server.log == ""


def test_enrolment_closes_when_enough_listeners_are_included(study, serve):
    update_settings(study, target=1, exclude=["one_button"])
    server = serve(study)
    server.complete_test(server.enrol_listener(), ["anger"])
    second, third = server.enrol_listener(), server.enrol_listener()
    server.complete_test(second)
    assert server.send_request("POST", "api/listeners", {"consent": True})[1]["error"] == "closed"
    assert server.complete_test(third)["complete"]


@pytest.mark.parametrize("path", ["", "api/study", "console/", "missing"])
def test_every_response_has_security_headers_and_no_cookie(server, path):
    headers = requests.get(server.url + path).headers
    assert headers["Content-Security-Policy"].startswith("default-src 'none'")
    assert "unsafe" not in headers["Content-Security-Policy"]
    assert headers["Referrer-Policy"] == "no-referrer"
    assert "Set-Cookie" not in headers


def test_static_media_types_ignore_the_systems_table(study, serve, tmp_path, monkeypatch):
    """On Windows, `mimetypes` takes such entries from the registry."""
    (tmp_path / "sitecustomize.py").write_text(
        "import mimetypes\nfor suffix in '.js', '.css', '.svg': mimetypes.add_type('text/plain', suffix)",
        encoding="utf-8",
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    server = serve(study)
    for path in STATIC_DIRECTORY.rglob("*.*"):
        response = requests.get(f"{server.url}static/{path.relative_to(STATIC_DIRECTORY).as_posix()}")
        assert response.content == path.read_bytes()
        assert (
            response.headers["Content-Type"].split(";")[0] == mimetypes.MimeTypes().guess_file_type(path)[0]
        )


def test_the_server_loads_no_heavy_library(study, serve, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    update_settings(study, show_results=True)
    with open_study(study) as opened:
        store_raters(opened, [Rater("fear", "system", {}, [(clip.id, "fear") for clip in opened.test_clips])])
    server = serve(study)

    def list_heavy_imports():
        modules = {line.rpartition("|")[2].strip() for line in server.log.splitlines()}
        return modules & {"pandas", "numba", "librosa", "sklearn", "scipy"}

    token = server.complete_test(server.enrol_listener())["token"]
    assert server.open_console().get(f"{server.url}console/").ok
    assert list_heavy_imports() == set()
    for path in (f"api/listeners/{token}/results", "console/disagreements"):
        assert server.open_console().get(server.url + path).ok
    assert list_heavy_imports() == {"scipy"}


def test_a_study_serves_after_a_move_and_without_its_corpus(study, serve, tmp_path):
    query_database(study, "UPDATE study SET corpus = ?", str(Path("gone") / "manifest.csv"))
    server = serve(study.rename(tmp_path / "Hörtest 100% #1"))
    assert server.complete_test(server.enrol_listener())["complete"]
