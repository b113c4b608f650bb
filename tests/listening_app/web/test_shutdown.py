"""Termination signals stop the server cleanly."""

import shutil
import signal
import socket

import psutil
import pytest

from tests.studies import add_simulated_listeners, query_database, read_form_key, wait_until


def list_runtime_files(study):
    return [*study.glob("study.sqlite-*"), *study.glob(".earbench-*")]


@pytest.fixture(autouse=True)
def default_sigint_handler():
    """A suite that was started in the background ignores SIGINT, and child processes would inherit that."""
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous_handler)


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_every_answer_in_the_main_database_file(study, serve, tmp_path, signal_number):
    server = serve(study)
    server.complete_test(server.enrol_listener())
    server.process.send_signal(signal_number)
    assert server.process.wait(60) == 0
    assert list_runtime_files(study) == []
    shutil.copy(study / "study.sqlite", tmp_path)
    assert query_database(tmp_path, "SELECT count(response) FROM trials") == [(70,)]
    assert server.log == ""


def test_a_signal_stops_jobs_and_removes_their_temporary_files(study, serve, tmp_path, monkeypatch):
    (temporary_directory := tmp_path / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary_directory))
    server = serve(study)
    server.complete_test(server.enrol_listener())
    add_simulated_listeners(study, 3000)
    session = server.open_console()
    form = {"form_key": read_form_key(session.get(f"{server.url}console/ethics").text)}
    with socket.create_connection(("127.0.0.1", server.port)) as stalled:
        stalled.sendall(b"POST /api/listeners HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{")
        session.post(f"{server.url}console/download/export", form, allow_redirects=False)
        wait_until(lambda: any(temporary_directory.glob("earbench-download-*/*")))
        session.post(f"{server.url}console/label", form | {"system": "hmm"}, allow_redirects=False)
        process = psutil.Process(server.process.pid)
        wait_until(lambda: len(process.children()) == 2)
        children = process.children(recursive=True)
        server.process.send_signal(signal.SIGHUP)
        assert server.process.wait(60) == 0
    assert not [child for child in children if child.is_running()]
    assert not list(temporary_directory.glob("earbench-*"))
    assert list_runtime_files(study) == []
    assert server.log == ""
