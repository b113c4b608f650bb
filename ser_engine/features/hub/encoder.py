"""Features from any transformers speech encoder."""

import math
from dataclasses import dataclass
from typing import Any

import joblib
import numpy as np
from numpy.typing import ArrayLike

from ser_engine.errors import EngineError
from ser_engine.features.hub.model import HubModel
from ser_engine.features.sets import FeatureSet

VERSION = 1  # Model files store this. Increment it when the features' definition changes.
MAX_CHUNK_SECONDS = 30


class HubEncoder(HubModel):
    """A feature function: the mean over time of each hidden state of a speech encoder.

    Each clip is encoded alone, so that no other clip's length affects it. A clip over 30 s is encoded in
    equal chunks, and all time steps have equal weight.

    Parameters
    ----------
    model, revision : str
        As in `HubModel`.
    pad : bool, default=False
        For Whisper: whether to pad the input to 30 s, as transformers does. The mean still covers only the
        clip's own time steps. By default, the position embedding is cut to the clip's length instead.
    """

    def __init__(self, model: str, revision: str = "", *, pad: bool = False) -> None:
        super().__init__(model, revision)
        self.pad = pad

    def __call__(self, samples: ArrayLike, rate: float) -> np.ndarray:
        """Map mono `samples` at `rate` Hz to an array of shape (n_hidden_states * n_units,)."""
        network, waveform = self.load_network(), self.resample(samples, rate)
        chunk_count = math.ceil(len(waveform) / (MAX_CHUNK_SECONDS * network.extractor.sampling_rate))
        sums, step_counts = zip(*map(self._sum_states, np.array_split(waveform, chunk_count)), strict=True)
        return (np.sum(sums, axis=0) / np.sum(step_counts, axis=0)).astype(np.float32)

    def to_feature_set(self) -> FeatureSet:
        """Return a feature set that is cached under the model's revision."""
        return _EncoderFeatureSet("encoder", self, (), self._get_version, threads=True)

    def _get_version(self) -> str:
        if self.load_network().config.model_type != "whisper" and self.pad:
            raise EngineError(f"pad applies only to Whisper, and {self.model} is another model. Remove it.")
        return f"v{VERSION}-{self.checkpoint.revision}" + "-padded" * self.pad

    def _sum_states(self, waveform: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each feature's sum over time and its number of steps, which may differ between layers."""
        network = self.load_network()
        with network.open_module() as module:
            if network.config.model_type == "whisper":
                states = self._encode_whisper(module, waveform)
            else:
                states = module(**network.extract_inputs(waveform), output_hidden_states=True).hidden_states
            arrays = [state[0].cpu().numpy() for state in states]
        sums = [array.sum(axis=0, dtype=np.float64) for array in arrays]
        return np.concatenate(sums), np.concatenate([np.full(a.shape[1], len(a)) for a in arrays])

    def _encode_whisper(self, module: Any, waveform: np.ndarray) -> list[Any]:
        network = self.load_network()
        step_samples = 2 * network.extractor.hop_length
        step_count = math.ceil(len(waveform) / step_samples)
        options = {}
        if not self.pad:
            module.config.max_source_positions = module.embed_positions.num_embeddings = step_count
            options["max_length"] = step_count * step_samples
        states = module(
            **network.extract_inputs(waveform, **options), output_hidden_states=True
        ).hidden_states
        return [state[:, :step_count] for state in states]


@dataclass(frozen=True)
class _EncoderFeatureSet(FeatureSet):
    compute: HubEncoder

    def compute_cache_key(self) -> str:
        """Add the device and the versions of torch and transformers, which affect rounding."""
        return joblib.hash([super().compute_cache_key(), self.compute.describe_settings()])
