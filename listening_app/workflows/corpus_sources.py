"""Decide what labels a corpus: a manifest, an audformat database or the layout of a directory."""

import logging
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import pandas as pd

from analysis.errors import TableError
from listening_app.bundled import STIMULI
from listening_app.workflows.manifest_files import JSON_SUFFIXES, read_manifest
from ser_engine.audio.segments import split_segment
from ser_engine.corpora import audformat, crema_d, directories
from ser_engine.corpora.listing import Listing, check_path_encoding, drop_without_agreement, normalise_unicode
from ser_engine.corpora.manifest_columns import check_column_names, find_columns, standardise_columns
from ser_engine.corpora.manifests import REQUIRED_COLUMNS, list_manifest
from ser_engine.errors import EngineError
from ser_engine.messages import format_truncated_list

logger = logging.getLogger(__name__)

DATABASE_HEADER = "db.yaml"
_GENERIC_MANIFEST_STEMS = {"manifest", "clips", "labels", "metadata", "db"}  # Named after their directory.


def locate_source(source: str) -> tuple[Path, str]:
    """Return the absolute path of `source`, which is "demo" or a path, and the name of its corpus."""
    path = STIMULI / "demo" if source == "demo" else Path(source).expanduser()
    if not source or not path.exists():
        raise EngineError(f"There is no corpus at “{source}”. Give demo, emodb, a directory or a manifest.")
    path = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
    check_path_encoding(path)
    if path.is_dir():
        return path, normalise_unicode(path.name)
    return path, normalise_unicode(
        path.parent.name if path.stem.lower() in _GENERIC_MANIFEST_STEMS else path.stem
    )


def list_source(path: Path, columns: Mapping[str, str], *, check_files: bool = True) -> Listing:
    """List the labelled files of the directory or file at `path`. `check_files` is as in `list_manifest`."""
    check_column_names(columns)
    if path.is_dir():
        return drop_without_agreement(_list_directory(directories.scan_directory(path), columns, check_files))
    return drop_without_agreement(_list_file(path, columns, check_files))


def find_standard_manifests(contents: directories.DirectoryContents) -> list[Path]:
    """Return the tables above all the audio of `contents` with the columns ``path`` and ``emotion``."""
    return [
        path
        for path in _list_candidate_tables(contents)
        if path.suffix.lower() not in JSON_SUFFIXES
        and set(REQUIRED_COLUMNS) <= set(_read_candidate(path, {}))
    ]


def _list_file(path: Path, columns: Mapping[str, str], check_files: bool) -> Listing:
    if path.suffix.lower() in directories.AUDIO_SUFFIXES:
        raise EngineError(f"{path} is one recording. Give the directory of all of them, or a manifest.")
    if path.suffix.lower() in {".zip", ".tar", ".gz", ".tgz", ".7z", ".rar"}:
        raise EngineError(f"{path} is an archive. Unpack it, and give its directory.")
    if path.name == DATABASE_HEADER:
        if names := format_truncated_list(sorted(columns.keys() - {"emotion"})):
            raise EngineError(
                f"For the database {path}, columns may name only the emotion's tables; got {names}."
            )
        table_names = audformat.select_emotion_tables(path, columns.get("emotion", ""))
        return audformat.list_database(path, table_names, check_files=check_files)
    table, row_prefix = read_manifest(path, columns)
    table = standardise_columns(table, columns, path)
    return list_manifest(table, path, row_prefix=row_prefix, check_files=check_files)


def _list_directory(
    contents: directories.DirectoryContents, columns: Mapping[str, str], check_files: bool
) -> Listing:
    """Label by a standard manifest, a database, the layout or any other manifest: the first that there is.

    A spreadsheet that is named ``manifest``, or any table that fits the given `columns`, precedes the layout.
    """
    tables = _list_candidate_tables(contents)
    sources = (
        find_standard_manifests(contents)
        or contents.databases
        or [
            path
            for path in tables
            if (path.stem.lower() == "manifest" and path.suffix.lower() not in JSON_SUFFIXES)
            or (columns and _is_manifest(path, columns))
        ]
    )
    if not sources:
        try:
            listing = directories.list_by_layout(contents)
        except EngineError:
            if not (sources := [path for path in tables if _is_manifest(path, columns)]):
                _log_unused_tables(tables)
                raise
        else:
            _log_unused_tables(tables)
            if columns:
                logger.warning(f"{contents.directory} is labelled by its layout, so no columns are read.")
            return listing
    if len(sources) > 1:
        names = format_truncated_list(sources)
        raise EngineError(f"{contents.directory} is described by several files: {names}. Give one of them.")
    listing = _list_file(sources[0], columns, check_files)
    listed_paths = {split_segment(path)[0] for path in listing.files["path"]}
    unlisted = (
        path.relative_to(contents.directory) for path in contents.audio if str(path) not in listed_paths
    )
    if names := format_truncated_list(unlisted):
        logger.warning(f"{sources[0]} does not label these files, so they are left out: {names}.")
    return listing


def _list_candidate_tables(contents: directories.DirectoryContents) -> list[Path]:
    if not contents.tables:
        return []
    parents = {os.path.split(path)[0] for path in contents.audio}
    audio_root = Path(os.path.commonpath(parents or [contents.directory]))
    return [path for path in contents.tables if audio_root.is_relative_to(path.parent)]


def _read_candidate(path: Path, columns: Mapping[str, str]) -> pd.DataFrame:
    """Return the table at `path`, or an empty one if it is unreadable."""
    with suppress(TableError):
        return read_manifest(path, columns)[0]
    return pd.DataFrame()


def _is_manifest(path: Path, columns: Mapping[str, str]) -> bool:
    with suppress(EngineError):
        return bool(find_columns(list(_read_candidate(path, columns)), columns, path))
    return False


def _log_unused_tables(paths: list[Path]) -> None:
    if (names := [path.name for path in paths]) and crema_d.DEMOGRAPHICS_FILE not in names:
        logger.warning(
            f"Not read as a manifest: {format_truncated_list(names)}. "
            "If it is one, give it instead of the directory."
        )
