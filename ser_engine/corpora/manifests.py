"""List a corpus from a table with the columns ``path``, ``emotion`` and, optionally, ``speaker``."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import pandas as pd

from ser_engine.audio.segments import Segment, describe_path, join_segment
from ser_engine.corpora.corpus import COLUMNS
from ser_engine.corpora.emotions import (
    UNDECIDED,
    normalise_emotion_name,
    normalise_label,
    standardise_emotion,
)
from ser_engine.corpora.file_names import parse_file_name
from ser_engine.corpora.listing import Listing, check_clip_count, normalise_unicode
from ser_engine.corpora.manifest_paths import parse_segments, resolve_paths
from ser_engine.errors import EngineError
from ser_engine.messages import format_truncated_list, raise_for_problems

logger = logging.getLogger(__name__)

REQUIRED_COLUMNS = ("path", "emotion")
_RESERVED_COLUMNS = {*COLUMNS, "truth"} - {*REQUIRED_COLUMNS, "speaker"}
_MISSING_MARKERS = {"na", "n/a", "#n/a", "nan", "<na>", "null"}
_TRUE_VALUES, _FALSE_VALUES = {"true", "yes", "1"}, {"", "false", "no", "0"}
# A corpus's checksum covers its speakers, so a longer list would orphan existing studies.
_LAYOUTS_WITH_RESTORED_IDS = {"EMO-DB", "SAVEE", "RAVDESS", "CREMA-D", "TESS", "nEMO"}
_LANGUAGE_NAMES = {
    "bn": "ben bangla bengali",
    "de": "deu german",
    "en": "eng english",
    "es": "spa spanish",
    "fa": "fas persian",
    "fr": "fra french",
    "it": "ita italian",
    "pl": "pol polish",
    "tr": "tur turkish",
    "zh": "zho cmn chinese mandarin",
}
_LANGUAGE_CODES = {name: code for code, names in _LANGUAGE_NAMES.items() for name in names.split()}


def list_manifest(
    table: pd.DataFrame, source: Path, *, row_prefix: str = "line", check_files: bool = True
) -> Listing:
    """Validate a manifest and resolve its paths.

    Parameters
    ----------
    table : DataFrame
        Text cells, with the columns `REQUIRED_COLUMNS`. The index locates each row in `source`.
    source : Path
        The manifest's file. Relative paths start from its directory.
    row_prefix : str, default="line"
        Precedes an index value in messages.
    check_files : bool, default=True
        Whether the files must exist. If not, only the labels are of use.

    Returns
    -------
    Listing
    """
    check_clip_count(len(table), source)
    if table.empty:
        raise EngineError(f"{source} lists no clip. Give each clip a row with its path and its emotion.")
    files = _rename_reserved_columns(table, source).rename(index=lambda row: f"{row_prefix} {row}")
    texts = list(files["path"])
    paths = resolve_paths(texts, source) if check_files else [_parse_path(text, source) for text in texts]
    segments = parse_segments(files, source)
    matches = [parse_file_name(path) if path else None for path in paths]
    files["emotion"] = files["emotion"].map(normalise_emotion_name)
    files["speaker"] = [
        _restore_speaker_id(
            speaker, match[1]["speaker"] if match and match[0].name in _LAYOUTS_WITH_RESTORED_IDS else ""
        )
        for speaker, match in zip(files.get("speaker", [""] * len(files)), matches, strict=True)
    ]
    if "sex" in files:  # A study is balanced by it, so `Female` must not form a third group.
        files["sex"] = files["sex"].groupby(files["sex"].map(normalise_label).to_numpy()).transform("first")
    synthetic = files.pop("synthetic").str.lower() if "synthetic" in files else pd.Series(dtype=str)

    problems = [
        f"{row}: there is no file “{text}”. Give its path from {source.parent}, with the extension."
        for (row, text), path in zip(files["path"].items(), paths, strict=True)
        if not path
    ]
    invalid_rows = synthetic.index[~synthetic.isin(_TRUE_VALUES | _FALSE_VALUES)]
    problems += [f"{row}: synthetic must be true or false." for row in invalid_rows]
    raise_for_problems(source, [*problems, *_describe_label_problems(files)])
    files = files.assign(
        path=list(map(join_segment, map(str, paths), segments, strict=True))
    ).drop_duplicates()
    raise_for_problems(source, _describe_conflicting_rows(files))

    if len(files) < len(table):
        logger.warning(f"{source} repeats {len(table) - len(files):,} of its rows. Each clip counts once.")
    if check_files and not files["speaker"].any():
        logger.warning(f"{source} names no speakers, which speaker-out needs. Add a column `speaker`.")
    if marker := next((name for name in files["speaker"].unique() if name.lower() in _MISSING_MARKERS), ""):
        logger.warning(f"“{marker}” in {source} is read as a speaker's id. Only an empty cell means unknown.")
    emotions = sorted(set(files["emotion"]))
    if check_files and all(re.fullmatch(r"-?\d+([.,]0+)?", emotion) for emotion in emotions):
        logger.warning(
            f"The emotions in {source} are codes ({format_truncated_list(emotions)}), which listeners would "
            "see as the buttons' texts. Replace them with names in the manifest, or name each in study.toml: "
            f'"{emotions[0]}" = {{ label = "NAME" }} under [wording.en.choices].'
        )
    _log_overlapping_segments(zip(map(str, paths), segments, strict=True), source)
    languages = files.get(
        "language", [match[1].get("language", match[0].language) if match else "" for match in matches]
    )
    return Listing(
        source,
        files,
        _identify_language(languages),
        synthetic=bool(synthetic.isin(_TRUE_VALUES).any()),
        is_published=all(matches),
    )


def _parse_path(text: str, source: Path) -> Path | None:
    path = Path(text.replace("\\", "/"))
    return source.parent / path if path.name else None


def _identify_language(names: Sequence[str]) -> str:
    """Return the ISO 639 code that all of `names` denote, or ""."""
    code = ",".join({_LANGUAGE_CODES.get(name.lower(), name.lower()) for name in set(names)})
    return code if re.fullmatch("[a-z]{2,3}", code) else ""


def _log_overlapping_segments(segments: Iterable[tuple[str, Segment]], source: Path) -> None:
    ordered = sorted(set(segments), key=lambda item: (item[0], item[1].start))
    overlapping = (
        describe_path(join_segment(path, segment))
        for (previous_path, previous), (path, segment) in pairwise(ordered)
        if path == previous_path and (previous.end is None or segment.start < previous.end)
    )
    if names := format_truncated_list(overlapping, max_items=2):
        logger.warning(
            f"Segments in {source} overlap an earlier one, so training and test may share audio: {names}."
        )


def _rename_reserved_columns(table: pd.DataFrame, source: Path) -> pd.DataFrame:
    for column in sorted(_RESERVED_COLUMNS.intersection(table.columns)):
        name = f"manifest_{column}"
        while name in table:
            name = f"manifest_{name}"
        logger.warning(f"The column name {column} is reserved, so that column of {source} becomes {name}.")
        table = table.rename(columns={column: name})
    return table


def _restore_speaker_id(cell: str, file_name_id: str) -> str:
    """Return the id in the file's name if `cell` is a variant of it (Excel turns 03 into 3), else `cell`."""
    speaker = normalise_unicode(" ".join(cell.split()))
    return (
        file_name_id
        if file_name_id and normalise_label(file_name_id) == normalise_label(speaker)
        else speaker
    )


