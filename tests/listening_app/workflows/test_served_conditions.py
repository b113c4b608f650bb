"""Measure each condition on the bytes that a real server sends."""

import io
from collections import defaultdict
from itertools import pairwise
from urllib.parse import urljoin

import numpy as np
import pytest
import requests
import soundfile

from listening_app.workflows.init import init_study
from tests import acoustics
from tests.acoustics import RATE, compute_rms, convert_to_decibels
from tests.studies import Server, query_database

NOISE_TYPES = ("pink", "white", "speech", "babble")
CONDITIONS = [
    "clean",
    f"noise:snr=10,-5:type={','.join(NOISE_TYPES)}",
    "lowpass:hz=500",
    "highpass:hz=2000",
    "vocoder:channels=4,8:carrier=noise,sine",
    "reverb:rt60=0.4,1.2",
    "gate:ms=250",
    "reverse",
]


@pytest.fixture(scope="module")
def source_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("syllables")
    lines = ["path,emotion,speaker"]
    for index in range(6):
        soundfile.write(directory / f"c{index}.wav", acoustics.generate_syllables(index, 3), RATE)
        lines.append(f"c{index}.wav,{['anger', 'fear'][index % 2]},s{index // 2}")
    (directory / "manifest.csv").write_text("\n".join(lines), encoding="utf-8")
    return directory


@pytest.fixture(scope="module")
def served(source_directory, tmp_path_factory):
    """By condition, the served samples and the source clip, for each of two clips."""
    study = tmp_path_factory.mktemp("served") / "study"
    result = init_study(study, str(source_directory), clips="2", conditions=CONDITIONS)
    server, pairs = Server(study), defaultdict(list)
    sql = """SELECT name, condition FROM trials JOIN clips ON clips.id = clip_id
             JOIN listeners ON listeners.id = listener_id WHERE code = ? ORDER BY position"""
    try:
        for _ in result.conditions:
            listener = server.enrol_listener()
            rows = query_database(study, sql, listener["code"])
            for trial, (name, condition) in zip(listener["trials"], rows, strict=True):
                content = requests.get(urljoin(server.url, trial["audio"])).content
                files = io.BytesIO(content), source_directory / f"{name}.wav"
                pairs[condition].append([soundfile.read(file)[0] for file in files])
    finally:
        server.kill()
    assert {condition: len(pair) for condition, pair in pairs.items()} == dict.fromkeys(result.conditions, 2)
    return dict(pairs)


def measure_gain(served):
    stimulus, clean = served["clean"][0]
    return compute_rms(stimulus) / compute_rms(clean)


def test_gain_is_the_largest_at_which_nothing_clips(source_directory, tmp_path):
    result = init_study(tmp_path / "study", str(source_directory), conditions=["vocoder:channels=4"])
    stimuli = [soundfile.read(path, dtype="int16")[0] for path in (tmp_path / "study" / "clips").iterdir()]
    assert result.gain < 1
    assert sum(np.isin(stimulus, [-32768, 32767]).sum() for stimulus in stimuli) == 1


def test_quiet_stimuli_are_not_amplified(tone_corpus, tmp_path):
    assert init_study(tmp_path / "study", str(tone_corpus), clips="7", conditions=["reverse"]).gain == 1


def test_all_conditions_but_gate_have_the_clips_rms_times_one_gain(served):
    gain = measure_gain(served)
    assert gain < 1
    for condition in served.keys() - {"gate:ms=250"}:
        for stimulus, clean in served[condition]:
            assert compute_rms(stimulus) == pytest.approx(gain * compute_rms(clean), rel=1e-3), condition


@pytest.mark.parametrize("snr", [10, -5])
@pytest.mark.parametrize("noise_type", NOISE_TYPES)
def test_snr(served, noise_type, snr):
    measured = [acoustics.measure_snr(*pair) for pair in served[f"noise:snr={snr}:type={noise_type}"]]
    assert measured == pytest.approx([snr, snr], abs=0.2)


@pytest.mark.parametrize(
    ("condition", "cutoff", "octave"), [("lowpass:hz=500", 500, 2), ("highpass:hz=2000", 2000, 0.5)]
)
def test_filter_cutoff_slope_and_phase(served, condition, cutoff, octave):
    for pair in served[condition]:
        frequencies, transfer = acoustics.measure_transfer(*pair)
        hz = cutoff * octave ** np.array([-1.0, 0, 1])
        passband, at_cutoff, stopband = np.interp(hz, frequencies, convert_to_decibels(np.abs(transfer)))
        assert at_cutoff - passband == pytest.approx(-3, abs=0.3)
        assert at_cutoff - stopband >= 48
        assert np.abs(np.angle(transfer[np.abs(transfer) > np.abs(transfer).max() / 2])).max() < 0.05


@pytest.mark.parametrize("rt60", [0.4, 1.2])
def test_rt60_and_direct_to_reverberant_ratio(served, rt60):
    for pair in served[f"reverb:rt60={rt60}"]:
        response = acoustics.recover_response(*pair)
        assert acoustics.measure_rt60(response) == pytest.approx(rt60, rel=0.1)
        assert convert_to_decibels(response[0] / np.linalg.norm(response[1:])) == pytest.approx(0, abs=0.2)


@pytest.mark.parametrize("channels", [4, 8])
@pytest.mark.parametrize("carrier", ["noise", "sine"])
def test_vocoder_keeps_band_envelopes_and_levels_but_not_fine_structure(served, channels, carrier):
    for stimulus, clean in served[f"vocoder:channels={channels}:carrier={carrier}"]:
        level_changes = []
        for edges in pairwise(acoustics.compute_greenwood_edges(channels)):
            bands = [acoustics.filter_band(samples, *edges) for samples in (stimulus, clean)]
            assert np.corrcoef([acoustics.measure_envelope(band) for band in bands])[0, 1] > 0.85
            assert abs(np.corrcoef(bands)[0, 1]) < 0.25
            level_changes.append(convert_to_decibels(compute_rms(bands[0]) / compute_rms(bands[1])))
        assert np.ptp(level_changes) < 1.5


def test_gate_is_an_excerpt_at_the_clips_level(served):
    for stimulus, clean in served["gate:ms=250"]:
        assert len(stimulus) == RATE // 4
        excerpts = [clean[start : start + 3840] for start in range(0, RATE // 2, 160)]
        assert min(np.abs(stimulus[:3840] - measure_gain(served) * part).max() for part in excerpts) < 1e-4


def test_reverse(served):
    for stimulus, clean in served["reverse"]:
        assert stimulus == pytest.approx(measure_gain(served) * clean[::-1], abs=1e-4)
