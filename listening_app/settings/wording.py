"""Resolve a language's wording from the built-in files, the study's language files and study.toml."""

from functools import cache
from pathlib import Path
from typing import Any

from listening_app.settings.model import Settings, Wording
from listening_app.settings.scales import TEXT_KEYS
from listening_app.settings.toml_files import read_toml
from listening_app.storage.study_directory import Study

BUILT_IN_LANGUAGES = Path(__file__).parent / "languages"

type Content = dict[str, Any]


def list_languages(study: Study, settings: Settings) -> list[str]:
    """Return the code of each language that has any wording: built in, in a file or in `settings`."""
    directories = (BUILT_IN_LANGUAGES, study.directory / "languages")
    codes = {path.stem.lower() for directory in directories for path in directory.glob("*.toml")}
    return sorted(codes | {code for code, wording in settings.wording.items() if wording != Wording()})


@cache
def read_built_in_wording(language: str) -> Content:
    """Return the built-in file of `language`, or nothing. The result is shared: do not modify it."""
    return _read_language_file(BUILT_IN_LANGUAGES, language)


def read_custom_wording(study: Study, settings: Settings, language: str) -> Content:
    """Return the study's wording for `language`: its language file, overridden by study.toml."""
    overrides = settings.wording.get(language, Wording()).model_dump(exclude_defaults=True)
    return _merge_wording(_read_language_file(study.directory / "languages", language), overrides)


def resolve_wording(study: Study, settings: Settings, language: str) -> Content:
    """Merge, in rising priority: built-in English, custom English, built-in and custom `language`."""
    return _merge_wording(
        read_built_in_wording("en"),
        read_custom_wording(study, settings, "en"),
        {"name": language},
        read_built_in_wording(language),
        read_custom_wording(study, settings, language),
    )


def resolve_scale_texts(study: Study, settings: Settings, language: str, name: str) -> dict[str, str]:
    """Return each of `TEXT_KEYS` from the scale's table, or else from the wording; "" if it is missing.

    A text that the table replaces in one language must be replaced in all, so that all ask the same.
    """
    custom_texts = read_custom_wording(study, settings, language).get("scales", {}).get(name, {})
    resolved_texts, texts = resolve_wording(study, settings, language)["scales"].get(name, {}), {}
    for key in TEXT_KEYS:
        scale = settings.scales.get(name)
        text_by_language = scale.get_texts(key, settings.languages[0]) if scale else {}
        default_texts = custom_texts if text_by_language else resolved_texts
        texts[key] = text_by_language.get(language) or default_texts.get(key, "")
    return texts


def get_choice(wording: Content, code: str) -> dict[str, str]:
    """Return the `label` and `definition` of the response `code` in `wording`."""
    return {"label": code.capitalize(), "definition": ""} | wording["choices"].get(code, {})


def _read_language_file(directory: Path, language: str) -> Content:
    paths = [path for path in directory.glob("*.toml") if path.stem.lower() == language]
    return read_toml(paths[0], Wording).model_dump(exclude_defaults=True) if paths else {}


def _merge_wording(*layers: Content) -> Content:
    """Merge recursively; later layers take precedence. A question's `options` are replaced as a whole."""
    merged: Content = {}
    for layer in layers:
        for key, value in layer.items():
            is_table = isinstance(value, dict) and key != "options"
            merged[key] = _merge_wording(merged.get(key, {}), value) if is_table else value
    return merged
