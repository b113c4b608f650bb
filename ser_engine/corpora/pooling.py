"""Merge several corpora into one."""

import logging
from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from ser_engine.corpora.corpus import Corpus
from ser_engine.corpora.emotions import normalise_label, standardise_emotion
from ser_engine.corpora.file_names import parse_file_name
from ser_engine.errors import EngineError
from ser_engine.messages import format_truncated_list

logger = logging.getLogger(__name__)


def pool_corpora(corpora: Iterable[Corpus]) -> Corpus:
    """Merge several corpora into one.

    Emotions get their standard names. A clip id that occurs in several corpora is prefixed with its
    corpus's name. A speaker is prefixed with the name of the first corpus that has them, so one person keeps
    one id. Equal speaker ids (ignoring case, accents and leading zeros) denote one person, unless their file
    names follow the layouts of different published corpora.

    Parameters
    ----------
    corpora : iterable of Corpus
        At least one corpus. No recording may occur in two of them.

    Returns
    -------
    Corpus
        The column ``corpus`` of its clips names each clip's source. A single corpus is returned as it is.
    """
    parts = tuple(corpora)
    if len(parts) == 1:
        return parts[0]
    names = [part.name for part in parts]
    if len(set(names)) < len(names):
        names = [f"{name}-{number}" for number, name in enumerate(names, start=1)]
    layouts = [_identify_layouts(part) for part in parts]
    unpublished_ids = {
        normalise_label(speaker) for mapping in layouts for speaker, layout in mapping.items() if not layout
    }
    pooled_ids: dict[tuple[str, str], str] = {}
    tables = []
    for part, name, layout_by_speaker in zip(parts, names, layouts, strict=True):
        speakers = {"": ""}
        for speaker, layout in layout_by_speaker.items():
            speaker_id = normalise_label(speaker)
            person = speaker_id, "" if speaker_id in unpublished_ids else layout
            speakers[speaker] = pooled_ids.setdefault(person, f"{name}/{speaker}")
        tables.append(part.clips.assign(corpus=name, speaker=part.clips["speaker"].map(speakers)))
    clips = pd.concat(tables, ignore_index=True).fillna("")
    if len(shared := clips[clips.groupby("audio_sha256")["corpus"].transform("nunique") > 1]):
        raise EngineError(
            f"{' and '.join(shared['corpus'].unique())} hold the same recordings "
            f"({format_truncated_list(shared['clip'].unique())}). Give each recording in one corpus only."
        )
    corpus_counts = clips.groupby("speaker")["corpus"].nunique().drop("", errors="ignore")
    if len(shared_speakers := corpus_counts.index[corpus_counts > 1]):
        logger.warning(
            "These speaker ids occur in several corpora, and each counts as one person: "
            f"{format_truncated_list(shared_speakers)}. If they are different people, give them distinct ids."
        )
    clips["emotion"] = clips["emotion"].map(standardise_emotion)
    while (is_duplicate := clips["clip"].duplicated(keep=False)).any():
        clips["clip"] = clips["clip"].mask(is_duplicate, clips["corpus"] + "/" + clips["clip"])
    languages = {part.language for part in parts}
    return Corpus(
        name=" + ".join(names),
        clips=clips.sort_values("clip", ignore_index=True),
        synthetic=any(part.synthetic for part in parts),
        language=languages.pop() if len(languages) == 1 else "",
        databases=tuple(path for part in parts for path in part.databases),
    )


def _identify_layouts(corpus: Corpus) -> dict[str, str]:
    """Map each known speaker to the published corpus that their file names follow, or to ""."""
    rows = corpus.clips[corpus.clips["speaker"] != ""].drop_duplicates("speaker")
    return {
        speaker: match[0].name if (match := parse_file_name(Path(path))) else ""
        for speaker, path in zip(rows["speaker"], rows["path"], strict=True)
    }
