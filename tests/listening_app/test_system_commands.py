"""`evaluate`, `features`, `train` and `predict`, through the command line."""

import json
import os
import re
import shutil
import sys

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from listening_app.cli import main
from listening_app.cli import systems as system_commands
from ser_engine.audio import read_audio
from ser_engine.evaluation.protocols import PROTOCOLS
from ser_engine.features.mfcc import STATISTIC_COLUMNS, compute_mfcc_statistics
from ser_engine.systems import PAPER_SYSTEMS, SYSTEMS
from tests.studies import make_corpus, read_csv
from tests.support import ROOT, import_optional, run_earbench


def invoke_command(*arguments, status=0):
    """Run an `earbench` command in this process, and check its exit status."""
    result = CliRunner().invoke(main, [*map(str, arguments), "--jobs", "1"], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def write_modified_manifest(manifest, path, transform_rows):
    """Copy `manifest` to `path`, applying `transform_rows` to its [path, emotion, speaker] rows."""
    rows = [
        [str(manifest.parent / row["path"]), row["emotion"], row["speaker"]] for row in read_csv(manifest)
    ]
    path.write_text(
        "\n".join(map(",".join, [["path", "emotion", "speaker"], *transform_rows(rows)])), encoding="utf-8"
    )
    return path


@pytest.fixture(autouse=True)
def empty_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())


@pytest.fixture
def speaker_halves(tone_corpus, tmp_path):
    return (
        write_modified_manifest(
            tone_corpus, tmp_path / "first.csv", lambda rows: [row for row in rows if row[2] < "s3"]
        ),
        write_modified_manifest(
            tone_corpus, tmp_path / "second.csv", lambda rows: [row for row in rows if row[2] >= "s3"]
        ),
    )


def test_help_names_every_system_and_protocol():
    assert list(PROTOCOLS) == system_commands.PROTOCOLS
    assert all(name in system_commands.SYSTEM_HELP for name in SYSTEMS)


def test_evaluate_prints_accuracies_and_writes_provenance(tone_corpus, tmp_path):
    stdout = run_earbench("evaluate", tone_corpus, "--out", "all.csv").stdout
    rows = read_csv(tmp_path / "all.csv")
    records = json.loads((tmp_path / "all.provenance.json").read_text(encoding="utf-8"))
    assert list(records) == list(PAPER_SYSTEMS)
    assert all(row["clip"].split("_")[:2] == [row["speaker"], row["truth"]] for row in rows)
    for rater, record in records.items():
        is_correct = [row["response"] == row["truth"] for row in rows if row["rater"] == rater]
        assert f"{rater}: {np.mean(is_correct):.1%} of 84 clips (speaker-out)" in stdout.splitlines()
        assert (record["protocol"], record["seed"], len(record["corpus_checksum"])) == ("speaker-out", 0, 64)

    before = (tmp_path / "all.csv").read_bytes()
    invoke_command("evaluate", tone_corpus, "--out", "all.csv")
    assert (tmp_path / "all.csv").read_bytes() == before


def test_options_appear_in_the_rater_name_and_the_report(tone_corpus, tmp_path):
    options = ["--protocol", "holdout", "--normalise-speakers", "--seed", 5, "--system", "mfcc-knn:k=3"]
    emotions = ["--emotions", "Angry, fear", "--emotions", "sad"]
    stdout = invoke_command("evaluate", tone_corpus, *options, *emotions, "--out", "some.csv").stdout
    assert "of 110 judgements (holdout, normalised per speaker)" in stdout
    rows = read_csv(tmp_path / "some.csv")
    assert {row["truth"] for row in rows} == {"anger", "fear", "sadness"}
    assert {row["split"] for row in rows} == {str(split) for split in range(1, 11)}

    run_earbench("report", "some.csv", "--out", "results")
    [score] = read_csv(tmp_path / "results/tables/accuracy.csv")
    assert score["rater"] == "mfcc-knn:k=3:holdout:normalised-per-speaker:seed=5"
    assert f"{float(score['accuracy']):.1%} of {score['n']} " in stdout


