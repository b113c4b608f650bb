"""Automatic backups, and withdrawals in the copies that earbench keeps by itself."""

import shutil
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from listening_app.storage import automatic_backups
from listening_app.storage.automatic_backups import list_automatic_backups
from listening_app.storage.study_directory import open_study
from listening_app.study import imported_raters, withdrawal
from listening_app.study.copy_scrubbing import CopyScrubber
from listening_app.study.raters import Rater, insert_raters
from listening_app.web import backup_service
from tests.studies import query_database, wait_until

FIRST_FORMAT = Path(__file__).parents[1] / "study" / "formats" / "0001"


@pytest.fixture
def client(study, open_client, monkeypatch):
    monkeypatch.setattr(automatic_backups, "RESERVED_BYTES", 1_000_000)
    return open_client(study)


def find_files(directory, text):
    """Return the files below `directory` that contain `text`, also inside a zip file."""

    def read_contents(path):
        if path.suffix != ".zip":
            return path.read_bytes()
        with zipfile.ZipFile(path) as archive:
            return b"".join(map(archive.read, archive.namelist()))

    return [path for path in directory.rglob("*") if path.is_file() and text.encode() in read_contents(path)]


def restore_backup(path, directory):
    for archive_path in (path, *path.parent.glob("audio.zip")):
        shutil.unpack_archive(archive_path, directory)
    return directory


def test_a_backup_is_made_only_after_a_change_and_restores_the_study(client, study, tmp_path):
    client.submit_answer(client.enrol_listener(), 1, "fear")
    for _ in range(2):
        client.context.backups.back_up_if_changed()
    [path] = list_automatic_backups(study)
    assert "Automatic backups: 1," in client.read_page() and path.stat().st_mode & 0o077 == 0
    with open_study(restore_backup(path, tmp_path / "restored")) as restored:
        restored.check_clips()
    assert query_database(tmp_path / "restored", "SELECT response FROM trials WHERE response NOT NULL") == [
        ("fear",)
    ]
    client.enrol_listener()
    client.context.backups.back_up_if_changed()
    assert len(list_automatic_backups(study)) == 2


def test_rotation_keeps_the_newest_and_one_for_each_recent_day(client, study):
    (study / "backups").mkdir()
    times = [f"202001{day:02}T{hour:02}" for day in range(1, 10) for hour in range(10, 18)]
    for name in [
        *(f"automatic-{time}0000Z-0.zip" for time in times),
        "automatic-mine.zip",
        "format-0001.zip",
    ]:
        (study / "backups" / name).touch()
    client.context.backups.back_up_if_changed()
    assert [path.name[16:21] for path in list_automatic_backups(study)[:-1]] == [
        *["04T17", "05T17", "06T17", "07T17", "08T17"],
        *["09T13", "09T14", "09T15", "09T16", "09T17"],
    ]
    assert (study / "backups/automatic-mine.zip").exists() and (study / "backups/format-0001.zip").exists()


def test_a_backup_that_fails_verification_is_reported_and_not_kept(client, study):
    (study / "clips" / "0001.wav").write_bytes(b"damaged")
    client.context.backups.back_up_if_changed()
    assert "audio.zip failed verification: clips/0001.wav has changed" in client.read_page()
    assert list((study / "backups").iterdir()) == list_automatic_backups(study) != []


def test_backups_leave_the_reserved_space_free(study, small_disk, open_client, monkeypatch):
    client = open_client(study := shutil.copytree(study, small_disk / "study"))
    (study / "backups").mkdir()
    old_paths = [study / "backups" / f"automatic-2020010{day}T100000Z-0.zip" for day in (1, 2, 3)]
    for path in old_paths:
        path.write_bytes(bytes(1_500_000))
    monkeypatch.setattr(automatic_backups, "RESERVED_BYTES", 7_000_000)
    client.context.backups.back_up_if_changed()
    assert "MB are reserved for answers" in client.read_page() and list_automatic_backups(study) == old_paths
    monkeypatch.setattr(automatic_backups, "RESERVED_BYTES", reserved_bytes := shutil.disk_usage(study).free)
    client.context.backups.back_up_if_changed()
    assert (
        list_automatic_backups(study)[:-1] == old_paths[1:] and client.context.backups.list_warnings() == []
    )
    assert shutil.disk_usage(study).free >= reserved_bytes


