"""Run the code examples in the documentation of systems."""

import json
import re
import runpy
import shlex
import shutil
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from listening_app.cli import main
from tests.hub_models import save_model
from tests.studies import make_corpus, read_csv
from tests.support import ROOT, import_optional, run_earbench

GUIDE_SECTIONS = re.split(
    r"^## ", (ROOT / "docs/own-system.md").read_text(encoding="utf-8"), flags=re.MULTILINE
)


def read_code_blocks(page, language="python|sh"):
    return find_code_blocks((ROOT / "docs" / page).read_text(encoding="utf-8"), language)


def find_code_blocks(text, language="python|sh"):
    return re.findall(rf"^```({language})\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def test_own_system_guide_produces_a_report_with_the_new_rater(tmp_path):
    for language, code in find_code_blocks("".join(GUIDE_SECTIONS[:5])):
        if language == "python":
            with (tmp_path / "mine.py").open("a", encoding="utf-8") as module:
                module.write(code)
        else:
            for _program, *arguments in map(shlex.split, code.splitlines()):
                run_earbench(*arguments, cwd=tmp_path)

    evaluated = [row for row in read_csv(tmp_path / "judgements.csv") if row["rater"] == "spectrum-svm"]
    assert {row["synthetic"] for row in evaluated} == {"true"}
    scores = {row["rater"]: row for row in read_csv(tmp_path / "results/tables/accuracy.csv")}
    assert (scores["spectrum-svm"]["kind"], scores["spectrum-svm"]["n"]) == ("system", "70")
    assert float(scores["spectrum-svm"]["accuracy"]) > 1 / 7
    assert "spectrum-svm" in (tmp_path / "results/report.html").read_text(encoding="utf-8")
    variations = json.loads((tmp_path / "more.provenance.json").read_text(encoding="utf-8"))
    assert list(variations) == ["mfcc-rbf", "spectrum-2"]
    assert set(variations["mfcc-rbf"]["settings"]["folds_that_chose"]["C"]) <= {"1", "10", "100"}


@pytest.fixture
def run_guide_section(tmp_path, monkeypatch):
    """Run a section of the guide in this process, with twelve tones in place of the demo corpus."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    make_corpus(
        tmp_path / "tones", emotions=["sadness", "happiness", "anger"], speakers=2, takes=2, seconds=0.3
    )

    def run_section(title):
        [section] = [section for section in GUIDE_SECTIONS if section.startswith(f"{title}\n")]
        for language, code in find_code_blocks(section):
            if language == "python":
                (tmp_path / re.search(r"`(\w+\.py)`", section)[1]).write_text(code, encoding="utf-8")
                continue
            for line in code.replace(" demo ", " tones/manifest.csv ").splitlines():
                result = CliRunner().invoke(main, [*shlex.split(line)[1:], "--jobs", "1"])
                assert result.exit_code == 0, result.output
        return result.stdout

    return run_section


def test_guide_evaluates_hub_models(run_guide_section, tmp_path):
    save_model(tmp_path / "my-classifier")
    stdout = run_guide_section("A model from the hub")
    assert "(pretrained, training unknown, cannot answer sadness)" in stdout
    rows = read_csv(tmp_path / "encoder.csv")
    assert sum(row["response"] == row["truth"] for row in rows) > 8
    assert rows[0]["protocol"] == "speaker-out"
    assert re.search(r"openai/whisper-tiny, revision [0-9a-f]{12}", rows[0]["description"])
    rows = read_csv(tmp_path / "pretrained.csv")
    assert {row["response"] for row in rows} <= {"anger", "happiness"}
    assert (rows[0]["missing_labels"], rows[0]["target"]) == ("sadness", "")


def test_guide_evaluates_a_function(run_guide_section, tmp_path):
    assert "zero-crossings in noise:snr=0: " in run_guide_section("A function")
    rows = read_csv(tmp_path / "frozen.csv")
    assert len(rows) == 24
    assert all(
        float(noisy["p_anger"]) > float(clean["p_anger"])
        for clean, noisy in zip(rows, rows[12:], strict=False)
    )
    result = CliRunner().invoke(main, "evaluate tones --system frozen:classify:version=1 --out bare.csv")
    assert result.stdout.startswith("classify:version=1: "), result.output
    assert [row["p_anger"] for row in read_csv(tmp_path / "bare.csv")] == [
        row["p_anger"] for row in rows[:12]
    ]


def test_guide_evaluates_egemaps(run_guide_section, tmp_path):
    import_optional("opensmile")
    run_guide_section("openSMILE's eGeMAPS")
    rows = read_csv(tmp_path / "egemaps.csv")
    assert sum(row["response"] == row["truth"] for row in rows) > len(rows) / 3
    tone = 0.3 * np.sin(2 * np.pi * 220 * np.arange(8_000, dtype=np.float32) / 16_000)
    features = runpy.run_path("smile.py")["compute_egemaps"](tone, 16_000)
    assert features.shape == (88,)
    assert features[0] == pytest.approx(36, abs=0.2)  # Mean F0 in semitones above 27.5 Hz.


def test_library_examples_run(tmp_path, tone_corpus, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = "\n".join(code for _, code in read_code_blocks("systems.md", "python"))
    (tmp_path / "examples.py").write_text(code.replace('"demo"', repr(str(tone_corpus))), encoding="utf-8")
    namespace = runpy.run_path("examples.py")
    assert namespace["result"].accuracy > 0.5
    assert namespace["labels"] == namespace["clips"]["emotion"][:2].tolist()
    assert namespace["table"]["response"].tolist() == namespace["labels"]
    assert list(namespace["accuracies"]) == ["noise:snr=20", "noise:snr=0"]
    assert namespace["features"].shape == (566,)
    assert namespace["scores"].mean() > 0.5


def test_shell_examples_run(tmp_path, tone_corpus, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(tone_corpus.parent / "s1_fear_1.wav", "take1.wav")
    shutil.copytree(tone_corpus.parent, "more-takes")
    for line in "".join(code for _, code in read_code_blocks("systems.md", "sh")).splitlines():
        result = CliRunner().invoke(main, shlex.split(line.replace("emodb", "more-takes"))[1:])
        assert result.exit_code == 0, result.output
    assert result.stdout.startswith("take1.wav\tfear\n")
    assert {row["rater"] for row in read_csv(tmp_path / "results/tables/accuracy.csv")} == {
        "auditory-bdt",
        "hmm",
    }