def test_two_corpora_are_pooled_or_cross_validated(speaker_halves, tmp_path):
    def evaluate_corpora(*arguments):
        invoke_command("evaluate", *arguments, "--system", "mfcc-ova", "--out", "out.csv")
        return read_csv(tmp_path / "out.csv")

    assert {row["speaker"] for row in evaluate_corpora(*speaker_halves)} == {
        "first/s1",
        "first/s2",
        "second/s3",
        "second/s4",
    }
    both_directions = {
        row["clip"]: row["response"]
        for row in evaluate_corpora(*speaker_halves, "--protocol", "cross-corpus")
    }
    one_direction = evaluate_corpora(speaker_halves[0], "--train-on", speaker_halves[1])
    assert (len(both_directions), len(one_direction), one_direction[0]["rater"]) == (
        84,
        42,
        "mfcc-ova:cross-corpus:from=second",
    )
    assert all(row["response"] == both_directions[row["clip"]] for row in one_direction)


def test_features_command_writes_one_row_per_clip(tone_corpus, tmp_path):
    invoke_command("features", tone_corpus, "--set", "mfcc", "--out", "mfcc.csv")
    rows = read_csv(tmp_path / "mfcc.csv")
    assert (len(rows), list(rows[5])) == (84, ["clip", *STATISTIC_COLUMNS])
    clip, *values = rows[5].values()
    expected = compute_mfcc_statistics(*read_audio(tone_corpus.parent / f"{clip}.wav"))
    np.testing.assert_allclose(np.array(values, dtype=float), expected)


def test_trained_model_matches_evaluate_on_an_unseen_speaker(tone_corpus, tmp_path):
    def shuffle_emotions(rows):  # Makes the predictions sensitive to any change in training.
        emotions = np.random.default_rng(0).permutation([row[1] for row in rows])
        return [[path, emotion, speaker] for (path, _, speaker), emotion in zip(rows, emotions, strict=True)]

    full_manifest = write_modified_manifest(tone_corpus, tmp_path / "whole.csv", shuffle_emotions)
    training_manifest = write_modified_manifest(
        full_manifest, tmp_path / "others.csv", lambda rows: [row for row in rows if row[2] != "s2"]
    )
    invoke_command("evaluate", full_manifest, "--system", "mfcc-ova", "--out", "evaluated.csv")
    expected = {
        str(tone_corpus.parent / f"{row['clip']}.wav"): row["response"]
        for row in read_csv(tmp_path / "evaluated.csv")
        if row["speaker"] == "s2"
    }
    assert (
        "trained on 63 clips"
        in run_earbench("train", training_manifest, "--system", "mfcc-ova", "--out", "model").stdout
    )
    stdout = run_earbench("predict", "model", *expected).stdout
    assert dict(line.split("\t") for line in stdout.splitlines()) == expected


def test_directory_predictions_can_be_rewritten_and_imported(tone_corpus, study, tmp_path):
    invoke_command("train", tone_corpus, "--system", "mfcc-knn:k=1", "--out", "model")
    for _ in range(2):
        invoke_command("predict", "model", tone_corpus.parent, "--out", "labels.csv")
    rows = read_csv(tmp_path / "labels.csv")
    assert len(rows) == 84
    assert all(f"_{row['response']}_" in row["clip"] for row in rows)
    options = ["--kind", "system", "--name", "saved", "--skip-other-clips"]
    assert "Imported 70 judgements by saved" in run_earbench("import", study, "labels.csv", *options).stdout


def test_evaluate_prints_and_writes_each_condition(tone_corpus, tmp_path):
    options = ["--condition", "noise:snr=20,-20", "--condition", "clean", "--training", "matched"]
    stdout = invoke_command(
        "evaluate", tone_corpus, "--system", "mfcc-knn", *options, "--out", "out.csv"
    ).stdout
    table = pd.read_csv(tmp_path / "out.csv")
    accuracies = (table["response"] == table["truth"]).groupby(table["condition"]).mean()
    assert stdout.splitlines() == [
        f"mfcc-knn:training=matched in {name}: {accuracies[name]:.1%} of 84 clips "
        "(speaker-out, matched training)"
        for name in ["noise:snr=20", "noise:snr=-20", "clean"]
    ]
    assert table[["target", "training"]].drop_duplicates().to_numpy().tolist() == [["truth", "matched"]]
    np.testing.assert_allclose(table.filter(regex="^p_").sum(axis=1), 1, atol=1e-5)


