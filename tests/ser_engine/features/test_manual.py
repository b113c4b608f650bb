"""Run the examples in docs/features.md."""

import re
import shlex
import subprocess
import sys

import numpy as np
import pandas as pd
from click.testing import CliRunner

from listening_app.cli.corpora import commands
from ser_engine.features import FEATURE_SETS
from tests.support import ROOT

MANUAL = (ROOT / "docs/features.md").read_text(encoding="utf-8")
COMMAND, ARRAY_EXAMPLE, CORPUS_EXAMPLE, CLUSTER_EXAMPLE = re.findall(
    r"^```\w+\n(.*?)^```", MANUAL, re.M | re.S
)


def test_table_lists_first_and_last_columns():
    rows = re.findall(r"^\| `([\w-]+)` \| ([\d,]+) \|.*\| `(\w+)`, `(\w+)` \|$", MANUAL, re.M)
    columns = {name: FEATURE_SETS[name].columns for name in ("auditory", "mfcc", "whisper", "whisper-small")}
    assert rows == [(name, f"{len(names):,}", names[0], names[-1]) for name, names in columns.items()]


def test_array_example_finds_the_modulation_frequency():
    namespace = {}
    exec(ARRAY_EXAMPLE, namespace)
    assert round(namespace["strongest"]) == 77


def test_corpus_example_gives_frames_per_clip():
    namespace = {}
    exec(CORPUS_EXAMPLE, namespace)
    assert [frames.shape[1] for frames in namespace["frames"]] == [39] * len(namespace["clips"])


def test_dask_example_matches_the_features_command(tmp_path, monkeypatch, cache_directory):
    monkeypatch.chdir(tmp_path)
    epilogue = (
        "    import sys, numpy; numpy.save('rows.npy', rows)\n"
        "    assert 'ser_engine.features.auditory.kernel' not in sys.modules, 'computed locally'\n"
    )
    (tmp_path / "cluster.py").write_text(CLUSTER_EXAMPLE + epilogue, encoding="utf-8")
    subprocess.run([sys.executable, "cluster.py"], check=True)
    monkeypatch.setenv("EARBENCH_CACHE", str(tmp_path / "another"))
    assert CliRunner().invoke(commands, shlex.split(COMMAND)[1:]).exit_code == 0
    table = pd.read_csv("features.csv", index_col="clip")
    assert tuple(table.columns) == FEATURE_SETS["auditory"].columns
    np.testing.assert_allclose(table, np.load("rows.npy"), rtol=1e-9)
