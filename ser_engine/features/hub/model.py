"""What hub encoders and classifiers share: lazy loading, resampling and provenance."""

import threading
from functools import cached_property, lru_cache
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from ser_engine.errors import EngineError
from ser_engine.features.hub.checkpoints import Checkpoint, find_checkpoint
from ser_engine.features.waveform import resample_waveform

if TYPE_CHECKING:
    from ser_engine.features.hub.network import Network

MIN_SECONDS = 0.05  # Shorter input is padded with zeros, as convolutions have a minimum length.

_load_lock = threading.Lock()


class HubModel:
    """A transformers model, which is downloaded and loaded on first use.

    Parameters
    ----------
    model : str
        A directory, or else a repository id on the Hugging Face hub.
    revision : str, optional
        The repository's branch, tag or commit hash.
    """

    is_classifier = False

    def __init__(self, model: str, revision: str = "") -> None:
        self.model, self.revision = model, revision

    @cached_property
    def checkpoint(self) -> Checkpoint:
        """The model's files and their revision."""
        return find_checkpoint(self.model, self.revision)

    def load_network(self) -> Network:
        """Return the network. Only the last one used stays in memory."""
        with _load_lock:
            return _load_cached(self.checkpoint, self.is_classifier)

    def resample(self, samples: ArrayLike, rate: float) -> np.ndarray:
        """Validate `samples`, resample them to the model's rate, and pad them to `MIN_SECONDS`."""
        model_rate = self.load_network().extractor.sampling_rate
        waveform = resample_waveform(samples, rate, model_rate)
        return np.pad(waveform, (0, max(0, round(MIN_SECONDS * model_rate) - len(waveform))))

    def describe_source(self) -> str:
        """Return a noun phrase that names the model and its revision."""
        origin = "the transformers model in" if self.checkpoint.is_local else "the Hugging Face model"
        return f"{origin} {self.model}, revision {self.checkpoint.revision[:12]}"

    def describe_settings(self) -> dict[str, Any]:
        """Return the model, its revision, the device and the library versions, as JSON types."""
        device = self.load_network().device.type
        settings = {"model": self.model, "revision": self.checkpoint.revision, "device": device}
        return settings | {library: version(library) for library in ("torch", "transformers")}


@lru_cache(maxsize=1)
def _load_cached(checkpoint: Checkpoint, is_classifier: bool) -> Network:
    from ser_engine.features.hub.network import Network

    network = Network(checkpoint, classifier=is_classifier)
    if not getattr(network.extractor, "sampling_rate", None):
        raise EngineError(f"{checkpoint.name} is not a model of audio: it has no sampling_rate.")
    return network
