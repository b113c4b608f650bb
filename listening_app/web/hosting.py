"""Run a WSGI application on uvicorn, with logs that contain no client address or URL path."""

import asyncio
import gc
import io
import logging
import socket
import sys
import threading
import time
from collections.abc import Awaitable, Callable, Iterable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any
from urllib.parse import unquote, urlsplit
from wsgiref.types import WSGIApplication, WSGIEnvironment

import uvicorn

from listening_app.errors import StudyError
from listening_app.web.protocol import LimitedHttpProtocol

MAX_BODY_BYTES = MAX_HEADER_BYTES = 32 * 1024
MAX_SETTINGS_BYTES = 4 * 1024 * 1024  # The form of the Settings page holds every text in every language.
MAX_LARGE_UPLOADS = 4  # Further requests with that limit wait unread, which bounds the memory.
HEADER_BYTES_KEY = "earbench.header_bytes"  # In the WSGI environ.
MAX_OPEN_FILES = 10_240  # The largest soft limit that every macOS release accepts.
WORKER_COUNT = 16  # Up to this many answers share one fsync.
KEEP_ALIVE_TIMEOUT_SECONDS = 120
SHUTDOWN_TIMEOUT_SECONDS = 3

type Message = dict[str, Any]


def create_server_socket(host: str, port: int) -> socket.socket:
    """Listen on `host` and `port`, or on any free port if `port` is 0."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        server_socket = socket.create_server((host, port), family=family)
    except OSError as error:
        raise StudyError(
            f"Cannot serve on {host}:{port}: {error.strerror}. Try another port or host.",
            parameters={"port": None, "host": None},
        ) from error
    # Connections inherit both options. Keepalive closes one whose peer vanished in mid-response. uvicorn
    # writes headers and body separately, so Nagle's algorithm would delay each response by about 40 ms.
    server_socket.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    server_socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return server_socket


def get_body_limit(environ: WSGIEnvironment) -> int:
    """Return the maximum size in bytes of the body of the request `environ`."""
    return MAX_SETTINGS_BYTES if environ["PATH_INFO"].startswith("/console/settings") else MAX_BODY_BYTES


def run_server(
    app: WSGIApplication, server_socket: socket.socket, base_url: str, on_stop: Callable[[], None]
) -> None:
    """Serve until KeyboardInterrupt, then return once no thread is executing `app`.

    Parameters
    ----------
    app : WSGI application
        Must reject a request whose CONTENT_LENGTH exceeds `get_body_limit`: its body is truncated.
    server_socket : socket.socket
        From `create_server_socket`.
    base_url : str
        The URL that clients open. Its path and scheme become SCRIPT_NAME and wsgi.url_scheme.
    on_stop : callable
        Called before waiting for requests in progress; it should make the slow ones return.
    """
    _raise_open_file_limit()
    logging.getLogger("asyncio").disabled = True  # Its messages can contain a client's address.
    logging.getLogger("uvicorn.error").addFilter(_is_application_failure)
    gc.freeze()  # Collecting the libraries' objects would pause every request for tens of milliseconds.
    address = server_socket.getsockname()[:2]
    with ThreadPoolExecutor(WORKER_COUNT) as executor, suppress(KeyboardInterrupt):
        config = uvicorn.Config(
            partial(_handle_request, app, executor, asyncio.Semaphore(MAX_LARGE_UPLOADS), base_url),
            interface="asgi3",
            http=LimitedHttpProtocol,
            loop="asyncio",
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=KEEP_ALIVE_TIMEOUT_SECONDS,
            timeout_graceful_shutdown=SHUTDOWN_TIMEOUT_SECONDS,
        )
        while True:
            _serve_socket(uvicorn.Server(config), server_socket, on_stop)
            # On Windows, asyncio closes the listening socket when a client resets during accept().
            server_socket = create_server_socket(*address)


def _serve_socket(server: uvicorn.Server, server_socket: socket.socket, on_stop: Callable[[], None]) -> None:
    """Serve until `server_socket` is closed. Outside the main thread, uvicorn installs no signal handlers."""
    thread = threading.Thread(target=server.run, args=[[server_socket]])
    try:
        thread.start()
        while thread.is_alive() and server_socket.fileno() != -1:
            time.sleep(0.5)
    except KeyboardInterrupt:
        server.should_exit = True
        on_stop()
        raise
    finally:
        server.should_exit = True
        thread.join()


async def _handle_request(
    app: WSGIApplication,
    executor: Executor,
    upload_semaphore: asyncio.Semaphore,
    base_url: str,
    scope: Message,
    receive: Callable[[], Awaitable[Message]],
    send: Callable[[Message], Awaitable[None]],
) -> None:
    """Adapt ASGI to WSGI. Unlike in a2wsgi and asgiref, no worker thread ever waits for a client."""
    environ = _build_environ(scope, base_url)
    body, more_body, length = bytearray(), True, int(environ.get("HTTP_CONTENT_LENGTH", 0))
    body_limit = get_body_limit(environ)
    async with upload_semaphore if body_limit > MAX_BODY_BYTES else nullcontext():
        while more_body and length <= body_limit:
            message = await receive()
            if message["type"] == "http.disconnect":
                return
            body += message["body"]
            more_body, length = message["more_body"], len(body)
    environ |= {"wsgi.input": io.BytesIO(body), "CONTENT_LENGTH": str(length)}
    start_message, chunks = await asyncio.wrap_future(executor.submit(_call_application, app, environ))
    try:
        await send(start_message)
        for index, chunk in enumerate(chunks):
            await send({"type": "http.response.body", "body": chunk, "more_body": True})
            if index:
                await asyncio.sleep(0)  # `send` does not yield to other requests while a client keeps up.
        await send({"type": "http.response.body"})
    finally:
        if hasattr(chunks, "close"):
            chunks.close()


def _call_application(app: WSGIApplication, environ: WSGIEnvironment) -> tuple[Message, Iterable[bytes]]:
    """Return the ASGI start message and the body. Flask calls `start_response` before it returns."""
    message: Message = {"type": "http.response.start"}

    def start_response(status: str, headers: list[tuple[str, str]], exc_info: object = None) -> Any:
        message["status"] = int(status[:3])
        message["headers"] = [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers]

    return message, app(environ, start_response)


def _build_environ(scope: Message, base_url: str) -> WSGIEnvironment:
    """Return the PEP 3333 environ without the body. A proxy may or may not strip the path of `base_url`."""
    url, path = urlsplit(base_url), unquote(scope["raw_path"], "latin-1")
    prefix = unquote(url.path.rstrip("/").encode(), "latin-1")
    headers: dict[str, str] = {}
    for name, value in scope["headers"]:
        if b"_" not in name and name != b"transfer-encoding":  # uvicorn has decoded a chunked body.
            key = "HTTP_" + name.decode("latin-1").upper().replace("-", "_")
            headers[key] = (f"{headers[key]}," if key in headers else "") + value.decode("latin-1")
    return headers | {
        "REQUEST_METHOD": scope["method"],
        "SCRIPT_NAME": prefix,
        "PATH_INFO": path.removeprefix(prefix) if f"{path}/".startswith(f"{prefix}/") else path,
        "QUERY_STRING": scope["query_string"].decode("latin-1"),
        "CONTENT_TYPE": headers.get("HTTP_CONTENT_TYPE", ""),
        "REMOTE_ADDR": (scope["client"] or [""])[0],  # Never stored or logged.
        "SERVER_NAME": scope["server"][0],
        "SERVER_PORT": str(scope["server"][1]),
        "wsgi.url_scheme": url.scheme,
        "wsgi.errors": sys.stderr,
        HEADER_BYTES_KEY: sum(len(name) + len(value) for name, value in scope["headers"]),
    }


def _is_application_failure(record: logging.LogRecord) -> bool:
    """Exclude malformed requests, and requests cancelled at shutdown, from uvicorn's log."""
    return bool(record.exc_info and isinstance(record.exc_info[1], Exception))


def _raise_open_file_limit() -> None:
    if sys.platform != "win32":
        import resource

        soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
        limit = MAX_OPEN_FILES if hard_limit == resource.RLIM_INFINITY else min(MAX_OPEN_FILES, hard_limit)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft_limit, limit), hard_limit))
