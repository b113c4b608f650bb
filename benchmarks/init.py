"""CPU time of `init` for 200 and 2,000 clips, each from a corpus of twice as many made-up recordings.

    python -m benchmarks.init

Exits with status 1 if ten times the input takes more than ten times as long.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile

from benchmarks.measuring import measure_seconds
from listening_app.workflows.init import init_study

CLIP_COUNTS = (200, 2000)
EMOTIONS = ("anger", "fear", "happiness", "neutral")
RATE = 16_000


def write_corpus(directory, file_count):
    """Write one second of noise per file, with a speaker for every 40 files."""
    rng, rows = np.random.default_rng(0), []
    for index in range(file_count):
        soundfile.write(directory / f"{index}.wav", rng.integers(-8000, 8000, RATE, dtype=np.int16), RATE)
        speaker = index // 40
        rows.append([f"{index}.wav", EMOTIONS[index % 4], f"s{speaker}", speaker % 2, index % 40 // 4])
    table = pd.DataFrame(rows, columns=["path", "emotion", "speaker", "sex", "text"])
    table.to_csv(directory / "manifest.csv", index=False)
    return str(directory / "manifest.csv")


def measure_init_seconds(clip_count):
    with tempfile.TemporaryDirectory() as directory:
        source = write_corpus(Path(directory), 2 * clip_count)
        return measure_seconds(
            lambda: init_study(Path(directory, "study"), source, clips=str(clip_count), jobs=1)
        )


def main():
    measure_init_seconds(8)  # Warm up imports.
    small, large = map(measure_init_seconds, CLIP_COUNTS)
    input_ratio = CLIP_COUNTS[1] / CLIP_COUNTS[0]
    print(f"{CLIP_COUNTS[0]:,} clips: {small:.2f} s; {CLIP_COUNTS[1]:,} clips: {large:.2f} s")
    print(f"Ratio of times: {large / small:.1f} (at most {input_ratio:.0f})")
    return large / small > input_ratio


if __name__ == "__main__":
    sys.exit(main())
