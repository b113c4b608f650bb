import json
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

from listening_app.workflows.corpora import open_corpus
from ser_engine.audio import read_audio
from ser_engine.errors import EngineError
from ser_engine.evaluation import evaluate
from ser_engine.features import extract
from ser_engine.features.hub import HubEncoder
from ser_engine.features.hub.checkpoints import find_checkpoint
from ser_engine.models import Model
from ser_engine.systems import find_system
from tests.hub_models import RATE, PlainLoop, save_model
from tests.ser_engine.small_corpora import evaluate_system, filter_clips
from tests.support import import_optional, skip_or_fail


@pytest.fixture(scope="module")
def classifier_directory(tmp_path_factory):
    return save_model(tmp_path_factory.mktemp("classifier"))


@pytest.fixture(scope="module")
def chirps(tmp_path_factory):
    """Three noisy chirps of different lengths at 16 kHz."""
    directory, rng = tmp_path_factory.mktemp("chirps"), np.random.default_rng(0)
    for emotion, length in {"anger": 4_000, "boredom": 9_123, "disgust": 6_400}.items():
        samples = 0.3 * np.sin(1e-5 * np.arange(length) ** 2) + rng.normal(0, 0.02, length)
        (directory / emotion).mkdir()
        soundfile.write(directory / emotion / f"{emotion}.wav", samples, RATE)
    return open_corpus(str(directory), jobs=1)


def download_model(name):
    try:
        return find_checkpoint(name)
    except EngineError as error:
        skip_or_fail(str(error))


def extract_uncached(clips, specification, cache, monkeypatch, *, jobs=1):
    monkeypatch.setenv("EARBENCH_CACHE", str(cache))
    return extract(clips, find_system(specification).feature_set, jobs=jobs)


def update_config(directory, **values):
    path = directory / "config.json"
    path.write_text(json.dumps(json.loads(path.read_bytes()) | values), encoding="utf-8")


@pytest.mark.parametrize("name", ["facebook/wav2vec2-base-960h", "openai/whisper-base"])
def test_encoder_equals_a_plain_loop_in_any_batch(name, chirps, tmp_path, monkeypatch):
    checkpoint = download_model(name)
    loop, clips = PlainLoop(checkpoint.directory), chirps.clips
    compute_expected = loop.compute_unpadded_features if loop.is_whisper else loop.compute_features
    together = extract_uncached(clips, f"encoder:model={name}", tmp_path / "all", monkeypatch, jobs=2)
    for path, actual in zip(clips["path"], together, strict=True):
        np.testing.assert_allclose(actual, compute_expected(read_audio(path)[0]), atol=2e-4)
    pinned = f"encoder:model={name}:revision={checkpoint.revision}"
    np.testing.assert_array_equal(
        extract_uncached(clips[2:], pinned, tmp_path / "one", monkeypatch), together[2:]
    )
    assert len(checkpoint.revision) == 40


def test_padded_whisper_equals_the_padded_loop(chirps):
    directory, (samples, _) = (
        download_model("openai/whisper-tiny").directory,
        read_audio(chirps.clips["path"][1]),
    )
    padded, unpadded = (
        find_system(f"encoder:model=openai/whisper-tiny:pad={pad}") for pad in ("true", "false")
    )
    expected = PlainLoop(directory).compute_features(samples)
    np.testing.assert_allclose(padded.feature_set.compute(samples, RATE), expected, atol=2e-4)
    assert np.abs(unpadded.feature_set.compute(samples, RATE) - expected).max() > 0.1
    assert padded.feature_set.compute_cache_key() != unpadded.feature_set.compute_cache_key()


@pytest.mark.parametrize(
    ("architecture", "settings"),
    [("WavLMModel", {}), ("Wav2Vec2ConformerModel", {"position_embeddings_type": "rotary"})],
)
def test_other_architectures_equal_a_plain_loop(architecture, settings, chirps, tmp_path, monkeypatch):
    directory = save_model(tmp_path / "model", architecture, **settings)
    actual = extract_uncached(chirps.clips, f"encoder:model={directory}", tmp_path, monkeypatch, jobs=2)
    loop = PlainLoop(directory)
    expected = [loop.compute_features(read_audio(path)[0]) for path in chirps.clips["path"]]
    np.testing.assert_allclose(actual, expected, atol=1e-3)


def test_encoder_pads_short_clips_and_splits_long_ones(classifier_directory):
    encoder, torch = HubEncoder(str(classifier_directory)), import_optional("torch")
    samples, thread_count = np.random.default_rng(0).normal(0, 0.1, 32 * RATE), torch.get_num_threads()
    np.testing.assert_array_equal(encoder(samples[:50], RATE), encoder(np.pad(samples[:50], (0, 750)), RATE))
    halves = [encoder(half, RATE) for half in np.split(samples, 2)]
    np.testing.assert_allclose(encoder(samples, RATE), np.mean(halves, axis=0), atol=1e-5)
    assert torch.get_num_threads() == thread_count


def test_pretrained_equals_the_pipeline(classifier_directory, chirps):
    pipeline = import_optional("transformers").pipeline("audio-classification", str(classifier_directory))
    result = evaluate_system(chirps, f"pretrained:model={classifier_directory}", jobs=2)
    mapping = {"ang": "anger", "Bored": "boredom", "disgust": "disgust", "joy": "joy", "other": "other"}
    for path, row in zip(chirps.clips["path"], result.judgements.to_dict("records"), strict=True):
        expected = pipeline(read_audio(path)[0], top_k=None)
        assert row["response"] == mapping[expected[0]["label"]]
        for item in expected:
            assert row[f"p_{mapping[item['label']]}"] == pytest.approx(item["score"], rel=1e-3)
    assert result.provenance["settings"]["labels"] == mapping
    assert result.protocol == "pretrained, training unknown"


