"""Create a study directory from a corpus."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.io.validation import check_emotions, check_ids
from listening_app.errors import StudyError
from listening_app.settings.model import MAX_PRACTICE_CLIPS, SETTINGS_FILE, Settings, write_template
from listening_app.storage.outputs import stage_directory
from listening_app.storage.study_directory import create_database
from listening_app.study.counterbalancing import build_cells
from listening_app.workflows.clip_selection import check_listed_clips_valid, is_list_file
from listening_app.workflows.corpora import BUILT_IN_SOURCES, open_corpus
from listening_app.workflows.list_selection import parse_list_count, select_lists
from listening_app.workflows.stimuli import Stimulus, compute_gain, write_stimuli
from ser_engine.conditions import CLEAN, Renderer, parse_conditions, prepare_conditions
from ser_engine.corpora import Corpus
from ser_engine.progress import ProgressCallback, ignore_progress

MAX_STUDY_STIMULI = 100_000


@dataclass(frozen=True)
class InitResult:
    """The design of a new study.

    Attributes
    ----------
    settings_path : Path
    clip_count : int
        The number of distinct test clips in all lists.
    corpus : Corpus
        Limited to the study's emotions.
    list_count, list_size : int
        The number of lists, and of clips in each.
    conditions : list of str
        The conditions' ids.
    is_clean : bool
        Whether the only condition is ``clean``.
    gain : float
        The linear gain of every stimulus that listeners hear.
    """

    settings_path: Path
    clip_count: int
    corpus: Corpus
    list_count: int
    list_size: int
    conditions: list[str]
    is_clean: bool
    gain: float


def init_study(
    directory: Path,
    source: str,
    *,
    columns: Mapping[str, str] | None = None,
    clips: str | None = None,
    emotions: Sequence[str] = (),
    conditions: Sequence[str] = (),
    lists: int | str = 1,
    between_conditions: bool = False,
    seed: int = 0,
    jobs: int = -1,
    settings: Settings | None = None,
    progress: ProgressCallback = ignore_progress,
) -> InitResult:
    """Create a study that only its owner can read.

    Parameters
    ----------
    directory : Path
        Must not exist, or hold only hidden files.
    source : str
        The corpus, as for `open_corpus`.
    columns : mapping, optional
        A manifest's column names, as for `open_corpus`. The study stores them.
    clips : str, optional
        The number of clips per list, or the path of the one list. By default 70, if the corpus allows.
    emotions : sequence of str, optional
        The emotions to use. By default all.
    conditions : sequence of str, optional
        As for `ser_engine.conditions.parse_conditions`. By default ``clean``.
    lists : int or "all", default=1
        The number of disjoint lists; "all" covers the corpus with as few as possible.
    between_conditions : bool, default=False
        Whether each listener hears one condition, instead of all in rotation.
    seed : int, default=0
        Seeds the choice of clips and the conditions' noise.
    jobs : int, default=-1
        The number of cores; -1 means all.
    settings : Settings, optional
        The initial contents of ``study.toml``.
    progress : callable, optional
        Called with ``(description, completed, total)``.

    Returns
    -------
    InitResult

    Raises
    ------
    StudyError, EngineError, TableError
        If the corpus or a parameter is invalid, or the report would refuse the emotions or ids.
    """
    if directory.is_dir() and any(not path.name.startswith(".") for path in directory.iterdir()):
        raise StudyError(f"{directory} is not empty, and init never overwrites. Give a new directory.")
    list_count = parse_list_count(lists)
    if len(parse_conditions(conditions)) < 2 and between_conditions:
        raise StudyError(
            "between_conditions needs two conditions or more, such as clean and noise:snr=0; got one."
        )
    with stage_directory(directory, None) as staging:
        with suppress(PermissionError):  # File systems such as FAT have no modes.
            directory.chmod(0o700)  # Before it holds any file.
        corpus = open_corpus(source, columns=columns, jobs=jobs, progress=progress)
        corpus = corpus.select_emotions(emotions) if emotions else corpus
        if len(corpus.emotions) < 2:
            raise StudyError(f"A study needs two emotions or more; got only {corpus.emotions[0]}.")
        check_emotions(corpus.emotions, source)
        renderers = prepare_conditions(corpus, conditions, seed=seed)
        rng = np.random.default_rng(seed)
        if clips and is_list_file(clips) and corpus.invalid_files:
            check_listed_clips_valid(corpus, Path(clips))
        clip_lists = select_lists(corpus.clips, clips, list_count, rng)
        test_clips = pd.concat(clip_lists).drop_duplicates("clip").sort_index()
        if (stimulus_count := len(test_clips) * len(renderers)) > MAX_STUDY_STIMULI:
            raise StudyError(
                f"{len(test_clips):,} clips in {len(renderers)} conditions are {stimulus_count:,} stimuli; "
                f"the limit for a study is {MAX_STUDY_STIMULI:,}. Select fewer lists or conditions."
            )
        for column in ("clip", "speaker"):
            check_ids(list(test_clips[column]), column, source)
        stimuli = _list_stimuli(corpus, test_clips, renderers, rng)
        gain = compute_gain(stimuli, jobs=jobs, progress=progress)
        written = write_stimuli(
            staging, stimuli, gain=gain, detail_columns=corpus.extra_columns, jobs=jobs, progress=progress
        )
        names = [list(clip_list["clip"]) for clip_list in clip_lists]
        kinds = {renderer.id: renderer.kind for renderer in renderers}
        create_database(
            staging,
            written,
            cells=build_cells(written, names, kinds, between_conditions=between_conditions),
            condition_files=[path for renderer in renderers for path in renderer.files],
            conditions=list(kinds),
            between_conditions=between_conditions,
            gain=gain,
            seed=seed,
            emotions=corpus.emotions,
            corpus=source if source in BUILT_IN_SOURCES else str(Path(source).expanduser().resolve()),
            corpus_columns=dict(columns or {}),
            corpus_checksum=corpus.checksum,
            synthetic=corpus.synthetic,
        )
        settings = settings or Settings()
        write_template(staging, settings.model_copy(update={"spoken_language": corpus.language}))
    return InitResult(
        settings_path=directory / SETTINGS_FILE,
        clip_count=len(test_clips),
        corpus=corpus,
        list_count=len(names),
        list_size=len(names[0]),
        conditions=list(kinds),
        is_clean=list(kinds) == [CLEAN],
        gain=gain,
    )


def _list_stimuli(
    corpus: Corpus, test_clips: pd.DataFrame, renderers: Sequence[Renderer], rng: np.random.Generator
) -> list[Stimulus]:
    """List the test, volume and practice stimuli. No other clip has a test clip's audio."""
    unused = corpus.clips[~corpus.clips["audio_sha256"].isin(test_clips["audio_sha256"])]
    unused = unused.drop_duplicates("audio_sha256")
    volume = (unused if len(unused) else test_clips).nlargest(1, "rms")
    shuffled = unused.drop(volume.index, errors="ignore").sample(frac=1, random_state=rng)
    interleaved = shuffled.iloc[shuffled.groupby("emotion").cumcount().argsort(kind="stable")]
    roles = [
        ("test", test_clips, renderers),
        ("volume", volume, prepare_conditions(corpus, CLEAN)),
        ("practice", interleaved.head(MAX_PRACTICE_CLIPS), renderers),
    ]
    return [
        # Reversed, the volume clip is as loud as the test clip without presenting it twice.
        Stimulus(role, row, renderer, is_reversed=role == "volume" and unused.empty)
        for role, table, role_renderers in roles
        for row in table.to_dict("records")
        for renderer in role_renderers
    ]
