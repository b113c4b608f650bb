"""Run each page of docs/tutorials/ in an empty directory, on synthetic tones and simulated listeners."""

import re
import shlex
import sys
import tomllib
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from listening_app.cli import main
from listening_app.storage.study_directory import open_study
from tests.listening_app.test_system_guides import find_code_blocks
from tests.listening_app.web.client import Client
from tests.studies import EMOTIONS, make_corpus, read_csv, update_settings
from tests.support import ROOT

# Options that make a command cheap, appended unless the tutorial gives them.
REDUCING_OPTIONS = {
    "init": {"--jobs": "1"},
    "label": {"--jobs": "1", "--system": "mfcc-knn"},
    "benchmark": {"--jobs": "1"},
    "report": {"--jobs": "1"},
    "simulate": {"--studies": "100"},
}
CHEAP_SYSTEMS = {"auditory-bdt": "mfcc-knn:k=1"}
CREMA_D_CODES = {"anger": "ANG", "neutral": "NEU", "sadness": "SAD"}


@pytest.fixture(autouse=True)
def empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())


@pytest.fixture(scope="module")
def synthetic_manifest(tmp_path_factory):
    manifest = make_corpus(tmp_path_factory.mktemp("tutorial-tones"), speakers=3, takes=7)
    pd.read_csv(manifest).assign(synthetic="true", language="de").to_csv(manifest, index=False)
    return manifest


def run_tutorial(name, *, manifest=None, collect_answers=None):
    """Run the page's code blocks in order, check the output files that it names, and return all stdout.

    `manifest` replaces the Berlin corpus, `collect_answers(client)` replaces `serve`, and
    `make_crema_d_clone` replaces `git clone`.
    """
    page = (ROOT / "docs" / "tutorials" / name).read_text(encoding="utf-8")
    stdout = ""
    for language, code in find_code_blocks(page, "sh|toml|python"):
        if language == "python":
            Path(re.search(r"Save this as `(.+?)`", page)[1]).write_text(code, encoding="utf-8")
        elif language == "toml":
            keys, _, tables = code.partition("\n\n")
            update_settings(Path(re.search(r"`(\S+)/study.toml`", page)[1]), tables, **tomllib.loads(keys))
        else:
            for line in code.replace("\\\n", "").splitlines():
                stdout += run_command(shlex.split(line), manifest, collect_answers)
    table_rows = "".join(re.findall(r"^\|.*", page, re.MULTILINE))
    output_names = re.findall(r"`([\w./-]+\.[A-Za-z]+)`", table_rows)
    assert output_names and [name for name in output_names if not Path("results", name).is_file()] == []
    return stdout


def run_command(words, manifest, collect_answers):
    match words:
        case ["git", "clone", url]:
            make_crema_d_clone(Path(url.rpartition("/")[2]))
            return ""
        case ["earbench", "serve", study_directory]:
            with open_study(Path(study_directory)) as study:
                collect_answers(Client(study))
            return ""
    program, *arguments = ((CHEAP_SYSTEMS | {"emodb": str(manifest)}).get(word, word) for word in words)
    for option, value in REDUCING_OPTIONS.get(arguments[0], {}).items():
        arguments += [] if option in arguments else [option, value]
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert (program, result.exit_code) == ("earbench", 0), result.output
    assert ".earbench-" not in result.output  # The staging directory is no path for users.
    return result.stdout


def simulate_listener(client, rng, questionnaire, *, group=None, accuracy=0.6, **answer_fields):
    listener = client.enrol_listener(group)
    path = f"/api/listeners/{listener['token']}/questionnaire"
    assert client.http.put(path, json={"answers": questionnaire}).status_code == 200

    def choose_response(clip, _is_retest):
        return clip.truth if rng.random() < accuracy else str(rng.choice(EMOTIONS))

    client.complete_test(listener, choose_response, **answer_fields)


