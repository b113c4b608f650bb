import json
import shutil

import pytest
from click.testing import CliRunner

from listening_app.cli import main
from listening_app.workflows.corpora import open_corpus
from listening_app.workflows.errors import USER_ERRORS
from listening_app.workflows.init import init_study
from listening_app.workflows.label import label_study
from ser_engine.conditions import prepare_conditions
from ser_engine.evaluation import evaluate
from ser_engine.systems import FrozenSystem
from tests.studies import make_corpus, query_database, read_export
from tests.support import run_earbench


def label_with_knn(study, **options):
    return label_study(study, systems=["mfcc-knn"], jobs=1, **options)


def read_responses(study, rater):
    return {row["clip"]: row["response"] for row in read_export(study)["judgements"] if row["rater"] == rater}


def test_study_labels_match_evaluate_on_the_whole_corpus(study, tone_corpus):
    stdout = run_earbench("label", study, "--system", "mfcc-knn").stdout
    (result,) = evaluate(open_corpus(str(tone_corpus), jobs=1), ["mfcc-knn"], jobs=1)
    expected = result.judgements.set_index("clip").loc[list(read_responses(study, "mfcc-knn"))]
    assert read_responses(study, "mfcc-knn") == expected["response"].to_dict()
    assert stdout.startswith(f"mfcc-knn: {sum(expected['response'] == expected['truth'])} of 70 right")
    (row,) = read_export(study)["raters"]
    assert (row["kind"], row["protocol"], row["seed"], row["imported"]) == (
        "system",
        "speaker-out",
        "0",
        "false",
    )
    assert [(row["corpus_checksum"],)] == query_database(study, "SELECT corpus_checksum FROM study")
    assert "scikit-learn" in json.loads(row["versions"])


def test_relabelling_replaces_the_system_and_preserves_listeners(study, serve):
    server = serve(study)
    server.complete_test(server.enrol_listener())
    label_with_knn(study)
    before = read_export(study)["judgements"]
    query_database(study, "UPDATE judgements SET response = 'stale'")
    label_with_knn(study)
    assert read_export(study)["judgements"] == before


def test_each_protocol_is_a_separate_rater(study):
    label_with_knn(study)
    label_with_knn(study, protocol="kfold", normalise_speakers=True)
    rows = read_export(study)["raters"]
    assert [row["protocol"] for row in rows] == ["speaker-out", "kfold, normalised per speaker"]
    assert [row["answered"] for row in rows] == ["70", "70"]


def test_each_system_is_stored_before_it_is_reported(study):
    stored_counts = []

    def count_stored_raters(_result):
        stored_counts.append(len(query_database(study, "SELECT name FROM raters")))

    results = label_study(study, systems=["mfcc-knn", "mfcc-ova"], jobs=1, on_result=count_stored_raters)
    assert stored_counts == [1, 2]
    assert [result.evaluation.rater for result in results] == ["mfcc-knn", "mfcc-ova"]


def read_stored_judgements(study, rater):
    sql = """SELECT clips.name, condition, response, probabilities FROM judgements
        JOIN clips ON clips.id = clip_id WHERE rater = ?"""
    return {
        (clip, name): (label, json.loads(text))
        for clip, name, label, text in query_database(study, sql, rater)
    }


def test_every_stimulus_is_labelled_as_rendered_with_the_seed_of_the_study(tone_corpus, tmp_path):
    conditions, study = ["clean", "noise:snr=0"], tmp_path / "study"
    init_study(study, str(tone_corpus), conditions=conditions, seed=4)
    arguments = ["label", str(study), "--system=mfcc-ova:C=1", "--training=mixed", "--seed=9", "--jobs=1"]
    lines = CliRunner().invoke(main, arguments, catch_exceptions=False).stdout.splitlines()
    corpus = open_corpus(str(tone_corpus), jobs=1)
    renderers = prepare_conditions(corpus, conditions, seed=4)
    (result,) = evaluate(corpus, ["mfcc-ova:C=1"], conditions=renderers, training="mixed", seed=9, jobs=1)
    expected = result.judgements.set_index(["clip", "condition"])
    stored = read_stored_judgements(study, result.rater)
    assert len(stored) == 140
    for stimulus, (response, probabilities) in stored.items():
        row = expected.loc[stimulus]
        assert response == row["response"]
        assert probabilities == pytest.approx({name: row[f"p_{name}"] for name in corpus.emotions})
    assert [line.split(": ")[0] for line in lines] == [f"{result.rater} in {name}" for name in conditions]


def test_system_trained_on_votes_may_respond_outside_the_choices(study, tone_corpus, tmp_path):
    clips = open_corpus(str(tone_corpus), jobs=1).clips
    votes = clips[["clip"]].assign(response=clips["emotion"].replace("fear", "awe"), count=2)
    votes.to_csv(tmp_path / "votes.csv", index=False)
    systems = ["mfcc-knn:k=1", "mfcc-knn:k=1:target=votes"]
    label_study(study, systems=systems, votes=tmp_path / "votes.csv", jobs=1)
    by_truth, by_votes = (read_responses(study, name) for name in systems)
    assert "awe" in by_votes.values()
    assert by_votes == {clip: response.replace("fear", "awe") for clip, response in by_truth.items()}
    assert {row["target"] for row in read_export(study)["judgements"]} == {"truth", "votes"}


def test_holdout_protocol_is_rejected(study):
    with pytest.raises(USER_ERRORS, match="holdout"):
        label_with_knn(study, protocol="holdout")


def test_moved_corpus_is_accepted_only_with_a_matching_checksum(study, tone_corpus, tmp_path):
    query_database(study, "UPDATE study SET corpus = ?", str(tmp_path / "gone"))
    with pytest.raises(USER_ERRORS, match=r"no longer at .*Set corpus"):
        label_with_knn(study)
    with pytest.raises(USER_ERRORS, match="not those of this study"):
        label_with_knn(study, corpus=str(make_corpus(tmp_path / "other", seconds=0.13)))
    label_with_knn(
        study, corpus=str(shutil.copytree(tone_corpus.parent, tmp_path / "moved") / "manifest.csv")
    )
    assert len(read_responses(study, "mfcc-knn")) == 70


def test_training_corpus_without_an_emotion_is_recorded(study, tmp_path):
    manifest = make_corpus(tmp_path / "other", emotions=["anger", "boredom"], speakers=1, seconds=0.5)
    text = manifest.read_text(encoding="utf-8").replace(",s1,", ",other,").replace("emotion", "acted")
    manifest.write_text(text, encoding="utf-8")
    options = [
        "--train-on",
        str(manifest),
        "--column",
        "emotion=acted",
        "--system",
        "mfcc-knn",
        "--jobs",
        "1",
    ]
    result = CliRunner().invoke(main, ["label", str(study), *options])
    assert " of 70 right" in result.stdout, result.output
    assert "(cross-corpus, cannot answer disgust or fear or happiness or neutral or sadness)" in result.stdout
    assert set(read_responses(study, "mfcc-knn:cross-corpus:from=other").values()) == {"anger", "boredom"}
    [(provenance,)] = query_database(study, "SELECT provenance FROM raters")
    assert json.loads(provenance)["missing_labels"] == ["disgust", "fear", "happiness", "neutral", "sadness"]


def test_frozen_system_is_stored_with_unknown_training(study):
    label_study(study, systems=[FrozenSystem("constant", lambda *_: {"Angry": 0.75, "joy": 0.25})], jobs=1)
    [row] = read_export(study)["raters"]
    assert (row["protocol"], row["answered"]) == ("pretrained, training unknown", "70")
    assert set(read_responses(study, "constant").values()) == {"anger"}
