"""The HTTP server: addresses, request limits, and connections that are idle, slow or aborted."""

import json
import resource
import socket
import subprocess
import sys
from contextlib import ExitStack, closing
from http.client import HTTPConnection, HTTPResponse
from urllib.parse import unquote, urlsplit

import psutil
import pytest
import requests

from listening_app.web.hosting import MAX_BODY_BYTES, MAX_HEADER_BYTES, WORKER_COUNT, create_server_socket
from listening_app.workflows.init import init_study
from tests.studies import make_corpus, query_database, update_settings, wait_until
from tests.support import run_earbench

ANSWER_BODY = '{"response": "fear"}'


@pytest.fixture
def open_connection():
    with ExitStack() as stack:

        def connect(server):
            connection = stack.enter_context(closing(HTTPConnection("127.0.0.1", server.port, timeout=60)))
            connection.connect()
            return connection

        yield connect


def list_trial_paths(server, listener_count):
    tokens = [server.enrol_listener()["token"] for _ in range(listener_count)]
    return [f"/api/listeners/{token}/trials/{position}" for token in tokens for position in range(1, 71)]


def count_answers(study):
    return query_database(study, "SELECT count(response) FROM trials")[0][0]


def test_3000_open_connections_are_all_served(study, serve, open_connection):
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, hard_limit))  # The usual default, for the server.
    try:
        server = serve(study)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft_limit, 4096), hard_limit))
    paths = list_trial_paths(server, 43)[:3000]
    connections = [open_connection(server) for _ in paths]
    for connection, path in zip(connections, paths, strict=True):
        connection.request("PUT", path, ANSWER_BODY)
    assert [connection.getresponse().status for connection in connections] == [200] * 3000
    assert len(psutil.Process(server.process.pid).net_connections()) > 3000
    assert count_answers(study) == 3000


def test_aborted_connections_are_closed_and_affect_no_other(server, study, open_connection):
    paths = list_trial_paths(server, 3)
    connections = [open_connection(server) for _ in paths]
    for connection, path in zip(connections, paths, strict=True):
        connection.request("PUT", path, ANSWER_BODY)
    for connection in connections[::2]:
        connection.close()
    for connection in connections[1::2]:
        assert connection.getresponse().read() == b'{"stored":true}\n'
        connection.close()
    process = psutil.Process(server.process.pid)
    wait_until(lambda: [entry.status for entry in process.net_connections()] == [psutil.CONN_LISTEN])
    assert count_answers(study) >= len(paths) // 2
    assert server.log == ""


def test_stalled_uploads_block_no_worker(server, study, open_connection):
    paths = list_trial_paths(server, 1)[: 2 * WORKER_COUNT]
    connections = [open_connection(server) for _ in paths]
    for connection, path in zip(connections, paths, strict=True):
        connection.request("PUT", path, ANSWER_BODY[:5], {"Content-Length": len(ANSWER_BODY)})
    assert server.submit_answer(server.enrol_listener(), 1, "anger") == 200
    assert count_answers(study) == 1
    for connection in connections:
        connection.send(ANSWER_BODY[5:].encode())
        assert connection.getresponse().status == 200


def test_long_clips_are_verified_and_streamed_and_block_no_worker(serve, tmp_path, open_connection):
    corpus = make_corpus(tmp_path, emotions=["anger", "fear"], speakers=1, takes=1, seconds=90, rate=48_000)
    init_study(tmp_path / "study", str(corpus))
    server = serve(tmp_path / "study")
    listener, process = server.enrol_listener(), psutil.Process(server.process.pid)
    responses, initial_bytes = [], process.memory_info().rss
    for _ in range(WORKER_COUNT + 1):
        connection = open_connection(server)
        connection.request("GET", listener["trials"][0]["audio"])
        responses.append(connection.getresponse())
    assert server.submit_answer(listener, 2, "fear") == 200
    added_bytes, audio = process.memory_info().rss - initial_bytes, responses[0].read()
    assert added_bytes < len(responses) * len(audio) / 4
    (path,) = [
        tmp_path / "study" / "clips" / f"{clip_id:04}.wav"
        for (clip_id,) in query_database(tmp_path / "study", "SELECT clip_id FROM trials WHERE position = 1")
    ]
    assert audio == path.read_bytes()
    url = server.url + listener["trials"][0]["audio"][1:]
    assert requests.get(url, headers={"Range": "bytes=300000-900000"}).content == audio[300_000:900_001]
    path.write_bytes(audio[:-1] + bytes([audio[-1] ^ 1]))
    assert requests.get(url).json()["error"] == "clip_changed"


