"""Turn the form's values into the fewest edits of study.toml."""

from contextlib import suppress
from typing import Any

from pydantic import TypeAdapter, ValidationError

from listening_app.settings import wording
from listening_app.settings.form.values import (
    SLIDER,
    TOP_LEVEL_KEYS,
    Values,
    complete_values,
    decode_location,
    get_wording_text,
    list_overridden_messages,
    list_wording_locations,
)
from listening_app.settings.model import Settings
from listening_app.settings.scales import TEXT_KEYS
from listening_app.settings.toml_editing import Edits, get_value
from listening_app.storage.study_directory import Study


def build_edits(study: Study, settings: Settings, values: Values) -> Edits:
    """Return the edits that give a file with `settings` the form's `values`.

    Parameters
    ----------
    study : Study
        Supplies the default wording. An override that is changed to the default is deleted.
    settings : Settings
        The contents of study.toml.
    values : dict
        Complete values. A text that is not of its key's type stays a text, for the model to reject.

    Returns
    -------
    dict of tuple to object
        Empty if the form shows what the file holds.
    """
    typed_values = {key: parse_value(key, values[key,]) for key in TOP_LEVEL_KEYS}
    questionnaire = typed_values["questionnaire"]
    typed_values["required_questions"] = [
        key for key in values["required_questions",] if key in questionnaire
    ]
    saved = complete_values(study, settings, {(key,): values[key,] for key in ("languages", "scales")})
    edits: Edits = {
        (key,): value
        for key, value in typed_values.items()
        if value != getattr(settings, key) and not _is_unchanged(key, value, saved[key,])
    }
    edits |= _build_scale_edits(study, settings, values, saved)
    for language, overrides in settings.wording.items():
        removed_ids = overrides.questions.keys() - questionnaire
        edits |= {("wording", language, "questions", question_id): None for question_id in removed_ids}
    for language in values["languages",]:
        language_edits = _build_wording_edits(study, settings, values, language)
        edits |= {("wording", language, *location): value for location, value in language_edits.items()}
    return edits


def parse_value(key: str, value: Any) -> Any:
    """Return `value` as the type that the model gives `key`, or unchanged if it is not one."""
    annotation = Settings.model_fields[key].annotation
    with suppress(ValidationError):
        if annotation in (bool, int, float):
            return TypeAdapter(annotation).validate_python(
                value.replace(",", ".") if annotation is float else value
            )
    return value


def _is_unchanged(key: str, value: Any, saved_value: Any) -> bool:
    """Check boxes have no order, so theirs is no change."""
    return key in ("exclude", "required_questions") and set(value) == set(saved_value)


def _build_scale_edits(study: Study, settings: Settings, values: Values, saved: Values) -> Edits:
    names, languages = values["scales",], values["languages",]
    tables = {name: scale.model_dump(exclude_defaults=True) for name, scale in settings.scales.items()}
    kept_names = [name for name in tables if name in names]
    # The order of the tables is the order of asking, so another order means writing them all anew.
    old_tables = tables if names[: len(kept_names)] == kept_names else {}
    edits: Edits = {("scales", name): None for name in tables if name not in names or name not in old_tables}
    for name in names:
        table = dict(tables.get(name, {}))
        if (steps := values["scales", name, "steps"]) != saved[
            "scales", name, "steps"
        ] or name not in old_tables:
            table |= {"steps": int(steps) if steps.isdecimal() else None, "slider": steps == SLIDER or None}
        for key in TEXT_KEYS:
            texts = {code: values["scales", name, key, code] for code in languages}
            is_changed = any(text != saved["scales", name, key, code] for code, text in texts.items())
            # A text without a language is in the first language.
            if is_changed or (key in table and languages[0] != settings.languages[0]):
                table[key] = _build_scale_text(study, settings, name, key, texts)
        old_table = old_tables.get(name, {})
        edits |= {("scales", name, key): value for key, value in table.items() if value != old_table.get(key)}
    return edits


def _build_scale_text(study: Study, settings: Settings, name: str, key: str, texts: dict[str, str]) -> Any:
    without_scales = settings.model_copy(update={"scales": {}})
    if texts == {code: wording.resolve_scale_texts(study, without_scales, code, name)[key] for code in texts}:
        return None
    scale = settings.scales.get(name)
    texts = (scale.get_texts(key, settings.languages[0]) if scale else {}) | texts
    return texts if len(texts) > 1 else next(iter(texts.values()))


def _build_wording_edits(study: Study, settings: Settings, values: Values, language: str) -> Edits:
    saved, defaults = (wording.resolve_wording(study, source, language) for source in (settings, Settings()))
    removed_names = set(list_overridden_messages(settings, language)) - set(values["messages", language])
    edits: Edits = dict.fromkeys(map(decode_location, removed_names))
    for location in list_wording_locations(study, values, language):
        text = values["wording", language, *location]
        if location[::2] != ("questions", "options") and text != get_wording_text(saved, location):
            edits[location] = None if text == get_wording_text(defaults, location) else text
    for question_id in values["questionnaire",]:
        location = ("questions", question_id, "options")
        options = [
            (key, values["wording", language, *location, key]) for key in values["options", question_id]
        ]
        saved_options, default_options = (
            list((get_value(source, location) or {}).items()) for source in (saved, defaults)
        )
        if options != saved_options:
            edits[location] = None if options == default_options else dict(options)
    return edits