def _describe_label_problems(files: pd.DataFrame) -> Iterator[str]:
    emotions, speakers = files["emotion"], files["speaker"]
    for is_invalid, problem in [
        (emotions.isin({"", *_MISSING_MARKERS}), "the emotion is missing. Fill it in, or remove the row."),
        (emotions == UNDECIDED, f"“{UNDECIDED}” means “can't decide”. Rename the emotion or remove the row."),
        ((speakers == "") & speakers.any(), "the speaker is missing. Name it for every clip, or for none."),
    ]:
        if is_invalid.any():
            yield f"{format_truncated_list(files.index[is_invalid])}: {problem}"
    for labels, standardise in [(emotions, standardise_emotion), (speakers, normalise_unicode)]:
        spellings = defaultdict(list)
        for row, label in labels.drop_duplicates().items():
            spellings[normalise_label(standardise(label))].append(f"“{label}” ({row})")
        yield from (
            f"{' and '.join(group)} look like one {labels.name} spelt in several ways, perhaps by a "
            "spreadsheet. Use one spelling, or names that clearly differ."
            for group in spellings.values()
            if len(group) > 1
        )


def _describe_conflicting_rows(files: pd.DataFrame) -> Iterator[str]:
    columns = pd.Index(["emotion", "speaker", *files])
    for path, rows in files[files["path"].duplicated(keep=False)].groupby("path"):
        cells = rows.to_numpy()[:, files.columns.get_indexer(columns)]
        column = columns[(cells != cells[0]).any(axis=0).argmax()]
        values = format_truncated_list(f"“{value}” ({row})" for row, value in rows[column].items())
        yield f"{describe_path(path)} is listed with more than one {column}: {values}. Keep one row."
