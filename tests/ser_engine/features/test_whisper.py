import os
import subprocess
import sys

import librosa
import numpy as np
import pytest
import soxr

from ser_engine.errors import EngineError
from ser_engine.features import FEATURE_SETS, extract, whisper, whisper_model
from ser_engine.features.whisper import compute_log_mel, compute_whisper_features
from tests.ser_engine.features.reference_auditory import compute_relative_error
from tests.ser_engine.features.signals import synthesise_voice
from tests.support import ROOT, import_optional, skip_or_fail

UTTERANCE = synthesise_voice(0.5, 16000)


@pytest.fixture(scope="module")
def model_file():
    try:
        return whisper_model.find_model_file()
    except EngineError as error:
        skip_or_fail(str(error))


def test_log_mel_matches_librosa():
    waveform = np.pad(synthesise_voice(3, 16000), (0, 1234))
    power = librosa.feature.melspectrogram(
        y=waveform, sr=16000, n_fft=400, hop_length=160, n_mels=80, pad_mode="reflect"
    )
    expected = librosa.power_to_db(power[:, :-1], top_db=80) / 40 + 1
    np.testing.assert_allclose(compute_log_mel(waveform), expected, atol=1e-4)


def test_last_layer_matches_unmodified_model_on_30_seconds(model_file):
    import onnx
    import onnxruntime

    levels = compute_log_mel(synthesise_voice(30, 16000))
    [[expected]] = onnxruntime.InferenceSession(model_file).run(None, {"input_features": levels[None]})
    weights = {
        tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in onnx.load(model_file).graph.initializer
    }
    last = whisper_model.load_encoder().compute_layers(levels)[-1]
    standardised = (last - last.mean(axis=1, keepdims=True)) / np.sqrt(last.var(axis=1, keepdims=True) + 1e-5)
    actual = standardised * weights["layer_norm.weight"] + weights["layer_norm.bias"]
    assert compute_relative_error(actual, expected).max() < 1e-3


def test_column_is_mean_of_one_unit_of_one_layer(model_file):
    layers = whisper_model.load_encoder().compute_layers(compute_log_mel(UTTERANCE))
    actual = dict(zip(whisper.COLUMNS, compute_whisper_features(UTTERANCE, 16000), strict=True))
    assert layers.shape == (6, 25, 512) and len(actual) == 3072
    assert [actual["layer1_0"], actual["layer4_7"]] == pytest.approx(
        layers[[0, 3], :, [0, 7]].mean(1), rel=1e-4
    )


def test_clip_over_30_seconds_is_encoded_in_equal_chunks(model_file):
    low, high = synthesise_voice(15.5, 16000, pitch=100), synthesise_voice(15.5, 16000, pitch=300)
    halves = [compute_whisper_features(half, 16000) for half in (low, high)]
    assert (
        compute_relative_error(compute_whisper_features(np.append(low, high), 16000), np.mean(halves, axis=0))
        < 1e-5
    )


@pytest.mark.parametrize("waveform", [[0.5], UTTERANCE[:170], UTTERANCE[:490], np.zeros(800)], ids=len)
def test_shortest_signals_give_finite_features(waveform, model_file):
    assert np.isfinite(compute_whisper_features(waveform, 16000)).all()


def test_features_are_independent_of_sample_rate(model_file):
    waveform = synthesise_voice(0.5, 48000)
    resampled = soxr.resample(waveform, 48000, 22050)
    assert (
        compute_relative_error(
            compute_whisper_features(resampled, 22050), compute_whisper_features(waveform, 48000)
        )
        < 0.01
    )


def test_contours_match_their_definition(model_file):
    waveform = np.pad(synthesise_voice(0.5, 16000), (4000, 480))
    layers = whisper_model.load_encoder(whisper_model.SMALL_MIDDLE).compute_layers(compute_log_mel(waveform))
    actual = dict(
        zip(whisper.CONTOUR_COLUMNS, whisper.compute_whisper_contours(waveform, 16000), strict=True)
    )
    rms = librosa.feature.rms(y=waveform, frame_length=320, hop_length=320, center=False)[0]
    weights = np.convolve(rms, np.ones(5), "same") / np.convolve(rms, np.ones(5), "same").sum()
    position, unit = weights.cumsum() - weights / 2, layers[2:4, :, 7]
    expected = {"mean": unit.mean(), "std": unit.std(axis=1).mean(), "weighted": (unit @ weights).mean()}
    expected["slope"] = (unit @ (weights * np.cos(np.pi * position))).mean()
    expected["curvature"] = (unit @ (weights * np.cos(2 * np.pi * position))).mean()
    assert {name: actual[f"{name}_layers6_7_7"] for name in expected} == pytest.approx(expected, abs=1e-3)
    for short_waveform in ([0.5], UTTERANCE[:490], np.zeros(800)):
        assert np.isfinite(whisper.compute_whisper_contours(short_waveform, 16000)).all()


