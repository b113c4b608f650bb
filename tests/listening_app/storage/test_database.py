"""A write is acknowledged only if it is in the files at the study's path."""

import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
import sqlalchemy as sa

from listening_app.errors import StorageError, StudyError
from listening_app.storage.database import Database
from tests.studies import query_database, wait_until

SELECT_VALUES = "SELECT value FROM answers ORDER BY value"
OPEN_DATABASE = """
import os, sys, pathlib, sqlalchemy as sa
from listening_app.storage.database import Database
db = Database(pathlib.Path(sys.argv[1]))
"""


@pytest.fixture
def path(tmp_path):
    (tmp_path / "study").mkdir()
    path = tmp_path / "study" / "study.sqlite"
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript("PRAGMA journal_mode = WAL; CREATE TABLE answers (value NOT NULL, padding)")
    return path


@pytest.fixture
def db(path):
    """Value 1 is in the main file and value 2 in the WAL; old.sqlite is a copy from before both."""
    with closing(Database(path)) as db:
        db.execute_write(sa.text("DELETE FROM answers"))
        assert db.checkpoint_wal()
        run_command("cp", path, path.parents[1] / "old.sqlite")
        insert_value(db, 1)
        assert db.checkpoint_wal()
        insert_value(db, 2)
        yield db


def run_command(*arguments):
    """Use a child process, since closing a file in this one would release SQLite's POSIX locks."""
    subprocess.run(arguments, check=True)


def run_with_database(path, code):
    run_command(sys.executable, "-c", OPEN_DATABASE + code, path)


def insert_value(db, value):
    return db.execute_write(sa.text("INSERT INTO answers VALUES (:value, zeroblob(9000))"), {"value": value})


def read_values(directory):
    assert query_database(directory, "PRAGMA integrity_check") == [("ok",)]
    return [value for (value,) in query_database(directory, SELECT_VALUES)]


def assert_refused(db):
    for operation in (lambda: insert_value(db, 3), lambda: db.fetch_rows(sa.text(SELECT_VALUES)), db.vacuum):
        with pytest.raises(StorageError, match="moved, replaced or deleted"):
            operation()


@pytest.mark.parametrize("values", [[1, 2, 3], [1, None, 3]])
def test_writes_that_share_a_commit_each_get_their_result(path, values):
    with closing(Database(path)) as db, ThreadPoolExecutor(3) as pool:
        with db.begin_write():
            futures = [pool.submit(insert_value, db, value) for value in values]
            wait_until(lambda: len(db._queue) == len(values))
        for value, future in zip(values, futures, strict=True):
            assert future.result() == 1 if value else isinstance(future.exception(), sa.exc.IntegrityError)
    assert read_values(path.parent) == list(filter(None, values))


def test_close_leaves_everything_in_the_main_file(db, path):
    with db.begin_read(), db.begin_read():
        pass
    db.close()
    assert list(path.parent.iterdir()) == [path]
    assert read_values(path.parent) == [1, 2]
    with pytest.raises(StorageError, match="is closed"):
        insert_value(db, 3)


def test_a_directory_replaced_by_its_copy_keeps_every_acknowledged_write(db, path, tmp_path):
    path.parent.rename(tmp_path / "old")
    run_command("cp", "-r", tmp_path / "old", path.parent)
    shutil.rmtree(tmp_path / "old")
    assert_refused(db)
    run_with_database(path, "db.execute_write(sa.text('INSERT INTO answers VALUES (4, 0)')); os._exit(0)")
    db.close()
    assert read_values(path.parent) == [1, 2, 4]


def test_a_directory_that_is_moved_back_works_again(db, path, tmp_path):
    path.parent.rename(tmp_path / "old")
    assert_refused(db)
    (tmp_path / "old").rename(path.parent)
    insert_value(db, 4)
    db.close()
    assert list(path.parent.iterdir()) == [path]
    assert read_values(path.parent) == [1, 2, 4]


def test_a_move_during_a_transaction_is_not_acknowledged(db, path, tmp_path):
    with pytest.raises(StorageError), db.begin_write() as connection:
        connection.exec_driver_sql("INSERT INTO answers VALUES (3, 0)")
        path.parent.rename(tmp_path / "old")


def test_a_deleted_directory_is_recovered_on_close(db, path, tmp_path):
    shutil.rmtree(path.parent)
    assert_refused(db)
    db.close()
    assert [read_values(directory) for directory in tmp_path.glob("study-recovered-*")] == [[1, 2]]


