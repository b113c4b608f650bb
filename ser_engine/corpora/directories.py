"""Find the files in a directory, and label them by their names or by their parent directories."""

import logging
import os
from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NoReturn

import pandas as pd

from ser_engine.corpora import crema_d, iemocap
from ser_engine.corpora.emotions import STANDARD_NAMES, UNDECIDED, standardise_emotion
from ser_engine.corpora.file_names import LAYOUTS, Layout, parse_file_name
from ser_engine.corpora.listing import Listing, check_clip_count, check_path_encoding, normalise_unicode
from ser_engine.errors import EngineError
from ser_engine.messages import format_truncated_list, raise_for_problems

logger = logging.getLogger(__name__)

_LOSSLESS_SUFFIXES = {".wav", ".wave", ".flac", ".aif", ".aiff", ".au", ".caf", ".sph", ".w64"}
VIDEO_SUFFIXES = {".mp4"}
# Not all of these can be decoded. They are listed so that such a file is reported instead of ignored.
_LOSSY_SUFFIXES = {".mp3", ".ogg", ".oga", ".opus", ".m4a", ".aac", ".wma", ".amr", ".3gp", ".webm"}
_LOSSY_SUFFIXES |= VIDEO_SUFFIXES
AUDIO_SUFFIXES = _LOSSLESS_SUFFIXES | _LOSSY_SUFFIXES
_MANIFEST_ADVICE = "write a manifest: a table with the columns path, emotion and speaker"

type Matches = dict[Path, tuple[Layout, dict[str, str]]]


@dataclass
class DirectoryContents:
    """The audio files, tables and audformat headers (`databases`) under `directory`."""

    directory: Path
    audio: list[Path] = field(default_factory=list)
    tables: list[Path] = field(default_factory=list)
    databases: list[Path] = field(default_factory=list)


def scan_directory(directory: Path) -> DirectoryContents:
    """Search `directory` recursively and through symlinks, skipping hidden, macOS and Office lock files."""
    contents, visited = DirectoryContents(directory), set()
    for parent, subdirectories, names in os.walk(directory, onerror=_raise_error, followlinks=True):
        is_new = (real_path := os.path.realpath(parent)) not in visited
        visited.add(real_path)
        subdirectories[:] = sorted(filter(_is_visible, subdirectories)) if is_new else []
        for name in sorted(filter(_is_visible, names)) if is_new else []:
            path = Path(parent, name)
            if path.suffix.lower() in AUDIO_SUFFIXES:
                check_path_encoding(path)
                contents.audio.append(path)
                check_clip_count(len(contents.audio), directory)
            elif path.suffix.lower() in {".csv", ".tsv", ".xlsx", ".json", ".jsonl"}:
                contents.tables.append(path)
            elif name == "db.yaml":
                contents.databases.append(path)
    return contents


def list_by_layout(contents: DirectoryContents) -> Listing:
    """Label the audio in `contents` by a published corpus's file names, or else by directory names.

    Raises `EngineError` if any file fits no layout.
    """
    if not contents.audio:
        raise EngineError(f"{contents.directory} holds no audio file. If it holds an archive, unpack it.")
    matches = {path: match for path in contents.audio if (match := parse_file_name(path))}
    contents = _drop_accompanying_files(contents, matches)
    root, audio = contents.directory, contents.audio
    matches = {path: matches[path] for path in audio if path in matches}
    layout_counts = Counter(layout.name for layout, _ in matches.values())
    if len(matches) == len(audio) and len(layout_counts) == 1:
        return _list_published_corpus(contents, matches)
    emotions = _label_by_directory(contents)
    if len(emotions) == len(audio):
        return list_by_directory(contents)
    if len(layout_counts) > 1:
        corpora = format_truncated_list(f"{count:,} files of {name}" for name, count in layout_counts.items())
        raise EngineError(
            f"{root} holds several corpora: {corpora}. "
            "Give the directory of one. `earbench evaluate` pools several that are given one after the other."
        )
    if labelled := max(matches.keys(), emotions.keys(), key=len):
        problem = "is in no emotion's directory"
        if len(matches) >= len(emotions):
            problem = f"is not named like the other {min(layout_counts)} files"
        problems = (f"{path} {problem}." for path in audio if path not in labelled)
        raise_for_problems(root, problems, remedy=f"Rename such files, move them out, or {_MANIFEST_ADVICE}.")
    raise EngineError(
        f"The audio in {root}, such as {audio[0].name}, is not named as in "
        f"{', '.join(layout.name for layout in LAYOUTS)}, nor sorted into directories such as anger and "
        f"neutral. To label it, {_MANIFEST_ADVICE}."
    )


