"""Derive the identifiers of questions, options and scales from their wording, so that nobody types one."""

import itertools
import re
import unicodedata
from collections.abc import Collection

from listening_app.settings import wording
from listening_app.settings.form.values import Values
from listening_app.settings.locks import Locks
from listening_app.settings.model import MAX_NAME_LENGTH, Settings
from listening_app.settings.page_content import QUESTION_BY_FLAG
from listening_app.settings.scales import CONFIDENCE
from listening_app.settings.toml_editing import get_value
from listening_app.settings.violations import Location
from listening_app.storage.study_directory import Study

MAX_STEM_LENGTH = MAX_NAME_LENGTH - len("_99")


def list_fixed_identifiers(study: Study, locks: Locks, language: str) -> dict[str, set[str]]:
    """Return, for "questionnaire" and "scales", the identifiers that are built in or that answers may use."""
    defaults = wording.resolve_wording(study, Settings(), language)
    return {
        "questionnaire": {*defaults["questions"], *locks.question_ids},
        "scales": {*defaults["scales"], *locks.scales, CONFIDENCE},
    }


def assign_identifiers(study: Study, settings: Settings, locks: Locks, values: Values) -> Values:
    """Return `values` with final identifiers, and without blank groups and options.

    An item gets its typed name, or else the start of its question. An option's key, which is stored as the
    answer, follows its label until someone enrols with the question, unless it was chosen by hand.

    Parameters
    ----------
    study : Study
    settings : Settings
        The contents of study.toml.
    locks : Locks
    values : dict
        Complete values. An item without any text keeps its temporary identifier.

    Returns
    -------
    dict
    """
    values = values | {("groups",): [name for name in values["groups",] if name]}
    language = values["languages",][0]
    saved_questions = wording.resolve_wording(study, settings, language)["questions"]
    for question_id in values["questionnaire",]:
        saved_options = get_value(saved_questions, (question_id, "options")) or {}
        is_fixed = question_id in (*locks.question_ids, *QUESTION_BY_FLAG.values())
        _assign_option_keys(values, question_id, saved_options, is_fixed=is_fixed)
    for list_key, fixed_ids in list_fixed_identifiers(study, locks, language).items():
        for old_id in [item for item in values[list_key,] if item not in fixed_ids]:
            label = values.get(("scales", old_id, "question", language)) if list_key == "scales" else None
            label = label or values.get(("wording", language, "questions", old_id, "label"))
            if (name := values["names", list_key, old_id] or label) and name != old_id:
                stem = _build_ascii_stem(name, "scale" if list_key == "scales" else "question")
                new_id = _make_unique(stem, {*fixed_ids, *values[list_key,]} - {old_id})
                _rename_item(values, list_key, old_id, new_id)
    return values


def _assign_option_keys(
    values: Values, question_id: str, saved_options: dict[str, str], *, is_fixed: bool
) -> None:
    tables = [("wording", code, "questions", question_id, "options") for code in values["languages",]]
    labels = {key: [values.pop((*table, key)) for table in tables] for key in values["options", question_id]}
    fixed_keys = {key for key, label in saved_options.items() if is_fixed or key != _build_stem(label)}
    keys: list[str] = []
    values["options", question_id] = keys
    for key, texts in labels.items():
        if not any(texts):
            continue
        if texts[0] and key not in fixed_keys:
            key = _make_unique(_build_stem(texts[0]) or "option", {*fixed_keys, *keys})
        keys.append(key)
        values |= {(*table, key): text for table, text in zip(tables, texts, strict=True)}


def _rename_item(values: Values, list_key: str, old_id: str, new_id: str) -> None:
    list_keys, prefixes = [list_key], list[Location]([("names", list_key), (list_key,)])
    if list_key == "questionnaire":
        list_keys.append("required_questions")
        prefixes += [("options",), *(("wording", code, "questions") for code in values["languages",])]
    for key in list_keys:
        values[key,] = [new_id if item == old_id else item for item in values[key,]]
    for location, prefix in itertools.product(list(values), prefixes):
        if location[: len(prefix) + 1] == (*prefix, old_id):
            values[*prefix, new_id, *location[len(prefix) + 1 :]] = values.pop(location)
    values["names", list_key, new_id] = new_id


def _build_stem(text: str) -> str:
    """Join the first whole words of `text` with underscores, in lower case."""
    letters = (char if unicodedata.category(char)[0] in "LMN" else " " for char in text.casefold())
    stem = "_".join("".join(letters).split())
    if len(stem) <= MAX_STEM_LENGTH:
        return stem
    return stem[: MAX_STEM_LENGTH + 1].rpartition("_")[0] or stem[:MAX_STEM_LENGTH]


def _build_ascii_stem(text: str, fallback: str) -> str:
    decomposed = unicodedata.normalize("NFKD", text.casefold().replace("ı", "i"))
    ascii_text = re.sub(
        "[^ -~]", " ", "".join(char for char in decomposed if not unicodedata.combining(char))
    )
    stem = _build_stem(ascii_text)
    return stem if stem[:1].isalpha() else _build_stem(f"{fallback} {stem}")


def _make_unique(stem: str, taken: Collection[str]) -> str:
    candidates = itertools.chain([stem], (f"{stem}_{number}" for number in itertools.count(2)))
    return next(candidate for candidate in candidates if candidate not in taken)
