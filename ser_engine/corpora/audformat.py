"""List the labelled files and the votes of an audformat database."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import pandas as pd

from ser_engine.audio.segments import join_segment
from ser_engine.corpora.audformat_files import Header, find_column, read_header, read_table, translate_errors
from ser_engine.corpora.emotions import NO_AGREEMENT_LABELS, normalise_emotion_name
from ser_engine.corpora.listing import Listing, check_clip_count
from ser_engine.corpora.manifest_paths import parse_segments, resolve_paths
from ser_engine.corpora.manifests import list_manifest
from ser_engine.errors import EngineError

logger = logging.getLogger(__name__)


# Parts of a table's name, which is a list separated by dots.
_INTENDED_PARTS = {"desired", "intended"}
_VISUAL_PARTS = {"face", "multimodal", "video"}


def list_database(source: Path, table_names: Sequence[str] = (), *, check_files: bool = True) -> Listing:
    """Return the labelled files of the database whose header is at `source`.

    The emotions come from `table_names`; by default, from those that `select_emotion_tables` returns.
    `check_files` is as in `list_manifest`.
    """
    with translate_errors(source):
        header = read_header(source)
        names = table_names or select_emotion_tables(source)
        files = pd.concat([_read_emotion_table(header, name, source) for name in names]).fillna("")
        check_clip_count(len(files), source)
        files = _join_speakers(files, header, source)
        if len(languages := header.get("languages") or []) == 1:
            files["language"] = str(languages[0])
    logger.warning(f"The emotions come from {source}, table {', '.join(names)}.")
    files = files.set_axis(files["path"].rename(None))
    listing = list_manifest(files, source, row_prefix="the row of", check_files=check_files)
    if listing.language:
        listing = replace(listing, files=listing.files.assign(language=listing.language))
    return replace(listing, is_published=True, databases=(source,))


def list_emotion_tables(source: Path) -> list[str]:
    """Return the names of all tables of the database at `source` that have one column of emotions."""
    with translate_errors(source):
        header = read_header(source)
        names = [str(name) for name in header.get("tables", {}) if find_column(header, name, "emotion")]
    if not names:
        raise EngineError(f"{source} has no table with one column of emotions. Write a manifest.")
    return names


def select_emotion_tables(source: Path, pattern: str = "") -> list[str]:
    """Return the tables of the database at `source` that give the true emotions.

    With a `pattern`, these are the table of that name, or else those whose names contain it. Without, they
    are the tables of intended emotions; else the table ``emotion``; else the gold standard; else all.
    Ratings of video are used only if nothing else fits.
    """
    names = list_emotion_tables(source)
    if pattern:
        choices = [[name for name in names if name == pattern], [name for name in names if pattern in name]]
    else:
        choices = [
            [name for name in names if _has_part(name, _INTENDED_PARTS)],
            [name for name in names if name == "emotion"],
            [name for name in names if "gold_standard" in name],
            names,
        ]
    if not (selected := next(filter(None, choices), None)):
        raise EngineError(
            f"{source} has no table of emotions whose name contains {pattern!r}. It has: {', '.join(names)}.",
            parameters={"columns": f"emotion={names[0]}"},
        )
    return [name for name in selected if not _has_part(name, _VISUAL_PARTS)] or selected


def read_votes(source: Path) -> pd.DataFrame:
    """Read the raters' votes in the database whose header is at `source`, except those on video.

    Votes are in the tables named ``votes``, with a column of counts per emotion, and in the tables with a
    column of emotions per rater. If a file is in several, the first counts.

    Parameters
    ----------
    source : Path

    Returns
    -------
    DataFrame
        ``path``, as in `list_database`; ``response``; and a positive ``count``. Empty if there are no votes.
    """
    tables, counted_paths = [], set[str]()
    with translate_errors(source):
        header = read_header(source)
        for name in sorted(header["tables"], key=lambda name: not _has_part(name, {"votes"})):
            if (
                not _has_part(name, _VISUAL_PARTS)
                and (votes := _count_votes(header, name, source)) is not None
            ):
                tables.append(votes[~votes["path"].isin(counted_paths)])
                counted_paths.update(votes["path"])
    return (
        pd.concat(tables, ignore_index=True)
        if tables
        else pd.DataFrame(columns=["path", "response", "count"])
    )


def _has_part(table_name: str, parts: set[str]) -> bool:
    return not parts.isdisjoint(table_name.split("."))


def _count_votes(header: Header, name: str, source: Path) -> pd.DataFrame | None:
    """Return the votes in the table `name`, or None if it holds none."""
    columns = header["tables"][name].get("columns") or {}
    count_columns = [column for column, details in columns.items() if details.get("scheme_id") == "votes"]
    rater_columns = {
        details["rater_id"]: column
        for column, details in columns.items()
        if details.get("scheme_id") == "emotion" and details.get("rater_id")
    }
    if not count_columns and len(rater_columns) < 2:
        return None
    if (table := read_table(name, source)).empty:
        return None
    paths = resolve_paths(list(table["file"]), source)
    segments = parse_segments(table.set_axis(table["file"].rename(None)), source)
    table["path"] = list(map(join_segment, map(str, paths), segments, strict=True))
    if count_columns:
        votes = table.melt("path", count_columns, var_name="response", value_name="count")
        counts = pd.to_numeric(votes["count"].replace("", "0"))
        if ((counts < 0) | (counts % 1 != 0)).any():
            raise ValueError(f"the table {name} has votes that are not counts")
    else:
        votes, counts = table.melt("path", [*rater_columns.values()], value_name="response"), 1
    votes = votes.assign(count=counts, response=votes["response"].map(normalise_emotion_name))
    votes = votes[(votes["count"] > 0) & ~votes["response"].isin({"", *NO_AGREEMENT_LABELS})]
    return votes.groupby(["path", "response"], as_index=False)["count"].sum().astype({"count": int})


def _read_emotion_table(header: Header, name: str, source: Path) -> pd.DataFrame:
    table = read_table(name, source).rename(columns={find_column(header, name, "emotion"): "emotion"})
    return table[table["emotion"] != ""].rename(columns={"file": "path"})


def _join_speakers(files: pd.DataFrame, header: Header, source: Path) -> pd.DataFrame:
    keys = list(_iterate_row_keys(files.rename(columns={"path": "file"})))

    def look_up(*schemes: str) -> list[str]:
        values: dict[tuple[str, ...], str] = {}
        for name, scheme in product(header["tables"], schemes):
            if column := find_column(header, name, scheme):
                table = read_table(name, source)
                for key, value in zip(_iterate_row_keys(table), table[column], strict=True):
                    if value and values.setdefault(key, value) != value:
                        raise EngineError(
                            f"{source} gives {key[0]} two {scheme}s. Write a manifest that names one."
                        )
        # A label of a whole file applies to its segments, and that of a file's only segment to the file.
        file_values = defaultdict(set)
        for key, value in values.items():
            file_values[key[0]].add(value)
        return [
            values.get(key) or (min(file_values[key[0]]) if len(file_values[key[0]]) == 1 else "")
            for key in keys
        ]

    files = files.assign(speaker=look_up("speaker"))
    sex_by_speaker = _read_speaker_sexes(header, source)
    sexes = [sex_by_speaker.get(speaker, "") for speaker in files["speaker"]]
    return files.assign(sex=sexes) if any(sexes) or any(sexes := look_up("sex", "gender")) else files


def _iterate_row_keys(table: pd.DataFrame) -> Iterator[tuple[str, ...]]:
    """Yield each row's file, start and end."""
    return table.reindex(columns=["file", "start", "end"], fill_value="").itertuples(index=False, name=None)


def _read_speaker_sexes(header: Header, source: Path) -> dict[str, str]:
    """Map speakers to sexes. The scheme ``speaker`` holds them inline, or names a table that does."""
    labels = header.get("schemes", {}).get("speaker", {}).get("labels")
    if isinstance(labels, str):
        table = read_table(labels, source)
        labels = table.set_index(table.columns[0]).to_dict("index")
    return {
        str(speaker): str(sex)
        for speaker, attributes in (labels.items() if isinstance(labels, dict) else ())
        if isinstance(attributes, dict) and (sex := attributes.get("sex", attributes.get("gender")))
    }
