"""Generate tiny recordings and corpus directories."""

import zlib

import numpy as np
import soundfile


def generate_noise(seed, sample_count=1600):
    """Return 16-bit samples that depend only on `seed`, which may be any text."""
    rng = np.random.default_rng(zlib.crc32(str(seed).encode()))
    return rng.integers(-8000, 8000, sample_count, dtype=np.int16)


def write_recording(path, seed=None, rate=16_000):
    """Write noise to `path`, seeded by default with the path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, generate_noise(path.as_posix() if seed is None else seed), rate)
    return path


def write_recordings(directory, *names):
    """Write one recording per name. A name has the same audio in every directory."""
    for name in names:
        write_recording(directory / name, seed=name)
    return directory


def get_labels(corpus):
    """Map each clip id to its emotion and speaker."""
    return {clip: tuple(labels) for clip, *labels in corpus.clips[["clip", "emotion", "speaker"]].to_numpy()}
