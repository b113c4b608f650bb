"""`earbench report`, on studies and on files."""

import os
import sys

import pandas as pd
import pytest

from analysis.io.decoding import MAX_CELLS, MAX_FILE_BYTES, MAX_ROWS
from listening_app.errors import StudyError
from listening_app.storage.study_directory import open_study
from listening_app.study.screening import record_decision
from listening_app.study.withdrawal import withdraw_listener
from listening_app.workflows.export import export_study
from listening_app.workflows.importing import import_judgements
from listening_app.workflows.report import make_report
from tests.analysis.tables import make_judgements
from tests.studies import add_simulated_listeners, query_database, read_csv, read_export
from tests.support import run_earbench


def read_files(directory):
    return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.fixture
def answered_study(study, serve, tmp_path):
    """Four listeners finished, of whom L0002 is excluded by hand; one stopped; and an imported system."""
    server = serve(study)
    server.complete_test(server.enrol_listener())
    add_simulated_listeners(study, 3)
    server.submit_answer(server.enrol_listener(), 1, "anger")
    server.kill()
    with open_study(study) as opened_study:
        record_decision(opened_study, 2, excluded=True, reason="A pilot")
    clips = pd.DataFrame(read_export(study)["clips"])
    clips.assign(response=clips["truth"].replace("fear", "anger")).to_csv(tmp_path / "model.csv")
    import_judgements(study, tmp_path / "model.csv", kind="system", name="model")
    return study


def test_study_and_its_export_give_the_same_report(answered_study, tmp_path):
    with open_study(answered_study) as opened_study:
        withdraw_listener(opened_study, 4)
    export_study(answered_study, tmp_path / "export")
    sources = {"a": answered_study, "b": tmp_path / "export", "c": tmp_path / "export/judgements.csv"}
    for name, source in sources.items():
        make_report(source, tmp_path / name, title="One title")
    first, *others = (read_files(tmp_path / name) for name in sources)
    for other in others:
        assert other.keys() == first.keys()
        # A Word file is a zip archive, which holds the time, and the manifest holds its checksum.
        assert [
            name for name in first if first[name] != other[name] and name.suffix not in (".docx", ".json")
        ] == []

    scores = {row["rater"]: row for row in read_csv(tmp_path / "a/tables/accuracy.csv")}
    assert list(scores) == ["L0001", "L0003", "model", "panel"]
    assert (scores["model"]["correct"], scores["model"]["imported"]) == ("60", "true")
    by_hand = read_csv(tmp_path / "a/tables/by-hand.csv")
    assert {(row["with_excluded"], row["listeners"]) for row in by_hand} == {("false", "2"), ("true", "3")}
    methods = (tmp_path / "a/methods.md").read_text(encoding="utf-8")
    assert all(part in methods for part in ("1 did not finish", "1 was excluded by the", "1 withdrew"))

    with open_study(answered_study) as opened_study:
        withdraw_listener(opened_study, 1)
    copies = query_database(answered_study, "SELECT place, outdated FROM copies WHERE kind = 'report'")
    assert copies == [(str((tmp_path / "a").resolve()), 1)]


def test_study_is_reported_without_text_cleaning_unless_mappings_apply(answered_study, tmp_path, monkeypatch):
    datasets = []

    def record_dataset(data, *_args, **_options):
        datasets.append(data)
        raise KeyboardInterrupt

    monkeypatch.setattr("analysis.report.write_report", record_dataset)
    with pytest.raises(KeyboardInterrupt):
        make_report(answered_study, tmp_path / "out", labels={"fear": "anxiety"})
    monkeypatch.delattr("analysis.sources.clean_judgements")
    with pytest.raises(KeyboardInterrupt):
        make_report(answered_study, tmp_path / "out")
    mapped, typed = datasets
    assert set(mapped.emotions) ^ set(typed.emotions) == {"fear", "anxiety"}
    columns = typed.table.columns.drop(["truth", "response", "answered_at"])
    pd.testing.assert_frame_equal(typed.table[columns], mapped.table[columns])
    pd.testing.assert_frame_equal(typed.all_raters, mapped.all_raters)


def test_drop_out_in_a_plain_file_is_excluded_but_keeps_a_row(tmp_path):
    truths = "ab" * 10
    make_judgements(truths, ann=truths, bob="a" * 20, cat="ba" + "-" * 18).to_csv(tmp_path / "a.csv")
    assert "75.0%" in make_report(tmp_path / "a.csv", tmp_path / "out").page_path.read_text("utf-8")
    assert {"ann", "bob", "cat"} <= {row["rater"] for row in read_csv(tmp_path / "out/tables/accuracy.csv")}
    assert "1 did not finish" in (tmp_path / "out/methods.md").read_text(encoding="utf-8")


def test_study_without_judgements_is_refused_and_logs_no_copy(study, tmp_path):
    with pytest.raises(StudyError, match="no judgements yet"):
        make_report(study, tmp_path / "out")
    assert not (tmp_path / "out").exists()
    assert query_database(study, "SELECT * FROM copies") == []


def test_report_replaces_an_earlier_one_atomically(tmp_path):
    out, file = tmp_path / "out", tmp_path / "judgements.csv"
    make_judgements("aabb", system1="aabb", system2="abab").to_csv(file)
    make_report(file, out)
    assert "No listener counts yet" in (out / "report.html").read_text(encoding="utf-8")
    assert [row["kappa"] for row in read_csv(out / "tables/pairs.csv")] == ["0.0"]
    (out / "figures/mine.png").write_bytes(b"drawn by the author")
    before = read_files(out)

    def interrupt_when_written(_description, completed, total):
        if completed == total:
            raise KeyboardInterrupt

    make_judgements("aabb", system1="aabb").to_csv(file)
    with pytest.raises(KeyboardInterrupt):
        make_report(file, out, progress=interrupt_when_written)
    assert read_files(out) == before

    make_report(file, out)
    assert not list(out.rglob("*system2*"))
    assert (out / "figures/mine.png").exists()


def test_missing_column_error_suggests_the_options(tmp_path):
    make_judgements("ab", ann="ab", bob="aa").rename(columns={"rater": "Subject"}).to_csv(tmp_path / "a.csv")
    message = run_earbench("report", tmp_path / "a.csv", "--out", tmp_path / "out", status=2).stderr
    assert all(part in message for part in ("a.csv has no column 'rater'", "--rater Subject"))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
@pytest.mark.parametrize("excess", ["MB", "rows", "cells", "raters times clips", "confusion matrices"])
def test_input_above_a_limit_is_refused_within_resource_limits(tmp_path, excess):
    import resource

    def limit_resources():
        resource.setrlimit(resource.RLIMIT_DATA, (1000 << 20,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (20,) * 2)

    rows = {
        "MB": "",
        "rows": "r,c,a,a\n" * (MAX_ROWS + 1),
        "cells": "," * (MAX_CELLS + 1),
        "raters times clips": "".join(f"r{n},c{n},a,a\n" for n in range(15_000)),
        "confusion matrices": "".join(f"r{n},c,0,{n % 100}\n" for n in range(2_001)),
    }
    file = tmp_path / "a.csv"
    file.write_text("rater,clip,truth,response\n" + rows[excess], encoding="utf-8")
    if excess == "MB":
        os.truncate(file, 2 * MAX_FILE_BYTES)  # A sparse file.
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    process = run_earbench(
        "report", file, "--out", tmp_path / "out", status=2, preexec_fn=limit_resources, env=environment
    )
    assert excess in process.stderr
    assert "limit" in process.stderr
