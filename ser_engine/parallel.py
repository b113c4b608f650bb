"""Run tasks on several cores, or on a cluster through joblib's Dask back end."""

import sys
from collections.abc import Callable, Iterable
from functools import lru_cache

from joblib import Parallel, delayed
from threadpoolctl import ThreadpoolController

from ser_engine.progress import ProgressCallback, ignore_progress


def run_tasks[Item, Result](
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    jobs: int,
    description: str,
    threads: bool = False,
    progress: ProgressCallback = ignore_progress,
) -> list[Result]:
    """Compute ``[function(item) for item in items]`` in parallel.

    Each task gets one BLAS thread, so that its rounding, and hence its result, is independent of `jobs`.

    Parameters
    ----------
    function : callable
    items : iterable
    jobs : int
        The number of cores; -1 means all.
    description : str
        Passed to `progress`.
    threads : bool, default=False
        Use threads instead of processes. This suits a function that releases the GIL.
    progress : callable, optional
        Called with ``(description, completed, total)``, unless there are no items.

    Returns
    -------
    list
        The results, in the order of `items`.
    """
    tasks = [delayed(_call_single_threaded)(function, item) for item in items]
    if not tasks:
        return []
    parallel = Parallel(
        jobs if tasks[1:] else 1, prefer="threads" if threads else None, return_as="generator"
    )
    results = []
    # Threads share one limit: without this outer one, the first task to end would lift it for the others.
    with _find_thread_pools(len(sys.modules)).limit(limits=1):
        progress(description, 0, len(tasks))
        for result in parallel(tasks):
            results.append(result)
            progress(description, len(results), len(tasks))
    return results


def _call_single_threaded[Item, Result](function: Callable[[Item], Result], item: Item) -> Result:
    with _find_thread_pools(len(sys.modules)).limit(limits=1):
        return function(item)


@lru_cache(maxsize=1)
def _find_thread_pools(_module_count: int) -> ThreadpoolController:
    """Scan for thread pools. That takes milliseconds, so it is repeated only when `_module_count` changes."""
    return ThreadpoolController()
