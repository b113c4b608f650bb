"""The output manifest decides what may be replaced, and a failed commit is rolled back."""

import itertools
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from listening_app.errors import StudyError
from listening_app.storage.outputs import MANIFEST_FILE, Producer, stage_directory, stage_file
from tests.support import find_program

REPORT = Producer("report")


def write_output(directory, files, producer=REPORT):
    with stage_directory(directory, producer) as staging:
        for name, content in files.items():
            (staging / name).parent.mkdir(exist_ok=True)
            (staging / name).write_text(content, encoding="utf-8")


def read_output(directory):
    return {
        path.relative_to(directory).as_posix(): path.read_text(encoding="utf-8")
        for path in directory.rglob("*")
        if path.is_file() and path.name != MANIFEST_FILE
    }


def test_rerun_replaces_its_files_and_removes_only_unmodified_stale_ones(tmp_path):
    write_output(tmp_path / "first", {"a": "1", "tables/stale": "1", "tables/edited": "1"})
    directory = (tmp_path / "first").rename(tmp_path / "moved")
    (directory / "tables" / "edited").write_text("edit", encoding="utf-8")
    write_output(directory, {"a": "2"})
    assert read_output(directory) == {"a": "2", "tables/edited": "edit"}


@pytest.mark.parametrize(
    ("modify", "producer"),
    [
        (lambda directory: (directory / "a").write_text("9", encoding="utf-8"), REPORT),
        (lambda directory: (directory / MANIFEST_FILE).unlink(), REPORT),
        (lambda directory: (directory / MANIFEST_FILE).write_text('{"a": 1', encoding="utf-8"), REPORT),
        (lambda directory: None, Producer("simulation")),
        (lambda directory: None, Producer("report", is_superseded=lambda copy_id: False)),
    ],
    ids=["edited", "no manifest", "damaged manifest", "other kind", "other study"],
)
def test_unrecorded_file_is_replaced_only_with_overwrite(modify, producer, tmp_path):
    write_output(tmp_path, {"a": "1"})
    modify(tmp_path)
    expected = read_output(tmp_path)
    with pytest.raises(StudyError, match="would be lost"):
        write_output(tmp_path, {"a": "2", "b": "2"}, producer)
    assert read_output(tmp_path) == expected
    write_output(tmp_path, {"a": "2"}, Producer(producer.kind, overwrite=True))
    assert read_output(tmp_path) == {"a": "2"}


def test_files_of_one_kind_in_one_directory_are_independent(tmp_path):
    for name, content in [("a", "1"), ("b", "2"), ("a", "3")]:
        with stage_file(tmp_path / name, REPORT) as path:
            path.write_text(content, encoding="utf-8")
    assert read_output(tmp_path) == {"a": "3", "b": "2"}


def test_file_saved_while_the_output_is_computed_is_kept(tmp_path):
    with pytest.raises(StudyError), stage_file(tmp_path / "a", REPORT) as path:
        path.write_text("output", encoding="utf-8")
        (tmp_path / "a").write_text("user", encoding="utf-8")
    assert read_output(tmp_path) == {"a": "user"}


def test_manifest_cannot_remove_files_outside_its_directory(tmp_path):
    write_output(directory := tmp_path / "out", {"a": "1"})
    shutil.copy(directory / "a", tmp_path / "outside")
    entry = json.loads((directory / MANIFEST_FILE).read_bytes())["a"]
    (directory / MANIFEST_FILE).write_text(json.dumps({"../outside": entry}), encoding="utf-8")
    write_output(directory, {"b": "2"})
    assert (tmp_path / "outside").exists()


def test_special_file_is_not_replaced_even_with_overwrite(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(StudyError, match="directory or a device"):
        write_output(tmp_path, {"pipe": "1"}, Producer("report", overwrite=True))
    assert (tmp_path / "pipe").is_fifo()


def test_locked_file_leaves_the_whole_earlier_output(small_disk):
    """A mount point cannot be renamed, like a file that Excel has open on Windows."""
    write_output(small_disk, expected := dict.fromkeys("abcde", "old"))
    subprocess.run([find_program("mount"), "--bind", small_disk / "c", small_disk / "c"], check=True)
    with pytest.raises(OSError, match="busy"):
        write_output(small_disk, dict.fromkeys("abcdf", "new"))
    assert read_output(small_disk) == expected


@pytest.mark.parametrize("is_after_rename", [False, True])
@pytest.mark.parametrize("rename_index", range(7))
def test_interrupt_at_any_rename_restores_the_earlier_output(
    rename_index, is_after_rename, tmp_path, monkeypatch
):
    write_output(tmp_path, expected := {"a": "old", "stale": "old"})
    counter, replace = itertools.count(), Path.replace

    def replace_or_interrupt(source, destination):
        is_interrupted = next(counter) == rename_index
        if is_after_rename or not is_interrupted:
            replace(source, destination)
        if is_interrupted:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", replace_or_interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_output(tmp_path, {"a": "new", "b": "new", "tables/c": "new"})
    assert read_output(tmp_path) == expected
    assert {path.name for path in tmp_path.iterdir()} == {*expected, MANIFEST_FILE}
    write_output(tmp_path, {"a": "new"})  # The manifest was restored too.