def list_by_directory(contents: DirectoryContents) -> Listing:
    """Label the audio that is in a directory named after an emotion. The speakers are unknown."""
    root, emotions = contents.directory, _label_by_directory(contents)
    if not emotions:
        raise EngineError(
            f"{root} has no directory such as anger or neutral. To label it, {_MANIFEST_ADVICE}."
        )
    if UNDECIDED in emotions.values():
        raise EngineError(f"{root} has a directory “{UNDECIDED}”, which means “can't decide”. Rename it.")
    logger.warning(
        f"The emotions are the names of directories ({', '.join(sorted(set(emotions.values())))}), "
        f"so the speakers are unknown. To name them, {_MANIFEST_ADVICE}."
    )
    files = pd.DataFrame({"path": map(str, emotions), "emotion": emotions.values(), "speaker": ""})
    return _drop_lossy_copies(Listing(root, files))


def _drop_accompanying_files(contents: DirectoryContents, matches: Matches) -> DirectoryContents:
    """Leave out IEMOCAP's whole dialogues, and videos that accompany labelled audio."""
    audio = contents.audio
    if any(layout.name == iemocap.LAYOUT_NAME for layout, _ in matches.values()):
        audio = [path for path in audio if not iemocap.is_dialogue(path)]
    videos = {path for path in audio if path.suffix.lower() in VIDEO_SUFFIXES}
    if 0 < len(videos) < len(audio):
        if not all(path in matches for path in audio if path not in videos):
            videos -= _label_by_directory(contents).keys()
        if videos:
            logger.warning(f"Videos are left out: {format_truncated_list(sorted(videos), max_items=2)}.")
        audio = [path for path in audio if path not in videos]
    return replace(contents, audio=audio)


def _list_published_corpus(contents: DirectoryContents, matches: Matches) -> Listing:
    root, (layout, _) = contents.directory, next(iter(matches.values()))
    files = pd.DataFrame([{"path": str(path), **labels} for path, (_, labels) in matches.items()]).fillna("")
    if layout.name == iemocap.LAYOUT_NAME:
        emotions = _label_by_directory(contents)  # A copy may be sorted by emotion.
        is_sorted = len(emotions) == len(files)
        files = (
            files.assign(emotion=[*emotions.values()]) if is_sorted else iemocap.label_utterances(files, root)
        )
    problems = (
        f"{path} is {labels['emotion']} by its name, but {emotion} by its directory."
        for path, (_, labels) in matches.items()
        if path.parent != root and labels["emotion"]
        if (emotion := standardise_emotion(path.parent.name)) in STANDARD_NAMES - {labels["emotion"]}
    )
    raise_for_problems(root, problems, remedy=f"Move such files, or {_MANIFEST_ADVICE}.")
    languages = set(files["language"]) if "language" in files else {layout.language}
    language = languages.pop() if len(languages) == 1 else ""
    listing = _drop_lossy_copies(Listing(root, files, language, has_unique_names=True, is_published=True))
    return crema_d.complete_listing(listing) if layout.name == crema_d.LAYOUT_NAME else listing


def _raise_error(error: OSError) -> NoReturn:
    raise error


def _is_visible(name: str) -> bool:
    return not name.startswith((".", "~$")) and name != "__MACOSX"


def _label_by_directory(contents: DirectoryContents) -> dict[Path, str]:
    """Label each file by its nearest ancestor that has a standard emotion's name or such a sibling."""
    ancestors = {
        parent: [path for path in (parent, *parent.parents) if contents.directory in path.parents]
        for parent in {path.parent for path in contents.audio}
    }
    directories = set().union(*ancestors.values())
    containers = {path.parent for path in directories if standardise_emotion(path.name) in STANDARD_NAMES}
    names = {
        parent: next((path.name for path in paths if path.parent in containers), None)
        for parent, paths in ancestors.items()
    }
    return {path: standardise_emotion(name) for path in contents.audio if (name := names[path.parent])}


def _drop_lossy_copies(listing: Listing) -> Listing:
    """Drop each lossy file that has the stem and labels of a lossless one.

    CREMA-D, for example, has both WAV and MP3. Their samples differ, so they would count as two clips.
    """
    files = listing.files
    paths = list(map(Path, files["path"]))
    stems = [crema_d.NAME_CORRECTIONS.get(path.stem) or normalise_unicode(path.stem) for path in paths]
    keys = dict(zip(paths, zip(stems, files["emotion"], files["speaker"], strict=True), strict=True))
    lossless = {keys[path]: path for path in paths if path.suffix.lower() in _LOSSLESS_SUFFIXES}
    copies = [path for path in paths if path.suffix.lower() in _LOSSY_SUFFIXES and keys[path] in lossless]
    if not copies:
        return listing
    if not listing.has_unique_names:
        locations = {(keys[path], path.parent) for path in paths if path.suffix.lower() in _LOSSLESS_SUFFIXES}
        problems = (
            f"{path} and {lossless[keys[path]]} may be one recording or two."
            for path in copies
            if (keys[path], path.parent) not in locations
        )
        raise_for_problems(listing.source, problems, remedy=f"Keep one format, or {_MANIFEST_ADVICE}.")
    logger.warning(
        f"Lossy copies of lossless files are left out: {format_truncated_list(copies, max_items=2)}."
    )
    return replace(listing, files=files[~files["path"].isin(map(str, copies))])
