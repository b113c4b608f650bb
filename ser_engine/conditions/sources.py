"""Audio that a condition needs besides the clip: a user's file, and the corpus's other recordings."""

import hashlib
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import scipy  # Loads scipy.fft on first use, which `clean` never needs.
from numpy.lib.stride_tricks import sliding_window_view

from ser_engine.audio import MAX_RATE, compute_audio_checksum, read_pcm, read_verified_audio
from ser_engine.conditions.level import compute_rms
from ser_engine.conditions.noise import PowerSpectrum
from ser_engine.corpora import Corpus
from ser_engine.errors import EngineError
from ser_engine.features.waveform import resample_waveform

MIN_BABBLE_TALKERS = 6
MAX_SPECTRUM_CLIPS = 1000
_SPECTRUM_FRAME_SECONDS = 0.04


@dataclass(frozen=True)
class AudioFile:
    """A checked noise recording or impulse response. Its samples are not pickled with it."""

    path: Path
    checksum: str
    seconds: float
    max_silence_seconds: float

    @classmethod
    def from_path(cls, path: Path) -> AudioFile:
        """Decode and measure the file at `path`."""
        pcm, rate = read_pcm(path)
        is_silent = np.r_[False, (pcm >= -1) & (pcm <= 1), False]
        silence_lengths = np.diff(np.flatnonzero(np.diff(is_silent)))[::2]
        checksum = compute_audio_checksum(pcm, rate)
        return cls(path.absolute(), checksum, len(pcm) / rate, silence_lengths.max(initial=0) / rate)

    def read_samples(self, rate: int) -> np.ndarray:
        """Return the whole file at `rate` Hz. The array is shared, so it must not be modified."""
        return _read_resampled(self.path, self.checksum, rate)

    def sample_segment(self, sample_count: int, rate: int, rng: np.random.Generator) -> np.ndarray:
        """Return `sample_count` samples at `rate` Hz, from a uniformly random offset."""
        samples = self.read_samples(rate)
        start = rng.integers(max(0, len(samples) - sample_count) + 1)
        segment = samples[start : start + sample_count]
        if (deficit := sample_count - len(segment)) > 2:  # Resampling rounds the length.
            raise EngineError(f"{self.path} is shorter than the stimulus, {sample_count / rate:.2f} s.")
        return np.pad(segment, (0, deficit))


class CorpusAudio:
    """The recordings of `corpus`, as the source of babble and of speech-shaped noise."""

    def __init__(self, corpus: Corpus) -> None:
        # Ordered by audio, so that the draws are independent of file names and directories.
        clips = corpus.clips.sort_values(["audio_sha256", "speaker", "emotion"])
        self._paths, self._checksums, self._speakers, emotions = (
            clips[column].to_numpy(dtype=str) for column in ("path", "audio_sha256", "speaker", "emotion")
        )
        self._pools = {emotion: np.flatnonzero(emotions == emotion) for emotion in corpus.emotions}
        self.checksum = hashlib.sha256(np.c_[self._checksums, self._speakers, emotions].tobytes()).hexdigest()

    @cached_property
    def spectrum(self) -> PowerSpectrum:
        """The long-term average spectrum of up to `MAX_SPECTRUM_CLIPS` recordings, each at unit power."""
        frequencies = np.arange(0, MAX_RATE / 2 + 1, 1 / _SPECTRUM_FRAME_SECONDS)
        total = np.zeros(len(frequencies))
        for index in np.unique(self._checksums, return_index=True)[1][:MAX_SPECTRUM_CLIPS]:
            samples, rate = read_verified_audio(self._paths[index], self._checksums[index])
            length = round(_SPECTRUM_FRAME_SECONDS * rate)
            frames = sliding_window_view(np.pad(samples - samples.mean(), length // 2), length)[
                :: length // 2
            ]
            power = np.square(np.abs(scipy.fft.rfft(frames * np.hanning(length).astype(np.float32)))).sum(
                axis=0
            )
            total += np.interp(
                frequencies, scipy.fft.rfftfreq(length, 1 / rate), power / power.sum(), right=0
            )
        return frequencies, total

    def check_babble(self) -> None:
        """Raise `EngineError` unless every speaker's babble can hold every emotion."""
        remedy = "Use type=speech, or file=PATH with a babble recording."
        if (self._speakers == "").any():
            raise EngineError(f"Babble excludes the clip's speaker, but some speakers are unknown. {remedy}")
        for emotion, pool in self._pools.items():
            if len(set(self._speakers[pool])) < 2:
                raise EngineError(f"Babble needs two speakers of each emotion; {emotion} has one. {remedy}")

    def generate_babble(
        self, sample_count: int, rate: int, *, checksum: str, speaker: str, rng: np.random.Generator
    ) -> np.ndarray:
        """Sum equally many streams of each emotion, for the clip with `checksum` and `speaker`.

        The clip's own emotion is not an input, so the babble carries no information about it.
        """
        babble = np.zeros(sample_count, np.float32)
        for emotion, pool in self._pools.items():
            pool = pool[(self._speakers[pool] != speaker) & (self._checksums[pool] != checksum)]
            if not len(pool):
                raise EngineError(f"Babble needs a recording of {emotion} by a speaker other than {speaker}.")
            for _ in range(-(-MIN_BABBLE_TALKERS // len(self._pools))):
                babble += self._generate_stream(pool, sample_count, rate, rng)
        return babble

    def _generate_stream(
        self, pool: np.ndarray, sample_count: int, rate: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Concatenate random recordings of `pool` at unit RMS, starting at a random offset in the first."""
        parts: list[np.ndarray] = []
        while sum(map(len, parts)) < sample_count:
            index = rng.choice(pool)
            samples = resample_waveform(
                *read_verified_audio(self._paths[index], self._checksums[index]), rate
            )
            samples = samples - samples.mean()
            parts.append(samples[0 if parts else rng.integers(len(samples)) :] / compute_rms(samples))
        return np.concatenate(parts)[:sample_count]


@lru_cache(maxsize=4)
def _read_resampled(path: Path, checksum: str, rate: int) -> np.ndarray:
    return resample_waveform(*read_verified_audio(path, checksum), rate)
