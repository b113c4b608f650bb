"""Time and memory measurement, and an empty feature cache, for the benchmarks."""

import os
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from unittest.mock import patch

import psutil

from ser_engine.features import FEATURE_SETS, extract


def measure_seconds(function, *, best_of=1, clock=time.process_time):
    times = []
    for _ in range(best_of):
        start = clock()
        function()
        times.append(clock() - start)
    return min(times)


def measure_peak_megabytes(function, *, children_only=False):
    """Return the peak summed RSS of this process and its children. Shared pages count for each."""
    parent, peak = psutil.Process(), 0
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(function)
        while wait([future], timeout=0.02).not_done:
            with suppress(psutil.Error):  # A child has just ended.
                processes = parent.children(recursive=True) + ([] if children_only else [parent])
                peak = max(peak, sum(process.memory_info().rss for process in processes))
    future.result()
    return peak / 1e6


@contextmanager
def use_empty_cache():
    with tempfile.TemporaryDirectory() as directory, patch.dict(os.environ, EARBENCH_CACHE=directory):
        yield


def extract_uncached(clips, name, *, jobs):
    """Read the files, compute the features and fill an empty cache, as a command does."""
    with use_empty_cache():
        return extract(clips, FEATURE_SETS[name], jobs=jobs)
