"""Parse specifications such as ``reverb:rt60=0.6+noise:snr=10,5`` into conditions."""

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, product

from ser_engine.conditions.options import check_options
from ser_engine.conditions.registry import CONDITION_TYPES
from ser_engine.errors import EngineError

CLEAN = "clean"
MAX_CONDITIONS = 64
MAX_STEPS = 8

_NAMES = (CLEAN, *CONDITION_TYPES)
_USER_FUNCTION = r"[^\W\d][\w.]*:[^\W\d]\w*"
_STEP_START = re.compile(rf"(?:{'|'.join(_NAMES)})(?::\w+=|\s*\+|$)|{_USER_FUNCTION}(?:\s*\+|$)")

type Options = dict[str, float | str]


@dataclass(frozen=True)
class Step:
    """A key of `CONDITION_TYPES` or a user's ``module:function``, and one level of each given option."""

    name: str
    options: Options

    @property
    def id(self) -> str:
        """The name and the given options."""
        return self.name + "".join(f":{name}={_format_value(value)}" for name, value in self.options.items())

    @property
    def is_built_in(self) -> bool:
        """Whether `name` is a key of `CONDITION_TYPES`."""
        return self.name in CONDITION_TYPES

    @property
    def settings(self) -> Options:
        """`options`, and the defaults of the others that apply."""
        if not self.is_built_in:
            return {}
        row = CONDITION_TYPES[self.name]
        replaced = row.file_replaces if "file" in self.options else ()
        return {name: value for name, value in row.defaults.items() if name not in replaced} | self.options


@dataclass(frozen=True)
class Condition:
    """A chain of steps, applied in order. ``clean`` has none."""

    steps: tuple[Step, ...]

    @property
    def id(self) -> str:
        """The name in every table, such as ``noise:snr=-5``. It parses to this condition."""
        return "+".join(step.id for step in self.steps) or CLEAN

    @property
    def kind(self) -> str:
        """The id without its numeric options, such as ``noise`` or ``noise:type=babble``."""
        steps = (
            Step(step.name, {name: value for name, value in step.options.items() if isinstance(value, str)})
            for step in self.steps
        )
        return Condition(tuple(steps)).id


def parse_conditions(specifications: str | Iterable[str]) -> list[Condition]:
    """Expand specifications into one condition for each combination of levels.

    Parameters
    ----------
    specifications : str or iterable of str
        Each is ``name[:option=level[,level...]]...`` or ``module:function``, or several joined by ``+``.

    Returns
    -------
    list of Condition
        In the given order, without repeated ids. Without any specification, ``clean``.

    Raises
    ------
    EngineError
        If a name, an option or a level is invalid, or there are more than `MAX_CONDITIONS` conditions.
    """
    conditions: dict[str, Condition] = {}
    for specification in [specifications] if isinstance(specifications, str) else specifications:
        if not isinstance(specification, str):
            raise EngineError(f"A condition must be text, such as 'noise:snr=0'; got {specification!r}.")
        try:
            for condition in _parse_chain(specification):
                conditions.setdefault(condition.id, condition)
        except EngineError as error:
            raise EngineError(f"The condition {specification!r} is invalid. {error}") from None
        if len(conditions) > MAX_CONDITIONS:
            raise EngineError(
                f"There are more than {MAX_CONDITIONS} conditions, the limit. Give fewer levels."
            )
    ids_by_settings: dict[str, str] = {}
    for condition in conditions.values():
        settings = repr([(step.name, sorted(step.settings.items())) for step in condition.steps])
        if (first_id := ids_by_settings.setdefault(settings, condition.id)) != condition.id:
            raise EngineError(f"{first_id} and {condition.id} are the same condition. Remove one.")
    return list(conditions.values()) or [Condition(())]


def _parse_chain(specification: str) -> list[Condition]:
    texts = [text for text in _split_chain(specification.strip()) if text != CLEAN]
    if len(texts) > MAX_STEPS:
        raise EngineError(f"It chains {len(texts)} steps; the limit is {MAX_STEPS}.")
    levels = [_parse_step(text) for text in texts]
    names = [steps[0].name for steps in levels]
    if "noise" in names and "gate" in names[names.index("noise") :]:
        raise EngineError("Noise hides the speech onset from gate. Put gate before noise.")
    return [Condition(steps) for steps in islice(product(*levels), MAX_CONDITIONS + 1)]


def _split_chain(specification: str) -> Iterator[str]:
    """Split at each ``+`` but a number's sign, and in a path only where a valid step follows."""
    start = 0
    for match in re.finditer(r"\s*\+\s*(?![\d.])", specification):
        text = specification[start : match.start()]
        is_in_path = re.split(r":(?=\w+=)", text)[-1].startswith("file=")
        if not is_in_path or _STEP_START.match(specification, match.end()):
            yield text
            start = match.end()
    yield specification[start:]


def _parse_step(text: str) -> list[Step]:
    """Return one step for each combination of the levels in `text`."""
    name, _, remainder = text.partition(":")
    if name not in _NAMES and re.fullmatch(_USER_FUNCTION, text):
        return [Step(text, {})]
    if name not in _NAMES:
        raise EngineError(f"Its name must be {', '.join(_NAMES)} or module:function; got {name!r}.")
    if name == CLEAN:
        raise EngineError("clean has no options.")
    row, levels = CONDITION_TYPES[name], {}
    for part in re.split(r":(?=\w+=)", remainder) if remainder else []:  # A path may hold other colons.
        option, _, value = part.partition("=")
        if option not in row.option_names:
            valid_options = ", ".join(row.option_names) or "none"
            raise EngineError(
                f"{name} has no option {option}. Its options: {valid_options}; as in {row.example}."
            )
        if option in levels:
            raise EngineError(f"{option} is given twice. Separate levels by commas, as in {row.example}.")
        levels[option] = _parse_levels(option, value)
    replaced = row.file_replaces if "file" in levels else ()
    if conflicts := [option for option in replaced if option in levels]:
        raise EngineError(f"Give either file or {conflicts[0]}, not both.")
    if missing := [option for option in row.required if option not in (*levels, *replaced)]:
        raise EngineError(f"{name} needs {missing[0]}, as in {row.example}.")
    names = [option for option in row.option_names if option in levels]
    combinations = islice(product(*map(levels.__getitem__, names)), MAX_CONDITIONS + 1)
    return [Step(name, dict(zip(names, values, strict=True))) for values in combinations]


def _parse_levels(option: str, text: str) -> list[float | str]:
    if option == "file":
        if not text:
            raise EngineError("file needs a path, as in file=cafe.wav.")
        return [text]
    values = [_parse_value(level.strip()) for level in text.split(",")]
    for value in values:
        check_options(**{option: value})
    return list(dict.fromkeys(values))


def _parse_value(text: str) -> float | str:
    with suppress(ValueError):
        if math.isfinite(number := float(text.replace("−", "-"))):
            return number + 0.0  # Turns -0 into 0.
    return text


def _format_value(value: float | str) -> str:
    return value if isinstance(value, str) else repr(value).removesuffix(".0")
