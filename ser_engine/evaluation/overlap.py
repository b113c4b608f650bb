"""Detect speakers and recordings that occur in more than one source corpus."""

import re
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import soxr
from scipy.spatial import KDTree

from ser_engine.audio import read_audio
from ser_engine.corpora import Corpus
from ser_engine.corpora.emotions import normalise_label
from ser_engine.corpora.file_names import parse_file_name
from ser_engine.errors import EngineError
from ser_engine.evaluation.protocols import Protocol
from ser_engine.messages import format_truncated_list

MIN_COPY_CORRELATION = 0.5
COMPARISON_RATE = 4_000  # Hz. Every codec preserves the band below half of this.
MAX_PADDING_SECONDS = 0.25  # Lossy encoders pad a recording.
COPY_TOLERANCES = (0.001, 0.1)  # For a renamed copy: duration in seconds, and log RMS.


def check_overlap(corpus: Corpus, train_on: Corpus | None, protocol: Protocol) -> None:
    """Check that a protocol cannot leak a recording or a speaker from one corpus into another's test set.

    Parameters
    ----------
    corpus : Corpus
        The test corpus. Without `train_on`, the corpora pooled in it are compared with each other.
    train_on : Corpus or None
        The training corpus, which is compared with `corpus`.
    protocol : Protocol
        Speakers are compared only if it promises unseen speakers.

    Raises
    ------
    EngineError
        If two corpora share a recording, even re-encoded, or a speaker id. Equal ids are accepted in two
        different published corpora, and if pooling merged them and `protocol` splits by speaker.
    """
    sources = list(_annotate_clips(corpus).groupby("corpus"))
    if train_on:
        sources = [(source.name, _annotate_clips(source)) for source in (corpus, train_on)]
    for (first_name, first), (second_name, second) in combinations(sources, 2):
        if copies := _find_shared_recordings(first, second):
            raise EngineError(
                f"{first_name} and {second_name} contain the same recordings, possibly re-encoded: "
                f"{format_truncated_list(copies)}. Keep each recording in one corpus only."
            )
        pairs = _list_speakers(first).merge(_list_speakers(second), on="key")
        pairs = pairs.query("layout_x == layout_y or layout_x == '' or layout_y == ''")
        if protocol.needs_speakers and protocol.unseen_speakers:
            pairs = pairs.query("speaker_x != speaker_y")
        if protocol.unseen_speakers and (ids := format_truncated_list(sorted(set(pairs["id_x"])))):
            raise EngineError(
                f"{first_name} and {second_name} share the speaker ids {ids}, so a system could be tested "
                "on speakers that it was trained on. If they are the same people, list all clips in one "
                "manifest and use the protocol speaker-out. Otherwise give them distinct ids in a manifest, "
                "and in any file names that follow a published corpus's layout."
            )


def _annotate_clips(corpus: Corpus) -> pd.DataFrame:
    """Return the clips with each file's `stem`, and the speaker's `id` without the prefix from pooling."""
    names = {*corpus.clips["corpus"], *corpus.name.split(" + ")}
    prefix = f"^({'|'.join(map(re.escape, names))})/" if len(names) > 1 else "^"
    ids = [re.sub(prefix, "", speaker) for speaker in corpus.clips["speaker"]]
    return corpus.clips.assign(id=ids, stem=[Path(path).stem.casefold() for path in corpus.clips["path"]])


def _list_speakers(clips: pd.DataFrame) -> pd.DataFrame:
    """Return each speaker's `id` from the listing and from file names, its `key` and published `layout`."""
    rows = set()
    for path, speaker, listed_id in clips[["path", "speaker", "id"]].to_numpy():
        layout, labels = parse_file_name(Path(path)) or (None, {})
        for speaker_id in filter(None, (listed_id, labels.get("speaker"))):
            rows.add((speaker, speaker_id, normalise_label(speaker_id), layout.name if layout else ""))
    return pd.DataFrame(list(rows), columns=["speaker", "id", "key", "layout"], dtype=str)


def _find_shared_recordings(first: pd.DataFrame, second: pd.DataFrame) -> list[str]:
    """Return the ids of the clips in `first` that have an exact or a re-encoded copy in `second`.

    Only likely pairs are decoded: those with the same file name, or the same duration and level.
    """
    if len(exact_copies := first["clip"][first["audio_sha256"].isin(second["audio_sha256"])]):
        return exact_copies.tolist()
    tables = [clips[["seconds", "stem", "clip", "path"]].sort_values("seconds") for clips in (first, second)]
    by_name = pd.merge_asof(*tables, "seconds", by="stem", tolerance=MAX_PADDING_SECONDS, direction="nearest")
    points = [np.c_[clips["seconds"], np.log(clips["rms"])] / COPY_TOLERANCES for clips in (first, second)]
    distances, nearest = KDTree(points[1]).query(points[0])
    by_level = np.c_[first[["clip", "path"]], second["path"].iloc[nearest]][distances <= 1]
    pairs = set(map(tuple, [*by_name[["clip_x", "path_x", "path_y"]].dropna().to_numpy(), *by_level]))
    return sorted({clip for clip, *paths in pairs if _correlate_recordings(*paths) > MIN_COPY_CORRELATION})


def _correlate_recordings(first_path: str, second_path: str) -> float:
    """Return the peak of the phase-transform cross-correlation (GCC-PHAT) of two recordings, from 0 to 1.

    All frequencies have equal weight, so two different recordings at one pitch do not match.
    """
    waveforms = [soxr.resample(*read_audio(path), COMPARISON_RATE) for path in (first_path, second_path)]
    fft_size = sum(map(len, waveforms))
    first, second = (np.fft.rfft(waveform * np.hanning(len(waveform)), fft_size) for waveform in waveforms)
    return float(np.abs(np.fft.irfft(np.sign(first * second.conj()), fft_size)).max())
