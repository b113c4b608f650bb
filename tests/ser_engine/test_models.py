import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC

from ser_engine import models
from ser_engine.errors import EngineError
from ser_engine.models import Model
from ser_engine.systems import System
from tests.ser_engine.small_corpora import assign_columns, evaluate_system, filter_clips

# Created once by `earbench train --system mfcc-ova --emotions anger,fear` on the tones. Never regenerate it.
FORMAT_1_PATH = Path(__file__).with_name("format-1.model")


def write_modified_model(path, header=(), **arrays):
    with np.load(FORMAT_1_PATH) as original, path.open("wb") as file:
        metadata = json.loads(original["earbench"].item()) | dict(header)
        np.savez(file, **{**original, "earbench": json.dumps(metadata), **arrays})
    return path


def assert_model_matches_evaluate(small_corpus, system, directory):
    corpus = assign_columns(
        small_corpus, emotion=np.random.default_rng(0).permutation(small_corpus.clips["emotion"])
    )
    Model.train(filter_clips(corpus, "speaker != 's3'"), system, seed=2, jobs=1).save(directory / "model")
    test_clips = filter_clips(corpus, "speaker == 's3'").clips
    expected = evaluate_system(corpus, system, seed=2, only_clips=test_clips["clip"]).judgements
    actual = Model.load(directory / "model").predict_judgements(test_clips["path"].tolist(), jobs=1)
    pd.testing.assert_frame_equal(actual, expected.drop(columns=["clip", "truth", "speaker"]))


def test_saved_model_matches_evaluate_on_an_unseen_speaker(small_corpus, system, tmp_path):
    assert_model_matches_evaluate(small_corpus, system, tmp_path)


def test_saved_model_with_a_size_search_matches_evaluate(small_corpus, tmp_path):
    assert_model_matches_evaluate(small_corpus, "hmm-background:states=1,2:mixtures=2,4", tmp_path)


def test_training_and_prediction_report_progress(small_corpus):
    reports = []
    model = Model.train(small_corpus, "mfcc-knn", jobs=1, progress=lambda *report: reports.append(report))
    model.predict(
        small_corpus.clips["path"][:2].tolist(), jobs=1, progress=lambda *report: reports.append(report)
    )
    assert {("Training mfcc-knn", 1, 1), ("Checking clips", 2, 2)} <= set(reports)


def test_uncalibrated_format_1_file_predicts_without_probabilities(small_corpus):
    model, clips = Model.load(FORMAT_1_PATH), small_corpus.select_emotions(["anger", "fear"]).clips
    assert model.emotions == ["anger", "fear"]
    assert model.predict(clips["path"].tolist(), jobs=1) == clips["emotion"].tolist()
    assert list(model.predict_judgements(clips["path"].tolist(), jobs=1)) == ["response"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"header": {"format": 2}}, "format 2.*Upgrade"),
        ({"header": {"system": "mine:system"}}, "does not have"),
        ({"header": {"settings": {"features_version": "v0"}}}, "Train it again"),
        ({"1.coef_": np.zeros((2, 5))}, "corrupt"),
        ({"1.predict": np.zeros(1)}, "corrupt"),
        ({"1.classes_": np.array([{}, {}], dtype=object)}, "corrupt"),
    ],
)
def test_incompatible_or_corrupt_model_is_rejected(tmp_path, changes, message):
    Model.load(write_modified_model(tmp_path / "unchanged"))
    with pytest.raises(EngineError, match=message):
        Model.load(write_modified_model(tmp_path / "model", **changes))


@pytest.mark.parametrize(
    "content", [b"", b"clip,response\n", pickle.dumps(SVC()), FORMAT_1_PATH.read_bytes()[:900]], ids=len
)
def test_other_file_types_are_rejected(tmp_path, content):
    (tmp_path / "model").write_bytes(content)
    with pytest.raises(EngineError, match="not a model"):
        Model.load(tmp_path / "model")


def test_oversized_model_is_rejected_before_reading(tmp_path):
    with zipfile.ZipFile(tmp_path / "model", "w") as archive:
        archive.writestr("earbench.npy", b"")
        archive.getinfo("earbench.npy").file_size = models.MAX_MODEL_BYTES + 1
    with pytest.raises(EngineError, match="limit for a model"):
        Model.load(tmp_path / "model")


def test_user_system_predicts_but_cannot_be_saved(small_corpus, tmp_path):
    model = Model.train(small_corpus, System("mine", "mfcc", SVC(C=100)), jobs=1)
    assert model.predict([small_corpus.clips["path"][0]]) == ["anger"]
    with pytest.raises(EngineError, match="run your code"):
        model.save(tmp_path / "model")


def test_every_unreadable_recording_is_named(tmp_path):
    with pytest.raises(EngineError, match=r"(?s)one\.wav.*two\.wav"):
        Model.load(FORMAT_1_PATH).predict([tmp_path / "one.wav", tmp_path / "two.wav"])
