"""Speakers and recordings that two corpora share are never reported as unseen."""

import pandas as pd
import pytest
import soundfile
import soxr
from click.testing import CliRunner

from listening_app.cli import main
from listening_app.workflows.corpora import open_corpus
from listening_app.workflows.init import init_study
from ser_engine.audio import read_audio
from ser_engine.corpora import pool_corpora
from ser_engine.errors import EngineError
from ser_engine.evaluation import evaluate
from tests.recordings import write_recording

EMODB_NAMES = ["03a01Wa", "03a01Ta", "10a01Wa", "10a01Ta"]
RAVDESS_NAMES = [f"03-01-{emotion}-01-01-01-{actor}" for actor in ("03", "10") for emotion in ("05", "04")]
SCENARIOS = ["train_on", "pooled cross-corpus", "pooled speaker-out"]


def evaluate_pair(first, second, scenario):
    if scenario == "train_on":
        return evaluate(first, ["mfcc-knn"], protocol="cross-corpus", train_on=second, jobs=1)
    return evaluate(pool_corpora([first, second]), ["mfcc-knn"], protocol=scenario.split()[1], jobs=1)


def open_manifest(path, clips):
    clips[["path", "emotion", "speaker"]].to_csv(path, index=False)
    return open_corpus(str(path), jobs=1)


def record_corpus(directory, names, speakers=None):
    """Write two speakers' anger and sadness as noise, with a manifest if `speakers` is set."""
    paths = [write_recording(directory / f"{name}.wav") for name in names]
    if speakers is None:
        return open_corpus(str(directory), jobs=1)
    clips = pd.DataFrame(
        {"path": paths, "emotion": ["anger", "sadness"] * 2, "speaker": sorted(speakers * 2)}
    )
    return open_manifest(directory / "manifest.csv", clips)


@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.parametrize(
    ("first", "second", "shared_ids"),
    [
        ((EMODB_NAMES,), ([name.replace("a01", "b02") for name in EMODB_NAMES],), "03, 10"),
        ((EMODB_NAMES,), ([name.replace("a01", "b02") for name in EMODB_NAMES], ["x", "y"]), "03, 10"),
        ((EMODB_NAMES,), ("abcd", ["3", "4"]), "03"),
        (("abcd", ["Ann", "Bob"]), ("efgh", ["bob", "cy"]), "Bob"),
    ],
    ids=["subset", "subset with new ids", "leading zero", "letter case"],
)
def test_shared_speaker_ids_are_merged_or_rejected(tmp_path, scenario, first, second, shared_ids):
    corpora = record_corpus(tmp_path / "first", *first), record_corpus(tmp_path / "second", *second)
    if scenario == "pooled speaker-out" and ["x", "y"] not in second:  # Pooling merges equal ids.
        [result] = evaluate_pair(*corpora, scenario)
        assert result.judgements["speaker"].nunique() == 4 - len(shared_ids.split())
        return
    with pytest.raises(EngineError, match=f"speaker ids {shared_ids}, so .* distinct ids in a manifest"):
        evaluate_pair(*corpora, scenario)


@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.parametrize("second", [(RAVDESS_NAMES,), ("abcd", ["lab/03", "lab/10"])])
def test_other_published_corpora_and_distinct_ids_are_accepted(tmp_path, scenario, second):
    emodb = record_corpus(tmp_path / "first", [*EMODB_NAMES, "03a01Aa"]).select_emotions(["anger", "sadness"])
    [result] = evaluate_pair(emodb, record_corpus(tmp_path / "second", *second), scenario)
    assert len(result.judgements) == (4 if scenario == "train_on" else 8)


def test_protocols_that_mix_speakers_accept_shared_ids(tmp_path):
    corpora = [record_corpus(tmp_path / name, "abcd", ["p", "q"]) for name in ("first", "second")]
    [result] = evaluate_pair(*corpora, "pooled sample-out")
    assert len(result.judgements) == 8


def test_a_pooled_training_corpus_is_compared_by_its_original_ids(tmp_path):
    test, *parts = (record_corpus(tmp_path / name, "abcd", list(name)) for name in ("pq", "qr", "st"))
    with pytest.raises(EngineError, match="speaker ids q,"):
        evaluate_pair(test, pool_corpora(parts), "train_on")


@pytest.mark.parametrize("scenario", [*SCENARIOS, "pooled sample-out"])
@pytest.mark.parametrize(("name", "gain"), [("{stem}.mp3", 0.5), ("{index}.flac", 1), ("{index}.ogg", 1)])
def test_reencoded_copies_are_rejected_under_any_speaker_id(tmp_path, scenario, name, gain):
    original = open_corpus("demo", jobs=1).clips.groupby(["speaker", "emotion"]).head(1).head(9)
    paths = [tmp_path / name.format(stem=clip, index=index) for index, clip in enumerate(original["clip"])]
    for source, target in zip(original["path"], paths, strict=True):
        soundfile.write(target, gain * soxr.resample(*read_audio(source), 44_100), 44_100)
    copy = open_manifest(tmp_path / "copy.csv", original.assign(path=paths, speaker=list("xxxxyyyyy")))
    with pytest.raises(EngineError, match=r"same recordings.* and 4 more"):
        evaluate_pair(open_manifest(tmp_path / "original.csv", original), copy, scenario)


def test_missing_speaker_ids_are_noted(tmp_path):
    names = ["anger/a", "sadness/b", "anger/c", "sadness/d"]
    [result] = evaluate_pair(*(record_corpus(tmp_path / name, names) for name in "pq"), "train_on")
    assert "could not be checked for shared speakers" in result.provenance["notes"][0]


@pytest.mark.parametrize("command", ["label", "evaluate"])
@pytest.mark.parametrize("message", ["speaker ids s1, s2", "same recordings"])
def test_commands_check_the_corpus_before_selecting_emotions(small_corpus, tmp_path, command, message):
    clips = small_corpus.clips
    test_clips = clips.query("text != 't3'")
    training_clips = clips.query("text == 't3'")
    if message == "same recordings":  # Only recordings of an unselected emotion reveal the speakers.
        training_clips = pd.concat([training_clips, test_clips.query("emotion == 'fear'")]).assign(
            speaker="x"
        )
    test, training = tmp_path / "test.csv", tmp_path / "training.csv"
    open_manifest(test, test_clips)
    open_manifest(training, training_clips)
    if command == "label":
        init_study(tmp_path / "study", str(test), emotions=["anger", "boredom"], clips="4")
        arguments = [tmp_path / "study", "--protocol", "cross-corpus"]
    else:
        arguments = [test, "--emotions", "anger,boredom", "--out", tmp_path / "out.csv"]
    result = CliRunner().invoke(main, [command, *map(str, arguments), "--train-on", str(training)])
    assert result.exit_code == 2
    assert message in result.stderr
