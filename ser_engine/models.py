"""A system trained once to label new recordings, and its file format.

A model file is a NumPy archive: a JSON header, and each pipeline step's fitted attributes. The estimator is
built from the registry of systems, so nothing in a file is imported, unpickled or executed.
"""

import json
import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

import numpy as np
import pandas as pd
from sklearn.base import clone

from ser_engine import audio
from ser_engine.classifiers.calibration import ScoringClassifier
from ser_engine.corpora import Corpus
from ser_engine.errors import EngineError
from ser_engine.evaluation import training
from ser_engine.evaluation.folds import check_emotion_count
from ser_engine.evaluation.prediction import predict_responses
from ser_engine.evaluation.protocols import ClipLabels, check_seed
from ser_engine.evaluation.provenance import describe_system, describe_votes, get_library_versions
from ser_engine.evaluation.votes import check_training_votes, count_votes
from ser_engine.parallel import run_tasks
from ser_engine.progress import ProgressCallback, ignore_progress
from ser_engine.systems import FrozenSystem, System, find_system, is_built_in, list_steps

FORMAT_VERSION = 1
MAX_MODEL_BYTES = 500_000_000  # Uncompressed. The largest model is k-NN, at 1 kB per training clip.
_CORRUPTION_ERRORS = (ValueError, LookupError, TypeError, AttributeError, EOFError, MemoryError)


@dataclass(frozen=True, eq=False)
class Model:
    """A trained system. Create one with `train` or `load`.

    Attributes
    ----------
    system : System
    estimator : classifier
        The system's estimator, fitted.
    provenance : dict
        The corpus, target, seed, settings and library versions. It is JSON-serialisable.
    """

    system: System
    estimator: Any
    provenance: dict[str, Any]

    @classmethod
    def train(
        cls,
        corpus: Corpus,
        system: str | System,
        *,
        emotions: Collection[str] = (),
        votes: pd.DataFrame | None = None,
        seed: int = 0,
        jobs: int = -1,
        progress: ProgressCallback = ignore_progress,
    ) -> Model:
        """Train a system on every clip, as a `speaker-out` fold with these training clips would.

        Parameters
        ----------
        corpus : Corpus
            The training clips, of at least two emotions.
        system : str or System
            A system, or its name as `find_system` takes it.
        emotions : collection of str, optional
            The emotions to train on. By default, all.
        votes : DataFrame, optional
            For a system whose target is votes, as `evaluate` takes them. Only votes on clean clips count.
        seed : int, default=0
            The seed for inner folds and estimators, in [0, 2**32 - 1].
        jobs : int, default=-1
            The number of CPU cores; -1 uses all.
        progress : callable, optional
            Called with (description, completed, total).

        Returns
        -------
        Model
        """
        check_seed(seed)
        system = find_trainable_system(system)
        settings = describe_system(system)
        all_emotions = corpus.emotions
        corpus = corpus.select_emotions(emotions) if emotions else corpus
        check_emotion_count(corpus)
        counts = None
        if system.target == "votes":
            stimuli = corpus.clips[["clip", "emotion"]]
            counts = count_votes(system.name, votes, stimuli, all_emotions=all_emotions)
            check_training_votes(system.name, counts, corpus.name)
        X = training.compute_features(system, corpus.clips, jobs=jobs, progress=progress)[:]
        fit_labels = partial(training.fit_system, system, X, vote_counts=counts, by_speaker=True, seed=seed)
        labels, description = ClipLabels.from_clips(corpus.clips), f"Training {system.name}"
        # As a task, training uses one BLAS thread, like a fold.
        [estimator] = run_tasks(fit_labels, [labels], jobs=1, description=description, progress=progress)
        provenance = {
            "system": system.name,
            "target": system.target,
            "seed": seed,
            "corpus": corpus.name,
            "corpus_checksum": corpus.checksum,
            "synthetic": corpus.synthetic,
            "settings": settings
            | describe_votes(counts)
            | {"chose": training.get_selected_hyperparameters(system, estimator)},
            "versions": get_library_versions(),
        }
        return cls(system, estimator, provenance)

    @property
    def emotions(self) -> list[str]:
        """The emotions that the model predicts, sorted."""
        return self.estimator.classes_.tolist()

    def predict(
        self, paths: Sequence[str | Path], *, jobs: int = -1, progress: ProgressCallback = ignore_progress
    ) -> list[str]:
        """Predict the emotion of each recording.

        Parameters
        ----------
        paths : sequence of str or Path
            Audio files. One `EngineError` names all that are unreadable.
        jobs : int, default=-1
            The number of CPU cores; -1 uses all.
        progress : callable, optional
            Called with (description, completed, total).

        Returns
        -------
        list of str
            One emotion per path.
        """
        return self.predict_judgements(paths, jobs=jobs, progress=progress)["response"].tolist()

    def predict_judgements(
        self, paths: Sequence[str | Path], *, jobs: int = -1, progress: ProgressCallback = ignore_progress
    ) -> pd.DataFrame:
        """Predict the emotion of each recording, with probabilities. The parameters are those of `predict`.

        Returns
        -------
        DataFrame
            One row per path: `response`, and ``p_LABEL`` for each of `emotions` if the model has
            probabilities. Those of a model trained on vote counts are the predicted vote shares.
        """
        options: dict[str, Any] = {"jobs": jobs, "progress": progress}
        digests = run_tasks(_hash_recording, paths, description="Checking clips", threads=True, **options)
        if errors := [str(digest) for digest in digests if isinstance(digest, EngineError)]:
            raise EngineError("\n".join(errors))
        if not digests:
            return pd.DataFrame({"response": []}, dtype=str)
        clips = pd.DataFrame({"path": [str(Path(path).resolve()) for path in paths], "audio_sha256": digests})
        X = training.compute_features(self.system, clips, **options)[:]
        return predict_responses(self.system.name, self.estimator, X)

    def save(self, path: str | Path) -> None:
        """Write the model to the file `path`. Raise `EngineError` unless its system is built in."""
        check_can_save(self.system.name)
        arrays: dict[str, Any] = {
            f"{index}.{name}": value
            for index, step in enumerate(list_steps(self.estimator))
            for name, value in vars(step).items()
            if _is_fitted_attribute(name)
        }
        header = json.dumps({"format": FORMAT_VERSION, **self.provenance})
        with Path(path).open("wb") as file:  # NumPy would append ".npz" to a path.
            np.savez_compressed(file, earbench=header, **arrays)

    @classmethod
    def load(cls, path: str | Path) -> Model:
        """Read the model file `path`. Raise `EngineError` if it is corrupt, too large or incompatible."""
        try:
            return _read_model(path)
        except EngineError:
            raise
        except (*_CORRUPTION_ERRORS, BadZipFile, zlib.error) as error:
            raise EngineError(f"{path} is not a model, or is corrupt. Use `earbench train`.") from error


