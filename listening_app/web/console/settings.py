"""The Settings page. Each button submits the whole form, and gets it back with all that was typed."""

from collections import defaultdict
from contextlib import suppress
from functools import cache
from typing import Any

from flask import render_template, request
from pydantic import ValidationError

from listening_app.errors import StudyError
from listening_app.settings import consistency, model, page_content, scales, wording
from listening_app.settings.form.actions import apply_action
from listening_app.settings.form.editor import Revision, SaveResult, SettingsEditor
from listening_app.settings.form.edits import parse_value
from listening_app.settings.form.identifiers import list_fixed_identifiers
from listening_app.settings.form.values import (
    Values,
    complete_values,
    decode_location,
    encode_location,
    find_field,
    get_wording_text,
    parse_fields,
)
from listening_app.settings.model import Settings
from listening_app.settings.violations import Location, Violation
from listening_app.study.versions import read_locks
from listening_app.web.console.access import blueprint
from listening_app.web.context import app_context

PLACEHOLDER_KEYS = ("retest", "confidence", "headphone_check", "groups")


@blueprint.get("/settings")
def show_settings() -> str:
    editor = _create_editor()
    revision = editor.read_revision()
    values = complete_values(editor.study, editor.parse_settings(revision.text), {})
    return _render_form(editor, SaveResult(revision, values), "loaded")


@blueprint.post("/settings")
def submit_settings() -> tuple[str, int]:
    editor, action = _create_editor(), request.form.get("action", "")
    values = parse_fields(request.form.to_dict(flat=False))
    focus = apply_action(editor.study, values, action) if action not in ("", "save") else ()
    base = Revision(request.form["checksum"], request.form["base"])
    values = complete_values(editor.study, editor.parse_settings(base.text), values)
    if action != "save":
        return _render_form(editor, SaveResult(base, values), "edited", focus), 200
    try:
        result = editor.save_values(base, values)
    except OSError as error:
        raise StudyError(
            f"study.toml could not be written: {error.strerror}. Free some disk space, or allow writing in "
            f"{editor.study.directory}, and save again."
        ) from error
    if result.violations:
        return _render_form(editor, result, "rejected"), 409 if result.has_conflict else 422
    return _render_form(editor, result, "saved"), 200


def _create_editor() -> SettingsEditor:
    study, watcher = app_context.study, app_context.configuration
    locks = read_locks(study, needs_contact=watcher.needs_contact)
    return SettingsEditor(study, locks, watcher.get_current().text)


def _render_form(editor: SettingsEditor, result: SaveResult, state: str, focus: Location = ()) -> str:
    study, values = editor.study, result.values
    settings, languages = editor.parse_settings(result.revision.text), values["languages",]
    file_revision = editor.read_revision()
    wordings = {
        code: wording.resolve_wording(study, settings, code)
        for code in wording.list_languages(study, settings)
    }
    wordings |= {code: wording.resolve_wording(study, settings, code) for code in languages}
    defaults = {code: wording.resolve_wording(study, Settings(), code) for code in languages}
    draft = _build_draft_settings(settings, values)
    return render_template(
        "console/settings/page.html",
        state=state,
        result=result,
        values=values,
        focus=focus,
        saved=complete_values(study, settings, {("languages",): languages}),
        errors=_group_by_field(values, result.violations),
        file_errors=_group_by_field(values, file_revision.violations),
        file_revision=file_revision,
        unasked_ids=consistency.list_unasked_questions(settings),
        locks=editor.locks,
        fixed_ids=list_fixed_identifiers(study, editor.locks, languages[0]),
        languages=languages,
        language_names={code: resolved["name"] for code, resolved in wordings.items()},
        defaults=defaults,
        messages={code: _list_messages(defaults[code], values) for code in languages},
        placeholders={
            code: page_content.build_placeholders(study, draft, wordings[code]) for code in languages
        },
        limits=_compute_model_limits() | {"retest": consistency.get_max_retest(study.list_size)},
        encode_location=encode_location,
        decode_location=decode_location,
        render_text=page_content.render_text,
        list_consent_notes=page_content.list_consent_notes,
    )


def _build_draft_settings(settings: Settings, values: Values) -> Settings:
    """Return the unsaved settings that placeholders depend on, or `settings` if those are invalid."""
    draft: dict[str, Any] = {key: parse_value(key, values[key,]) for key in PLACEHOLDER_KEYS}
    draft |= {
        "groups": [*filter(None, values["groups",])],
        "scales": {name: {} for name in values["scales",]},
    }
    with suppress(ValidationError):
        return Settings.model_validate(draft)
    return settings


def _group_by_field(values: Values, violations: list[Violation]) -> dict[Location, list[Violation]]:
    """Group `violations` by the location of their field, or by () if they have none."""
    groups = defaultdict(list)
    for violation in violations:
        groups[find_field(values, violation.location)].append(violation)
    return dict(groups)


def _list_messages(defaults: wording.Content, values: Values) -> dict[str, str]:
    """Describe each further text that a study can override, by its encoded location."""
    descriptions: dict[Location, str] = {
        ("page", f"title: {values['title',]}"): "The title in this language",
        ("name",): "The name of this language",
        ("direction",): "The direction of writing",
        ("spoken_languages", values["spoken_language",].lower() or "unknown"): "The recordings' language",
    }
    for key in (key for key in defaults["page"] if not key.startswith("title: ")):
        descriptions["page", key] = f"“{get_wording_text(defaults, ('page', key))}”"
    return {encode_location(location): text for location, text in descriptions.items()}


@cache
def _compute_model_limits() -> dict[str, int]:
    """Return the largest value, or number of items, of each setting that has a limit."""
    properties = Settings.model_json_schema()["properties"]
    maxima = {key: properties[key]["maximum"] for key in ("replays", "practice", "attention_trials")}
    return maxima | {
        "groups": model.MAX_GROUPS,
        "scales": model.MAX_SCALES,
        "questionnaire": model.MAX_QUESTIONS,
        "steps": scales.MAX_STEPS,
    }