@pytest.fixture
def voted_corpus(tmp_path):
    """Write "small" and votes.csv, where three listeners in four hear anger as fear, and fear as anger."""
    rows = read_csv(make_corpus(tmp_path / "small", emotions=["anger", "fear"], speakers=3, takes=1))
    votes = [
        (row["path"], label, 1 if label == row["emotion"] else 3)
        for row in rows
        for label in ("anger", "fear")
    ]
    pd.DataFrame(votes, columns=["clip", "response", "count"]).to_csv(tmp_path / "votes.csv", index=False)


@pytest.mark.usefixtures("voted_corpus")
def test_user_system_is_trained_on_votes_beside_its_usual_target(tmp_path):
    (tmp_path / "voted.py").write_text(SYSTEM_TEMPLATE.format("'mfcc'"), encoding="utf-8")
    systems = [
        "--system",
        "voted:system",
        "--system",
        "voted:system:target=votes",
        "--system",
        "mfcc-knn:k=1",
    ]
    stdout = invoke_command("evaluate", "small", *systems, "--votes", "votes.csv", "--out", "out.csv").stdout
    assert stdout.splitlines()[:2] == [
        "own: 100.0% of 6 clips (speaker-out)",
        "own:target=votes: 0.0% of 6 clips (speaker-out, trained on votes)",
    ]
    assert {(row["rater"], row["target"], bool(row["p_fear"])) for row in read_csv(tmp_path / "out.csv")} == {
        ("own", "truth", False),
        ("own:target=votes", "votes", False),
        ("mfcc-knn:k=1", "truth", True),
    }


@pytest.mark.usefixtures("voted_corpus")
def test_listener_model_predicts_vote_shares(tmp_path):
    import_optional("onnxruntime")
    options = ["--system", "listener-model:C=1000", "--votes", "votes.csv"]
    assert (
        "trained on 24 votes for 6 clips"
        in invoke_command("train", "small", *options, "--out", "model").stdout
    )
    stdout = invoke_command("predict", "model", "small/s1_fear_1.wav").stdout
    assert re.fullmatch(r"small.s1_fear_1.wav\tanger\tanger 7[45]\.\d%, fear 2[45]\.\d%\n", stdout)
    invoke_command("predict", "model", "small/s1_fear_1.wav", "--out", "shares.csv")
    [row] = read_csv(tmp_path / "shares.csv")
    assert (row["target"], float(row["p_anger"])) == ("votes", pytest.approx(0.75, abs=0.01))
    assert "trained on votes" in invoke_command("evaluate", "small", *options, "--out", "out.csv").stdout


@pytest.mark.usefixtures("voted_corpus")
def test_unused_votes_are_noted_and_probabilities_are_printed_on_request():
    options = ["--system", "mfcc-knn:k=1", "--votes", "votes.csv", "--out", "model"]
    assert "votes.csv are not used" in invoke_command("train", "small", *options).stderr
    arguments = ["small/s1_fear_1.wav", "--probabilities"]
    assert "\tfear\tfear 9" in invoke_command("predict", "model", *arguments).stdout
    result = invoke_command("predict", ROOT / "tests/ser_engine/format-1.model", *arguments)
    assert re.fullmatch(r"small.s1_fear_1.wav\t\w+\n", result.stdout)
    assert "has no probabilities" in result.stderr


def test_predict_notes_a_model_of_synthetic_voices(tone_corpus):
    invoke_command("train", "demo", "--system", "mfcc-knn", "--emotions", "anger,fear", "--out", "model")
    assert (
        "synthetic voices" in invoke_command("predict", "model", tone_corpus.parent / "s1_fear_1.wav").stderr
    )


