import shutil
import sqlite3
import stat
import zipfile
from contextlib import closing

import pytest

from listening_app.errors import StudyError
from listening_app.storage.backups import write_backup
from listening_app.storage.study_directory import ClipError, create_database, open_study
from tests.listening_app.study.helpers import make_stimuli
from tests.studies import query_database, update_settings
from tests.support import run_earbench


def back_up_study(study, target, **options):
    with open_study(study) as opened_study:
        return write_backup(opened_study.db, target, **options)


def break_constraint(study):
    query_database(study, "CREATE TABLE broken AS SELECT NULL AS value")
    script = """PRAGMA writable_schema = ON;
        UPDATE sqlite_schema SET sql = 'CREATE TABLE broken (value NOT NULL)' WHERE name = 'broken'"""
    with closing(sqlite3.connect(study / "study.sqlite")) as connection:
        connection.executescript(script)


@pytest.mark.parametrize(
    ("damage_study", "message"),
    [
        (lambda study: (study / "clips").rename(study / "other"), "clips/0001.wav is missing"),
        (lambda study: (study / "clips" / "0002.wav").write_bytes(b"RIFF"), "clips/0002.wav has changed"),
        (lambda study: (study / "study.toml").write_bytes(b""), "study.toml is missing or empty"),
        (break_constraint, "study.sqlite is damaged"),
    ],
)
def test_an_incomplete_backup_goes_only_to_a_new_path(study, tmp_path, caplog, damage_study, message):
    target = tmp_path / "backup.zip"
    assert back_up_study(study, target) == []
    expected = target.read_bytes()
    damage_study(study)
    with pytest.raises(StudyError, match=f"was not replaced.*{message}"):
        back_up_study(study, target, overwrite=True)
    assert target.read_bytes() == expected
    assert message in back_up_study(study, tmp_path / "rescue.zip")[0]
    assert message in caplog.text
    shutil.unpack_archive(tmp_path / "rescue.zip", tmp_path / "rescued")
    assert query_database(tmp_path / "rescued", "SELECT * FROM study") == query_database(
        study, "SELECT * FROM study"
    )


def test_a_backup_holds_known_files_only_and_is_private(study, tmp_path):
    (study / "languages").mkdir(exist_ok=True)
    (study / "languages" / "fr.toml").write_text('name = "Français"', encoding="utf-8")
    expected = {path.relative_to(study).as_posix() for path in study.rglob("[!.]*.*")}
    for name in ("export.ZIP", "notes.txt", "clips/answers.csv", "languages/raters.csv"):
        (study / name).write_bytes(b"personal data")
    update_settings(study, replays="a typo")
    for _ in range(2):
        run_earbench("backup", study, "--out", tmp_path / "backup.zip")
    with zipfile.ZipFile(tmp_path / "backup.zip") as archive:
        assert set(archive.namelist()) == expected
    assert stat.S_IMODE((tmp_path / "backup.zip").stat().st_mode) == 0o600


def test_a_noise_file_is_copied_into_the_study_backed_up_and_verified(tmp_path):
    (source := tmp_path / "cafe.wav").write_bytes(b"noise")
    (study := tmp_path / "study").mkdir()
    corpus = {"seed": 0, "emotions": ["a"], "corpus": "", "corpus_checksum": "", "synthetic": True}
    create_database(study, make_stimuli("a", ["clean"]), condition_files=[str(source)], **corpus)
    source.unlink()
    back_up_study(study, tmp_path / "backup.zip")
    zipfile.ZipFile(tmp_path / "backup.zip").extractall(restored := tmp_path / "restored")
    with open_study(restored) as opened_study:
        path = opened_study.get_condition_files()[str(source)]
        assert path.is_relative_to(restored) and path.read_bytes() == b"noise"
        path.write_bytes(b"other")
        with pytest.raises(ClipError, match=r"copy of .*cafe\.wav"):
            opened_study.get_condition_files()
    assert f"conditions/{path.name} has changed" in back_up_study(restored, tmp_path / "second.zip")