def test_changed_directory_changes_the_revision_and_is_not_served_from_the_cache(chirps, tmp_path):
    results, features = [], []
    for seed in (0, 1, 0):
        save_model(tmp_path, seed=seed)
        results.append(evaluate_system(chirps, f"pretrained:model={tmp_path}"))
        features.append(extract(chirps.clips, find_system(f"encoder:model={tmp_path}").feature_set, jobs=1))
    first, second, third = (result.provenance["settings"]["revision"] for result in results)
    assert first == third != second
    assert first[:12] in results[0].provenance["description"]
    assert not results[0].judgements.equals(results[1].judgements)
    assert not np.allclose(features[0], features[1])


def test_encoder_is_probed_and_saved_with_its_revision(small_corpus, tmp_path, caplog):
    directory, corpus = save_model(tmp_path / "a:b"), filter_clips(small_corpus, "speaker < 's3'")
    result = evaluate_system(corpus, name := f"encoder:model={directory}")
    assert (result.rater, result.protocol) == (name, "speaker-out")
    loop, clips = PlainLoop(directory), corpus.clips
    X = [loop.compute_features(read_audio(path)[0]) for path in clips["path"]]
    probe, y = find_system(name).estimator, clips["emotion"].to_numpy(str)
    expected = cross_val_predict(probe, np.array(X, float), y, groups=clips["speaker"], cv=LeaveOneGroupOut())
    assert result.judgements["response"].tolist() == expected.tolist()
    assert "was fine-tuned as a classifier" in caplog.text
    model, paths = Model.train(corpus, name, jobs=1), corpus.clips["path"].tolist()
    model.save(tmp_path / "saved.model")
    assert Model.load(tmp_path / "saved.model").predict(paths, jobs=1) == model.predict(paths, jobs=1)
    save_model(directory, seed=1)
    with pytest.raises(EngineError, match=f"expected {result.provenance['settings']['revision']}"):
        Model.load(tmp_path / "saved.model")


def test_code_in_a_model_directory_never_runs(chirps, tmp_path):
    directory, marker = save_model(tmp_path / "model"), tmp_path / "marker"
    (directory / "custom.py").write_text(f"open({str(marker)!r}, 'w').close()", encoding="utf-8")
    auto_map = dict.fromkeys(["AutoConfig", "AutoModelForAudioClassification"], "custom.Model")
    update_config(directory, auto_map=auto_map, attn_implementation="flash_attention_2")
    assert len(evaluate_system(chirps, f"pretrained:model={directory}").judgements) == 3
    update_config(directory, model_type="custom")
    with pytest.raises(EngineError, match="runs no code"):
        evaluate(chirps, [f"pretrained:model={directory}"])
    assert not marker.exists()


def test_pytorch_weights_load_without_running_their_pickle(chirps, tmp_path):
    class CreatesMarker:
        def __reduce__(self):
            return Path.touch, (tmp_path / "marker",)

    directory = save_model(tmp_path / "model")
    expected = evaluate_system(chirps, name := f"pretrained:model={directory}").judgements
    weights = import_optional("safetensors.torch").load((directory / "model.safetensors").read_bytes())
    import_optional("torch").save(weights, directory / "pytorch_model.bin")
    (directory / "model.safetensors").unlink()
    assert evaluate_system(chirps, name).judgements.equals(expected)
    (directory / "pytorch_model.bin").write_bytes(pickle.dumps(CreatesMarker(), protocol=2))
    with pytest.raises(EngineError, match="could not be loaded"):
        evaluate(chirps, [name])
    assert not (tmp_path / "marker").exists()


@pytest.mark.parametrize(
    ("specification", "settings", "message"),
    [
        (
            "pretrained:model={}",
            {"architecture": "Wav2Vec2Model"},
            "no weights for classifier.* use encoder:",
        ),
        ("pretrained:model={}", {"problem_type": "regression"}, "problem_type=regression"),
        ("pretrained:model={}", {"id2label": {0: "LABEL_0", 1: "LABEL_1"}}, "LABEL_0, LABEL_1.*:labels="),
        ("pretrained:model={}:labels=fury=anger", {}, "has no label fury"),
        ("pretrained:model={}:target=votes", {}, "Its options: model, revision, labels, restrict"),
        ("encoder:model={}:pad=true", {}, "only to Whisper"),
        ("encoder:model={}/missing", {}, "must be a directory or a hub id"),
        ("encoder:model={}/..", {}, "not a transformers model"),
    ],
)
def test_unsuitable_model_is_refused_at_the_call(specification, settings, message, chirps, tmp_path):
    with pytest.raises(EngineError, match=message):
        evaluate(chirps, [specification.format(save_model(tmp_path / "model", **settings))])


def test_missing_extra_names_the_remedy(chirps, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(EngineError, match=r'pip install "\.\[transformers\]"'):
        evaluate(chirps, ["encoder:model=openai/whisper-tiny"])


def test_looking_up_a_system_imports_no_heavy_library():
    code = (
        "import sys, ser_engine.models as models; models.find_system('pretrained:model=a/b');"
        "print({'torch', 'transformers', 'huggingface_hub'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
