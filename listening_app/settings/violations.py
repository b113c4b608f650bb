"""Describe invalid settings in plain words, for both the file and the console's form."""

import difflib
import json
from dataclasses import dataclass

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

MAX_LISTED_VIOLATIONS = 20
MAX_EXCERPT_LENGTH = 80

type Location = tuple[str, ...]  # The keys that lead to a value in a TOML document.

_WHOLE_NUMBER = ("Give a whole number.", "")
_NUMBER = ("Give a number, such as 0.1.", "")
_BOOLEAN = ("Give true or false.", "")
_TABLE = ("This must be a table.", "Write it as a [heading], with its entries below.")
# The message and the file hint for each of pydantic's error types, with fields from the error's context.
_TEMPLATES = {
    "bool_parsing": _BOOLEAN,
    "bool_type": _BOOLEAN,
    "dict_type": _TABLE,
    "finite_number": _WHOLE_NUMBER,
    "float_parsing": _NUMBER,
    "float_type": _NUMBER,
    "greater_than_equal": ("Give a number of at least {ge:,.0f}.", ""),
    "int_from_float": _WHOLE_NUMBER,
    "int_parsing": _WHOLE_NUMBER,
    "int_type": _WHOLE_NUMBER,
    "less_than_equal": ("Give a number of at most {le:,.0f}.", ""),
    "list_type": ("Give a list.", 'Put it in square brackets, as in ["one", "two"].'),
    "literal_error": ("Choose from {expected}.", ""),
    "model_type": _TABLE,
    "string_too_long": ("Shorten this to at most {max_length} characters.", ""),
    "string_too_short": ("This cannot be empty.", "Give a text, or remove the entry."),
    "string_type": ("Give a text.", 'Put it in "quotes".'),
    "too_long": ("Give at most {max_length} entries; there are {actual_length}.", ""),
    "too_short": ("Give at least one entry.", ""),
    "value_error": ("{error}", ""),
}
_DEFAULT_TEMPLATE = ("This value cannot be used here.", "Correct it, or remove the entry.")


@dataclass(frozen=True)
class Violation:
    """One invalid setting.

    Attributes
    ----------
    location : tuple of str
        The keys that lead to it.
    message : str
        What is wrong and how to correct it, without TOML syntax.
    file_hint : str
        What to write in the file. The form does not show it.
    excerpt : str
        The invalid value, if `message` does not name it.
    """

    location: Location
    message: str
    file_hint: str = ""
    excerpt: str = ""

    def __str__(self) -> str:
        value = f" = {self.excerpt}" if self.excerpt else ""
        return f"{'.'.join(self.location):.200}{value}: {self.message} {self.file_hint}".rstrip()


def list_model_violations(error: ValidationError, model: type[BaseModel]) -> list[Violation]:
    """Return the first `MAX_LISTED_VIOLATIONS` violations in `error`, which `model` raised."""
    return [_describe_error(details, model) for details in error.errors()[:MAX_LISTED_VIOLATIONS]]


def _describe_error(details: ErrorDetails, model: type[BaseModel]) -> Violation:
    location = tuple(part for part in details["loc"] if isinstance(part, str) and part != "[key]")
    if details["type"] == "extra_forbidden":
        return _describe_unknown_key(location, model)
    template, file_hint = _TEMPLATES.get(details["type"], _DEFAULT_TEMPLATE)
    message = template.format_map(details.get("ctx", {}))
    if details["type"] == "literal_error":
        message = message.replace("'", '"')
    has_excerpt = not isinstance(details["input"], dict) and details["loc"][-1] != "[key]"
    excerpt = json.dumps(details["input"], ensure_ascii=False, default=str) if has_excerpt else ""
    ellipsis = "…" * (len(excerpt) > MAX_EXCERPT_LENGTH)
    return Violation(location, message, file_hint, excerpt[:MAX_EXCERPT_LENGTH] + ellipsis)


def _describe_unknown_key(location: Location, model: type[BaseModel]) -> Violation:
    name = location[-1]
    if name in model.model_fields:
        return Violation(location, f"{name} is under a [heading].", "Move it above the first one.")
    schema = model.model_json_schema()
    tables = (schema, *schema.get("$defs", {}).values())
    known_keys = [known_key for table in tables for known_key in table.get("properties", ())]
    matches = difflib.get_close_matches(name.lower(), known_keys, n=1)
    if matches == [name]:
        hint = "The comments in study.toml show the right one."
        return Violation(location, "This is under the wrong [heading].", hint)
    return Violation(
        location, "This is not a setting.", f"Did you mean {matches[0]}?" if matches else "Remove it."
    )
