"""Import a user's module from the working directory, in this process and in worker processes."""

import importlib
import sys
import traceback
from pathlib import Path

from joblib.externals.loky import get_reusable_executor

from ser_engine.errors import EngineError


def import_variable(module_name: str, variable: str) -> object:
    """Return `variable` of the module `module_name`. Raise `EngineError` if either cannot be loaded."""
    if not all(part.isidentifier() for part in module_name.split(".")) or module_name.endswith(".py"):
        raise EngineError(f"{module_name} is not a module name. For the file mine.py, give mine:{variable}.")
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))  # Last, so that a user's analysis.py cannot shadow our package.
        get_reusable_executor().shutdown()  # Workers copy sys.path only when they start.
    importlib.invalidate_caches()
    try:
        module = importlib.import_module(module_name)
    except Exception as error:
        raise EngineError(_describe_import_error(module_name, error)) from error
    if not hasattr(module, variable):
        path = getattr(module, "__file__", None) or module_name
        raise EngineError(f"{path} has no variable {variable}. If that is not your file, rename yours.")
    return getattr(module, variable)


def _describe_import_error(module_name: str, error: Exception) -> str:
    if isinstance(error, ModuleNotFoundError) and f"{module_name}.".startswith(f"{error.name}."):
        return f"There is no module {module_name} in {Path.cwd()}. Run the command in the module's directory."
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
    user_frames = [frame for frame in frames if Path(frame.filename).is_relative_to(Path.cwd())]
    location = f" at {user_frames[0].filename}, line {user_frames[0].lineno}" if user_frames else ""
    return f"Importing {module_name} failed{location}, with {type(error).__name__}: {error}"
