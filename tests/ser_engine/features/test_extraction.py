import dataclasses
import itertools
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile
from threadpoolctl import threadpool_limits

from ser_engine.audio import read_audio
from ser_engine.errors import EngineError
from ser_engine.features import FEATURE_SETS, FeatureSet, extract
from ser_engine.features.sets import VERSIONS
from tests.ser_engine.features.signals import synthesise_voice
from tests.support import ROOT


def record_calls(feature_set, stop_after=None):
    """Return a copy of `feature_set`, and a list that records each of its calls."""
    calls = []

    def compute(samples, rate):
        if len(calls) == stop_after:
            raise KeyboardInterrupt
        calls.append(len(samples))
        return feature_set.compute(samples, rate)

    return dataclasses.replace(feature_set, compute=compute), calls


def assert_features_equal(actual, clips, name="mfcc"):
    with threadpool_limits(1):  # As in every task: BLAS on more threads can round differently.
        expected = [FEATURE_SETS[name].compute(*read_audio(path)) for path in clips["path"]]
    for values, expected_values in zip(actual, expected, strict=True):
        np.testing.assert_array_equal(values, expected_values, strict=True)


def list_cache_files(cache_directory):
    return sorted(path for path in cache_directory.rglob("*") if path.is_file())


@pytest.mark.parametrize("name", ["auditory", "mfcc", "frames"])
def test_values_are_independent_of_jobs_other_clips_and_cache(name, clips, cache_directory):
    for subset, jobs in [(clips, 2), (clips.iloc[[4, 1, 4]], 1)]:
        assert_features_equal(extract(subset, FEATURE_SETS[name], jobs=jobs), subset, name)
        assert_features_equal(extract(subset, FEATURE_SETS[name], jobs=jobs), subset, name)
        shutil.rmtree(cache_directory)


def test_equal_audio_is_computed_once_at_any_path(clips, tmp_path):
    feature_set, calls = record_calls(FEATURE_SETS["mfcc"])
    extract(clips.iloc[[0, 1, 0]], feature_set, jobs=1)
    moved = clips.assign(path=[shutil.move(path, f"{path}.moved.wav") for path in clips["path"]])
    assert_features_equal(extract(moved, feature_set, jobs=1), moved)
    assert len(calls) == 6


def test_new_version_is_recomputed(clips, monkeypatch):
    feature_set, calls = record_calls(FEATURE_SETS["mfcc"])
    extract(clips, feature_set, jobs=1)
    monkeypatch.setitem(VERSIONS, "mfcc", VERSIONS["mfcc"] + 1)
    extract(clips, feature_set, jobs=1)
    assert len(calls) == 12


@pytest.mark.parametrize(
    ("name", "version", "norm"), [("auditory", 3, 2259.71), ("mfcc", 1, 469.427), ("frames", 1, 239.682)]
)
def test_values_are_pinned_to_their_version(name, version, norm):
    """If this fails, increment the set's entry in VERSIONS, then update the expected values here."""
    actual = np.linalg.norm(FEATURE_SETS[name].compute(synthesise_voice(1, 16000), 16000))
    assert (VERSIONS[name], actual) == (version, pytest.approx(norm, rel=5e-5))


def test_interrupted_run_resumes(clips, cache_directory):
    with pytest.raises(KeyboardInterrupt):
        extract(clips, record_calls(FEATURE_SETS["mfcc"], stop_after=4)[0], jobs=1)
    feature_set, calls = record_calls(FEATURE_SETS["mfcc"])
    assert_features_equal(extract(clips, feature_set, jobs=1), clips)
    assert len(calls) == 2 and len(list_cache_files(cache_directory)) == 6


