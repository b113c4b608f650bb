"""Feature time and `speaker-out` memory on a corpus ten times as large, made by perturbing clips.

    python -m benchmarks.large_corpus [CORPUS]

Memory is that of all processes while the papers' five systems label two speakers on two cores: further
folds would run after these. Exits with status 1 if it exceeds the limit.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
import soxr

from benchmarks.measuring import measure_peak_megabytes, measure_seconds, use_empty_cache
from listening_app.workflows.corpora import open_corpus
from ser_engine.audio import read_audio
from ser_engine.evaluation import evaluate
from ser_engine.features import FEATURE_SETS, extract
from ser_engine.systems import PAPER_SYSTEMS

COPY_COUNT = 10
MAX_MEGABYTES = 4000
SET_NAMES = ("auditory", "mfcc", "frames")


def create_perturbed_corpus(clips, directory):
    """Write copies of each clip with a random speed and gain, plus faint noise, and open them."""
    rng, rows = np.random.default_rng(0), []
    for path, emotion, speaker in clips[["path", "emotion", "speaker"]].to_numpy():
        samples, rate = read_audio(path)
        for _ in range(COPY_COUNT):
            copy = soxr.resample(samples, rate, rate * rng.uniform(0.92, 1.08)) * rng.uniform(0.4, 0.7)
            rows.append({"path": f"{len(rows)}{Path(path).suffix}", "emotion": emotion, "speaker": speaker})
            soundfile.write(directory / rows[-1]["path"], copy + rng.normal(0, 3e-4, len(copy)), rate)
    pd.DataFrame(rows).to_csv(directory / "manifest.csv", index=False)
    return open_corpus(str(directory))


def measure_feature_seconds(clips):
    """Return each set's CPU time. The built-in sets run in threads, so this process accounts for all."""
    return [
        measure_seconds(lambda feature_set=FEATURE_SETS[name]: extract(clips, feature_set, jobs=2))
        for name in SET_NAMES
    ]


def main(source="../shared/emodb"):
    clips = open_corpus(source).clips
    with use_empty_cache():
        measure_feature_seconds(clips[:2])  # Warm up imports and compilation.
    with tempfile.TemporaryDirectory() as directory, use_empty_cache():
        corpus = create_perturbed_corpus(clips, Path(directory))
        small, large = measure_feature_seconds(clips), measure_feature_seconds(corpus.clips)
        # The speakers with the fewest clips leave the largest training parts.
        speakers = corpus.clips["speaker"].value_counts().index[-2:]
        test_clips = corpus.clips["clip"][corpus.clips["speaker"].isin(speakers)].tolist()
        results = evaluate(corpus, PAPER_SYSTEMS, only_clips=test_clips, jobs=2)
        megabytes = {system: measure_peak_megabytes(lambda: next(results)) for system in PAPER_SYSTEMS}
    print(f"{'CPU seconds':24}{len(clips):>8} clips{len(corpus.clips):>8} clips{'ratio':>8}")
    for name, small_seconds, large_seconds in zip(SET_NAMES, small, large, strict=True):
        print(f"{name:24}{small_seconds:14.2f}{large_seconds:14.2f}{large_seconds / small_seconds:8.1f}")
    for system, peak in megabytes.items():
        print(f"{system}, speaker-out: {peak:.0f} MB (at most {MAX_MEGABYTES})")
    return max(megabytes.values()) > MAX_MEGABYTES


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
