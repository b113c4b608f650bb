"""The settings and wording in force. Each listener is stored with the version that they saw."""

import hashlib
import json
import logging
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import sqlalchemy as sa
from pydantic import ValidationError

from listening_app.errors import StorageError, StudyError
from listening_app.settings import consistency, page_content, wording
from listening_app.settings.locks import Locks
from listening_app.settings.model import SETTINGS_FILE, Settings
from listening_app.settings.scales import get_scales
from listening_app.settings.toml_files import TomlError, parse_toml, read_toml_text
from listening_app.storage.schema import listeners, versions
from listening_app.storage.study_directory import Study

LAST_VALID_SETTINGS_FILE = ".last-valid-settings.json"
RULE_KEYS = {"exclude", "max_skipped", "max_attention_failures", "knows_language_from"}

_IS_USED = versions.c.id.in_(sa.select(listeners.c.version_id).where(listeners.c.code.is_not(None)))

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Version:
    """The settings and the page content (`shown`) for one language."""

    language: str
    settings: dict[str, Any]
    shown: dict[str, Any]

    @cached_property
    def id(self) -> str:
        return hashlib.sha256(json.dumps([self.settings, self.shown]).encode()).hexdigest()[:12]


@dataclass(frozen=True)
class Configuration:
    """study.toml and its `text`, validated against the study, with a version for each language on offer."""

    settings: Settings
    versions: dict[str, Version]
    text: str = field(compare=False, repr=False)


def read_configuration(study: Study, *, needs_contact: bool = False) -> Configuration:
    """Read the configuration for new enrolments.

    Parameters
    ----------
    study : Study
        The open study.
    needs_contact : bool, default=False
        Whether an empty `contact` is an error.

    Returns
    -------
    Configuration
        Invalid settings or language files raise `StudyError`.
    """
    settings, text = _read_and_record_settings(study)
    if violations := consistency.list_violations(
        study, settings, read_locks(study, needs_contact=needs_contact)
    ):
        raise TomlError(study.directory / SETTINGS_FILE, text, violations)
    shared_settings = settings.model_dump(exclude={"wording"})
    configuration = Configuration(settings, {}, text)
    for language, shown in page_content.build_page_content(study, settings).items():
        choices = wording.read_custom_wording(study, settings, language).get("choices", {})
        configuration.versions[language] = Version(language, shared_settings | {"choices": choices}, shown)
        resolved = wording.resolve_wording(study, settings, language)
        placeholders = page_content.build_placeholders(study, settings, resolved)
        for note in page_content.list_consent_notes(resolved["texts"]["consent"], placeholders):
            logger.warning(f'The consent text in "{language}" {note}')
    return configuration


def read_locks(study: Study, *, needs_contact: bool = False) -> Locks:
    """Return what the enrolled listeners of `study` have fixed. Previews fix nothing."""
    groups_query = sa.select(listeners.c.group_name).distinct().where(listeners.c.code.is_not(None))
    groups = [name for (name,) in study.db.fetch_rows(groups_query) if name is not None]
    rows = study.db.fetch_rows(sa.select(versions).where(_IS_USED))
    return Locks(
        cant_decide=rows[0].settings["cant_decide"] if rows else None,
        choices={row.language: row.settings["choices"] for row in rows},
        scales={scale["name"]: scale for row in rows for scale in get_scales(row.shown)},
        question_ids={question["id"] for row in rows for question in row.shown["questions"]},
        groups=groups,
        needs_contact=needs_contact,
    )


def read_last_valid_settings(study: Study) -> Settings:
    """Read the settings for an export or a report, which an invalid study.toml must not block.

    Parameters
    ----------
    study : Study
        The open study.

    Returns
    -------
    Settings
        Those of study.toml if it is valid. Otherwise, with a logged warning, the first that exists of: the
        last valid settings that a command or the server read, the newest listener's, and the defaults.
    """
    try:
        return _read_and_record_settings(study)[0]
    except (StudyError, OSError) as error:
        try:
            settings = Settings.model_validate_json((study.directory / LAST_VALID_SETTINGS_FILE).read_bytes())
        except OSError, ValidationError:
            query = sa.select(versions.c.settings).join(listeners).order_by(listeners.c.consented_at.desc())
            rows = study.db.fetch_rows(query.limit(1))
            settings = Settings.model_validate(rows[0].settings if rows else {}, extra="ignore")
        rules = [f"{key} = {json.dumps(value)}" for key, value in settings if key in RULE_KEYS]
        logger.warning(f"{error}\nUsing the last valid exclusion rules instead: {', '.join(rules)}.")
        return settings


def _read_and_record_settings(study: Study) -> tuple[Settings, str]:
    text = read_toml_text(study.directory / SETTINGS_FILE)
    settings = parse_toml(text, study.directory / SETTINGS_FILE, Settings)
    path, content = study.directory / LAST_VALID_SETTINGS_FILE, settings.model_dump_json().encode()
    with suppress(OSError):  # A full or read-only disk must not block an export.
        if not path.exists() or path.read_bytes() != content:
            path.write_bytes(content)  # A partial file is invalid JSON, and is then ignored.
    return settings, text


class ConfigurationWatcher:
    """Reload the configuration when its files change. After an invalid edit, the last valid one applies.

    Parameters
    ----------
    study : Study
        The open study.
    needs_contact : bool
        Whether an empty `contact` is an error.

    Attributes
    ----------
    error_message : str
        Why the latest edit is not in force; empty if it is.
    """

    def __init__(self, study: Study, *, needs_contact: bool) -> None:
        self._study, self.needs_contact = study, needs_contact
        self._lock = threading.Lock()
        self._file_signatures = self._read_file_signatures()
        self._configuration = read_configuration(study, needs_contact=needs_contact)
        self.error_message = ""

    def get_current(self) -> Configuration:
        """Return the configuration in force."""
        with self._lock:
            try:
                if (signatures := self._read_file_signatures()) != self._file_signatures:
                    self._file_signatures = signatures
                    self._configuration = read_configuration(self._study, needs_contact=self.needs_contact)
                    self.error_message = ""
            except StorageError:  # The edit may be valid: read it again once the database is back.
                self._file_signatures = []
            except (StudyError, OSError) as error:
                self.error_message = str(error)
            return self._configuration

    def _read_file_signatures(self) -> list[tuple[int, int, int]]:
        paths = [*self._study.directory.glob(SETTINGS_FILE), *self._study.directory.glob("languages/*.toml")]
        return [
            (status.st_ino, status.st_mtime_ns, status.st_size) for status in (path.stat() for path in paths)
        ]
