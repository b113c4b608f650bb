"""Speed of the conditions against audiomentations and SciPy, and the memory of a large `init`.

    python -m benchmarks.conditions [CORPUS [CLIP_COUNT]]

Noise and filters are timed against plain SciPy, and against audiomentations if it can be imported. The
study has CLIP_COUNT clips (7,000) in four conditions, and needs 4 GB of temporary disk space. Exits with
status 1 if a ratio or the memory misses its target.
"""

import subprocess
import sys
import tempfile
import time
from functools import partial
from importlib.util import find_spec
from itertools import cycle, islice, pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
from scipy import fft, signal

from benchmarks.measuring import measure_peak_megabytes, measure_seconds
from listening_app.workflows.corpora import open_corpus
from ser_engine import conditions
from ser_engine.audio import read_audio

MIN_RATIO = 2
MAX_MEGABYTES = 1000
TIMED_CLIP_COUNT = 100
STUDY_CONDITIONS = ("clean", "noise:snr=0", "lowpass:hz=500", "vocoder:channels=8")

rng = np.random.default_rng(0)


def add_generated_noise(samples, rate, spectrum):
    noise = conditions.generate_noise(len(samples), rate, spectrum=spectrum, rng=rng)
    return conditions.add_noise(samples, rate, noise, snr=0)


def match_rms(samples, reference):
    return samples * np.sqrt(np.mean(reference**2) / np.mean(samples**2))


def add_scipy_noise(samples, _rate, spectrum):
    noise = rng.standard_normal(len(samples))
    if spectrum == "pink":
        coefficients = fft.rfft(noise)
        noise = fft.irfft(coefficients / np.sqrt(np.arange(1, len(coefficients) + 1)), len(samples))
    return match_rms(samples + match_rms(noise, samples), samples)


def apply_scipy_filter(samples, rate, hz, kind):
    return match_rms(signal.sosfiltfilt(signal.butter(4, hz, kind, fs=rate, output="sos"), samples), samples)


def apply_scipy_vocoder(samples, rate):
    """Use rectified envelopes, which are faster than Hilbert envelopes at the full rate."""
    smoothing, output = signal.butter(2, 160, fs=rate, output="sos"), 0
    for edges in pairwise(conditions.compute_band_edges(8)):
        bandpass = partial(signal.sosfiltfilt, signal.butter(3, edges, "bandpass", fs=rate, output="sos"))
        band = bandpass(samples)
        envelope = np.maximum(signal.sosfiltfilt(smoothing, np.abs(band)), 0)
        output += match_rms(bandpass(envelope * rng.standard_normal(len(samples))), band)
    return match_rms(output, samples)


def list_contenders():
    """Return, by condition, our function and its baselines by name. Each takes ``(samples, rate)``."""
    contenders = {
        f"{spectrum} noise": (
            partial(add_generated_noise, spectrum=spectrum),
            {"SciPy": partial(add_scipy_noise, spectrum=spectrum)},
        )
        for spectrum in ("pink", "white")
    }
    for kind, function, hz in [
        ("lowpass", conditions.apply_lowpass, 500),
        ("highpass", conditions.apply_highpass, 2000),
    ]:
        contenders[kind] = partial(function, hz=hz), {"SciPy": partial(apply_scipy_filter, hz=hz, kind=kind)}
    contenders["vocoder"] = (
        partial(conditions.apply_vocoder, channels=8, rng=rng),
        {"SciPy": apply_scipy_vocoder},
    )
    if find_spec("audiomentations"):
        import audiomentations

        snr = {"min_snr_db": 0, "max_snr_db": 0, "p": 1}
        slope = {"min_rolloff": 48, "max_rolloff": 48, "zero_phase": True, "p": 1}
        for name, transform in {
            "pink noise": audiomentations.AddColorNoise(min_f_decay=-3.01, max_f_decay=-3.01, **snr),
            "white noise": audiomentations.AddGaussianSNR(**snr),
            "lowpass": audiomentations.LowPassFilter(500, 500, **slope),
            "highpass": audiomentations.HighPassFilter(2000, 2000, **slope),
        }.items():
            contenders[name][1]["audiomentations"] = transform
    return contenders


def compare_speed(clips):
    """Print each ratio. Return the lowest, taking audiomentations over SciPy where both were timed."""
    recordings = [read_audio(path) for path in clips["path"][:TIMED_CLIP_COUNT]]

    def measure_milliseconds(function):
        seconds = measure_seconds(lambda: sum(len(function(*audio)) for audio in recordings), best_of=5)
        return 1000 * seconds / len(recordings)

    ratios = {}
    for name, (function, baselines) in list_contenders().items():
        ours = measure_milliseconds(function)
        for library, baseline in baselines.items():
            ratios[name] = measure_milliseconds(baseline) / ours
            print(f"{name:12}{ours:6.2f} ms per clip, {ratios[name]:4.1f} times as fast as {library}")
    return min(ratios.values())


def write_large_corpus(clips, clip_count, directory):
    """Write `clip_count` copies of `clips`, with one gain and one set of speakers per repetition."""
    rows = []
    for index, clip in enumerate(islice(cycle(clips.itertuples()), clip_count)):
        samples, rate = read_audio(clip.path)
        repetition = index // len(clips)
        soundfile.write(directory / f"{index}.wav", samples * 0.99 ** (repetition + 1), rate)
        rows.append((f"{index}.wav", clip.emotion, f"{clip.speaker}-{repetition}"))
    pd.DataFrame(rows, columns=["path", "emotion", "speaker"]).to_csv(directory / "manifest.csv", index=False)


def measure_init_megabytes(clips, clip_count):
    with tempfile.TemporaryDirectory() as directory:
        write_large_corpus(clips, clip_count, Path(directory))
        command = [sys.executable, "-m", "listening_app", "init", f"{directory}/study", "--lists", "all"]
        command += ["--corpus", f"{directory}/manifest.csv"]
        command += [f"--condition={condition}" for condition in STUDY_CONDITIONS]
        start = time.perf_counter()
        run_init = partial(subprocess.run, command, check=True, capture_output=True)
        megabytes = measure_peak_megabytes(run_init, children_only=True)
        seconds = time.perf_counter() - start
    design = f"{clip_count:,} clips × {len(STUDY_CONDITIONS)} conditions"
    print(f"init, {design}: {seconds:.0f} s, {megabytes:.0f} MB (under {MAX_MEGABYTES})")
    return megabytes


def main(source="../shared/emodb", clip_count="7000"):
    clips = open_corpus(source).clips
    ratio = compare_speed(clips)
    return measure_init_megabytes(clips, int(clip_count)) >= MAX_MEGABYTES or ratio < MIN_RATIO


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
