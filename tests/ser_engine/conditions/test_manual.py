"""Run the examples of docs/conditions.md."""

import re
import runpy
import shlex

from tests.support import ROOT, run_earbench

MANUAL = (ROOT / "docs" / "conditions.md").read_text(encoding="utf-8")


def list_examples(language):
    return re.findall(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)


def test_commands(tmp_path):
    (tmp_path / "mine.py").write_text(list_examples("python")[0], encoding="utf-8")
    built_in, own = (
        run_earbench(*shlex.split(text)[1:], cwd=tmp_path).stdout for text in list_examples("sh")
    )
    assert "clean, noise:snr=10, noise:snr=0, vocoder:channels=8." in built_in
    assert "clean, mine:simulate_telephone." in own


def test_library(tmp_path, capsys):
    (tmp_path / "example.py").write_text(list_examples("python")[1], encoding="utf-8")
    runpy.run_path(str(tmp_path / "example.py"))
    assert re.findall(r"snr=(\d):type=babble \(\d+,\) 3", capsys.readouterr().out) == ["5", "0"]
