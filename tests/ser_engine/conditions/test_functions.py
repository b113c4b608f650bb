import numpy as np
import pytest
from scipy import signal, stats

from ser_engine import conditions
from ser_engine.errors import EngineError
from tests.acoustics import RATE, compute_greenwood_edges, compute_rms, generate_syllables, measure_snr

SAMPLES = generate_syllables(0, 0.5)


@pytest.mark.parametrize(("spectrum", "slope"), [("white", 0), ("pink", -1)])
def test_noise_is_gaussian_with_the_stated_spectrum(spectrum, slope):
    noise = conditions.generate_noise(10 * RATE + 1, RATE, spectrum=spectrum, rng=0)
    frequencies, power = signal.welch(noise, RATE, nperseg=1024)
    assert noise.shape == (10 * RATE + 1,)
    assert np.polyfit(np.log(frequencies[3:-1]), np.log(power[3:-1]), 1)[0] == pytest.approx(slope, abs=0.02)
    assert stats.kstest(stats.zscore(noise[::40]), "norm").pvalue > 0.01


@pytest.mark.parametrize(
    ("rate", "hz", "sample_count"), [(16_000, 500, 9001), (44_100, 20, 3000), (8000, 3000, 1)]
)
def test_block_filter_equals_one_long_transform(rate, hz, sample_count):
    samples = np.random.default_rng(0).normal(size=sample_count)
    gain = (1 + (np.fft.rfftfreq(2**17, 1 / rate) / hz) ** 18) ** -0.5
    expected = np.fft.irfft(np.fft.rfft(samples, 2**17) * gain)[:sample_count]
    expected *= compute_rms(samples) / compute_rms(expected)
    assert conditions.apply_lowpass(samples, rate, hz=hz) == pytest.approx(expected, abs=2e-3)


def test_snr_is_exact_for_noise_that_correlates_with_the_clip():
    noise = np.random.default_rng(0).normal(size=len(SAMPLES)) + SAMPLES
    assert measure_snr(conditions.add_noise(SAMPLES, RATE, noise, snr=-5), SAMPLES) == pytest.approx(
        -5, abs=1e-3
    )


def test_band_edges_follow_greenwoods_map():
    assert conditions.compute_band_edges(16) == pytest.approx(compute_greenwood_edges(16))


@pytest.mark.parametrize(("envelope_hz", "is_kept"), [(20, False), (160, True)])
def test_envelope_cutoff_decides_whether_a_modulation_survives(envelope_hz, is_kept):
    times = np.arange(RATE) / RATE
    tone = (1 + 0.8 * np.cos(2 * np.pi * 80 * times)) * np.sin(2 * np.pi * 2000 * times)
    vocoded = conditions.apply_vocoder(tone, RATE, channels=4, carrier="sine", envelope_hz=envelope_hz)
    modulation = np.abs(np.fft.rfft(np.abs(signal.hilbert(vocoded))))
    assert 2 * modulation[80] / modulation[0] == pytest.approx(0.8 * is_kept, abs=0.03)


@pytest.mark.parametrize("rate", [15_202, 48_000])
@pytest.mark.parametrize("channels", [1, 64])
@pytest.mark.parametrize("carrier", ["noise", "sine"])
def test_vocoder_at_its_limits(rate, channels, carrier):
    vocoded = conditions.apply_vocoder(SAMPLES[:800], rate, channels=channels, carrier=carrier, rng=0)
    assert vocoded.shape == (800,)
    assert compute_rms(vocoded) == pytest.approx(compute_rms(SAMPLES[:800]), rel=1e-4)


def test_direct_to_reverberant_ratio():
    response = conditions.generate_impulse_response(RATE, rt60=0.5, drr=-6, rng=0)
    assert response[0] ** 2 / np.sum(response[1:] ** 2) == pytest.approx(10**-0.6, rel=1e-4)


@pytest.mark.parametrize("noise_floor", [0, 0.02])
def test_gate_starts_at_speech_onset_and_fades_out(noise_floor):
    samples = np.random.default_rng(0).normal(0, noise_floor, RATE)
    samples[800] = 0.9  # A click is not speech.
    samples[4800:12_800] += 0.5 * (-1) ** np.arange(8000)
    gated = conditions.apply_gate(samples, RATE, ms=250)
    fade = signal.windows.hann(319)[159:]
    assert gated == pytest.approx(samples[4800:8800] * np.r_[np.ones(3840), fade], abs=1e-6)
    assert not conditions.apply_gate(samples, RATE, ms=1000)[RATE - 4800 :].any()


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (conditions.apply_lowpass, {"hz": 8000}, "below the Nyquist frequency, 8000 Hz"),
        (conditions.apply_highpass, {"hz": "500"}, "hz must be a number"),
        (conditions.apply_vocoder, {"channels": 4, "carrier": "saw"}, "one of noise, sine"),
        (conditions.apply_gate, {"ms": 501}, "duration, 500 ms"),
        (conditions.add_noise, {"noise": np.ones(5), "snr": 0}, "length of samples"),
        (conditions.add_noise, {"noise": 0 * SAMPLES, "snr": 0}, "noise is silent"),
        (conditions.add_noise, {"noise": 2 * SAMPLES, "snr": 0}, "copy of samples"),
        (conditions.add_reverb, {"impulse_response": np.zeros(5)}, "result is silent"),
    ],
)
def test_invalid_parameter_is_refused(function, options, message):
    with pytest.raises(EngineError, match=message):
        function(SAMPLES, RATE, **options)