def test_a_withdrawal_reaches_every_copy_that_earbench_keeps(study, tmp_path, open_client, monkeypatch):
    monkeypatch.setattr(backup_service, "FIRST_BACKUP_DELAY_SECONDS", 0)
    monkeypatch.setattr(backup_service, "SCRUB_INTERVAL_SECONDS", 0.01)
    client = open_client(study)
    staying, leaving = client.enrol_listener(), client.enrol_listener(recruiter={"PROLIFIC_PID": "5f00dead"})
    client.submit_answer(staying, 1, "fear")
    copies = [study / "recovered-1", tmp_path / "study-recovered-1", study / "backups" / ".earbench-killed"]
    for directory in copies:
        directory.mkdir(parents=True)
        client.study.db.copy_to(directory / "study.sqlite")
    (study / "study.sqlite-wal.orphaned-1").write_text("5f00dead", encoding="ascii")
    with client.context.backups.run_in_background():
        wait_until((study / "backups" / "audio.zip").exists)
        assert find_files(study / "backups", "5f00dead") == list_automatic_backups(study) != []
        client.http.delete(f"/api/listeners/{leaving['token']}")
    withdrawal.scrub_database(client.study)
    assert find_files(tmp_path, "5f00dead") == find_files(tmp_path, leaving["token"]) == []
    restored = restore_backup(list_automatic_backups(study)[0], tmp_path / "restored")
    for directory in (restored, *copies[:2]):
        assert query_database(directory, "SELECT count(*), count(response) FROM trials") == [(70, 1)]
    assert open_client(restored).http.get(f"/api/listeners/{leaving['token']}").status_code == 404


def test_a_withdrawal_reaches_the_backup_from_before_a_migration(tmp_path):
    directory = shutil.copytree(FIRST_FORMAT, tmp_path / "study", ignore=shutil.ignore_patterns("*.sql"))
    with closing(sqlite3.connect(directory / "study.sqlite")) as connection:
        connection.execute("PRAGMA journal_mode = WAL")
        connection.executescript((FIRST_FORMAT / "study.sql").read_text(encoding="utf-8"))
    (listener_id, token), *others = query_database(
        directory, "SELECT id, token FROM listeners WHERE code NOT NULL"
    )
    with open_study(directory) as study:
        assert find_files(directory / "backups", token)
        withdrawal.withdraw_listener(study, listener_id)
        CopyScrubber(study).scrub_copies()
    assert find_files(directory / "backups", token) == []
    assert query_database(directory, "SELECT outdated FROM copies WHERE place LIKE '%format-0001%'") == [(0,)]
    restored = restore_backup(next(directory.glob("backups/*.zip")), tmp_path / "restored")
    assert query_database(restored, "SELECT * FROM alembic_version") == [("0001",)]
    assert query_database(restored, "SELECT id, token FROM listeners WHERE code NOT NULL") == others
    with open_study(restored) as study:
        study.check_clips()


def test_an_erased_import_leaves_the_backups_even_if_it_was_replaced(client, study, tmp_path):
    def store_listener(name, response):
        responses = [(clip.id, response) for clip in client.study.test_clips]
        with client.study.db.begin_write() as connection:
            rater = Rater(name, "listener", {"imported_at": "2027"}, responses, imported=True)
            insert_raters(connection, [rater], replace=True)

    for name, response in [("leaving", "fear"), ("renamed", "anger"), ("replaced", "fear")]:
        store_listener(name, response)
    client.context.backups.back_up_if_changed()
    store_listener("leaving", "sadness")
    store_listener("replaced", "neutral")
    with client.study.db.begin_write() as connection:
        imported_raters.rename_rater(connection, "renamed", "other")
    imported_raters.erase_raters(client.study, ["leaving"])
    restored = restore_backup(list_automatic_backups(study)[0], tmp_path / "restored")
    assert query_database(restored, "SELECT DISTINCT rater FROM judgements ORDER BY 1") == [
        ("renamed",),
        ("replaced",),
    ]


def test_a_damaged_copy_is_deleted_if_automatic_and_otherwise_reported(client, study):
    (study / "backups").mkdir()
    for name in ("automatic-20200101T100000Z-0.zip", "format-0001.zip"):
        (study / "backups" / name).write_bytes(b"damaged")
    with client.context.backups.run_in_background():
        client.http.delete(f"/api/listeners/{client.enrol_listener()['token']}")
    assert [path.name for path in (study / "backups").iterdir()] == ["format-0001.zip"]
    assert "format-0001.zip may still hold a listener who withdrew" in client.read_page()
