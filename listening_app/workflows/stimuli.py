"""Write a study's stimuli, and render the same ones again for systems."""

import hashlib
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import batched, chain
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from listening_app.errors import StudyError
from listening_app.storage.study_directory import Clip, Study, get_clip_path
from ser_engine.audio import FULL_SCALE
from ser_engine.conditions import Renderer, prepare_conditions
from ser_engine.corpora import Corpus
from ser_engine.parallel import run_tasks
from ser_engine.progress import ProgressCallback, ignore_progress

BATCH_SIZE = 32
VERIFIED_STIMULUS_COUNT = 16  # Per built-in condition, whose inputs all have checksums.


@dataclass(frozen=True)
class Stimulus:
    """A row of `Corpus.clips` in one condition, and its role in the study."""

    role: str
    row: dict[str, Any]
    renderer: Renderer
    is_reversed: bool = False

    def render(self) -> tuple[np.ndarray, int]:
        """Return the samples as systems get them, and their rate."""
        samples, rate = self.renderer.render(self.row["path"], self.row["audio_sha256"], self.row["speaker"])
        return samples[::-1] if self.is_reversed else samples, rate


def compute_gain(
    stimuli: Sequence[Stimulus], *, jobs: int = -1, progress: ProgressCallback = ignore_progress
) -> float:
    """Return the largest linear gain, up to 1, at which no stimulus clips as 16-bit PCM."""

    def measure_peak(stimulus: Stimulus) -> float:
        samples, _ = stimulus.render()
        return max(float(samples.max()) * FULL_SCALE / (FULL_SCALE - 1), -float(samples.min()))

    processed = [stimulus for stimulus in stimuli if not stimulus.renderer.is_clean]
    return 1 / max([1.0, *_map_in_batches(measure_peak, processed, "Measuring peaks", jobs, progress)])


def write_stimuli(
    directory: Path,
    stimuli: Sequence[Stimulus],
    *,
    gain: float,
    detail_columns: Sequence[str],
    jobs: int = -1,
    progress: ProgressCallback = ignore_progress,
) -> list[Clip]:
    """Write each stimulus as a 16-bit WAV file. Each thread holds the audio of one at a time.

    Parameters
    ----------
    directory : Path
        The study directory.
    stimuli : sequence of Stimulus
    gain : float
        From `compute_gain`.
    detail_columns : sequence of str
        The corpus's columns to keep as `Clip.details`.
    jobs : int, default=-1
        The number of cores; -1 means all.
    progress : callable, optional
        Called with ``(description, completed, total)``.

    Returns
    -------
    list of Clip
        In the order of `stimuli`, with ids from 1.
    """

    def write_stimulus(item: tuple[int, Stimulus]) -> Clip:
        clip_id, stimulus = item
        samples, rate = stimulus.render()
        buffer = io.BytesIO()  # libsndfile would not report a full disk.
        pcm = _scale_to_pcm(samples, gain).astype(np.int16)
        soundfile.write(buffer, pcm, rate, subtype="PCM_16", format="WAV")
        get_clip_path(directory, clip_id).write_bytes(buffer.getvalue())
        return Clip(
            id=clip_id,
            name=stimulus.row["clip"],
            role=stimulus.role,
            truth=stimulus.row["emotion"],
            speaker=stimulus.row["speaker"],
            seconds=len(samples) / rate,
            sha256=hashlib.sha256(buffer.getvalue()).hexdigest(),
            details={column: stimulus.row[column] for column in detail_columns},
            condition=stimulus.renderer.id,
        )

    (directory / "clips").mkdir()
    return _map_in_batches(write_stimulus, list(enumerate(stimuli, 1)), "Writing stimuli", jobs, progress)


def prepare_study_conditions(
    study: Study, corpus: Corpus, *, jobs: int = -1, progress: ProgressCallback = ignore_progress
) -> list[Renderer]:
    """Return renderers of a study's conditions, after checking that they reproduce what listeners hear.

    Parameters
    ----------
    study : Study
        Gives the conditions, the seed and the copies of noise files and impulse responses.
    corpus : Corpus
        The one that the study was created from. It may hold further emotions.
    jobs : int, default=-1
        The number of cores; -1 means all.
    progress : callable, optional
        Called with ``(description, completed, total)``.

    Returns
    -------
    list of Renderer
        In the study's order.

    Raises
    ------
    StudyError, EngineError
        If a user's function is missing, or a stimulus differs from its file by more than rounding.
    """
    corpus, files = corpus.select_emotions(study.emotions), study.get_condition_files()
    renderers = prepare_conditions(corpus, study.conditions, seed=study.seed, locate_file=files.__getitem__)
    sources = corpus.clips.set_index("clip")[["path", "audio_sha256", "speaker"]]
    pairs: list[tuple[Clip, Stimulus]] = []
    for renderer in [renderer for renderer in renderers if not renderer.is_clean]:
        clips = [clip for clip in study.test_clips if clip.condition == renderer.id]
        step = 1 if renderer.functions else max(1, len(clips) // VERIFIED_STIMULUS_COUNT)
        rows = sources.loc[[clip.name for clip in clips[::step]]].to_dict("records")
        pairs += zip(clips[::step], (Stimulus("test", row, renderer) for row in rows), strict=True)
    _map_in_batches(lambda pair: _verify_stimulus(study, *pair), pairs, "Checking stimuli", jobs, progress)
    return renderers


def _verify_stimulus(study: Study, clip: Clip, stimulus: Stimulus) -> None:
    served, _ = soundfile.read(io.BytesIO(study.read_clip(clip)), dtype="int16")
    rendered = _scale_to_pcm(stimulus.render()[0], study.gain)
    if rendered.shape != served.shape or np.abs(rendered - served).max() > 1:
        remedy = (
            f"Restore {' and '.join(stimulus.renderer.functions)} as it was when the study was created"
            if stimulus.renderer.functions
            else "Use the versions of earbench and NumPy that created the study"
        )
        raise StudyError(
            f"{clip.name} in the condition {clip.condition} no longer renders as listeners hear it, and all "
            f"raters must hear the same stimuli. {remedy}."
        )


def _scale_to_pcm(samples: np.ndarray, gain: float) -> np.ndarray:
    return np.rint(np.multiply(samples, gain * FULL_SCALE, dtype=np.float64))


def _map_in_batches[Item, Result](
    function: Callable[[Item], Result],
    items: Sequence[Item],
    description: str,
    jobs: int,
    progress: ProgressCallback,
) -> list[Result]:
    results = run_tasks(
        lambda batch: [function(item) for item in batch],
        batched(items, BATCH_SIZE, strict=False),
        jobs=jobs,
        description=description,
        threads=True,
        progress=progress,
    )
    return list(chain.from_iterable(results))
