"""The labelled files of a directory or a manifest, before any audio is decoded."""

import logging
import unicodedata
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from ser_engine.corpora.emotions import NO_AGREEMENT_LABELS
from ser_engine.errors import EngineError

logger = logging.getLogger(__name__)

MAX_CLIPS = 200_000


@dataclass(frozen=True, eq=False)
class Listing:
    """Labelled audio files.

    Attributes
    ----------
    source : Path
        The directory or the manifest, for messages.
    files : DataFrame
        The text columns ``path`` (absolute, with any segment), ``emotion`` and ``speaker``, and any others.
    language, synthetic, databases
        As in `Corpus`.
    has_unique_names : bool
        Whether a speaker has only one recording under each file name.
    is_published : bool
        Whether the files are those of a published corpus, which the user cannot record again.
    """

    source: Path
    files: pd.DataFrame
    language: str = ""
    synthetic: bool = False
    has_unique_names: bool = False
    is_published: bool = False
    databases: tuple[Path, ...] = ()


def drop_without_agreement(listing: Listing) -> Listing:
    """Leave out the files whose label says that their raters did not agree."""
    is_tied = listing.files["emotion"].isin(NO_AGREEMENT_LABELS)
    if is_tied.all():
        raise EngineError(
            f"{listing.source} has no clip whose raters agreed on an emotion. Give other labels."
        )
    if is_tied.any():
        logger.warning(f"Clips whose raters agreed on no emotion are left out: {is_tied.sum():,}.")
    return replace(listing, files=listing.files[~is_tied])


def check_clip_count(count: int, source: Path) -> None:
    """Raise `EngineError` if `count` exceeds `MAX_CLIPS`."""
    if count > MAX_CLIPS:
        raise EngineError(f"{source} has more than {MAX_CLIPS:,} clips, which is the limit. Use a subset.")


def check_path_encoding(path: Path) -> None:
    """Raise `EngineError` if `path` is not valid UTF-8, as after unpacking a Windows archive on Linux."""
    if (text := str(path).encode(errors="replace").decode()) != str(path):
        raise EngineError(f"{text} is not UTF-8. Rename it, or unpack its archive with the right encoding.")


def normalise_unicode(name: str) -> str:
    """Return `name` in NFC. macOS stores é as two code points, and other systems as one."""
    return unicodedata.normalize("NFC", name)
