"""Bind conditions to a corpus and a seed, check them, and render stimuli."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ser_engine.audio import read_sample_rate, read_verified_audio
from ser_engine.conditions.parsing import Condition, parse_conditions
from ser_engine.conditions.registry import CONDITION_TYPES, Context
from ser_engine.conditions.sources import AudioFile, CorpusAudio
from ser_engine.conditions.user_functions import apply_user_function, import_function
from ser_engine.corpora import Corpus
from ser_engine.errors import EngineError
from ser_engine.features.cache_keys import hash_implementation

MAX_STIMULI = 500_000


class Renderer:
    """One condition, bound to a seed, its files and a corpus. `prepare_conditions` creates it.

    Attributes
    ----------
    id : str
        The condition's name in every table, such as ``noise:snr=-5``.
    kind : str
        `id` without its numeric options.
    is_clean : bool
        Whether stimuli equal their clips.
    seed : int
    files : dict of str to AudioFile
        For each ``file=PATH``, the file that is used.
    functions : dict of str to callable
        For each ``module:function``, the function.
    """

    def __init__(
        self, condition: Condition, seed: int, files: dict[str, AudioFile], corpus: CorpusAudio | None
    ) -> None:
        self.id, self.kind, self.is_clean = condition.id, condition.kind, not condition.steps
        self.seed, self.files, self._corpus = seed, files, corpus
        self.functions = {
            step.name: import_function(step.name) for step in condition.steps if not step.is_built_in
        }
        self._steps: list[tuple[str, dict[str, Any]]] = [
            (step.name, {name: files[str(value)] if name == "file" else value for name, value in settings})
            for step in condition.steps
            for settings in [step.settings.items()]
        ]
        # A file enters by its audio, not its path, so that moving it changes no stimulus.
        self._definition = json.dumps(self._steps, sort_keys=True, default=lambda file: file.checksum)

    def __repr__(self) -> str:
        return f"<Renderer {self.id}, seed={self.seed}>"

    def describe(self) -> dict[str, Any]:
        """Return the id, the seed and each step's settings as JSON values; a file by its checksum."""
        steps = [{"name": name} | settings for name, settings in json.loads(self._definition)]
        return {"id": self.id, "seed": self.seed, "steps": steps}

    def render(self, path: str | Path, checksum: str, speaker: str = "") -> tuple[np.ndarray, int]:
        """Render one clip in this condition.

        Parameters
        ----------
        path, checksum, speaker : str
            The clip's ``path``, ``audio_sha256`` and ``speaker``, as in `Corpus.clips`.

        Returns
        -------
        samples : ndarray of shape (n_samples,), dtype float32
            Full scale is 1, and the samples may exceed it.
        rate : int
            The clip's sample rate in Hz.
        """
        samples, rate = read_verified_audio(path, checksum)
        if self.is_clean:
            return samples, rate
        entropy = hashlib.sha256(f"{self.seed} {checksum} {self._definition}".encode()).digest()
        context = Context(np.random.default_rng(int.from_bytes(entropy)), checksum, speaker, self._corpus)
        with _describe_failure(self.id, path):
            for name, settings in self._steps:
                if name in self.functions:
                    samples = apply_user_function(self.functions[name], samples, rate, context.rng)
                else:
                    samples = CONDITION_TYPES[name].apply(samples, rate, context, **settings)
        return samples, rate

    def compute_cache_key(self, checksum: str, speaker: str) -> str | None:
        """Return a digest of all that a stimulus depends on; None if a user's function is among it."""
        if self.functions:
            return None
        return hashlib.sha256(f"{self._cache_prefix} {checksum} {speaker}".encode()).hexdigest()

    def check_clips(self, clips: pd.DataFrame, get_rate: Callable[[str], int] = read_sample_rate) -> None:
        """Raise `EngineError` if this condition cannot be applied to one of `clips`.

        Parameters
        ----------
        clips : DataFrame
            Rows of `Corpus.clips`.
        get_rate : callable, optional
            Maps a clip's path to its sample rate. By default, it reads the file's header.
        """
        if self.is_clean:
            return
        ordered = clips.sort_values("seconds", kind="stable")
        rows = ordered[["path", "seconds"]].to_numpy().tolist()
        for path, seconds in rows[-1:] + rows[:-1]:  # The extremes first, so that a message gives the limit.
            rate = get_rate(path)
            with _describe_failure(self.id, path):
                for name, settings in self._steps:
                    if name in CONDITION_TYPES:
                        seconds = CONDITION_TYPES[name].check(seconds, rate, **settings)
        if self.functions:
            clip = ordered[["path", "audio_sha256", "speaker"]].iloc[0]
            if not np.array_equal(self.render(*clip)[0], self.render(*clip)[0]):
                raise EngineError(
                    f"The condition {self.id} gave two different results for {clip['path']}. "
                    "Its function must draw all random numbers from its third argument, rng."
                )

    @cached_property
    def _cache_prefix(self) -> str:
        corpus_checksum = self._corpus.checksum if self._corpus else ""
        return (
            f"{hash_implementation(Path(__file__).parent)} {self.seed} {self._definition} {corpus_checksum}"
        )


