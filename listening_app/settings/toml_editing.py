"""Change values in TOML text without losing its comments, and replace a file atomically."""

import os
import shutil
import tomllib
from collections.abc import Callable, Mapping, MutableMapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import tomlkit
from tomlkit.items import InlineTable, Item

from listening_app.errors import StudyError
from listening_app.settings.toml_files import list_comments
from listening_app.settings.violations import Location
from listening_app.storage.outputs import STAGING_PREFIX

type Edits = dict[Location, Any]  # The new value at each location, in order; None deletes the entry.


def get_value(document: Mapping[str, Any], location: Location) -> Any:
    """Return the value at `location` in `document`, or None if there is none."""
    value: Any = document
    for key in location:
        value = value.get(_match_key(value, key, location)) if isinstance(value, Mapping) else None
    return value


def edit_document(text: str, edits: Edits) -> dict[str, Any]:
    """Return the data of the TOML `text` after `edits`, which need not be valid TOML values."""
    document = tomllib.loads(text)
    _apply_edits(document, edits, lambda value: value, lambda _parent: {})
    return document


def edit_toml(text: str, edits: Edits) -> str:
    """Apply `edits` to TOML text.

    Parameters
    ----------
    text : str
        Valid TOML.
    edits : dict of tuple to object
        The new value at each location, or None to delete the entry. Missing tables are created, and a table
        that a deletion leaves empty is deleted too, except one that defines a scale.

    Returns
    -------
    str
        All else is unchanged. Comments inside a deleted or replaced entry move to the end.
    """
    document = tomlkit.parse(text)
    _apply_edits(document, edits, _build_item, _build_table)
    edited = tomlkit.dumps(document)
    if not _has_data(edited, edit_document(text, edits)):
        raise StudyError(
            "The file is laid out in a way that cannot be changed safely from here, so it was left as it is. "
            "Give each table a [heading] of its own, or make this change in the file."
        )
    retained = set(list_comments(edited))
    displaced = [comment for comment in list_comments(text) if comment not in retained]
    return "\n".join([edited, *displaced, ""]) if displaced else edited


def replace_file(path: Path, text: str, expected_content: bytes | None) -> bool:
    """Replace `path` atomically, keeping its permissions, its line endings and any symbolic link to it.

    Returns
    -------
    bool
        False, with nothing written, unless the file still has `expected_content` (None: it is missing).
    """
    path = path.resolve()
    newline = "\r\n" if b"\r\n" in (expected_content or b"") else "\n"
    with TemporaryDirectory(prefix=STAGING_PREFIX, dir=path.parent) as directory:
        with (staged_path := Path(directory, path.name)).open("w", encoding="utf-8", newline=newline) as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        if read_content(path) != expected_content:
            return False
        if expected_content is not None:
            shutil.copymode(path, staged_path)
        staged_path.replace(path)
    return True


def read_content(path: Path) -> bytes | None:
    """Return the bytes at `path`, or None if the file is missing."""
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def _has_data(text: str, expected: dict[str, Any]) -> bool:
    try:
        return tomllib.loads(text) == expected
    except tomllib.TOMLDecodeError:
        return False


def _apply_edits(
    document: MutableMapping[str, Any],
    edits: Edits,
    build_item: Callable[[Any], Any],
    build_table: Callable[[Any], Any],
) -> None:
    for location, value in edits.items():
        if value is None:
            _delete_entry(document, location)
            continue
        table = document
        for key in location[:-1]:
            if (key := _match_key(table, key, location)) not in table:
                table[key] = build_table(table)
            table = table[key]
        table[location[-1]] = build_item(value)


def _delete_entry(document: MutableMapping[str, Any], location: Location) -> None:
    table = get_value(document, location[:-1])
    if isinstance(table, MutableMapping) and (key := _match_key(table, location[-1], location)) in table:
        del table[key]
        is_scale = location[0] == "scales" and len(location) == 3
        if len(location) > 1 and not is_scale and not get_value(document, location[:-1]):
            _delete_entry(document, location[:-1])


def _match_key(table: Mapping[str, Any], key: str, location: Location) -> str:
    """Return `key` as `table` spells it. Only the language in `wording.LANGUAGE` ignores case."""
    if key not in table and location[:2] == ("wording", key):
        return next((name for name in table if name.lower() == key), key)
    return key


def _build_table(parent: object) -> Item:
    return tomlkit.inline_table() if isinstance(parent, InlineTable) else tomlkit.table()


def _build_item(value: Any) -> Item:
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update(value)
        return table
    if isinstance(value, str):
        return tomlkit.string(value, multiline="\n" in value and "\r" not in value)
    return tomlkit.item(value)
