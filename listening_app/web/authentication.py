"""Single-use sign-in links and server-side sessions for the console.

A link's token is a nonce and a timestamp, signed with the study's secret and the id of one run of the
server. The server publishes that id in the study directory, so that another process can create links.
Used nonces are held in memory only: a restart changes the id, which invalidates every earlier link.
"""

import hmac
import json
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlalchemy as sa
from itsdangerous import BadSignature, TimestampSigner

from listening_app.errors import StorageError, StudyError
from listening_app.storage import schema
from listening_app.storage.study_directory import Study, open_study

SERVER_FILE = ".earbench-server.json"
LINK_LIFETIME_SECONDS = 3600
SESSION_IDLE_TIMEOUT_SECONDS = 12 * 3600


class Authenticator:
    """The console's credentials for one run of the server of `study`. Thread-safe."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._secret = _read_secret(study)
        self._run_id = secrets.token_urlsafe(16)
        self._lock = threading.Lock()
        self._used_nonces: set[bytes] = set()
        self._session_expiry_times: dict[str, float] = {}

    @contextmanager
    def publish_server(self, base_url: str) -> Iterator[str]:
        """Write the file that `create_sign_in_url` reads, yield a first sign-in URL, and delete the file."""
        path = self._study.directory / SERVER_FILE
        try:
            path.write_text(json.dumps({"base_url": base_url, "run_id": self._run_id}), encoding="utf-8")
            yield _build_sign_in_url(self._secret, base_url, self._run_id)
        finally:
            with suppress(OSError):
                path.unlink()

    def create_session(self, token: str) -> str | None:
        """Return a new session's id, or None if `token` is invalid, expired or used."""
        with self._lock:
            try:
                signer = TimestampSigner(self._refresh_secret(), salt=self._run_id)
                nonce = signer.unsign(token, max_age=LINK_LIFETIME_SECONDS)
            except BadSignature:
                return None
            if nonce in self._used_nonces:
                return None
            self._used_nonces.add(nonce)
            session_id = secrets.token_urlsafe(24)
            self._session_expiry_times[session_id] = time.time() + SESSION_IDLE_TIMEOUT_SECONDS
            return session_id

    def renew_session(self, session_id: str) -> bool:
        """Return whether the session is valid, and if so restart its idle timeout."""
        with self._lock:
            self._refresh_secret()
            if self._session_expiry_times.pop(session_id, 0) < time.time():
                return False
            self._session_expiry_times[session_id] = time.time() + SESSION_IDLE_TIMEOUT_SECONDS
            return True

    def end_session(self, session_id: str) -> None:
        with self._lock:
            self._session_expiry_times.pop(session_id, None)

    def compute_preview_key(self) -> str:
        """Return the key that marks an enrolment as a preview. It changes with the secret."""
        with self._lock:
            return hmac.digest(self._refresh_secret().encode(), b"preview", "sha256").hex()[:32]

    def _refresh_secret(self) -> str:
        """Return the stored secret, and end all sessions if it has changed."""
        with suppress(StorageError, sa.exc.DatabaseError):  # The console must be able to report the failure.
            if (secret := _read_secret(self._study)) != self._secret:
                self._secret = secret
                self._session_expiry_times.clear()
        return self._secret


def is_served(study_directory: Path) -> bool:
    """Return whether a server has published itself in `study_directory`."""
    return (study_directory / SERVER_FILE).exists()


def create_sign_in_url(study_directory: Path) -> str:
    """Return a new single-use sign-in URL for the running server of `study_directory`."""
    with open_study(study_directory) as study:
        if not is_served(study_directory):
            raise StudyError(f"{study_directory} is not being served. Run: earbench serve {study_directory}")
        server = json.loads((study_directory / SERVER_FILE).read_text(encoding="utf-8"))
        return _build_sign_in_url(_read_secret(study), server["base_url"], server["run_id"])


def rotate_secret(study_directory: Path) -> None:
    """Replace the study's secret, which invalidates all sessions, sign-in links and preview links."""
    with open_study(study_directory) as study:
        study.db.execute_write(sa.update(schema.study).values(secret=secrets.token_urlsafe(24)))


def _read_secret(study: Study) -> str:
    return study.db.fetch_rows(sa.select(schema.study.c.secret))[0].secret


def _build_sign_in_url(secret: str, base_url: str, run_id: str) -> str:
    """Put the token in the fragment, which browsers do not send and proxies therefore cannot log."""
    token = TimestampSigner(secret, salt=run_id).sign(secrets.token_urlsafe(9)).decode()
    return f"{base_url}console/enter#{token}"
