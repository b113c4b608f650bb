"""Read a TOML file that a user edited, and report each error with its line, its key and a remedy."""

import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from listening_app.errors import StudyError
from listening_app.settings.violations import Location, Violation, list_model_violations

MAX_TOML_BYTES = 1_000_000
MAX_DEPTH = 16
MAX_INTEGER = 2**63 - 1  # The limit in the TOML specification.

_STRING = r""""(?:[^"\\\n]|\\.)*+"|'[^'\n]*+'"""
_KEY_PART = rf"[ \t]*+(?:[\w-]++|{_STRING})[ \t]*+"
_KEY = rf"{_KEY_PART}(?:\.{_KEY_PART})*+"
# tomllib takes quadratic time in the length of a dotted key, so long keys are found before parsing.
_LONG_KEY = re.compile(rf"^[ \t\[]*+(?:{_KEY_PART}\.){{{MAX_DEPTH},}}+{_KEY_PART}[=\]]", re.MULTILINE)
# Neither tomllib nor tomlkit reports positions. Strings are matched only so that their content is skipped.
_TOKEN = re.compile(
    rf"^[ \t]*+\[(?P<heading>{_KEY})\]|^(?P<key>{_KEY})=|(?P<comment>#[^\n]*)"
    rf"""|"{{3}}(?:[^\\]|\\.)*?"{{3,5}}|'{{3}}.*?'{{3,5}}|{_STRING}""",
    re.MULTILINE | re.DOTALL,
)


class TomlTable(BaseModel):
    """A TOML table in which an unknown key is an error."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, str_strip_whitespace=True, coerce_numbers_to_str=True
    )


class TomlError(StudyError):
    """The `violations` in `text`, the content of the file at `path`. The message has a line for each."""

    def __init__(self, path: Path, text: str, violations: Sequence[Violation]) -> None:
        line_numbers, lines = _index_lines(text), []
        for violation in violations:
            keys = tuple(map(str.lower, violation.location))
            numbers = (line_numbers.get(keys[:length]) for length in range(len(keys), 0, -1))
            number = next(filter(None, numbers), None)
            lines.append(f"{path}, line {number}: {violation}" if number else f"{path}: {violation}")
        super().__init__("\n".join(lines))
        self.violations = violations


def read_toml[Model: TomlTable](path: Path, model: type[Model]) -> Model:
    """Parse and validate a TOML file.

    Parameters
    ----------
    path : Path
        A UTF-8 file of at most `MAX_TOML_BYTES`.
    model : subclass of TomlTable
        The model to validate it against.

    Returns
    -------
    TomlTable
        An instance of `model`. Any invalid content raises `StudyError`.
    """
    return parse_toml(read_toml_text(path), path, model)


def read_toml_text(path: Path) -> str:
    """Return the text at `path`. Raise `StudyError` if it is missing, empty, too large or not UTF-8."""
    # An empty file is a failed or unfinished save. Read as the defaults, it would change the consent text.
    if not path.is_file() or not path.stat().st_size:
        raise StudyError(
            f"{path} is missing or empty. Restore it from a backup, or copy it from a new study."
        )
    check_toml_size(path.stat().st_size, path)
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise StudyError(f"{path} is not UTF-8 text. Save it again with the encoding UTF-8.") from error


def check_toml_size(byte_count: int, path: Path) -> None:
    """Raise `StudyError` if `byte_count`, the size of `path`, exceeds `MAX_TOML_BYTES`."""
    if byte_count > MAX_TOML_BYTES:
        raise StudyError(f"The text of {path} is over the limit of {MAX_TOML_BYTES:,} bytes. Shorten it.")


def parse_toml[Model: TomlTable](text: str, path: Path, model: type[Model]) -> Model:
    """Parse `text`, the content of `path`, as an instance of `model`.

    Raises
    ------
    TomlError
        If `text` is TOML that violates `model`.
    StudyError
        If it is not TOML, or exceeds `MAX_DEPTH` or `MAX_INTEGER`.
    """
    document = _parse_document(text, path)
    try:
        return model.model_validate(document)
    except ValidationError as error:
        raise TomlError(path, text, list_model_violations(error, model)) from error


def list_comments(text: str) -> list[str]:
    """Return the comments in the valid TOML `text`, each with its #."""
    return [match["comment"].rstrip() for match in _TOKEN.finditer(text) if match["comment"]]


def _parse_document(text: str, path: Path) -> dict[str, Any]:
    try:
        if _LONG_KEY.search(text):
            raise RecursionError
        _check_limits(document := tomllib.loads(text))
    except tomllib.TOMLDecodeError as error:
        line = text.split("\n")[error.lineno - 1]
        raise StudyError(
            f"{path}, line {error.lineno}: {_describe_syntax_error(error)}\n    {line:.200}\nPut text in "
            'straight "quotes", write true and false in lower case, decimals with a point, and a backslash '
            "as \\\\."
        ) from error
    except RecursionError:
        raise StudyError(
            f"{path} nests keys or brackets more than {MAX_DEPTH} levels deep. Remove that entry."
        ) from None
    except ValueError:  # From `_check_limits`, or from Python's limit on the digits of an integer.
        raise StudyError(
            f"{path} holds an integer above {MAX_INTEGER:,}. Correct it, or put it in quotes if it is text."
        ) from None
    return document


def _describe_syntax_error(error: tomllib.TOMLDecodeError) -> str:
    if error.pos >= len(error.doc):
        return "The file ends before a quote or bracket is closed, or a value is given."
    return (
        f"This cannot be read from about character {error.colno}. Close each quote and bracket, and give "
        "each key and each [heading] only once."
    )


def _check_limits(value: object, depth: int = 0) -> None:
    """Raise the error that tomllib raises at its own, much higher, limits on depth and integer size."""
    if depth > MAX_DEPTH:
        raise RecursionError
    if isinstance(value, int) and abs(value) > MAX_INTEGER:
        raise ValueError
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            _check_limits(child, depth + 1)


def _index_lines(text: str) -> dict[Location, int]:
    """Return the first line number of each heading and key in the valid TOML `text`, in lower case."""
    line_numbers: dict[Location, int] = {}
    heading: Location = ()
    number, offset = 1, 0
    for match in _TOKEN.finditer(text):
        if key := match["heading"] or match["key"]:
            number, offset = number + text.count("\n", offset, match.start()), match.start()
            parts = tuple(part.strip(" \t\"'").lower() for part in re.findall(_KEY_PART, key))
            heading, location = (parts, parts) if match["heading"] else (heading, heading + parts)
            for length in range(1, len(location) + 1):
                line_numbers.setdefault(location[:length], number)
    return line_numbers