def test_a_current_copy_renamed_over_the_main_file_keeps_the_wal(db, path, tmp_path):
    run_command("cp", path, tmp_path / "copy")
    (tmp_path / "copy").replace(path)
    assert_refused(db)
    db.close()
    Database(path).close()
    assert read_values(path.parent) == [1, 2]


def test_a_wal_that_another_process_has_taken_over_is_left_alone(db, path, tmp_path):
    run_command("cp", path, tmp_path / "copy")
    (tmp_path / "copy").replace(path)
    assert_refused(db)
    write = "db.checkpoint_wal(); db.execute_write(sa.text('INSERT INTO answers VALUES (4, 0)'))\n"
    run_with_database(path, write * 2 + "os._exit(0)")
    assert_refused(db)
    db.close()
    assert read_values(path.parent) == [1, 2, 4, 4]


@pytest.mark.parametrize("replacement", ["old.sqlite", "snapshot.sqlite"])
def test_another_version_renamed_over_the_main_file_corrupts_neither(db, path, tmp_path, replacement):
    db.copy_to(tmp_path / "snapshot.sqlite")
    insert_value(db, 5)
    (tmp_path / "original").mkdir()
    path.rename(tmp_path / "original" / path.name)
    (tmp_path / replacement).rename(path)
    assert_refused(db)
    db.close()
    assert read_values(path.parent) == ([] if replacement == "old.sqlite" else [1, 2])
    assert read_values(tmp_path / "original") == [1, 2, 5]
    assert [read_values(directory) for directory in path.parent.glob("recovered-*")] == [[1, 2, 5]]


@pytest.mark.parametrize("is_checkpointed", [False, True])
def test_a_main_file_overwritten_in_place_is_not_corrupted(db, path, tmp_path, is_checkpointed):
    if is_checkpointed:
        db.checkpoint_wal()
    run_command("cp", tmp_path / "old.sqlite", path)
    assert_refused(db)
    db.close()
    assert path.read_bytes() == (tmp_path / "old.sqlite").read_bytes()
    assert read_values(path.parent) == []
    assert len(list(path.parent.glob("study.sqlite-wal.orphaned-*"))) == 1


@pytest.mark.parametrize("suffixes", [["-wal"], ["-shm"], ["-wal", "-shm"]])
def test_deleting_the_wal_loses_nothing(db, path, suffixes):
    for suffix in suffixes:
        path.with_name(path.name + suffix).unlink()
    assert_refused(db)
    db.close()
    assert read_values(path.parent) == [1, 2]


def test_a_truncated_wal_stops_writes(db, path):
    path.with_name("study.sqlite-wal").write_bytes(b"")
    assert_refused(db)


@pytest.mark.parametrize("is_empty", [False, True])
def test_a_stale_wal_is_never_applied_to_a_replaced_file(db, path, tmp_path, is_empty):
    db.close()
    run_with_database(path, "db.execute_write(sa.text('INSERT INTO answers VALUES (4, 0)')); os._exit(0)")
    original = path.read_bytes()
    replacement = b"" if is_empty else (tmp_path / "old.sqlite").read_bytes()
    path.write_bytes(replacement)
    with pytest.raises(StudyError, match="Put the original"):
        Database(path)
    assert path.read_bytes() == replacement
    path.write_bytes(original)
    Database(path).close()
    assert read_values(path.parent) == [1, 2, 4]


def test_checkpoints_of_other_processes_are_not_taken_for_a_replacement(db, path):
    code = """
for index in range(150):
    db.execute_write(sa.text('INSERT INTO answers VALUES (0, zeroblob(9000))'))
    if index % 3 == 0: db.checkpoint_wal()
    if index % 50 == 0: db.vacuum()
db.close()
"""
    write_count = 0
    with ThreadPoolExecutor(1) as pool:
        child = pool.submit(run_with_database, path, code)
        while not child.done():
            write_count += db.execute_write(sa.text("INSERT INTO answers VALUES (7, 0)"))
            db.fetch_rows(sa.text("SELECT 1"))
            if write_count % 7 == 0:
                db.checkpoint_wal()
        child.result()
    path.touch()
    query_database(path.parent, "VACUUM")
    query_database(path.parent, "PRAGMA wal_checkpoint(TRUNCATE)")
    insert_value(db, 8)
    db.close()
    assert read_values(path.parent) == [0] * 150 + [1, 2] + [7] * write_count + [8]
