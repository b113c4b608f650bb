"""The form's values: a text or a list of texts for each location, valid or not.

A location is that of study.toml, with these additions:

==============================  ==========================================================
("scales",)                     The names of the scales, in order
("scales", NAME, "steps")       A number of steps, or `SLIDER`
("options", ID)                 The keys of a question's options, in order
("messages", LANGUAGE)          The other wording that is overridden, as encoded locations
("names", LIST, ID)             The name typed for an item of "questionnaire" or "scales"
==============================  ==========================================================

Wording is as participants see it: built in, unless the study overrides it.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote, unquote

from listening_app.settings import wording
from listening_app.settings.consistency import list_unasked_questions
from listening_app.settings.model import Settings, Texts, Wording
from listening_app.settings.scales import TEXT_KEYS, Scale, get_range
from listening_app.settings.toml_editing import get_value
from listening_app.settings.violations import Location
from listening_app.storage.schema import UNDECIDED
from listening_app.storage.study_directory import Study

SLIDER = "slider"
TOP_LEVEL_KEYS = [key for key in Settings.model_fields if key not in ("scales", "wording")]
LIST_KEYS = ["scales", *(key for key, value in Settings() if isinstance(value, list))]
BOOLEAN_KEYS = [key for key, value in Settings() if isinstance(value, bool)]

type Values = dict[Location, Any]


def encode_location(location: Location) -> str:
    """Return the name and the id of the form control for `location`."""
    return "/".join(quote(key, safe="") for key in location)


def decode_location(name: str) -> Location:
    """Invert `encode_location`."""
    return tuple(map(unquote, name.split("/")))


def parse_fields(fields: Mapping[str, list[str]]) -> Values:
    """Return the values in submitted `fields`. Browsers omit empty lists and unticked boxes."""
    texts = {decode_location(name): [*map(_normalise_text, items)] for name, items in fields.items()}
    list_locations: list[Location] = [(key,) for key in LIST_KEYS]
    list_locations += [("options", question_id) for question_id in texts.get(("questionnaire",), ())]
    list_locations += [("messages", language) for language in texts.get(("languages",), ())]
    return (
        {(key,): "false" for key in BOOLEAN_KEYS}
        | {location: items[-1] for location, items in texts.items()}
        | {location: texts.get(location, []) for location in list_locations}
    )


def complete_values(study: Study, settings: Settings, values: Values) -> Values:
    """Return a value for each field of the form, in the order of the model.

    Parameters
    ----------
    study : Study
        Supplies the emotions and any language files.
    settings : Settings
        Supplies each value that `values` lacks. A question that is defined but not asked is listed last.
    values : dict
        Its lists decide which fields there are. Values of other fields are dropped.

    Returns
    -------
    dict of tuple to str or list of str
    """
    completed: Values = {}

    def add_value(location: Location, default: Any) -> Any:
        completed[location] = values[location] if location in values else _format_value(default)
        return completed[location]

    defaults = dict(settings) | {
        "questionnaire": [*settings.questionnaire, *list_unasked_questions(settings)]
    }
    for key in TOP_LEVEL_KEYS:
        add_value((key,), defaults[key])
    languages = completed["languages",] = completed["languages",] or settings.languages
    wordings = {language: wording.resolve_wording(study, settings, language) for language in languages}
    for name in add_value(("scales",), list(settings.scales)):
        scale = settings.scales.get(name, Scale())
        add_value(("scales", name, "steps"), SLIDER if scale.slider else get_range(scale)[1])
        add_value(("names", "scales", name), name)
        for language in languages:
            for key, text in wording.resolve_scale_texts(study, settings, language, name).items():
                add_value(("scales", name, key, language), text)
    for question_id in completed["questionnaire",]:
        add_value(("names", "questionnaire", question_id), question_id)
        options = get_value(wordings[languages[0]], ("questions", question_id, "options"))
        add_value(("options", question_id), list(options or ()))
    for language, resolved in wordings.items():
        add_value(("messages", language), list_overridden_messages(settings, language))
        for location in list_wording_locations(study, completed, language):
            add_value(("wording", language, *location), get_wording_text(resolved, location))
    return completed


def list_wording_locations(study: Study, values: Values, language: str) -> Iterator[Location]:
    """Yield the location, within `wording.LANGUAGE`, of each text that the form shows."""
    yield from (("texts", name) for name in Texts.model_fields)
    for code in (*study.emotions, UNDECIDED):
        yield from (("choices", code, "label"), ("choices", code, "definition"))
    for question_id in values["questionnaire",]:
        yield "questions", question_id, "label"
        yield from (("questions", question_id, "options", key) for key in values["options", question_id])
    yield from map(decode_location, values["messages", language])


def list_required_locations(values: Values) -> Iterator[Location]:
    """Yield the location of each text that cannot be blank."""
    for location in values:
        match location:
            case ("scales", _, key, _) if key in TEXT_KEYS:
                yield location
            case ("wording", _, "questions", *_) | ("wording", _, "texts", "consent"):
                yield location
            case ("wording", _, "choices", _, "label") | ("wording", _, "name"):
                yield location


def get_wording_text(resolved: wording.Content, location: Location) -> str:
    """Return the text at `location` in a language's `resolved` wording, or "" if there is none."""
    if location[0] == "choices":
        return wording.get_choice(resolved, location[1])[location[2]]
    return _format_value(get_value(resolved, location) or ("ltr" if location == ("direction",) else ""))


def list_overridden_messages(settings: Settings, language: str) -> list[str]:
    """Return the encoded location of each message that study.toml overrides in `language`."""
    overrides = settings.wording.get(language, Wording())
    locations: list[Location] = [(key,) for key in ("name", "direction") if getattr(overrides, key)]
    locations += [(table, key) for table in ("spoken_languages", "page") for key in getattr(overrides, table)]
    return list(map(encode_location, locations))


def find_field(values: Values, location: Location) -> Location:
    """Return the location of the first field at or below `location`, or () if there is none."""
    return next((field for field in values if field[: len(location)] == location), ())


def _format_value(value: object) -> Any:
    if isinstance(value, list):
        return list(value)
    return str(value).lower() if isinstance(value, bool) else _normalise_text(str(value))


def _normalise_text(text: str) -> str:
    return re.sub("\r\n?", "\n", text).strip()
