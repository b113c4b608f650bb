"""A signal or a full disk leaves no partial output, and no command replaces a user's file by default."""

import shutil
import signal
import subprocess

import pytest

from tests.studies import add_simulated_listeners, query_database, wait_until
from tests.support import EARBENCH, fill_disk, run_earbench


def read_tree(directory):
    return {path: path.is_file() and path.read_bytes() for path in directory.rglob("*")}


@pytest.fixture
def answered_study(study, serve):
    server = serve(study)
    server.complete_test(server.enrol_listener())
    server.kill()
    add_simulated_listeners(study, 200)
    return study


def build_arguments(command, study, corpus, output_path):
    if command == "init":
        return ["init", output_path, "--corpus", corpus]
    return [command, study, "--out", output_path]


def interrupt_command(arguments, condition, signal_number=signal.SIGINT):
    command = [EARBENCH, *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8") as child:
        wait_until(lambda: child.poll() is not None or condition())
        child.send_signal(signal_number)
        stderr = child.communicate()[1]
    assert child.returncode == 1 and "Traceback" not in stderr, stderr


@pytest.mark.parametrize("command", ["init", "export", "report", "backup"])
def test_full_disk_leaves_no_output(command, answered_study, tone_corpus, small_disk):
    filler = fill_disk(small_disk, leaving=100_000)
    arguments = build_arguments(command, answered_study, tone_corpus, small_disk / "new" / "out")
    stderr = run_earbench(*arguments, status=2).stderr
    assert "No space left" in stderr or "disk is full" in stderr
    assert list(small_disk.iterdir()) == [filler]
    assert query_database(answered_study, "SELECT * FROM copies") == []


@pytest.mark.parametrize("command", ["label", "import"])
def test_full_disk_leaves_study_unchanged(command, study, small_disk, tmp_path):
    clips = query_database(study, "SELECT name FROM clips LIMIT 70")
    rows = [f"r{index},{clip},fear" for index in range(50) for (clip,) in clips]
    table = tmp_path / "external.csv"
    table.write_text("\n".join(["rater,clip,response", *rows]), encoding="utf-8")
    study = shutil.copytree(study, small_disk / "study")
    options = ["--system", "mfcc-knn"] if command == "label" else [table, "--kind", "system"]
    filler = fill_disk(small_disk, leaving=40_000)  # Enough to open the database, but not to extend it.
    assert "disk is full" in run_earbench(command, study, *options, status=2).stderr
    filler.unlink()
    assert query_database(study, "SELECT * FROM raters") == []
    assert query_database(study, "SELECT * FROM judgements") == []
    assert query_database(study, "PRAGMA integrity_check") == [("ok",)]
    run_earbench(command, study, *options)


@pytest.mark.parametrize(
    ("command", "signal_name"),
    [
        ("init", "SIGINT"),
        ("report", "SIGINT"),
        ("export", "SIGINT"),
        ("export", "SIGTERM"),
        ("export", "SIGHUP"),
    ],
)
def test_signal_leaves_earlier_output_unchanged(command, signal_name, answered_study, tmp_path):
    (output_directory := tmp_path / "out").mkdir()
    if command == "export":
        run_earbench("export", answered_study, "--out", output_directory, "--public")
    expected = read_tree(output_directory)
    interrupt_command(
        build_arguments(command, answered_study, "demo", output_directory),
        lambda: any(output_directory.glob(".earbench-*/new/*")),
        signal.Signals[signal_name],
    )
    assert read_tree(output_directory) == expected


def test_interrupted_label_stores_only_complete_systems(study):
    interrupt_command(
        ["label", study, "--system", "mfcc-knn", "--system", "hmm-background"],
        lambda: query_database(study, "SELECT * FROM raters"),
    )
    counts = query_database(study, "SELECT rater, count(*) FROM judgements GROUP BY rater")
    assert counts == [("mfcc-knn", 70)]


def test_study_files_are_never_replaced(study, tone_corpus):
    def read_state():
        return query_database(study, "SELECT * FROM clips"), (study / "study.toml").read_bytes()

    expected = read_state(), read_tree(study / "clips")
    run_earbench("init", study, "--corpus", tone_corpus, status=2)
    for arguments in [
        ["export", study, "--out", study],
        ["backup", study, "--out", study / "study.sqlite"],
        ["backup", study, "--out", study / "study.toml"],
        ["backup", study, "--out", study / "clips" / "0001.wav"],
        ["train", tone_corpus, "--system", "mfcc-knn", "--out", study / "study.sqlite-wal"],
    ]:
        assert str(study) in run_earbench(*arguments, "--overwrite", status=2).stderr
    assert (read_state(), read_tree(study / "clips")) == expected


def test_exported_answers_are_not_replaced_by_another_command(answered_study, tone_corpus, tmp_path):
    run_earbench("export", answered_study, "--out", output_directory := tmp_path / "data")
    expected = read_tree(output_directory)
    for arguments in [["simulate"], ["evaluate", tone_corpus], ["features", tone_corpus, "--set", "mfcc"]]:
        stderr = run_earbench(*arguments, "--out", output_directory / "wide.csv", status=2).stderr
        assert "wide.csv" in stderr and "--overwrite" in stderr
    assert read_tree(output_directory) == expected


def test_report_replaces_an_authors_files_only_with_overwrite(tmp_path):
    table, paper = tmp_path / "answers.csv", tmp_path / "paper"
    table.write_text("rater,clip,truth,response\nA,1,fear,fear\nA,2,anger,fear\n", encoding="utf-8")
    (paper / "figures").mkdir(parents=True)
    conflicts = [paper / name for name in ("methods.tex", "references.bib", "figures/accuracy.pdf")]
    for path in [*conflicts, paper / "main.tex"]:
        path.write_bytes(b"by the author")
    expected = read_tree(paper)
    stderr = run_earbench("report", table, "--out", paper, status=2).stderr
    assert all(str(path) in stderr for path in conflicts)
    assert read_tree(paper) == expected

    run_earbench("report", table, "--out", paper, "--overwrite")
    assert [path.name for path, content in read_tree(paper).items() if content == b"by the author"] == [
        "main.tex"
    ]
