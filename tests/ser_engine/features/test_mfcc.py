import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given
from hypothesis import strategies as st

from ser_engine.features import FEATURE_SETS
from ser_engine.features.mfcc import compute_mfcc_frames, compute_mfcc_statistics
from tests.ser_engine.features.librosa_mfcc import compute_reference_frames, compute_reference_statistics
from tests.ser_engine.features.signals import synthesise_voice
from tests.support import get_shared_path

SIGNALS = {
    "several blocks": (synthesise_voice(6, 16000), 16000),
    "short": (synthesise_voice(0.05, 16000), 16000),
    "half silent": (np.pad(synthesise_voice(0.5, 16000), 4000), 16000),
    "8 kHz": (synthesise_voice(1, 8000), 8000),
    "44.1 kHz": (synthesise_voice(1, 44100), 44100),
}


@pytest.mark.parametrize("name", [*SIGNALS, "speech"])
def test_features_match_librosa(name):
    audio = SIGNALS.get(name) or soundfile.read(get_shared_path("emodb/audio/03a01Fa.flac"), dtype="float32")
    np.testing.assert_allclose(
        compute_mfcc_statistics(*audio), compute_reference_statistics(*audio), atol=2e-3
    )
    np.testing.assert_allclose(compute_mfcc_frames(*audio), compute_reference_frames(*audio), atol=2e-3)


def test_columns_name_their_values():
    actual = dict(zip(FEATURE_SETS["mfcc"].columns, compute_mfcc_statistics(*SIGNALS["8 kHz"]), strict=True))
    frames = dict(zip(FEATURE_SETS["frames"].columns, compute_mfcc_frames(*SIGNALS["8 kHz"]).T, strict=True))
    track = frames["mfcc_3"]
    expected = [np.median(track), track.max(), track.std(), np.ptp(track)]
    assert [actual[name] for name in ("median_3", "maximum_3", "std_3", "range_3")] == pytest.approx(expected)


def test_features_are_independent_of_sample_rate():
    audio = synthesise_voice(1, 48000)
    resampled = soxr.resample(audio, 48000, 22050)
    np.testing.assert_allclose(
        compute_mfcc_statistics(resampled, 22050), compute_mfcc_statistics(audio, 48000), atol=0.3
    )


@given(st.integers(1, 2000), st.integers(0, 2000), st.sampled_from([0, 1e-9, 1]), st.integers(4000, 96000))
def test_short_faint_and_silent_signals_give_finite_features(length, silence, level, rate):
    audio = np.pad(level * np.random.default_rng(0).uniform(-1, 1, length), (0, silence))
    statistics, frames = compute_mfcc_statistics(audio, rate), compute_mfcc_frames(audio, rate)
    assert statistics.shape == (117,) and np.isfinite(statistics).all()
    assert frames.shape[1] == 39 and np.isfinite(frames).all()
