"""Parse the options in a system's name, and apply them."""

import math
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from sklearn.base import clone

from ser_engine.classifiers.model_selection import list_candidates
from ser_engine.errors import EngineError
from ser_engine.features.hub import HubModel
from ser_engine.systems.definitions import FrozenSystem, System, list_steps

MAX_MIXTURES = 2048
TARGETS = ("truth", "votes")

# By option name: the type, the maximum and a description of the valid values.
_OPTION_RANGES: dict[str, tuple[type, float, str]] = {
    "C": (float, 2.0**20, "a positive number up to 2^20"),
    "k": (int, math.inf, "a positive integer"),
    "states": (int, 2, "1 or 2"),
    "mixtures": (int, MAX_MIXTURES, f"an integer from 1 to {MAX_MIXTURES}"),
}


def split_options(specification: str) -> tuple[str, dict[str, str]]:
    """Split ``head:option=value:...``. A colon before anything but ``option=``, as in ``C:\\``, is text."""
    head, *parts = re.split(r":([\w-]+)=", specification)
    return head, dict(zip(parts[::2], parts[1::2], strict=True))


def apply_options(
    system: System | FrozenSystem, options: dict[str, str], factory_options: Collection[str] = ()
) -> System | FrozenSystem:
    """Return a copy of `system` with `options` set. Those that differ from the defaults extend its name.

    `factory_options` are the names of the options that built `system`, for the error message.
    """
    if isinstance(system, System):
        names = [*system.options, "target"]
    else:
        names = ["version"] * (not isinstance(system.function, HubModel)) + ["labels", "restrict"]
    if unknown := [option for option in options if option not in names]:
        valid_options = ", ".join([*factory_options, *names])
        raise EngineError(f"{system.name} has no option {unknown[0]}. Its options: {valid_options}.")
    if isinstance(system, System):
        return _apply_training_options(system, options)
    return _apply_frozen_options(system, options)


def check_target(target: str) -> None:
    """Raise `EngineError` unless `target` is one of `TARGETS`."""
    if target not in TARGETS:
        raise EngineError(f"target must be {' or '.join(TARGETS)}; got {target!r}.")


def parse_boolean(option: str, text: str) -> bool:
    """Parse the value `text` of `option`, which must be true or false."""
    if text not in ("true", "false"):
        raise EngineError(f"{option} must be true or false; got {text!r}.")
    return text == "true"


def _apply_training_options(system: System, options: dict[str, str]) -> System:
    check_target(target := options.get("target", system.target))
    name, estimator = system.name, clone(system.estimator)
    classifier = list_steps(estimator)[-1]
    for option in filter(options.__contains__, system.options):
        values = _parse_numbers(option, options[option])
        if values != list_candidates(getattr(classifier, option)):
            classifier.set_params(**{option: values[0] if len(values) == 1 else tuple(values)})
            name += f":{option}={','.join(repr(value).removesuffix('.0') for value in values)}"
    name += f":target={target}" * (target != system.target)
    return replace(system, name=name, estimator=estimator, target=target)


def _apply_frozen_options(system: FrozenSystem, options: dict[str, str]) -> FrozenSystem:
    name, version = system.name, options.get("version", system.version)
    name += f":version={version}" * (version != system.version)
    labels = _parse_labels(options["labels"]) if "labels" in options else {}
    name += f":labels={','.join(map('='.join, labels.items()))}" * bool(labels)
    restrict = parse_boolean("restrict", options.get("restrict", str(system.restrict).lower()))
    name += f":restrict={str(restrict).lower()}" * (restrict != system.restrict)
    return replace(system, name=name, version=version, labels={**system.labels, **labels}, restrict=restrict)


def _parse_labels(text: str) -> dict[str, str]:
    labels: dict[str, str] = {}
    for pair in text.split(","):
        label, _, emotion = (part.strip() for part in pair.partition("="))
        if not (label and emotion) or labels.setdefault(label, emotion) != emotion:
            expected = "LABEL=EMOTION pairs, one per label, such as joy=happiness,exc=happiness"
            raise EngineError(f"labels must be {expected}; got {text!r}.")
    return dict(sorted(labels.items()))


def _parse_numbers(option: str, text: str) -> list[float]:
    number_type, maximum, expected = _OPTION_RANGES[option]
    with suppress(ValueError):
        values = sorted(set(map(number_type, text.split(","))))
        if all(0 < value <= maximum for value in values):
            return values
    raise EngineError(f"{option} must be {expected}, or several separated by commas; got {text!r}.")
