"""Look up a built-in or a user's system by name."""

from collections.abc import Mapping
from dataclasses import replace

from ser_engine.classifiers.validation import is_estimator
from ser_engine.errors import EngineError
from ser_engine.importing import import_variable
from ser_engine.systems.definitions import FrozenSystem, System
from ser_engine.systems.options import apply_options, check_target, split_options
from ser_engine.systems.registry import FACTORIES, SYSTEMS


def is_built_in(specification: str) -> bool:
    """Return whether `specification` is a built-in system's name, with any options that it requires."""
    name, options = split_options(specification)
    return name in SYSTEMS or (name in FACTORIES and "model" in options)


def find_system(specification: str | System | FrozenSystem) -> System | FrozenSystem:
    """Look up and validate a system. No model is downloaded or loaded yet.

    Parameters
    ----------
    specification : str, System or FrozenSystem
        A built-in name or ``module:variable``, each followed by any ``:option=value``; or a system. The
        variable is a system, or a function for a `FrozenSystem`.

    Returns
    -------
    System or FrozenSystem
        Its name lists the options that differ from the defaults.

    Raises
    ------
    EngineError
        If the system does not exist or is invalid.
    """
    if isinstance(specification, System | FrozenSystem):
        is_registered = specification is SYSTEMS.get(specification.name)
        return specification if is_registered else _validate_user_system(specification)
    name, options = split_options(specification)
    if name in FACTORIES:
        return _build_system(name, options)
    if name in SYSTEMS:
        return apply_options(SYSTEMS[name], options)
    module, _, variable = name.partition(":")
    if not variable.isidentifier():
        names = [*SYSTEMS, *(f"{name}:model=NAME" for name in FACTORIES if name not in SYSTEMS)]
        raise EngineError(f"system must be {', '.join(names)} or module:variable; got {specification!r}.")
    system = import_variable(module, variable)
    if callable(system) and not isinstance(system, type):
        system = FrozenSystem(variable, system)
    if not isinstance(system, System | FrozenSystem):
        expected = "a System(name, features, estimator), a FrozenSystem or a function of (samples, rate)"
        raise EngineError(f"{name} must be {expected}; got {type(system).__name__}.")
    system = _validate_user_system(system)
    return apply_options(system, options) if options else system


def _build_system(name: str, options: dict[str, str]) -> System | FrozenSystem:
    build, defaults = FACTORIES[name]
    values = {option: options.pop(option, default) for option, default in defaults.items()}
    if missing := [option for option, value in values.items() if defaults[option] is None and not value]:
        raise EngineError(f"{name} needs {missing[0]}, a hub id or a directory: {name}:{missing[0]}=NAME.")
    name += "".join(f":{option}={value}" for option, value in values.items() if value != defaults[option])
    return apply_options(replace(build(**values), name=name), options, defaults)


def _validate_user_system(system: System | FrozenSystem) -> System | FrozenSystem:
    name = system.name
    if not isinstance(name, str) or not name or name != name.strip() or ":" in name or name in SYSTEMS:
        expected = "non-empty text without a colon or outer spaces, and not a built-in name"
        raise EngineError(f"A system's name must be {expected}; got {name!r}.")
    if isinstance(system, FrozenSystem):
        _check_frozen_system(system)
        return system
    if not is_estimator(system.estimator):
        raise EngineError(f"The estimator of {name} must be a scikit-learn classifier, such as SVC().")
    check_target(system.target)
    return system


def _check_frozen_system(system: FrozenSystem) -> None:
    name, labels = system.name, system.labels
    if not callable(system.function):
        raise EngineError(
            f"The function of {name} must be a callable of (samples, rate); got {system.function!r}."
        )
    if not isinstance(system.version, str):
        raise EngineError(f'The version of {name} must be a str, such as "1"; got {system.version!r}.')
    if not isinstance(labels, Mapping) or not all(
        isinstance(text, str) for pair in labels.items() for text in pair
    ):
        raise EngineError(f"The labels of {name} must map each label to an emotion, as str; got {labels!r}.")
