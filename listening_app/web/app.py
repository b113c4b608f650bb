"""The application factory, with the limits, headers and errors that all routes share."""

import logging
import secrets
import traceback
from pathlib import Path

import pydantic
import sqlalchemy as sa
from flask import Flask, Response, abort, render_template, request, send_from_directory
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from listening_app.errors import StorageError
from listening_app.storage.study_directory import ClipError
from listening_app.study.errors import RequestError
from listening_app.web import console, participant
from listening_app.web.context import AppContext, app_context
from listening_app.web.hosting import HEADER_BYTES_KEY, MAX_HEADER_BYTES, get_body_limit

STATIC_DIRECTORY = Path(__file__).with_name("static")
# The mimetypes module reads the Windows registry, which may map .js to text/plain.
STATIC_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
SECURITY_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; media-src 'self'; "
        "img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
STATUS_BY_ERROR_CODE = {
    "invalid": 400,
    "closed": 403,
    "forbidden": 403,
    "unknown_group": 403,
    "unknown_listener": 404,
    "not_found": 404,
    "conflict": 409,
    "changed": 409,
}
ERROR_CODE_BY_STATUS = {404: "not_found", 413: "too_large", 431: "too_large"}

logger = logging.getLogger(__name__)


def create_app(context: AppContext) -> Flask:
    """Create the WSGI application whose views see `context` as `app_context`."""
    app = Flask(__name__, static_folder=None)
    app.extensions["earbench"] = context
    app.session_interface = console.ConsoleSessionInterface()
    app.config.update(
        MAX_FORM_MEMORY_SIZE=None,  # `_check_request_size` limits the body.
        SECRET_KEY=secrets.token_bytes(),
        SESSION_COOKIE_NAME=f"earbench-{context.study.id}",  # Cookies are shared between ports.
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_COOKIE_SECURE=context.base_url.startswith("https:"),
    )
    app.register_blueprint(participant.blueprint)
    app.register_blueprint(console.blueprint)
    app.add_url_rule("/static/<path:filename>", "static", _send_static_file)
    app.before_request(_check_request_size)
    app.after_request(_finalise_response)
    app.register_error_handler(Exception, _handle_error)
    return app


def _send_static_file(filename: str) -> Response:
    media_type = STATIC_MEDIA_TYPES.get(Path(filename).suffix) or abort(404)
    return send_from_directory(STATIC_DIRECTORY, filename, mimetype=media_type)


def _check_request_size() -> None:
    if (request.content_length or 0) > (body_limit := get_body_limit(request.environ)):
        abort(413, f"A request's body may hold at most {body_limit:,} bytes.")
    if request.environ.get(HEADER_BYTES_KEY, 0) > MAX_HEADER_BYTES:
        abort(431, f"A request's headers may hold at most {MAX_HEADER_BYTES:,} bytes.")


def _finalise_response(response: Response) -> Response:
    existing_names = set(response.headers.keys())  # `Headers.setdefault` builds an exception for each miss.
    for name, value in SECURITY_HEADERS.items():
        if name not in existing_names:
            response.headers.add(name, value)
    if request.endpoint != "static":
        response.headers["Cache-Control"] = "no-store"
    if request.method == "PUT" and response.status_code == 200:
        app_context.storage.record_successful_write()
    return response


def _handle_error(error: Exception) -> ResponseReturnValue:
    """Return a page for the console or a browser's navigation, and JSON for any other request."""
    body, status = _describe_error(error)
    is_console = f"{request.path}/".startswith("/console/")
    if is_console or request.accept_mimetypes.best_match(["application/json", "text/html"]) == "text/html":
        return render_template("error.html", status=status, is_console=is_console, **body), status
    return body, status


def _describe_error(error: Exception) -> tuple[dict[str, str | None], int]:
    """Return the JSON body and the status for `error`. The body names no file and no clip."""
    match error:
        case RequestError():
            return {"error": error.code, "message": str(error)}, STATUS_BY_ERROR_CODE[error.code]
        case pydantic.ValidationError():
            lines = [f"{'.'.join(map(str, item['loc'])) or 'body'}: {item['msg']}" for item in error.errors()]
            return {"error": "invalid", "message": "; ".join(lines)[:500]}, 400
        case HTTPException(code=int(status)):
            return {
                "error": ERROR_CODE_BY_STATUS.get(status, "invalid"),
                "message": error.description,
            }, status
        case ClipError():
            return {"error": "clip_changed", "message": "This clip is unavailable. Try again later."}, 503
        case StorageError() | sa.exc.OperationalError():
            app_context.storage.record_error(error)
            return {"error": "storage", "message": "The server could not store this. Send it again."}, 503
    # Flask's default handler would log the path, which holds a token.
    stack = "".join(traceback.format_tb(error.__traceback__))
    logger.error("%s in %s\n%s", type(error).__name__, request.endpoint, stack)
    return {"error": "failed", "message": "The server failed. Send this again."}, 500
