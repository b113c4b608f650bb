"""CREMA-D (Cao et al. 2014): its known defects, and the tables that a clone of its repository holds."""

import logging
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ser_engine.corpora.corpus import Corpus
from ser_engine.corpora.listing import Listing
from ser_engine.errors import EngineError

logger = logging.getLogger(__name__)

LAYOUT_NAME = "CREMA-D"
VOTES_FILE = Path("processedResults", "tabulatedVotes.csv")
DEMOGRAPHICS_FILE = "VideoDemographics.csv"
VOTE_COLUMNS = {"A": "anger", "D": "disgust", "F": "fear", "H": "happiness", "N": "neutral", "S": "sadness"}
ROW_IDS_PER_MODALITY, VOICE_MODALITY = 100_000, 1

FAULTY_MP3_CLIPS = ("1064_IEO_DIS_MD", "1064_TIE_SAD_XX", "1076_MTI_NEU_XX", "1076_MTI_SAD_XX")
NAME_CORRECTIONS = {"1040_ITH_SAD_X": "1040_ITH_SAD_XX"}


def find_table(clip_path: str, relative_path: str | Path) -> Path | None:
    """Return the table at `relative_path` in the clone that holds the recording `clip_path`, if any."""
    return next(filter(Path.is_file, (root / relative_path for root in Path(clip_path).parents[:2])), None)


def find_vote_tables(corpus: Corpus) -> list[Path]:
    """Return the table of votes of each clone that holds recordings of `corpus`."""
    one_path_per_directory = {Path(path).parent: path for path in corpus.clips["path"]}.values()
    return sorted({table for path in one_path_per_directory if (table := find_table(path, VOTES_FILE))})


def complete_listing(listing: Listing) -> Listing:
    """Add each speaker's `sex` if the clone's table is there."""
    files = listing.files
    if path := find_table(listing.files["path"].iloc[0], DEMOGRAPHICS_FILE):
        sexes = dict(_read_published_table(path, ["ActorID", "Sex"])[["ActorID", "Sex"]].to_numpy())
        files = files.assign(sex=[str(sexes.get(int(speaker), "")).lower() for speaker in files["speaker"]])
    return replace(listing, files=files)


def read_votes(path: Path) -> pd.DataFrame:
    """Read the votes of the listeners who heard only the voice.

    Parameters
    ----------
    path : Path
        The published ``tabulatedVotes.csv``.

    Returns
    -------
    DataFrame
        `clip`, `response` and `count`, without zero counts or the votes on `FAULTY_MP3_CLIPS`.
    """
    row_id = "Unnamed: 0"  # pandas's name for the first column.
    table = _read_published_table(path, [row_id, "fileName", *VOTE_COLUMNS])
    if any(dtype.kind != "i" for dtype in table[[row_id, *VOTE_COLUMNS]].dtypes):
        raise EngineError(f"{path} has counts that are not integers. Restore the published file.")
    table = table[table[row_id] // ROW_IDS_PER_MODALITY == VOICE_MODALITY]
    table = table.rename(columns={"fileName": "clip", **VOTE_COLUMNS})
    votes = table.melt("clip", list(VOTE_COLUMNS.values()), var_name="response", value_name="count")
    return drop_faulty_votes(votes[votes["count"] != 0])


def drop_faulty_votes(votes: pd.DataFrame) -> pd.DataFrame:
    """Return the rows of `votes` whose ``clip`` is not in `FAULTY_MP3_CLIPS`."""
    if faulty := sorted(set(votes["clip"]).intersection(FAULTY_MP3_CLIPS)):
        logger.warning(f"Votes on {', '.join(faulty)} are left out: listeners heard a faulty MP3 file.")
    return votes[~votes["clip"].isin(faulty)].reset_index(drop=True)


def _read_published_table(path: Path, columns: list[str]) -> pd.DataFrame:
    try:
        return pd.read_csv(path, usecols=columns)
    except ValueError as error:
        raise EngineError(f"{path} is not CREMA-D's table ({error}). Restore the published file.") from error
