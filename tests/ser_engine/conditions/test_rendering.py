import re
import sys
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from scipy import signal

from listening_app.workflows.corpora import open_corpus
from ser_engine.conditions import prepare_conditions, rendering
from ser_engine.errors import EngineError
from ser_engine.features import FeatureSet, extract
from tests.acoustics import RATE, compute_rms, measure_snr
from tests.ser_engine.small_corpora import assign_columns, filter_clips

EMOTIONS = ("anger", "fear", "sadness")
# Each speaker and emotion has a tone of its own.
TONE_HZ = 400 + 200 * np.arange(12).reshape(4, len(EMOTIONS))


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    directory, lines = tmp_path_factory.mktemp("pure-tones"), ["path,emotion,speaker"]
    for (speaker, emotion), hz in np.ndenumerate(TONE_HZ):
        tone = (0.1 + 0.3 * emotion) * np.sin(2 * np.pi * hz * np.arange(RATE // 2) / RATE)
        soundfile.write(directory / f"{speaker}{emotion}.wav", tone, RATE)
        lines.append(f"{speaker}{emotion}.wav,{EMOTIONS[emotion]},s{speaker}")
    (directory / "manifest.csv").write_text("\n".join(lines), encoding="utf-8")
    return open_corpus(str(directory), jobs=1)


@pytest.fixture
def write_module(tmp_path, monkeypatch):
    """Write `own_condition.apply`, with the given body, into the working directory."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path)])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(body):
        sys.modules.pop("own_condition", None)
        source = f"import numpy as np\ndef apply(samples, rate, rng):\n    {body}\n"
        (tmp_path / "own_condition.py").write_text(source, encoding="utf-8")

    yield write
    sys.modules.pop("own_condition", None)


def render_all(corpus, *conditions, **options):
    """Return every clip in the last condition."""
    renderer = prepare_conditions(corpus, conditions, **options)[-1]
    rows = corpus.clips[["path", "audio_sha256", "speaker"]].to_numpy()
    return np.array([renderer.render(*row)[0] for row in rows], dtype=float)


def recover_noise(corpus, condition):
    """Return each clip's masker. At −60 dB the clip itself is negligible."""
    return render_all(corpus, condition.replace("noise", "noise:snr=-60", 1))


@pytest.mark.parametrize(
    "condition", ["noise:snr=0", "noise:snr=0:type=babble", "reverb:rt60=0.1+vocoder:channels=4"]
)
def test_stimulus_depends_on_the_seed_but_not_on_order_or_other_conditions(corpus, condition):
    expected = render_all(corpus, condition)
    reordered = replace(corpus, clips=corpus.clips[::-1])
    assert np.array_equal(render_all(reordered, "noise:snr=5", "clean", condition)[::-1], expected)
    assert (render_all(corpus, condition, seed=1) != expected).any(axis=1).all()


def test_each_clip_has_its_own_noise(corpus):
    correlations = np.corrcoef(recover_noise(corpus, "noise:type=white"))
    assert np.abs(correlations - np.eye(len(correlations))).max() < 0.06


def test_babble_lacks_the_own_speaker_and_holds_each_emotion_equally(corpus):
    noise = recover_noise(corpus, "noise:type=babble")
    frequencies, power = signal.welch(noise, RATE, nperseg=400)
    shares = power[:, np.searchsorted(frequencies, TONE_HZ)]  # Clips × speakers × emotions.
    shares /= shares.sum(axis=(1, 2), keepdims=True)
    assert shares[np.arange(12), np.arange(12) // 3].max() < 0.002
    assert shares.sum(axis=1).mean(axis=0) == pytest.approx([1 / 3] * 3, abs=0.07)


def test_babble_is_independent_of_the_clips_own_emotion(corpus):
    emotions = corpus.clips["emotion"].tolist()
    relabelled = assign_columns(corpus, emotion=[*emotions[1:3], emotions[0], *emotions[3:]])  # Speaker s0.
    stimuli = [render_all(version, "noise:snr=0:type=babble")[:3] for version in (corpus, relabelled)]
    assert np.array_equal(*stimuli)


def test_speech_shaped_noise_has_the_corpus_spectrum(corpus):
    frequencies, power = signal.welch(recover_noise(corpus, "noise:type=speech"), RATE, nperseg=2000)
    shares = [power[:, np.abs(frequencies - hz) < 50].sum() / power.sum() for hz in TONE_HZ.flat]
    assert shares == pytest.approx([1 / 12] * 12, rel=0.25)


def test_noise_file_is_resampled_and_identified_by_its_audio(corpus, tmp_path):
    for name in ("a.wav", "b+c,d.flac"):
        tone = np.int16(9000 * np.sin(2 * np.pi * 5003 * np.arange(44_100) / 44_100))
        soundfile.write(tmp_path / name, tone, 44_100)
    stimuli = render_all(corpus, f"noise:snr=3:file={tmp_path / 'a.wav'}")
    assert np.array_equal(stimuli, render_all(corpus, f"noise:snr=3:file={tmp_path / 'b+c,d.flac'}"))
    assert measure_snr(stimuli[0], render_all(corpus, "clean")[0]) == pytest.approx(3, abs=0.05)
    assert 4990 < 2 * (2000 + np.abs(np.fft.rfft(stimuli[0]))[2000:].argmax()) < 5010


def test_measured_response_is_convolved(corpus, tmp_path):
    response = np.bincount([10, 900], [0.5, -0.25])
    soundfile.write(tmp_path / "hall.wav", response, RATE)
    clean = render_all(corpus, "clean")[0]
    expected = np.convolve(clean, response)
    expected *= compute_rms(clean) / compute_rms(expected)
    assert render_all(corpus, f"reverb:file={tmp_path / 'hall.wav'}")[0] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("lowpass:hz=9000", "Nyquist frequency, 8000 Hz"),
        ("gate:ms=600", "duration, 500 ms"),
        ("gate:ms=100+gate:ms=200", "duration, 100 ms"),
        ("noise:snr=0:file=missing.wav", "missing.wav cannot be opened"),
        ("noise:snr=0:file=short.wav", "lasts 0.40 s, but the stimulus lasts 0.50 s"),
        ("reverb:rt60=10+reverb:rt60=2+noise:snr=0:file=pause.wav", "the stimulus lasts 12.50 s"),
        ("noise:snr=0:file=pause.wav", "is silent for 10.60 s"),
        ("reverb:file=pause.wav", "the limit for an impulse response is 10 s"),
        ("absent_module:apply", "no module absent_module"),
        ("math:pi", "must be a function"),
    ],
)
def test_unsuitable_condition_is_refused_before_rendering(corpus, write_module, condition, message):
    noise = np.tile([0.5, -0.5], RATE // 5)
    soundfile.write("short.wav", noise, RATE)
    soundfile.write("pause.wav", np.pad(noise, (0, 11 * RATE - len(noise))), RATE)
    with pytest.raises(EngineError, match=re.escape(message)):
        prepare_conditions(corpus, ["clean", condition])


def test_one_clip_with_a_low_rate_is_named(corpus, tmp_path):
    soundfile.write(tmp_path / "phone.wav", np.zeros(4000), 8000)
    paths = corpus.clips["path"].mask(corpus.clips.index == 5, str(tmp_path / "phone.wav"))
    with pytest.raises(EngineError, match=r"phone\.wav. The vocoder's highest band edge must be below"):
        prepare_conditions(assign_columns(corpus, path=paths), "vocoder:channels=8")


def test_babble_needs_other_known_speakers_of_each_emotion(corpus):
    with pytest.raises(EngineError, match="speakers are unknown"):
        prepare_conditions(assign_columns(corpus, speaker=""), "noise:snr=0:type=babble")
    with pytest.raises(EngineError, match="fear has one"):
        prepare_conditions(
            filter_clips(corpus, "emotion != 'fear' or speaker == 's0'"), "noise:snr=0:type=babble"
        )


def test_too_many_stimuli_are_refused(corpus):
    large = replace(
        corpus, clips=corpus.clips.sample(rendering.MAX_STIMULI // 50 + 1, replace=True, random_state=0)
    )
    with pytest.raises(EngineError, match="the limit is 500,000"):
        prepare_conditions(large, f"noise:snr={','.join(map(str, range(50)))}")


def test_user_function_is_chained_and_its_rms_restored(corpus, write_module):
    write_module("return 7 * np.abs(samples)")
    expected = np.abs(render_all(corpus, "clean"))[:, ::-1]
    assert render_all(corpus, "own_condition:apply+reverse") == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return samples / {}['a']", r"own_condition\.py, line 3, with KeyError"),
        ("return None", "expected real samples"),
        ("return samples, rate", "expected real samples"),
        ("return samples[:5]", "expected 0.05 to"),
        ("return samples * np.nan", "NaN"),
        ("return samples * 0", "silent"),
        ("return samples + np.random.default_rng().random()", "two different results"),
    ],
)
def test_invalid_user_function_is_refused(corpus, write_module, body, message):
    write_module(body)
    with pytest.raises(EngineError, match=message):
        prepare_conditions(corpus, "own_condition:apply")


def take_excerpt(samples, _rate):
    take_excerpt.call_count += 1
    return samples[1000:1010]


def test_cached_features_are_those_of_the_stimulus(corpus, write_module, tmp_path, monkeypatch):
    monkeypatch.setenv("EARBENCH_CACHE", str(tmp_path / "cache"))
    feature_set = FeatureSet.from_function(take_excerpt, version="1")

    def count_computed(condition, corpus=corpus, seed=0):
        take_excerpt.call_count = 0
        renderer = condition and prepare_conditions(corpus, condition, seed=seed)[0]
        features = extract(corpus.clips[:2], feature_set, condition=renderer, jobs=1)
        assert np.array_equal(features, render_all(corpus, condition or "clean", seed=seed)[:2, 1000:1010])
        return take_excerpt.call_count

    assert [count_computed(None), count_computed("clean")] == [2, 0]
    assert [count_computed("noise:snr=0", seed=seed) for seed in (0, 1, 0)] == [2, 2, 0]
    versions = (corpus, filter_clips(corpus, "speaker != 's3'"), corpus)
    assert [count_computed("noise:snr=0:type=babble", version) for version in versions] == [2, 2, 0]
    for seed, expected in [(0, 2), (1, 2), (0, 0)]:
        soundfile.write("cafe.wav", np.random.default_rng(seed).uniform(-1, 1, RATE), RATE)
        assert count_computed("noise:snr=0:file=cafe.wav") == expected
        write_module(f"return samples + {seed + 1}")
        assert count_computed("own_condition:apply") == expected


def test_worker_processes_render_the_same_stimuli(corpus, write_module):
    write_module("return samples * rng.random(len(samples))")
    condition = "own_condition:apply+noise:snr=0:type=speech"
    [renderer] = prepare_conditions(corpus, condition)
    descriptions, feature_set = set(), FeatureSet.from_function(lambda samples, _rate: samples)
    features = extract(
        corpus.clips,
        feature_set,
        condition=renderer,
        jobs=2,
        progress=lambda text, *_: descriptions.add(text),
    )
    assert np.array_equal(features, render_all(corpus, condition))
    assert not any("one core" in description for description in descriptions)
