"""An HTTP proxy in front of a test's server that records requests and injects failures."""

import http.client
import json
import re
import threading
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    body: bytes = b""
    language: str = "en"

    def matches(self, pattern):
        return re.search(pattern, f"{self.method} {self.path}")


@dataclass(frozen=True)
class Response:
    status: int
    headers: dict
    body: bytes


def send_request(port, request):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    try:
        headers = {"Content-Type": "application/json", "Accept-Language": request.language}
        connection.request(request.method, request.path, request.body, headers)
        response = connection.getresponse()
        headers = {name.lower(): value for name, value in response.getheaders()}
        headers.pop("transfer-encoding", None)  # The body is already decoded.
        return Response(response.status, headers, response.read())
    finally:
        connection.close()


# An interceptor takes `forward()`, which sends the request upstream and returns the Response.
# It returns the Response for the browser, or None to close the connection.
def drop_request(forward):
    return None


def drop_response(forward):
    forward()


def truncate_response(forward):
    response = forward()
    return replace(response, body=response.body[: len(response.body) // 2])


def make_stub_interceptor(status, body):
    text = body if isinstance(body, str) else json.dumps(body)
    return lambda forward: Response(status, {}, text.encode())


class Proxy:
    """`interceptors` maps a regular expression for "METHOD /path" to an interceptor."""

    def __init__(self, upstream_port):
        self.upstream_port = upstream_port
        self.interceptors = {}
        self.intercepted_requests = []
        self.exchanges = []  # (Request, Response) pairs that no interceptor matched.
        proxy = self

        class Handler(BaseHTTPRequestHandler):
            def proxy_request(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                request = Request(self.command, self.path, body, self.headers.get("Accept-Language", ""))
                if response := proxy._get_response(request):
                    self.send_response_only(response.status)
                    for name, value in (response.headers | {"content-length": len(response.body)}).items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(response.body)

            do_GET = do_PUT = do_POST = do_DELETE = proxy_request

        class Server(ThreadingHTTPServer):
            request_queue_size = 64

            def handle_error(self, request, client_address):
                """Close the connection silently: the upstream server is down or the tab has closed."""

        self._server = Server(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/"
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def _get_response(self, request):
        for pattern, interceptor in list(self.interceptors.items()):
            if request.matches(pattern):
                response = interceptor(lambda: send_request(self.upstream_port, request))
                self.intercepted_requests.append(request)
                return response
        response = send_request(self.upstream_port, request)
        self.exchanges.append((request, response))
        return response

    def find_forwarded(self, pattern):
        """Return the requests matching `pattern` that were forwarded without interception."""
        return [request for request, _ in self.exchanges if request.matches(pattern)]

    def close(self):
        self._server.shutdown()
        self._server.server_close()