SYSTEM_TEMPLATE = (
    "from sklearn.svm import SVC\nfrom ser_engine.systems import System\nsystem = System('own', {}, SVC())"
)


@pytest.mark.parametrize(
    ("name", "source", "message"),
    [
        ("absent:system", None, "no module absent in"),
        ("script.py:system", None, "give mine:system"),
        ("unnamed:system", "", "unnamed.py has no variable system"),
        ("number:system", "system = 3", "must be a System("),
        ("broken:system", "\n1 / 0", "broken.py, line 2, with ZeroDivisionError"),
        (
            "failing:system",
            SYSTEM_TEMPLATE.format("lambda samples, rate: rate[0]"),
            "failing.py, line 3, with TypeError",
        ),
        ("uneven:system", SYSTEM_TEMPLATE.format("lambda samples, rate: samples"), "same number of features"),
    ],
)
def test_error_in_a_user_module_is_named(tone_corpus, tmp_path, name, source, message):
    if source is not None:
        (tmp_path / f"{name.split(':')[0]}.py").write_text(source, encoding="utf-8")
    assert (
        message
        in invoke_command("evaluate", tone_corpus, "--system", name, "--out", "out.csv", status=2).stderr
    )
    assert not list(tmp_path.glob("out*"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("evaluate emodb --system svm --out out.csv", "got 'svm'"),
        ("evaluate small --emotions joy,fear --out out.csv", "Choose among: anger, fear"),
        ("evaluate small --out answers.csv", "these files would be lost"),
        ("evaluate small --out small", "is a directory"),
        ("evaluate small --protocol holdout --out out.csv", "On the command line: --protocol sample-out"),
        ("evaluate emodb --condition echo --out out.csv", "echo"),
        ("evaluate small --training mixed --out out.csv", "On the command line: --condition"),
        ("evaluate small --system hmm:target=votes --out out.csv", "On the command line: --votes SOURCE"),
        ("train small --system hmm:target=votes --out model", "On the command line: --votes SOURCE"),
        ("evaluate damaged --out out.csv", "s1_fear_1.wav is empty"),
        ("train small --system own:system --out model", "would have to run your code"),
        ("train small --system hmm --emotions fear --out model", "only one emotion"),
        ("predict answers.csv small", "is not a model"),
        ("predict lost small", "lost: No such file"),
        ("predict good.model nothing", "nothing contains no audio"),
        ("predict good.model damaged --out out.csv", "s1_fear_1.wav is empty"),
        ("predict good.model small --out answers.csv", "these files would be lost"),
    ],
)
def test_user_error_prints_a_message_and_changes_no_file(tmp_path, arguments, message):
    make_corpus(tmp_path / "small", emotions=["anger", "fear"], speakers=2, takes=1)
    (shutil.copytree(tmp_path / "small", tmp_path / "damaged") / "s1_fear_1.wav").write_bytes(b"")
    (tmp_path / "nothing").mkdir()
    (tmp_path / "own.py").write_text(SYSTEM_TEMPLATE.format("'mfcc'"), encoding="utf-8")
    (tmp_path / "answers.csv").write_text("rater,clip,response\nL1,a,fear\n", encoding="utf-8")
    invoke_command("train", "small", "--system", "mfcc-knn", "--out", "good.model")

    def read_files():
        return {path: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()}

    before = read_files()
    assert message in invoke_command(*arguments.split(), status=2).stderr
    assert read_files() == before


def test_missing_whisper_model_is_reported_before_training(tone_corpus, tmp_path):
    import_optional("onnxruntime")
    arguments = ["evaluate", tone_corpus, "--system", "hmm", "--system", "whisper", "--out", "out.csv"]
    result = run_earbench(*arguments, status=2, env=os.environ | {"EARBENCH_WHISPER": str(tmp_path)})
    assert "holds no encoder_model.onnx" in result.stderr
    assert "Training" not in result.stderr
