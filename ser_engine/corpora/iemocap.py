"""IEMOCAP (Busso et al. 2008), whose labels are in text files instead of the recordings' names."""

import logging
import re
from functools import cache
from pathlib import Path

import pandas as pd

from ser_engine.corpora.emotions import NO_AGREEMENT
from ser_engine.errors import EngineError
from ser_engine.messages import format_truncated_list

logger = logging.getLogger(__name__)

LAYOUT_NAME = "IEMOCAP"
LABEL_DIRECTORY = Path("dialog", "EmoEvaluation")
DIALOGUE_PATTERN = r"Ses0\d[FM]_(?:impro|script)\d\d[ab]?(?:_\d[ab]?)?"
_EMOTIONS = {
    "ang": "anger",
    "dis": "disgust",
    "exc": "excited",
    "fea": "fear",
    "fru": "frustration",
    "hap": "happiness",
    "neu": "neutral",
    "sad": "sadness",
    "sur": "surprise",
    "xxx": NO_AGREEMENT,
}
_LABEL_LINE = re.compile(rb"(?m)^\[[\d. -]+\]\s+(Ses\w+)\s+([a-z]{3})\s")


def is_dialogue(path: Path) -> bool:
    """Return whether `path` is the recording of a whole dialogue, from which the utterances were cut."""
    return re.fullmatch(DIALOGUE_PATTERN, path.stem) is not None


def label_utterances(files: pd.DataFrame, root: Path) -> pd.DataFrame:
    """Return `files` with the raters' majority as ``emotion``. Rows without a category are left out."""

    @cache
    def read_labels(directory: Path, dialogue: str) -> dict[bytes, bytes]:
        candidates = (parent / LABEL_DIRECTORY / f"{dialogue}.txt" for parent in directory.parents)
        if not (path := next(filter(Path.is_file, candidates), None)):
            raise EngineError(
                f"{root} holds IEMOCAP's utterances, but not their labels: {LABEL_DIRECTORY / dialogue}.txt "
                "is missing from the session's directory. Unpack it too, or write a manifest."
            )
        return dict(_LABEL_LINE.findall(path.read_bytes()))

    paths = list(map(Path, files["path"]))
    codes = [read_labels(path.parent, path.stem[:-5]).get(path.stem.encode(), b"") for path in paths]
    files = files.assign(emotion=[_EMOTIONS.get(code.decode(), "") for code in codes])
    unlabelled = (path.stem for path, emotion in zip(paths, files["emotion"], strict=True) if not emotion)
    if names := format_truncated_list(unlabelled):
        logger.warning(f"Utterances with no label or the label “other” are left out: {names}.")
    return files[files["emotion"] != ""]
