"""The checklist before launch. Each item is decided from what the server has stored or seen."""

import ipaddress
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

import sqlalchemy as sa
from flask import current_app, request

from listening_app.errors import StudyError
from listening_app.settings import wording
from listening_app.settings.model import SETTINGS_FILE, Settings
from listening_app.storage.schema import copies, judgements, listeners, progress, raters, versions
from listening_app.storage.study_directory import Study
from listening_app.study.versions import Configuration
from listening_app.web.console.access import blueprint
from listening_app.web.context import app_context
from listening_app.web.links import build_group_links

ACCESS_EXTENSION = "earbench.access"
# The settings that change a listener's test, but not the page content of their version.
PROCEDURE_KEYS = ("practice", "cant_decide", "headphone_check", "attention_trials")

type Access = Literal["loopback", "unseen", "proxy", "device"]


@dataclass(frozen=True)
class Checklist:
    """What is ready for launch.

    Attributes
    ----------
    has_contact, has_listeners : bool
    default_consent_languages : list of str
        The names of the languages without a custom consent text.
    unpreviewed_languages : dict of str to str
        The names, by code, of the languages without a preview of the current test.
    system_count : int
        The included systems that have labelled every stimulus.
    access : {"loopback", "unseen", "proxy", "device"}
        Whether the link is for this computer only, or how it has been opened since the server started.
    backup_time : str or None
        Of the newest backup outside the study directory that holds the current study.toml.
    preview_query : str
        The query string that a preview needs for a group, or "".
    """

    has_contact: bool
    default_consent_languages: list[str]
    system_count: int
    unpreviewed_languages: dict[str, str]
    access: Access
    backup_time: str | None
    has_listeners: bool
    preview_query: str


@blueprint.before_app_request
def _record_access() -> None:
    """Note whether the test's link was opened from elsewhere. No address is retained."""
    if request.endpoint != "participant.show_test_page" or not request.remote_addr:
        return
    link, environ = urlsplit(app_context.base_url), request.environ
    try:
        hostname = urlsplit(f"//{request.headers.get('X-Forwarded-Host', request.host)}").hostname
        link_port = link.port or {"http": 80, "https": 443}[link.scheme]
    except ValueError:  # A malformed header or port must not keep the test from loading.
        return
    if hostname != link.hostname:
        return
    if link_port != int(environ["SERVER_PORT"]):
        current_app.extensions[ACCESS_EXTENSION] = "proxy"
    elif request.remote_addr != environ["SERVER_NAME"] and not _is_loopback(request.remote_addr):
        current_app.extensions[ACCESS_EXTENSION] = "device"


@blueprint.app_template_global()
def build_checklist() -> Checklist:
    """Return the checklist of the served study."""
    study, configuration = app_context.study, app_context.configuration.get_current()
    settings, base_url = configuration.settings, app_context.base_url
    names = {
        item["code"]: item["name"]
        for item in configuration.versions[settings.languages[0]].shown["languages"]
    }
    previewed = _list_previewed_languages(study, configuration)
    is_local = _is_loopback(urlsplit(base_url).hostname or "")
    return Checklist(
        has_contact=bool(settings.contact),
        default_consent_languages=[
            name for code, name in names.items() if not _has_custom_consent(study, settings, code)
        ],
        system_count=_count_complete_systems(study),
        unpreviewed_languages={code: name for code, name in names.items() if code not in previewed},
        access="loopback" if is_local else current_app.extensions.get(ACCESS_EXTENSION, "unseen"),
        backup_time=_find_current_backup(study),
        has_listeners=study.db.fetch_rows(sa.select(sa.exists().where(listeners.c.code.is_not(None))))[0][0],
        preview_query=urlsplit(next(iter(build_group_links(study, settings, base_url).values()), "")).query,
    )


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _has_custom_consent(study: Study, settings: Settings, language: str) -> bool:
    built_in_texts = [
        wording.read_built_in_wording(code).get("texts", {}).get("consent") for code in ("en", language)
    ]
    with suppress(StudyError):  # An invalid language file is reported in every page's alerts.
        custom_texts = wording.read_custom_wording(study, settings, language).get("texts", {})
        return custom_texts.get("consent") not in (None, *built_in_texts)
    return False


def _count_complete_systems(study: Study) -> int:
    clip_count = sa.select(sa.func.count(judgements.c.clip_id.distinct())).where(
        judgements.c.rater == raters.c.name
    )
    query = sa.select(clip_count.scalar_subquery()).where(raters.c.kind == "system", raters.c.included)
    return sum(count >= len(study.test_clips) for (count,) in study.db.fetch_rows(query))


def _list_previewed_languages(study: Study, configuration: Configuration) -> list[str]:
    """Return the languages in which a preview of the current test got as far as one answer."""

    def describe_test(version: Any) -> list[Any]:
        return [version.shown, *map(version.settings.get, PROCEDURE_KEYS)]

    version_ids = sa.select(listeners.c.version_id).join(progress)
    version_ids = version_ids.where(listeners.c.code.is_(None), progress.c.answered > 0)
    tests = [
        *map(describe_test, study.db.fetch_rows(sa.select(versions).where(versions.c.id.in_(version_ids))))
    ]
    return [code for code, version in configuration.versions.items() if describe_test(version) in tests]


def _find_current_backup(study: Study) -> str | None:
    query = sa.select(copies).filter_by(kind="backup", outdated=False).order_by(copies.c.made_at.desc())
    with suppress(OSError):
        saved_at = datetime.fromtimestamp((study.directory / SETTINGS_FILE).stat().st_mtime, UTC)
        for row in study.db.fetch_rows(query):
            path = Path(row.place)  # Not absolute for a download.
            is_kept = not path.is_absolute() or (
                path.exists() and not path.is_relative_to(study.directory.resolve())
            )
            if is_kept and datetime.fromisoformat(row.made_at) >= saved_at:
                return row.made_at
    return None
