"""The error that rejects a participant's request."""

from typing import Literal

ErrorCode = Literal[
    "invalid", "closed", "forbidden", "unknown_listener", "unknown_group", "not_found", "conflict", "changed"
]


class RequestError(Exception):
    """A rejected request, of which nothing was stored. `code` is the `error` field of the response."""

    def __init__(self, code: ErrorCode, message: str) -> None:
        super().__init__(message)
        self.code = code
