"""The MFCC and Whisper features against their baselines, and the cost of a first run.

python -m benchmarks.features [CORPUS]
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.measuring import extract_uncached, measure_seconds, use_empty_cache
from listening_app.workflows.corpora import open_corpus
from ser_engine.audio import read_audio
from ser_engine.features import mfcc, spectra, whisper, whisper_model
from ser_engine.features.waveform import resample_waveform
from tests.ser_engine.features import librosa_mfcc
from tests.support import run_earbench

WHISPER_SAMPLE_SIZE = 6


def compare_functions(name, ours, baseline, recordings, best_of):
    ours(*recordings[0]), baseline(*recordings[0])
    first, second = (
        measure_seconds(lambda f=function: [f(*recording) for recording in recordings], best_of=best_of)
        for function in (ours, baseline)
    )
    return name, first, second


def compare_mfcc_from_files(clips):
    """Time extraction from files. Unlike the baseline, it also verifies checksums and fills the cache."""
    ours = measure_seconds(lambda: extract_uncached(clips, "mfcc", jobs=1), best_of=2)
    baseline = measure_seconds(
        lambda: [librosa_mfcc.compute_reference_statistics(*read_audio(path)) for path in clips["path"]],
        best_of=2,
    )
    return "MFCC statistics from files / librosa", ours, baseline


def create_padded_whisper():
    """Return a feature function on the unmodified encoder, which accepts only 30 s of input."""
    import onnxruntime  # After ser_engine, which disables its telemetry.

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(whisper_model.find_model_file(), options)

    def compute_features(samples, rate):
        recording = resample_waveform(samples, rate, spectra.RATE)[: whisper.MAX_CHUNK_SAMPLES]
        levels = whisper.compute_log_mel(np.pad(recording, (0, whisper.MAX_CHUNK_SAMPLES - len(recording))))
        return session.run(None, {"input_features": levels[None]})[0].mean(axis=1)

    return compute_features


def time_commands(source, directory):
    """Yield the wall time of whole commands, on all cores."""

    def time_command(*arguments):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(directory / "compiled")}
        arguments = [*arguments, "--out", directory / "out.csv", "--overwrite"]
        return measure_seconds(lambda: run_earbench(*arguments, env=environment), clock=time.perf_counter)

    for name in ("auditory", "mfcc"):
        with use_empty_cache():
            yield f"features --set {name}, first use", time_command("features", source, "--set", name)
        with use_empty_cache():
            for state in ("compiled", "cached"):
                yield f"features --set {name}, {state}", time_command("features", source, "--set", name)
    with use_empty_cache():
        yield "evaluate --system whisper", time_command("evaluate", source, "--system", "whisper")


def main(source="../shared/emodb"):
    clips = open_corpus(source).clips
    recordings = list(map(read_audio, clips["path"]))
    subset = list(map(read_audio, clips["path"].sample(WHISPER_SAMPLE_SIZE, random_state=0)))
    comparisons = [
        compare_functions(
            "MFCC statistics / librosa",
            mfcc.compute_mfcc_statistics,
            librosa_mfcc.compute_reference_statistics,
            recordings,
            2,
        ),
        compare_mfcc_from_files(clips),
        compare_functions(
            "MFCC frames / librosa",
            mfcc.compute_mfcc_frames,
            librosa_mfcc.compute_reference_frames,
            recordings,
            2,
        ),
        compare_functions(
            f"Whisper, {len(subset)} clips / padded",
            whisper.compute_whisper_features,
            create_padded_whisper(),
            subset,
            1,
        ),
    ]
    print(f"{'CPU seconds, one core':42}{'ours':>8}{'base':>8}{'ratio':>8}")
    for name, ours, baseline in comparisons:
        print(f"{name:42}{ours:8.2f}{baseline:8.2f}{baseline / ours:8.1f}")
    with tempfile.TemporaryDirectory() as directory:
        for name, seconds in time_commands(source, Path(directory)):
            print(f"{name:42}{seconds:8.1f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
