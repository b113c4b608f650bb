"""The examples in the manual's pages on the analysis."""

import re
import runpy
import shlex

import analysis
from tests.studies import read_csv
from tests.support import ROOT, run_earbench


def read_page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def get_code_block(name, language):
    return re.search(rf"^```{language}\n(.*?)^```", read_page(name), re.MULTILINE | re.DOTALL)[1]


def run_commands(name, directory):
    for _program, *arguments in map(shlex.split, get_code_block(name, "sh").replace("\\\n", "").splitlines()):
        run_earbench(*arguments, cwd=directory)


def test_library_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "example.py").write_text(get_code_block("analysis-library.md", "python"), encoding="utf-8")
    variables = runpy.run_path("example.py")
    assert [len(variables[name]) for name in ("scores", "pairs", "gaps")] == [14, 14 * 13 / 2, 2]
    assert "A dry run" in (tmp_path / "results/report.html").read_text(encoding="utf-8")


def test_every_export_is_callable_and_documented():
    assert analysis.__all__
    for name in analysis.__all__:
        assert callable(getattr(analysis, name))  # A submodule of the same name would shadow it.
        assert getattr(analysis, name).__doc__
        assert f"`{name}" in read_page("analysis-library.md")


def test_dry_run_writes_only_documented_files(tmp_path):
    run_commands("report.md", tmp_path)
    assert len(read_csv(tmp_path / "results/tables/accuracy.csv")) == 12 + 2 + 1
    stems = {re.sub(r"simulated-system-\d", "SYSTEM", path.stem) for path in tmp_path.glob("results/*/*")}
    assert [stem for stem in stems - {"all-tables"} if f"`{stem}`" not in read_page("report.md")] == []


def test_external_table_example_runs(tmp_path):
    (tmp_path / "answers.csv").write_text(get_code_block("tables-from-elsewhere.md", "csv"), encoding="utf-8")
    run_commands("tables-from-elsewhere.md", tmp_path)
    scores = read_csv(tmp_path / "results/tables/accuracy.csv")
    assert [[row[name] for name in ("rater", "kind", "correct", "undecided")] for row in scores[:3]] == [
        ["P1", "listener", "2", "0"],
        ["P2", "listener", "1", "1"],
        ["wav2vec", "system", "1", "0"],
    ]
    assert "Not shown, since a group would be too small" in (tmp_path / "results/tables/groups.md").read_text(
        "utf-8"
    )
