"""uvicorn's HTTP/1.1 protocol, with the two limits on an incomplete request that it lacks."""

import asyncio

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_BUFFERED_BYTES = 64 * 1024
REQUEST_TIMEOUT_SECONDS = 120


class LimitedHttpProtocol(HttpToolsProtocol):
    """Close a connection whose request takes too long to arrive, or whose headers or trailers never end.

    The timeout runs from the connection's start or a later request's first byte, to the request's last byte.
    So it limits neither the application nor a slow download.
    """

    _request_timer: asyncio.TimerHandle | None = None
    _is_complete = False
    _buffered_bytes = 0  # Received since the parser last completed the headers or passed on part of a body.

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._cancel_timer()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        self._is_complete = False
        self._buffered_bytes += len(data)
        super().data_received(data)
        if self._buffered_bytes > MAX_BUFFERED_BYTES and not self.transport.is_closing():
            self.send_400_response(f"A request's headers are incomplete after {MAX_BUFFERED_BYTES:,} bytes.")
        elif not self._is_complete:  # Most requests arrive at once, and need no timer.
            self._start_timer()

    def on_message_begin(self) -> None:
        self._is_complete = False
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._buffered_bytes = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._buffered_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        # After an early response, such as 413, uvicorn starts no keep-alive timer: ours takes its place.
        self._buffered_bytes, self._is_complete = 0, not self.cycle.response_complete
        self._cancel_timer()
        super().on_message_complete()

    def _start_timer(self) -> None:
        if self._request_timer is None:
            self._request_timer = self.loop.call_later(REQUEST_TIMEOUT_SECONDS, self.transport.close)

    def _cancel_timer(self) -> None:
        if self._request_timer is not None:
            self._request_timer.cancel()
            self._request_timer = None