@pytest.mark.parametrize(
    "body, headers, status",
    [
        (None, {"Content-Length": 10**9}, 413),  # Refused before the body is sent.
        ([b" " * 1024] * (MAX_BODY_BYTES // 1024 + 1), {}, 413),  # A list is sent chunked.
        (None, {"X-Padding": "x" * MAX_HEADER_BYTES}, 431),
    ],
    ids=["declared", "chunked", "headers"],
)
def test_an_oversized_request_gets_a_json_error(server, open_connection, body, headers, status):
    connection = open_connection(server)
    connection.request("POST", "/api/listeners", body, headers)
    response = connection.getresponse()
    assert (response.status, json.load(response)["error"]) == (status, "too_large")


def test_connections_inherit_keepalive_and_nodelay():
    with (
        create_server_socket("127.0.0.1", 0) as server_socket,
        socket.create_connection(server_socket.getsockname()),
        server_socket.accept()[0] as connection,
    ):
        assert connection.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
        assert connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY)


def test_a_chunked_body_is_decoded(server, open_connection):
    connection = open_connection(server)
    connection.request("PUT", list_trial_paths(server, 1)[0], [b'{"response"', b': "fear"}'])
    assert connection.getresponse().status == 200


@pytest.mark.parametrize(
    "data", [b"GET /api/listeners/token HTTP/x\r\n\r\n", b"GET /" + b"x" * 2 * MAX_HEADER_BYTES], ids=len
)
def test_malformed_or_unterminated_headers_are_refused_and_not_logged(server, open_connection, data):
    client_socket = open_connection(server).sock
    client_socket.sendall(data)
    response = HTTPResponse(client_socket)
    response.begin()
    assert (response.status, server.log) == (400, "")


def test_the_public_path_is_optional_in_requests_and_present_in_replies(study, serve):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    update_settings(study, contact="lab@example.org")
    server = serve(study, "--public-url", f"http://127.0.0.1:{port}/hör%20test", port=port)
    for base_url in (server.url, f"http://127.0.0.1:{port}/"):
        listener = requests.post(f"{base_url}api/listeners", json={"consent": True}).json()
        assert unquote(listener["volume"]["audio"]).startswith("/hör test/api/listeners/")


def test_the_url_for_a_network_holds_an_address_of_this_computer(study, serve):
    update_settings(study, contact="lab@example.org")
    url = urlsplit(serve(study, "--host", "0.0.0.0").url)
    addresses = {entry.address for entries in psutil.net_if_addrs().values() for entry in entries}
    assert url.hostname in addresses - {"127.0.0.1"} | {socket.gethostname().lower()}


def test_a_port_in_use_is_refused(server, study):
    assert "--port" in run_earbench("serve", study, "--port", server.port, status=2).stderr
    assert (
        server.open_console(run_earbench("console", study).stdout.split()[1]).get(f"{server.url}console/").ok
    )


def test_an_incomplete_request_times_out_but_a_slow_response_does_not():
    script = """if True:
        import flask, time
        from listening_app.web import hosting, protocol
        protocol.REQUEST_TIMEOUT_SECONDS = 1
        app, server_socket = flask.Flask("test"), hosting.create_server_socket("127.0.0.1", 0)
        app.get("/<int:seconds>")(lambda seconds: time.sleep(seconds) or "done")
        print(server_socket.getsockname()[1], flush=True)
        hosting.run_server(app, server_socket, "http://localhost/", on_stop=print)
    """
    request_head = b"PUT /0 HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n"
    incomplete_requests = [
        b"",
        b"GET /0 HTTP/1.1\r\nHo",
        request_head % 10 + b"12345",
        request_head % 0 + b"GET /",  # The second request of a connection.
        request_head % 10**6 + b"12345",  # Refused early.
    ]
    with (
        subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as child,
        ExitStack() as stack,
    ):
        stack.callback(child.kill)
        address = ("127.0.0.1", int(child.stdout.readline()))
        connections = [
            stack.enter_context(socket.create_connection(address, 30)) for _ in incomplete_requests
        ]
        for connection, data in zip(connections, incomplete_requests, strict=True):
            connection.sendall(data)
        assert requests.get(f"http://127.0.0.1:{address[1]}/2").text == "done"
        statuses = [connection.makefile("rb").read()[9:12] for connection in connections]  # Reads to EOF.
        assert statuses == [b"", b"", b"", b"405", b"405"]


def test_a_closed_listening_socket_is_replaced():
    """On Windows, asyncio closes it after a failed accept()."""
    script = """if True:
        import flask
        from listening_app.web import hosting
        app, server_socket = flask.Flask("test"), hosting.create_server_socket("127.0.0.1", 0)
        app.get("/<action>")(lambda action: action == "close" and server_socket.close() or action)
        print(server_socket.getsockname()[1], flush=True)
        hosting.run_server(app, server_socket, "http://localhost/", on_stop=print)
    """
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE) as child:
        try:
            port = int(child.stdout.readline())
            assert requests.get(f"http://127.0.0.1:{port}/close").text == "close"
            process = psutil.Process(child.pid)
            wait_until(lambda: any(entry.status == psutil.CONN_LISTEN for entry in process.net_connections()))
            assert requests.get(f"http://127.0.0.1:{port}/again").text == "again"
        finally:
            child.kill()