def prepare_conditions(
    corpus: Corpus,
    conditions: str | Iterable[str | Renderer],
    *,
    seed: int = 0,
    locate_file: Callable[[str], Path] = lambda text: Path(text).expanduser(),
) -> list[Renderer]:
    """Parse conditions, and check that each can be applied to every clip of a corpus.

    A stimulus depends only on the clip's audio, the condition and `seed`; babble and speech-shaped noise also
    depend on `corpus`.

    Parameters
    ----------
    corpus : Corpus
    conditions : str, or iterable of str or Renderer
        Specifications, as for `parse_conditions`. A renderer is returned as it is, with its own seed.
    seed : int, default=0
    locate_file : callable, optional
        Maps the PATH of ``file=PATH`` to the file to read.

    Returns
    -------
    list of Renderer
        In the given order, without repeated ids. Without any condition, ``clean``.

    Raises
    ------
    EngineError
        If a condition is invalid or does not suit a clip, or there are too many conditions or stimuli.
    """
    if not isinstance(seed, Integral) or seed < 0:
        raise EngineError(f"seed must be a non-negative integer; got {seed!r}.")
    items = [conditions] if isinstance(conditions, str) else list(conditions)
    prepared = {item.id: item for item in items if isinstance(item, Renderer)}
    parsed = parse_conditions([item.id if isinstance(item, Renderer) else item for item in items])
    if len(parsed) > 1 and (stimulus_count := len(parsed) * len(corpus.clips)) > MAX_STIMULI:
        raise EngineError(
            f"{len(corpus.clips):,} clips in {len(parsed)} conditions are {stimulus_count:,} stimuli; "
            f"the limit is {MAX_STIMULI:,}. Give fewer conditions."
        )
    get_rate, get_corpus_audio = cache(read_sample_rate), cache(lambda: CorpusAudio(corpus))
    open_file = cache(lambda text: AudioFile.from_path(locate_file(text)))
    for condition in parsed:
        if condition.id in prepared:
            continue
        types = {step.options.get("type") for step in condition.steps}
        paths = [str(step.options["file"]) for step in condition.steps if "file" in step.options]
        with _describe_failure(condition.id):
            corpus_audio = get_corpus_audio() if types & {"babble", "speech"} else None
            if "babble" in types:
                get_corpus_audio().check_babble()
            renderer = Renderer(condition, int(seed), {path: open_file(path) for path in paths}, corpus_audio)
        renderer.check_clips(corpus.clips, get_rate)
        prepared[condition.id] = renderer
    return [prepared[condition.id] for condition in parsed]


@contextmanager
def _describe_failure(condition_id: str, path: str | Path = "") -> Iterator[None]:
    try:
        yield
    except EngineError as error:
        target = f"applied to {path}" if path else "used"
        raise EngineError(f"The condition {condition_id} cannot be {target}. {error}") from error
