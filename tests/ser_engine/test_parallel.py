import os
import threading

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from ser_engine.cache import get_cache_directory
from ser_engine.errors import EngineError
from ser_engine.parallel import run_tasks

BACKEND_OPTIONS = [{"jobs": 1}, {"jobs": 2}, {"jobs": 2, "threads": True}]


def count_blas_threads():
    return max(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")


@pytest.mark.parametrize("options", BACKEND_OPTIONS)
def test_results_are_ordered_and_use_one_blas_thread(options):
    with threadpool_limits(2):
        results = run_tasks(
            lambda n: (np.square(n), count_blas_threads()), range(20), description="Squaring", **options
        )
        assert count_blas_threads() == 2
    assert results == [(n * n, 1) for n in range(20)]


@pytest.mark.parametrize("options", BACKEND_OPTIONS)
def test_task_error_keeps_its_message(options):
    def raise_error(number):
        raise EngineError("No such clip.")

    with pytest.raises(EngineError, match=r"^No such clip\.$"):
        run_tasks(raise_error, range(3), description="Failing", **options)


def test_threads_run_concurrently_in_this_process():
    barrier = threading.Barrier(2, timeout=30)
    results = run_tasks(
        lambda _: (barrier.wait(), os.getpid()), "ab", jobs=2, description="Waiting", threads=True
    )
    assert sorted(results) == [(0, os.getpid()), (1, os.getpid())]


def test_progress_is_reported_after_each_task():
    reports = []
    for items in ([], [-1, -2]):
        run_tasks(abs, items, jobs=1, description="Counting", progress=lambda *report: reports.append(report))
    assert reports == [("Counting", completed, 2) for completed in range(3)]


def test_cache_directory_follows_environment(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EARBENCH_CACHE", "here")
    assert get_cache_directory() == tmp_path / "here"
    monkeypatch.setenv("EARBENCH_CACHE", "")
    assert "earbench" in get_cache_directory().parts
