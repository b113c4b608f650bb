"""Studies of every format open. formats/ holds a small one of each, with simulated listeners."""

import shutil
import zipfile

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from listening_app import bundled
from listening_app.errors import StudyError
from listening_app.storage import schema
from listening_app.storage.migration import list_known_formats
from listening_app.storage.study_directory import open_study
from tests.listening_app.study.helpers import dump_database, load_stored_study
from tests.studies import query_database, read_csv, read_export
from tests.support import run_earbench

NEWEST_FORMAT = list_known_formats()[-1]
NEXT_REVISION = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "9000", "{down_revision}"


def upgrade():
    with op.batch_alter_table("listeners", recreate="always") as listeners:
        listeners.add_column(sa.Column("new", sa.Text))
    {last_statement}
"""


@pytest.fixture
def install_next_revision(tmp_path, monkeypatch):
    """Return a function that adds a revision which rebuilds `listeners`, the parent table of all answers."""

    def install_revision(last_statement=""):
        directory = shutil.copytree(bundled.MIGRATIONS, tmp_path / "migrations")
        source = NEXT_REVISION.format(down_revision=NEWEST_FORMAT, last_statement=last_statement)
        (directory / "versions" / "9000_next.py").write_text(source, encoding="utf-8")
        monkeypatch.setattr(bundled, "MIGRATIONS", directory)

    return install_revision


@pytest.mark.parametrize("study_format", list_known_formats())
def test_each_stored_format_upgrades_to_the_declared_schema(study_format, tmp_path):
    """After amending a migration, run make_format_fixture.py."""
    directory = load_stored_study(study_format, tmp_path / "study")
    with open_study(directory) as study, study.db.begin_read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema.metadata) == []
    triggers = query_database(directory, "SELECT name, sql FROM sqlite_schema WHERE type = 'trigger'")
    assert dict(triggers) == {name: f"CREATE TRIGGER {name} {sql}" for name, sql in schema.TRIGGERS.items()}


@pytest.mark.parametrize("study_format", list_known_formats())
def test_each_stored_format_exports_and_its_unfinished_listener_can_finish(study_format, tmp_path, serve):
    study = load_stored_study(study_format, tmp_path / "study")
    export = read_export(study)
    for name in ("judgements", "raters"):
        expected = read_csv(study / f"{name}.csv")
        assert [{column: row[column] for column in expected[0]} for row in export[name]] == expected
    [(token,)] = query_database(study, "SELECT token FROM listeners WHERE code = 'L0002'")
    server = serve(study)
    listener = server.send_request("GET", f"api/listeners/{token}")[1]
    listener["trials"] = [trial for trial in listener["trials"] if not trial["answered"]]
    assert server.complete_test(listener, ["anger"])["complete"]
    row = read_export(study)["raters"][1]
    assert (row["rater"], row["answered"], row["included"]) == ("L0002", "4", "true")


def test_older_study_is_backed_up_and_migrated_with_all_answers(tmp_path, install_next_revision):
    study = load_stored_study(NEWEST_FORMAT, tmp_path / "study")
    expected = read_export(study)
    install_next_revision()
    assert read_export(study) == expected
    assert query_database(study, "SELECT * FROM alembic_version") == [("9000",)]
    [backup] = (study / "backups").glob("*.zip")
    restored = tmp_path / "restored"
    zipfile.ZipFile(backup).extractall(restored)
    assert query_database(restored, "SELECT * FROM alembic_version") == [(NEWEST_FORMAT,)]
    assert query_database(restored, "SELECT * FROM trials") == query_database(study, "SELECT * FROM trials")


def test_migration_that_orphans_answers_is_rolled_back(tmp_path, install_next_revision):
    study = load_stored_study(NEWEST_FORMAT, tmp_path / "study")
    before = set(dump_database(study))
    install_next_revision('op.execute("DELETE FROM listeners")')
    with pytest.raises(StudyError, match="without loss"), open_study(study):
        pass
    after = set(dump_database(study))
    assert before <= after
    assert [statement for statement in after - before if '"copies"' not in statement] == []


def test_newer_study_is_refused_and_unchanged(study, tmp_path):
    query_database(study, "UPDATE alembic_version SET version_num = '9000'")
    before = {path: path.read_bytes() for path in study.rglob("*.*")}
    assert "newer earbench" in run_earbench("export", study, "--out", tmp_path / "out", status=2).stderr
    assert {path: path.read_bytes() for path in study.rglob("*.*")} == before


def test_corrupt_database_gives_a_user_error(study, tmp_path):
    (study / "study.sqlite").write_bytes(b"not a database" * 100)
    assert "unpack a backup" in run_earbench("backup", study, "--out", tmp_path / "b.zip", status=2).stderr
