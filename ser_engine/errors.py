import traceback
from collections.abc import Mapping


class EngineError(ValueError):
    """Invalid corpus, audio, system or model file. The message names the input and the remedy.

    `parameters` maps each parameter that would correct the error to a suggested value, or to None.
    """

    def __init__(self, message: str, *, parameters: Mapping[str, object] | None = None) -> None:
        super().__init__(message)
        self.parameters = parameters or {}


def describe_user_exception(error: Exception) -> str:
    """Return ``at FILE, line N, with TYPE: MESSAGE`` for an `error` caught by a user function's caller."""
    frame, line = list(traceback.walk_tb(error.__traceback__))[:2][-1]  # The function's outermost frame.
    file = frame.f_globals.get("__file__", frame.f_code.co_filename)
    return f"at {file}, line {line}, with {type(error).__name__}: {error}"
