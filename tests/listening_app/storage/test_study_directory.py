import os
import shutil
import sqlite3
import stat
from contextlib import closing

import pytest

from listening_app.storage import study_directory
from listening_app.storage.study_directory import ClipError, open_study
from tests.studies import query_database, read_export
from tests.support import ROOT, run_earbench


def test_opening_restricts_the_directory_to_its_owner(study):
    study.chmod(0o755)
    with open_study(study):
        assert stat.S_IMODE(study.stat().st_mode) == 0o700


def test_a_clip_is_verified_on_every_read(study):
    path = study / "clips" / "0001.wav"
    original, status = path.read_bytes(), path.stat()
    with open_study(study) as opened_study:
        assert opened_study.read_clip(opened_study.clips[1]) == original
        with opened_study.open_clip(opened_study.clips[1]) as file:
            assert file.read() == original
        path.write_bytes(original[:-1] + bytes([original[-1] ^ 1]))
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
        for read in (opened_study.read_clip, opened_study.open_clip):
            with pytest.raises(ClipError, match=r"0001\.wav"):
                read(opened_study.clips[1])
    assert "0001.wav" in run_earbench("serve", study, "--port", 0, status=2, timeout=60).stderr


def test_a_quick_check_of_a_large_study_finds_missing_files_only(study, monkeypatch):
    monkeypatch.setattr(study_directory, "MAX_QUICK_CHECKSUMS", 10)
    (study / "clips" / "0001.wav").write_bytes(b"RIFF")
    (study / "clips" / "0002.wav").unlink()
    with open_study(study) as opened_study:
        for quick, name in ((False, "0001.wav"), (True, "0002.wav")):
            with pytest.raises(ClipError, match=name):
                opened_study.check_clips(quick=quick)


def test_missing_clips_block_neither_migration_nor_export(tmp_path):
    stored = ROOT / "tests" / "listening_app" / "study" / "formats" / "0001"
    study = shutil.copytree(stored, tmp_path / "study", ignore=shutil.ignore_patterns("clips"))
    with closing(sqlite3.connect(study / "study.sqlite")) as connection:
        connection.executescript(
            (study / "study.sql").read_text(encoding="utf-8") + "PRAGMA journal_mode = WAL"
        )
    assert len(read_export(study)["judgements"]) == 12
    assert len(list(study.glob("backups/*.zip"))) == 1


def test_answers_recovered_from_a_replaced_database_can_be_merged(study, serve, tmp_path):
    shutil.copy(study / "study.sqlite", tmp_path / "old.sqlite")
    server = serve(study)
    server.complete_test(server.enrol_listener())
    query_database(study, "PRAGMA wal_checkpoint(TRUNCATE)")
    listener = server.enrol_listener()
    assert server.submit_answer(listener, 1, "fear") == 200
    (tmp_path / "old.sqlite").replace(study / "study.sqlite")
    assert server.submit_answer(listener, 2, "fear") == 503
    server.kill()
    assert query_database(study, "PRAGMA integrity_check") == [("ok",)]
    (recovered,) = study.glob("recovered-*")
    assert "earbench merge" in run_earbench("merge", study, recovered).stderr
    assert [row["answered"] for row in read_export(study)["raters"]] == ["70", "1"]
    assert serve(study).submit_answer(listener, 2, "fear") == 200
