"""Resolve the paths and the segments that a manifest lists."""

import logging
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, reduce
from itertools import islice
from pathlib import Path

import pandas as pd

from ser_engine.audio.segments import MICROSECONDS_PER_SECOND, WHOLE_FILE, Segment
from ser_engine.corpora.listing import normalise_unicode
from ser_engine.errors import EngineError
from ser_engine.messages import raise_for_problems

logger = logging.getLogger(__name__)

MAX_PATH_LENGTH = 4096
_MAX_SEARCHED_DIRECTORIES = 100
_PROBED_PATH_COUNT = 10
_ROOT_PLACEHOLDER = re.compile(r"^(\{\w+\}|\$\w+)[/\\]")  # SpeechBrain's {data_root}/.
_MISSING_TIMES = {"", "nat", "na", "nan", "null", "none"}
_TIME_PATTERN = re.compile(
    r"(?:(\d{1,3}) days?,? ?)?(?:(?:(\d{1,3}):)?(\d{1,3}):(?=\d\d))?"
    r"((?:\d{1,9}(?:[.,]\d*)?|\.\d+)(?:e[+-]0?\d)?)?(?: ?s)?"
)


def resolve_paths(texts: Sequence[str], source: Path) -> list[Path | None]:
    """Return the file of each of `texts`, or None where there is none.

    Paths start from the directory of the manifest `source`. If none of them exists there, they start from
    the nearest directory above it that has them, or else from the only such directory directly in it.
    """
    resolve_path = _create_path_resolver()
    if any(paths := [resolve_path(source.parent, text) for text in texts]):
        return paths
    texts = [_ROOT_PLACEHOLDER.sub("", text) for text in texts]

    def has_files(root: Path) -> bool:
        return any(resolve_path(root, text) for text in texts[:_PROBED_PATH_COUNT])

    children = islice(filter(Path.is_dir, source.parent.iterdir()), _MAX_SEARCHED_DIRECTORIES)
    roots = [*islice(filter(has_files, source.parents), 1)] or [*filter(has_files, children)]
    if len(roots) != 1:
        raise EngineError(
            f"None of the files in {source} exists, such as “{texts[0]}”. Paths start from "
            f"{source.parent} and include the extension: correct them, or move the table to where they start."
        )
    logger.warning(f"The paths in {source} start from {roots[0]}.")
    return [resolve_path(roots[0], text) for text in texts]


def parse_segments(table: pd.DataFrame, source: Path) -> list[Segment]:
    """Return each row's segment, from the columns ``start`` and ``end``. The index names the rows."""
    if "start" not in table or "end" not in table:
        return [WHOLE_FILE] * len(table)
    segments = []

    def parse_rows() -> Iterator[str]:
        for row, start, end in table[["start", "end"]].itertuples():
            try:
                start_time, end_time = _parse_time(start), _parse_time(end)
            except ValueError:
                yield f"{row}: start and end must be seconds or times (0:01.5); got “{start}” and “{end}”."
                continue
            if end_time is not None and (start_time is None or end_time <= start_time):
                yield f"{row}: end must be after start; got “{start}” and “{end}”."
            segments.append(Segment(start_time or 0, end_time))

    raise_for_problems(source, parse_rows(), remedy="If these columns are not segments, rename them.")
    return segments


def _parse_time(cell: str) -> int | None:
    """Return seconds or a pandas timedelta in microseconds; None if `cell` is missing."""
    if (text := unicodedata.normalize("NFKC", cell).strip().lower()) in _MISSING_TIMES:
        return None
    if not (match := _TIME_PATTERN.fullmatch(text)) or not any(match.groups()):
        raise ValueError(cell)
    days, hours, minutes, seconds = (float(part.replace(",", ".")) for part in match.groups("0"))
    return round((((days * 24 + hours) * 60 + minutes) * 60 + seconds) * MICROSECONDS_PER_SECOND)


def _create_path_resolver() -> Callable[[Path, str], Path | None]:
    """Return a function that finds a file from a root with either slash, in any case or Unicode form."""

    @cache
    def index_directory(directory: Path) -> dict[str, list[str]]:
        names_by_key = defaultdict(list)
        with suppress(OSError):
            for entry in directory.iterdir():
                names_by_key[normalise_unicode(entry.name).casefold()].append(entry.name)
        return names_by_key

    def resolve_child(directory: Path, name: str) -> Path:
        if name == "..":
            return directory.resolve().parent
        names = index_directory(directory).get(normalise_unicode(name).casefold(), [])
        return directory / (names[0] if len(names) == 1 else name)

    @cache
    def resolve_directory(root: Path, text: str) -> Path:
        return reduce(resolve_child, Path(text.replace("\\", "/")).parts, root)

    @cache  # A file with many segments is listed many times.
    def resolve_path(root: Path, text: str) -> Path | None:
        if "\0" in text or len(text) > MAX_PATH_LENGTH:
            return None
        name = text.replace("\\", "/").rpartition("/")[2]
        path = resolve_child(resolve_directory(root, text[: len(text) - len(name)]), name)
        return path if path.is_file() else None

    return resolve_path
