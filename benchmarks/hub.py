"""`encoder:model=NAME` against a plain transformers loop: speed, and the difference in their features.

    python -m benchmarks.hub [CORPUS] [--model NAME] [--clips N] [--jobs N]

Both sides read the files and use `--jobs` threads. They alternate, so that a change in the machine's load
affects both. Loading the model and a first call are not timed. With one job the clock is CPU time, and
otherwise wall time. The corpus must be at 16 kHz.
"""

import argparse
import sys
import time

import numpy as np
import torch

from benchmarks.measuring import use_empty_cache
from listening_app.workflows.corpora import open_corpus
from ser_engine.audio import read_audio
from ser_engine.features import extract
from ser_engine.systems import find_system
from tests.hub_models import PlainLoop

MIN_SPEED_RATIOS = {"openai/whisper-base": 2, "facebook/wav2vec2-base-960h": 1}


def compare_with_loop(name, clips, jobs):
    """Print the comparison, and return the loop's time divided by ours."""
    clock = time.process_time if jobs == 1 else time.perf_counter
    features = find_system(f"encoder:model={name}").feature_set
    loop = PlainLoop(features.compute.checkpoint.directory)

    def run_loop(block):
        return [loop.compute_features(read_audio(path)[0]) for path in block["path"]]

    def run_earbench(block):
        with use_empty_cache():
            return extract(block, features, jobs=jobs)

    values, times = {run_loop: [], run_earbench: []}, {run_loop: 0.0, run_earbench: 0.0}
    for run in values:
        run(clips[-1:])
    block_size = 1 if jobs == 1 else 8 * jobs
    for index, start in enumerate(range(0, len(clips), block_size)):
        for run in reversed(values) if index % 2 else values:
            start_time = clock()
            values[run] += run(clips[start : start + block_size])
            times[run] += clock() - start_time
    (expected, actual), (loop_seconds, seconds) = map(np.array, values.values()), times.values()
    print(f"{name}: loop {loop_seconds:.1f} s, earbench {seconds:.1f} s, ratio {loop_seconds / seconds:.2f}")
    print(f"  largest difference from the loop: {np.abs(actual - expected).max():.1e}")
    if loop.is_whisper:
        state_count = loop.encoder.config.encoder_layers + 1
        layers = zip(np.hsplit(actual, state_count), np.hsplit(expected, state_count), strict=True)
        correlations = [np.corrcoef(*((x - x.mean(axis=0)).ravel() for x in pair))[0, 1] for pair in layers]
        print(f"  correlation with the padded features by hidden state, centred: {np.round(correlations, 2)}")
        unpadded = [loop.compute_unpadded_features(read_audio(path)[0]) for path in clips["path"]]
        print(f"  largest difference from the unpadded loop: {np.abs(actual - unpadded).max():.1e}")
    return loop_seconds / seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="?", default="emodb")
    parser.add_argument("--model", action="append", choices=MIN_SPEED_RATIOS)
    parser.add_argument("--clips", type=int, default=16)
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.jobs)
    clips = open_corpus(arguments.corpus).clips.sample(arguments.clips, random_state=0)
    print(f"{len(clips)} clips, mean duration {clips['seconds'].mean():.1f} s, jobs={arguments.jobs}")
    ratios = {
        name: compare_with_loop(name, clips, arguments.jobs) for name in arguments.model or MIN_SPEED_RATIOS
    }
    if misses := [name for name, ratio in ratios.items() if ratio < MIN_SPEED_RATIOS[name]]:
        sys.exit(f"Below the minimum speed ratio: {', '.join(misses)}")


if __name__ == "__main__":
    main()
