"""A user's feature function is cached only with a version, and never gives stale values."""

import functools
import importlib
import os
import subprocess
import sys
from functools import partial

import numpy as np
import pytest

from ser_engine.errors import EngineError
from ser_engine.features import FeatureSet, extract

# In each project, `features` returns [VALUE].
PROJECTS = {
    "function body": {"mine": "def features(samples, rate): return [VALUE]"},
    "imported module": {
        "mine": "import helper\ndef features(s, r): return [helper.N]",
        "helper": "N = VALUE",
    },
    "local import": {
        "mine": "def features(s, r):\n from helper import N\n return [N]",
        "helper": "N = VALUE",
    },
}


@pytest.fixture
def import_project(tmp_path, monkeypatch):
    """Write a project's modules with `value` substituted, and import its function afresh."""
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")

    def unload_modules():
        for name in ("mine", "helper"):
            sys.modules.pop(name, None)

    def write_and_import(project, value, directory=tmp_path):
        directory.mkdir(exist_ok=True)
        for name, source in project.items():
            (directory / f"{name}.py").write_text(source.replace("VALUE", str(value)), encoding="utf-8")
        unload_modules()
        monkeypatch.syspath_prepend(directory)
        return importlib.import_module("mine").features

    yield write_and_import
    unload_modules()


def extract_values(clips, function, *, version="", jobs=1):
    return set(np.ravel(extract(clips, FeatureSet.from_function(function, version=version), jobs=jobs)))


@pytest.mark.parametrize("jobs", [1, 2])
def test_unversioned_function_sees_environment_changes(clips, cache_directory, monkeypatch, jobs):
    for value in (1, 2):
        monkeypatch.setenv("TEST_GAIN", str(value))
        assert extract_values(clips, lambda s, r: [float(os.environ["TEST_GAIN"])], jobs=jobs) == {value}
    assert not cache_directory.exists()


def test_workers_use_edited_imports(import_project, clips):
    for value in (1, 22):
        assert extract_values(clips, import_project(PROJECTS["local import"], value), jobs=2) == {value}


def test_workers_use_in_memory_module_state(import_project, clips):
    function = import_project(PROJECTS["imported module"], 1)
    sys.modules["helper"].N = 333
    assert extract_values(clips, function, jobs=2) == {333}


def test_unversioned_function_runs_in_worker_processes(clips):
    assert os.getpid() not in extract_values(clips, lambda samples, rate: [os.getpid()], jobs=2)


def test_versioned_function_is_cached_until_version_changes(import_project, clips):
    project = PROJECTS["imported module"]
    assert extract_values(clips, import_project(project, 1), version="a") == {1}
    assert extract_values(clips, import_project(project, 2), version="a") == {1}
    assert extract_values(clips, import_project(project, 2), version="b") == {2}


def test_edited_function_body_is_recomputed(import_project, clips):
    for value in (1, 2):
        assert extract_values(clips, import_project(PROJECTS["function body"], value), version="a") == {value}


def test_equal_modules_in_two_directories_do_not_collide(import_project, clips, tmp_path):
    for value in (1, 2):
        function = import_project(PROJECTS["imported module"], value, tmp_path / str(value))
        assert extract_values(clips, function, version="a") == {value}


class Constant:
    def __init__(self, value):
        self.value = value

    def __call__(self, samples, rate):
        return [self.value]


def create_closure(value):
    return lambda samples, rate: [value]


def create_wrapper(value):
    """Return a decorated function whose wrapper alone holds `value`."""
    return functools.wraps(np.mean)(create_closure(value))


@pytest.mark.parametrize(
    "functions",
    [
        [lambda samples, rate: [1], lambda samples, rate: [2]],
        [lambda samples, rate, value=value: [value] for value in (1, 2)],
        [partial(lambda samples, rate, value: [value], value=value) for value in (1, 2)],
        [partial(create_closure(value)) for value in (1, 2)],
        [create_closure(value) for value in (1, 2)],
        [create_wrapper(value) for value in (1, 2)],
        [Constant(value) for value in (1, 2)],
        [Constant(value).__call__ for value in (1, 2)],
    ],
    ids=["lambda", "default", "keyword", "partial", "closure", "decorator", "instance", "method"],
)
def test_functions_with_equal_name_and_version_do_not_collide(functions, clips, cache_directory):
    assert [extract_values(clips, function, version="1") for function in functions] == [{1}, {2}]
    assert len(list((cache_directory / "features").iterdir())) == 2


def test_versioned_script_function_is_cached_across_runs(clips, tmp_path):
    clips.to_csv(tmp_path / "clips.csv")
    (tmp_path / "script.py").write_text(
        "import os, pandas\n"
        "from ser_engine.features import FeatureSet, extract\n"
        "def features(samples, rate): return [os.getpid(), samples[:9].sum(), str(rate) in {'a', 'b', 'c'}]\n"
        "feature_set = FeatureSet.from_function(features, version='1')\n"
        "print(extract(pandas.read_csv('clips.csv'), feature_set, jobs=1))",
        encoding="utf-8",
    )
    command = [sys.executable, "script.py"]
    first, second = (
        subprocess.check_output(command, cwd=tmp_path, env=os.environ | {"PYTHONHASHSEED": seed})
        for seed in "12"
    )
    assert first == second


def test_invalid_parameters_are_named(clips):
    with pytest.raises(EngineError, match="function must be a callable"):
        FeatureSet.from_function("mfcc")
    with pytest.raises(EngineError, match=r"feature_set must be a FeatureSet.*'mfcc'"):
        extract(clips, "mfcc")
