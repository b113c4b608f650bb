"""Imported raters: drop-outs, decisions by hand, renaming and erasing."""

import pytest

from listening_app.storage.study_directory import open_study
from listening_app.workflows.errors import USER_ERRORS
from listening_app.workflows.importing import import_judgements
from listening_app.workflows.raters import rename_imported_rater
from tests.studies import query_database, read_export
from tests.support import run_earbench


def import_raters(study, clip_counts, *, kind="listener", **options):
    """Import a rater for each item of `clip_counts`, who judges that many clips."""
    clips = [name for (name,) in query_database(study, "SELECT name FROM clips WHERE role = 'test'")]
    lines = [f"{name},{clip},fear" for name, count in clip_counts.items() for clip in clips[:count]]
    (path := study.parent / "pilot.csv").write_text(
        "\n".join(["rater,clip,response", *lines]), encoding="utf-8"
    )
    return import_judgements(study, path, kind=kind, **options)


def read_exclusions(study):
    return {row["rater"]: row["exclusion"] for row in read_export(study)["raters"]}


@pytest.mark.parametrize(
    ("clip_counts", "kind", "expected"),
    [
        ({"a": 70, "b": 56, "c": 55, "d": 3}, "listener", ["c", "d"]),
        ({"a": 3}, "listener", ["a"]),
        ({"a": 35, "b": 35, "c": 3}, "listener", ["c"]),
        (dict.fromkeys("abcde", 20), "listener", []),
        ({"a": 3}, "system", []),
    ],
)
def test_dropouts_are_unfinished_relative_to_the_files_design(study, clip_counts, kind, expected):
    assert import_raters(study, clip_counts, kind=kind).unfinished_names == expected
    assert read_exclusions(study) == {name: "unfinished" * (name in expected) for name in clip_counts}


def test_an_included_column_overrides_the_rule(study, tmp_path):
    [(clip,)] = query_database(study, "SELECT min(name) FROM clips WHERE role = 'test'")
    (tmp_path / "pilot.csv").write_text(f"clip,response,included\n{clip},fear,true\n", encoding="utf-8")
    import_judgements(study, tmp_path / "pilot.csv", kind="listener", name="a")
    assert read_exclusions(study) == {"a": ""}


def test_decisions_override_the_rule_and_survive_replacing(study):
    import_raters(study, {"a": 70, "b": 3})
    run_earbench("raters", "exclude", study, "a", "b", "--reason", "Pilot")
    run_earbench("raters", "restore", study, "b", "--reason", "Short form")
    run_earbench("raters", "exclude", study, "b", "nobody", "--reason", "Typo", status=2)
    import_raters(study, {"a": 70, "b": 4}, replace=True)
    assert read_exclusions(study) == {"a": "by hand", "b": ""}
    notes = read_export(study)["raters"][1]["exclusion_notes"].split(" | ")
    assert [note.partition(" ")[2] for note in notes] == ["excluded: Pilot", "restored: Short form"]


def test_renaming_keeps_the_judgements(study):
    import_raters(study, {"7": 70, "8": 65})
    for new_name, message in [
        ("7", "already has"),
        ("07", "zeros"),
        ("L0001", "reserved"),
        (" ", "one line"),
    ]:
        with pytest.raises(USER_ERRORS, match=message):
            rename_imported_rater(study, "8", new_name)
    run_earbench("raters", "rename", study, "8", "Ann")
    assert [(row["rater"], row["answered"]) for row in read_export(study)["raters"]] == [
        ("7", "70"),
        ("Ann", "65"),
    ]


@pytest.mark.parametrize("kind", ["listener", "system"])
def test_erasing_leaves_no_trace_and_marks_copies(study, kind):
    import_raters(study, {"Ann": 70, "Zebedee": 70}, kind=kind)
    read_export(study)
    import_raters(study, {"Zebedee": 69}, kind=kind, replace=True)
    run_earbench("raters", "erase", study, "Zebedee", input="n\n", status=1)
    with open_study(study):  # An open connection, such as the server's, keeps the WAL in existence.
        run_earbench("raters", "erase", study, "Zebedee", "--yes")
        assert not any(b"Zebedee" in path.read_bytes() for path in study.glob("study.sqlite*"))
    assert query_database(study, "SELECT outdated FROM copies") == [(1,)]
    assert query_database(study, "SELECT count(*) FROM withdrawals") == [(kind == "listener",)]
    assert list(read_exclusions(study)) == ["Ann"]