def find_trainable_system(specification: str | System) -> System:
    """Return `find_system` of `specification`. Raise `EngineError` if it is a frozen system."""
    if isinstance(system := find_system(specification), FrozenSystem):
        raise EngineError(f"{system.name} is used as it is, and cannot be trained. Evaluate it instead.")
    return system


def check_can_save(system_name: str) -> None:
    """Raise `EngineError` unless `system_name` is a built-in system."""
    if not is_built_in(system_name):
        raise EngineError(
            f"{system_name} cannot be saved, because loading the model file would have to run your code. "
            "In Python, ser_engine.models.Model trains it and predicts."
        )


def _is_fitted_attribute(name: str) -> bool:
    return name.endswith("_") and not name.startswith("_")


def _hash_recording(path: str | Path) -> str | EngineError:
    try:
        samples, rate = audio.read_pcm(path)
    except EngineError as error:
        return error
    return audio.compute_audio_digest(audio.compute_pcm_digest(samples), rate)


def _read_model(path: str | Path) -> Model:
    with ZipFile(path) as zip_file:
        if sum(member.file_size for member in zip_file.infolist()) > MAX_MODEL_BYTES:
            raise EngineError(f"{path} unpacks to over {MAX_MODEL_BYTES:,} bytes, the limit for a model.")
    with np.load(path, allow_pickle=False) as archive:
        header = json.loads(archive["earbench"].item())
        if (version := header.pop("format")) > FORMAT_VERSION:
            raise EngineError(f"{path} has format {version}, newer than {FORMAT_VERSION}. Upgrade earbench.")
        arrays = {name: archive[name] for name in archive if name != "earbench"}
    if not is_built_in(header["system"]):
        raise EngineError(f"{path} is for the system {header['system']}, which this earbench does not have.")
    # A hub encoder is loaded at the revision that the model was trained on.
    revision = f":revision={header['settings']['revision']}" if "revision" in header["settings"] else ""
    system = replace(find_trainable_system(header["system"] + revision), name=header["system"])
    features, estimator = system.feature_set, clone(system.estimator)
    if header["settings"]["features_version"] != features.get_version():
        raise EngineError(f"{path} uses another version of the {features.name} features. Train it again.")
    for key, value in arrays.items():
        index, name = key.split(".")
        if not _is_fitted_attribute(name):
            raise KeyError(key)
        setattr(list_steps(estimator)[int(index)], name, value if value.ndim else value.item())
    if isinstance(classifier := list_steps(estimator)[-1], ScoringClassifier):
        classifier.set_params(probability=hasattr(classifier, "temperature_"))  # Earlier files have none.
    feature_count = len(features.columns) or estimator.n_features_in_
    predict_responses(system.name, estimator, np.zeros((1, feature_count)))  # Checks the shapes.
    return Model(system, estimator, header)
