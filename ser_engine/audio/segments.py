"""Address a part of a file by a suffix of its path, as in ``talk.wav#us=500000-1250000``.

The times are in microseconds, so the suffix holds no dot and leaves the path's stem as it is.
"""

import re
from pathlib import Path
from typing import NamedTuple

from ser_engine.audio.samples import InvalidAudioError

MICROSECONDS_PER_SECOND = 1_000_000
# Manifests round durations, so an end this many seconds before or after the file's end means that end.
END_TOLERANCES = (0.02, 0.1)
_SUFFIX = re.compile(r"#us=(\d{1,18})-(\d{0,18})\Z")


class Segment(NamedTuple):
    """A time interval in microseconds. An `end` of None is the end of the file."""

    start: int = 0
    end: int | None = None

    def format_seconds(self) -> str:
        """Return the interval in seconds, as in ``0.5-1.25`` or ``3-end``."""
        start, end = (
            "end" if time is None else f"{time / MICROSECONDS_PER_SECOND:f}".rstrip("0").rstrip(".")
            for time in self
        )
        return f"{start}-{end}"

    def locate_frames(self, frame_count: int, rate: int) -> range:
        """Return the indices of this segment in a recording of `frame_count` frames at `rate` Hz."""
        start = round(self.start * rate / MICROSECONDS_PER_SECOND)
        end = frame_count if self.end is None else round(self.end * rate / MICROSECONDS_PER_SECOND)
        shortfall, excess = END_TOLERANCES
        if start >= frame_count or end > frame_count + excess * rate:
            raise InvalidAudioError(
                f"ends after the file, which lasts {frame_count / rate:,.2f} s. Give start and end in "
                "seconds. If the file is already cut, remove those columns."
            )
        return range(start, frame_count if end > frame_count - shortfall * rate else end)


WHOLE_FILE = Segment()


def join_segment(path: str | Path, segment: Segment) -> str:
    """Return the path that addresses `segment` of the file at `path`."""
    return str(path) if segment == WHOLE_FILE else f"{path}#us={segment.start}-{segment.end or ''}"


def split_segment(path: str | Path) -> tuple[str, Segment]:
    """Return the file and the segment that `path` addresses: the inverse of `join_segment`."""
    if match := _SUFFIX.search(text := str(path)):
        return text[: match.start()], Segment(int(match[1]), int(match[2]) if match[2] else None)
    return text, WHOLE_FILE


def describe_path(path: str | Path) -> str:
    """Return `path` for a message, with any segment in seconds."""
    file, segment = split_segment(path)
    return file if segment == WHOLE_FILE else f"{file} ({segment.format_seconds()} s)"
