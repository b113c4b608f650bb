"""Download the Berlin corpus (EMO-DB) once, and verify copies of its clips.

Throughout, `checksums` maps each clip's id to the `pcm_sha256` of its audio.
"""

import logging
import os
import tempfile
import zipfile
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from ser_engine.audio import compute_audio_checksum, compute_audio_digest, read_pcm
from ser_engine.cache import get_cache_directory
from ser_engine.corpora.corpus import Corpus
from ser_engine.corpora.directories import list_by_layout, scan_directory
from ser_engine.corpora.file_names import parse_file_name
from ser_engine.corpora.loading import load_corpus
from ser_engine.errors import EngineError
from ser_engine.messages import format_truncated_list
from ser_engine.progress import ProgressCallback, ignore_progress

logger = logging.getLogger(__name__)

URLS = (
    "https://zenodo.org/record/7447302/files/emodb.zip",
    "http://emodb.bilderbar.info/download/download.zip",
)
RATE = 16_000
_HEADERS = {"User-Agent": "earbench"}  # Zenodo throttles clients that do not identify themselves.
_MAX_CLIP_BYTES = 2_000_000  # The longest clip takes 0.3 MB.


def open_berlin(
    checksums: Mapping[str, str], *, jobs: int = -1, progress: ProgressCallback = ignore_progress
) -> Corpus:
    """Return the cached corpus, downloading it first if it is missing or fails `checksums`."""
    directory = get_cache_directory() / "emodb"
    expected = {clip: compute_audio_digest(digest, RATE) for clip, digest in checksums.items()}

    def load_cached() -> Corpus:
        return load_corpus(
            list_by_layout(scan_directory(directory)), name="emodb", jobs=jobs, progress=progress
        )

    with suppress(EngineError, FileNotFoundError):
        corpus = load_cached()
        if dict(corpus.clips[["clip", "audio_sha256"]].to_numpy()) == expected:
            return corpus
    _download_corpus(directory, expected, progress)
    return load_cached()


def log_differences(corpus: Corpus, checksums: Mapping[str, str]) -> None:
    """Warn if `corpus` has some of the Berlin corpus's clip ids, but is not exactly that corpus."""
    actual = dict(corpus.clips.loc[corpus.clips["clip"].isin(checksums), ["clip", "audio_sha256"]].to_numpy())
    if altered := [
        clip for clip, digest in actual.items() if digest != compute_audio_digest(checksums[clip], RATE)
    ]:
        logger.warning(
            f"These clips differ from the Berlin corpus's own: {format_truncated_list(altered)}. Trimmed "
            "copies circulate, and give other results than the original, which is the corpus `emodb`."
        )
    if 0 < len(actual) < len(checksums):
        logger.warning(f"{corpus.name} has {len(actual)} of the Berlin corpus's {len(checksums)} clips.")
    matches = (
        parse_file_name(Path(clip)) for clip in corpus.clips["clip"] if actual and clip not in checksums
    )
    if extra_count := sum(match[0].name == "EMO-DB" for match in matches if match):
        logger.warning(
            f"{corpus.name} has {extra_count} clips beyond the Berlin corpus's {len(checksums)}. EMO-DB 2.0 "
            "adds such clips, which the first release left out as ambiguous. Results differ from those "
            f"published for the {len(checksums)}, which are the corpus `emodb`."
        )


def _download_corpus(directory: Path, expected: Mapping[str, str], progress: ProgressCallback) -> None:
    import requests

    failures = []
    directory.parent.mkdir(parents=True, exist_ok=True)
    for url in os.environ.get("EARBENCH_EMODB_URL", "").split() or URLS:
        description = f"Downloading the Berlin corpus from {url}"
        progress(description, 0, 1)
        with tempfile.TemporaryDirectory(dir=directory.parent, prefix=".emodb-") as staging:
            archive = Path(staging, "archive.zip")
            try:
                with requests.get(url, headers=_HEADERS, timeout=30, stream=True) as response:
                    response.raise_for_status()
                    with archive.open("wb") as file:
                        for chunk in response.iter_content(1 << 16):
                            file.write(chunk)
                            if file.tell() < (size := int(response.headers.get("Content-Length", 0))):
                                progress(description, file.tell(), size)
                progress(description, 1, 1)
                return _install_clips(_extract_clips(archive, expected), directory)
            except requests.ConnectionError, requests.Timeout:
                failures.append(f"{url}: no connection")
            except (requests.RequestException, zipfile.BadZipFile, zlib.error, EngineError) as error:
                failures.append(f"{url}: {error}")
    raise EngineError(
        "\n  ".join(["The Berlin corpus could not be downloaded:", *failures])
        + "\nTo use a local copy, fetch one of these archives by other means, unpack it, and give its "
        "directory instead of `emodb`."
    )


def _extract_clips(archive: Path, expected: Mapping[str, str]) -> list[Path]:
    """Extract beside `archive` the first member for each clip id that has the `expected` checksum."""
    paths: dict[str, Path] = {}
    with zipfile.ZipFile(archive) as zip_file:
        for member in zip_file.infolist():
            name = PureWindowsPath(member.filename)  # Accepts either slash.
            is_audio = name.suffix.lower() in {".wav", ".flac"} and member.file_size <= _MAX_CLIP_BYTES
            if is_audio and name.stem in expected and name.stem not in paths:
                path = archive.with_name(name.stem + name.suffix.lower())
                path.write_bytes(zip_file.read(member))
                with suppress(EngineError):
                    if compute_audio_checksum(*read_pcm(path)) == expected[name.stem]:
                        paths[name.stem] = path
    if missing := format_truncated_list(clip for clip in expected if clip not in paths):
        raise EngineError(f"these clips are missing or do not match their checksums: {missing}")
    return list(paths.values())


def _install_clips(paths: list[Path], directory: Path) -> None:
    """Replace the audio in `directory` file by file, so that a concurrent reader never misses a clip."""
    directory.mkdir(exist_ok=True)
    installed = {path.replace(directory / path.name) for path in paths}
    for path in set(scan_directory(directory).audio) - installed:
        path.unlink()
