"""Make a user's function behave in worker processes as it does in the calling process."""

import pickle
import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import lru_cache, partial
from types import ModuleType

import cloudpickle
from joblib.externals.loky import get_reusable_executor


def prepare_for_workers(function: Callable) -> Callable:
    """Return a picklable equivalent of `function`, and stop joblib's idle workers.

    Idle workers hold an older environment and older imports. New ones would import the user's modules from
    disk and miss changes made in memory, so those modules are pickled by value. Raises
    `pickle.PicklingError` if that fails; the result raises `pickle.UnpicklingError` if loading does.
    """
    with ExitStack() as stack:
        for name, module in sys.modules.copy().items():
            if _is_user_module(name, module) and name not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        try:
            payload = cloudpickle.dumps(function)
        except Exception as error:  # Pickling runs the user's code, which may raise anything.
            raise pickle.PicklingError(str(error)) from error
    get_reusable_executor().shutdown()
    return partial(_call_pickled, payload)


def _is_user_module(name: str, module: object) -> bool:
    if type(module) is not ModuleType or module.__name__ != name:
        return False
    file = vars(module).get("__file__") or ""
    is_library = "-packages" in file or name.partition(".")[0] in sys.stdlib_module_names
    return file.endswith(".py") and not (is_library or name.startswith("ser_engine"))


def _call_pickled(payload: bytes, *arguments: object) -> object:
    return _load_function(payload)(*arguments)


@lru_cache(maxsize=1)
def _load_function(payload: bytes) -> Callable:
    try:
        return pickle.loads(payload)
    except Exception as error:
        raise pickle.UnpicklingError(str(error)) from error
