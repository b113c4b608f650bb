"""Time to open and check a corpus, against only decoding its files one after the other.

python -m benchmarks.corpora [CORPUS]
"""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import librosa
import numpy as np
import soundfile

from benchmarks.measuring import measure_seconds
from listening_app.workflows.corpora import open_corpus
from ser_engine.audio import read_pcm

measure_wall_seconds = partial(measure_seconds, best_of=3, clock=time.perf_counter)


def compare_readers(title, source):
    paths = open_corpus(source).clips["path"]
    seconds = measure_wall_seconds(lambda: open_corpus(source))
    librosa_seconds = measure_wall_seconds(lambda: [len(librosa.load(path, sr=None)[0]) for path in paths])
    soundfile_seconds = measure_wall_seconds(
        lambda: [len(soundfile.read(path, dtype="int16")[0]) for path in paths]
    )
    ratios = f"{librosa_seconds / seconds:>16.2f}{soundfile_seconds / seconds:>18.2f}"
    return f"{title:<24}{len(paths):>7}{seconds:>9.2f}{ratios}"


def write_shifted_copies(corpus, directory, *, count, channels):
    """Write `count` distinct copies of each clip into one directory per emotion."""
    for index, (path, emotion) in enumerate(corpus.clips[["path", "emotion"]].to_numpy()):
        samples, rate = read_pcm(path)
        (directory / emotion).mkdir(exist_ok=True)
        for offset in range(count):
            soundfile.write(
                directory / emotion / f"{index}-{offset}.wav", np.tile(samples[offset:, None], channels), rate
            )
    return str(directory)


def main(source="demo"):
    lines = [compare_readers(source, source)]
    for title, count, channels in [("ten times, WAV", 10, 1), ("stereo, WAV", 1, 2)]:
        with tempfile.TemporaryDirectory() as directory:
            lines.append(
                compare_readers(
                    title,
                    write_shifted_copies(
                        open_corpus(source), Path(directory), count=count, channels=channels
                    ),
                )
            )
    print(
        f"{'Corpus':<24}{'clips':>7}{'ours, s':>9}{'librosa / ours':>16}{'soundfile / ours':>18}",
        *lines,
        sep="\n",
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
