"""Find or download a model's files, and identify their revision."""

import hashlib
import importlib.util
import re
import sys
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from ser_engine.errors import EngineError

EXTRA_PACKAGES = ("huggingface_hub", "torch", "transformers")
CONFIG_PATTERNS = ("config.json", "preprocessor_config.json", "processor_config.json")
SAFETENSORS_PATTERNS = ("model.safetensors", "model-*.safetensors", "model.safetensors.index.json")
PYTORCH_PATTERNS = ("pytorch_model.bin", "pytorch_model-*.bin", "pytorch_model.bin.index.json")

_REPOSITORY_ID = re.compile(r"(\w[\w.-]*/)?\w[\w.-]*", re.ASCII)


@dataclass(frozen=True)
class Checkpoint:
    """A model's files. `revision` is the hub's commit hash, or the SHA-256 of a user's `directory`."""

    name: str
    directory: Path
    revision: str
    is_local: bool


def find_checkpoint(name: str, revision: str = "") -> Checkpoint:
    """Return the checkpoint in the directory `name` if that exists, else that of the hub repository `name`.

    Parameters
    ----------
    name : str
    revision : str, optional
        A repository's branch, tag or commit hash; by default its main branch. For a directory, the SHA-256
        that its files must have.

    Returns
    -------
    Checkpoint

    Raises
    ------
    EngineError
        If the extra is not installed, or the files are missing or cannot be downloaded.
    """
    if not all(map(importlib.util.find_spec, EXTRA_PACKAGES)):
        raise EngineError(
            f'The model {name} needs the "transformers" extra: pip install ".[transformers]" in earbench\'s '
            f'source directory. Or, in any directory:\n  "{sys.executable}" -m pip install torch transformers'
        )
    directory = Path(name).expanduser()
    is_local = directory.exists() or not _REPOSITORY_ID.fullmatch(name)
    directory = directory.resolve() if is_local else _download_snapshot(name, revision)
    if not directory.is_dir():
        raise EngineError(f"model must be a directory or a hub id such as openai/whisper-base; got {name}.")
    weights = _list_files(directory, SAFETENSORS_PATTERNS) or _list_files(directory, PYTORCH_PATTERNS)
    configs = _list_files(directory, CONFIG_PATTERNS)
    if not weights or directory / "config.json" not in configs or len(configs) < 2:
        raise EngineError(
            f"{name} is not a transformers model of audio: expected config.json, preprocessor_config.json "
            "and model.safetensors or pytorch_model.bin. Call save_pretrained on both the model and its "
            "feature extractor."
        )
    if not is_local:
        return Checkpoint(name, directory, directory.name, is_local)
    states = [(path, path.stat()) for path in (*configs, *weights)]
    digest = _hash_files(
        tuple((path, (stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)) for path, stat in states)
    )
    if revision not in ("", digest):
        raise EngineError(f"The files in {name} have revision {digest}; expected {revision}. Restore them.")
    return Checkpoint(name, directory, digest, is_local)


def _download_snapshot(repository: str, revision: str) -> Path:
    """Download the configuration and one format of weights, and no code. Offline, use the hub's cache."""
    from huggingface_hub import snapshot_download

    def download_files(patterns: tuple[str, ...], commit: str | None) -> Path:
        return Path(snapshot_download(repository, revision=commit, allow_patterns=[*patterns], max_workers=1))

    try:
        directory = download_files((*CONFIG_PATTERNS, *SAFETENSORS_PATTERNS), revision or None)
        if not _list_files(directory, SAFETENSORS_PATTERNS):
            download_files(PYTORCH_PATTERNS, directory.name)
    except Exception as error:  # The hub's errors differ with its version and its HTTP client.
        raise EngineError(
            f"{repository} is not a directory, and could not be downloaded from the Hugging Face hub "
            f"({type(error).__name__}). Check the name, the revision and the connection. For a private or "
            "gated model, run `hf auth login` first."
        ) from error
    return directory


def _list_files(directory: Path, patterns: tuple[str, ...]) -> list[Path]:
    return sorted(path for pattern in patterns for path in directory.glob(pattern))


@lru_cache(maxsize=16)
def _hash_files(states: tuple[tuple[Path, tuple[int, ...]], ...]) -> str:
    """Hash the names and contents of files. The sizes and times in `states` only key the memoisation."""
    digest = hashlib.sha256()
    for path, _ in states:
        with path.open("rb") as file:
            digest.update(path.name.encode() + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