def test_pooled_layers_hold_the_mean_and_a_weighted_mean_that_ignores_silence(model_file):
    waveform, feature_set = np.pad(synthesise_voice(0.5, 16000), (0, 24_000)), FEATURE_SETS["whisper-tiny"]
    unit = whisper_model.load_encoder(whisper_model.TINY).compute_layers(compute_log_mel(waveform))[1]
    values = dict(zip(feature_set.columns, feature_set.compute(waveform, 16000), strict=True))
    mean, weighted = (
        [values[f"{name}_layer2_{index}"] for index in range(384)] for name in ("mean", "weighted")
    )
    np.testing.assert_allclose(mean, unit.mean(axis=0), atol=1e-5)
    speech_mean = unit[:25].mean(axis=0)
    assert np.linalg.norm(weighted - speech_mean) < np.linalg.norm(mean - speech_mean) / 3


def test_local_model_matches_downloaded_model(model_file, clips, tmp_path, monkeypatch):
    downloaded, identity = (
        extract(clips, FEATURE_SETS["whisper"], jobs=2),
        FEATURE_SETS["whisper"].get_version(),
    )
    (tmp_path / "encoder_model.onnx").write_bytes(model_file.read_bytes())
    monkeypatch.setenv("EARBENCH_WHISPER", str(tmp_path))
    monkeypatch.setenv("EARBENCH_CACHE", str(tmp_path / "another"))
    assert (
        whisper_model.find_model_file().parent == tmp_path
        and FEATURE_SETS["whisper"].get_version() == identity
    )
    np.testing.assert_array_equal(extract(clips, FEATURE_SETS["whisper"], jobs=1), downloaded)


@pytest.mark.parametrize("content", [b"", b"version https://git-lfs.github.com/spec/v1", "half"])
def test_damaged_model_is_rejected(content, model_file, clips, tmp_path, monkeypatch):
    damaged = tmp_path / "encoder_model.onnx"
    damaged.write_bytes(model_file.read_bytes()[:1_000_000] if content == "half" else content)
    monkeypatch.setenv("EARBENCH_WHISPER", str(tmp_path))
    with pytest.raises(EngineError, match=r"^\S+encoder_model\.onnx is damaged.* Replace it"):
        extract(clips, FEATURE_SETS["whisper"], jobs=1)


def test_directory_without_model_is_rejected(tmp_path, monkeypatch):
    import_optional("onnxruntime")
    monkeypatch.setenv("EARBENCH_WHISPER", str(tmp_path))
    with pytest.raises(EngineError, match=r"holds no encoder_model\.onnx\. Put"):
        FEATURE_SETS["whisper"].get_version()


def test_offline_error_suggests_a_local_model(tmp_path, monkeypatch):
    import_optional("onnxruntime")
    monkeypatch.delenv("EARBENCH_WHISPER", raising=False)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(EngineError, match=r"could not be downloaded.* set EARBENCH_WHISPER"):
        FEATURE_SETS["whisper"].get_version()


def test_missing_extra_error_gives_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(EngineError, match=r'pip install "\.\[neural\]"'):
        FEATURE_SETS["whisper"].get_version()


# Prints the variable's value at the moment when onnxruntime is first imported.
IMPORT_HOOK = """
import os, sys
def stop_at_import(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        sys.exit(print(os.environ.get("ORT_DISABLE_TELEMETRY")))
sys.addaudithook(stop_at_import)
"""


@pytest.mark.parametrize(
    "code",
    [
        "from ser_engine.features.whisper_model import Encoder; Encoder(None)",
        # The vocoder is not called before the import, so an empty module replaces it.
        "sys.modules['pyworld'] = type(sys)('pyworld')\n"
        "from stimuli.make_demo_voices import synthesise_sentences; synthesise_sentences('')",
    ],
    ids=["whisper", "stimuli"],
)
def test_telemetry_is_disabled_before_onnxruntime_is_imported(code):
    import_optional("onnxruntime")
    environment = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    output = subprocess.check_output([sys.executable, "-c", IMPORT_HOOK + code], env=environment, cwd=ROOT)
    assert output.strip() == b"1"
