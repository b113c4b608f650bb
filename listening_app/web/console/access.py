"""The console's blueprint, whose every view needs a session and whose every form needs a CSRF token."""

import secrets
from hmac import compare_digest
from typing import Any

from flask import Blueprint, Flask, Request, g, redirect, render_template, request, session, url_for
from flask.sessions import SecureCookieSession, SecureCookieSessionInterface
from flask.typing import ResponseReturnValue

from listening_app.web.context import app_context

blueprint = Blueprint("console", __name__, url_prefix="/console")


class ConsoleSessionInterface(SecureCookieSessionInterface):
    """Restrict the session cookie to the console's path, under any URL prefix."""

    def open_session(self, app: Flask, request: Request) -> SecureCookieSession | None:
        return super().open_session(app, request) if request.path.startswith("/console") else None

    def get_cookie_path(self, app: Flask) -> str:
        return f"{request.script_root}/console"


@blueprint.before_request
def _require_session() -> ResponseReturnValue | None:
    g.is_signed_in = app_context.authenticator.renew_session(session.get("id", ""))
    if request.endpoint == "console.sign_in":
        return None
    if not g.is_signed_in:
        return render_template("console/sign_in.html"), 401
    form_key = request.form.get("form_key", "")
    if request.method == "POST" and not compare_digest(form_key.encode(), session["form_key"].encode()):
        message = "This form is out of date or came from another site. Go back, reload, and try again."
        return render_template("console/error.html", message=message), 403
    return None


@blueprint.route("/enter", methods=["GET", "POST"])
def sign_in() -> ResponseReturnValue:
    if not g.is_signed_in:
        if request.method != "POST":
            return render_template("console/sign_in.html")
        token = request.form.get("link", "").rpartition("#")[2].strip()
        if not (session_id := app_context.authenticator.create_session(token)):
            return render_template("console/sign_in.html", is_rejected=True), 401
        session.update(id=session_id, form_key=secrets.token_urlsafe(24))
    return redirect_to(".show_overview")


@blueprint.post("/leave")
def sign_out() -> ResponseReturnValue:
    app_context.authenticator.end_session(session["id"])
    session.clear()
    return redirect_to(".sign_in")


def redirect_to(endpoint: str, **values: Any) -> ResponseReturnValue:
    """Return a 303 redirect to `url_for(endpoint, **values)`."""
    return redirect(url_for(endpoint, **values), 303)