def test_process_killed_while_writing_leaves_no_partial_entry(clips, tmp_path):
    clips.to_csv(tmp_path / "clips.csv")
    script = (
        "import os, pathlib, pandas\n"
        "from ser_engine.features import FEATURE_SETS, extract\n"
        "write = pathlib.Path.write_bytes\n"
        "pathlib.Path.write_bytes = lambda path, content: (write(path, content[:300]), os._exit(9))\n"
        "extract(pandas.read_csv('clips.csv'), FEATURE_SETS['mfcc'], jobs=1)"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 9
    feature_set, calls = record_calls(FEATURE_SETS["mfcc"])
    assert_features_equal(extract(clips, feature_set, jobs=1), clips)
    assert len(calls) == 6


def test_corrupt_cache_files_are_replaced(clips, cache_directory):
    extract(clips, FEATURE_SETS["mfcc"], jobs=1)
    corruptions = [
        lambda content: b"",
        lambda content: content[:-9],
        lambda content: bytes(len(content)),
        lambda content: content[:500] + bytes([content[500] ^ 1]) + content[501:],
    ]
    for path, corrupt in zip(list_cache_files(cache_directory), corruptions, strict=False):
        path.write_bytes(corrupt(path.read_bytes()))
    feature_set, calls = record_calls(FEATURE_SETS["mfcc"])
    for _ in range(2):
        assert_features_equal(extract(clips, feature_set, jobs=1), clips)
    assert len(calls) == 4


def test_concurrent_runs_share_the_cache(clips, cache_directory):
    with threadpool_limits(1), ThreadPoolExecutor(6) as pool:
        runs = list(pool.map(lambda _: extract(clips, FEATURE_SETS["frames"], jobs=1), range(6)))
    for actual in runs:
        assert_features_equal(actual, clips, "frames")
    assert len(list_cache_files(cache_directory)) == 6


def test_unwritable_cache_is_ignored(clips, cache_directory):
    cache_directory.touch()
    assert_features_equal(extract(clips, FEATURE_SETS["mfcc"], jobs=1), clips)


def test_file_changed_after_check_is_rejected(clips, cache_directory):
    soundfile.write(clips["path"][0], synthesise_voice(1, 16000), 16000)
    with pytest.raises(EngineError, match=r"clip0\.wav has changed"):
        extract(clips, FEATURE_SETS["mfcc"], jobs=1)
    assert not cache_directory.exists()


@pytest.mark.parametrize(
    ("compute_clip_3", "message"),
    [
        (lambda: [1, np.nan], r"clip3\.wav, returned NaN"),
        (lambda: [1, -np.inf], r"clip3\.wav, returned NaN or infinity"),
        (lambda: [1, 2, 3], r"\(2,\) for .*clip\d\.wav, but \(3,\) for .*clip3\.wav"),
        (lambda: [[1, 2]], r"but \(1, 2\) for .*clip3\.wav"),
        (lambda: None, r"clip3\.wav, returned object"),
        (list, r"clip3\.wav, returned .* shape \(0,\)"),
        (lambda: [1j, 2j], "real numbers"),
        (lambda: 1 / 0, r"clip3\.wav, failed at .*test_extraction\.py, line \d+, with ZeroDivisionError"),
    ],
)
def test_invalid_function_error_names_the_clip(compute_clip_3, message, clips):
    length = soundfile.info(clips["path"][3]).frames
    feature_set = FeatureSet.from_function(
        lambda samples, rate: compute_clip_3() if len(samples) == length else [1, 2], version="1"
    )
    for _ in ("computed", "cached"):
        with pytest.raises(EngineError, match=message):
            extract(clips, feature_set, jobs=1)


def test_unpicklable_function_that_reuses_its_array_runs_in_process(clips, cache_directory):
    row, numbers = np.zeros(1), (number for number in itertools.count())

    def take_next_number(samples, rate):
        row[0] = next(numbers)
        return row

    assert np.ravel(extract(clips, FeatureSet.from_function(take_next_number), jobs=2)).tolist() == list(
        range(6)
    )
    assert not cache_directory.exists()


def test_cache_key_changes_with_source_and_library_versions(tmp_path):
    def compute_key():
        code = "from ser_engine.features import FEATURE_SETS as S; print(S['mfcc'].compute_cache_key())"
        return subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)

    shutil.copytree(ROOT / "ser_engine", tmp_path / "ser_engine")
    keys = [compute_key(), compute_key()]
    source = tmp_path / "ser_engine/features/spectra.py"
    source.write_bytes(source.read_bytes().replace(b"HOP_LENGTH = 160", b"HOP_LENGTH = 80"))
    keys.append(compute_key())
    (tmp_path / "soxr-99.dist-info").mkdir()
    (tmp_path / "soxr-99.dist-info/METADATA").write_text("Name: soxr\nVersion: 99\n", encoding="utf-8")
    keys.append(compute_key())
    assert keys[0] == keys[1] and len(set(keys)) == 3