def make_crema_d_clone(directory):
    """Write tones and made-up votes in the layout of CREMA-D."""
    manifest = make_corpus(directory / "AudioWAV", emotions=[*CREMA_D_CODES], speakers=3, takes=3)
    rng, rows = np.random.default_rng(0), {}
    for index, clip in enumerate(read_csv(manifest), 100_001):
        text = {"t1": "DFA", "t2": "IOM", "t3": "ITH"}[clip["text"]]
        name = f"100{clip['speaker'][1]}_{text}_{CREMA_D_CODES[clip['emotion']]}_XX"
        (manifest.parent / clip["path"]).rename(manifest.parent / f"{name}.wav")
        votes = Counter([*rng.choice([*"ANS"], 7), *clip["emotion"][0].upper() * 3])
        rows[index] = {code: votes[code] for code in "ADFHNS"} | {"fileName": name}
    manifest.unlink()
    (directory / "processedResults").mkdir()
    pd.DataFrame(rows).T.to_csv(directory / "processedResults" / "tabulatedVotes.csv")


def read_result(name):
    return Path("results", name).read_text(encoding="utf-8")


def test_berlin_tutorial_compares_ten_listeners_without_german_with_the_systems(synthetic_manifest):
    def collect_answers(client):
        rng = np.random.default_rng(0)
        for knowledge in ["little", *["none"] * 10]:
            simulate_listener(client, rng, {"corpus_language": knowledge})
        assert client.http.post("/api/listeners", json={"consent": True}).json["error"] == "closed"

    run_tutorial("berlin-listening-test.md", manifest=synthetic_manifest, collect_answers=collect_answers)

    accuracy = pd.read_csv("results/tables/accuracy.csv").groupby("kind")
    assert accuracy.get_group("listener")["n"].tolist() == [70] * 10
    assert set(accuracy.get_group("system")["rater"]) == {"mfcc-knn", "mfcc-knn:k=1:sample-out"}
    assert "mfcc-knn:k=1:sample-out" in read_result("results.md")
    methods = read_result("methods.md")
    assert "The exclusion rule was knowing the language of the recordings." in methods
    assert "The systems mfcc-knn and mfcc-knn:k=1:sample-out were each a k-nearest" in methods
    assert "Synthetic data" in read_result("report.html")
    assert "q_corpus_language" not in read_csv(Path("open-data/raters.csv"))[0]
    assert Path("backup.zip").is_file()


def test_noise_tutorial_gives_the_described_design_and_its_tests(synthetic_manifest):
    def collect_answers(client):
        rng = np.random.default_rng(0)
        for group, accuracy in [("control", 0.7), ("implant", 0.3)] * 5:
            answers = {"hearing": "unsure"}
            simulate_listener(client, rng, answers, group=group, accuracy=accuracy, ratings={"intensity": 7})

    stdout = run_tutorial("emotion-in-noise.md", manifest=synthetic_manifest, collect_answers=collect_answers)

    assert "For a preregistration" in stdout
    judgements = pd.read_csv("data/judgements.csv")
    system_counts = judgements.query("kind == 'system'")["rater"].value_counts().to_dict()
    assert system_counts == {"mfcc-knn:k=1": 700, "mfcc-knn:k=1:training=matched": 700}
    trials = judgements.query("rater == 'L0001'")
    first_hearings = trials[~trials["retest"].astype(bool)]
    assert (len(trials), trials["clip"].nunique(), trials["list"].nunique()) == (74, 70, 1)
    assert first_hearings["condition"].value_counts().tolist() == [14] * 5
    assert set(zip(trials["group"], trials["rating_intensity"], strict=True)) == {("control", 7)}
    assert "condition:group" in read_result("tables/mixed-model-tests.csv")
    assert "implant" in read_result("results.md")


def test_crema_d_tutorial_ranks_the_users_model():
    run_tutorial("own-model-on-crema-d.md")

    raters = set(pd.read_csv("results/systems.csv")["rater"])
    assert raters == {"my-model", "my-model:target=votes", "mfcc-ova", "metadata-baseline"}
    assert raters <= set(pd.read_csv("results/tables/likeness-ranking.csv")["rater"])
    assert "my-model" in read_result("results.md")
    assert "CREMA-D" in read_result("references.bib")
