"""Load a checkpoint without running any code from it, and run it from several threads."""

import copy
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
import transformers
from torch.nn.utils import parametrize

from ser_engine.errors import EngineError
from ser_engine.features.hub.checkpoints import Checkpoint
from ser_engine.messages import format_truncated_list

_TRAINING_ONLY_WEIGHTS = "masked_spec_embed"
_accelerator_lock = threading.Lock()


class Network:
    """A checkpoint's classifier or encoder in float32, on the GPU if there is one.

    Attributes
    ----------
    extractor : transformers.FeatureExtractionMixin
    config : transformers.PreTrainedConfig
    device : torch.device
    """

    def __init__(self, checkpoint: Checkpoint, *, classifier: bool) -> None:
        self.extractor, self._module = _load_pretrained(checkpoint, classifier=classifier)
        self.config = self._module.config
        self.device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
        self._module.eval().requires_grad_(False).to(self.device)
        # Weight normalisation would be recomputed for every clip.
        for module in filter(parametrize.is_parametrized, list(self._module.modules())):
            parametrize.remove_parametrizations(module, "weight")
        self._thread_state = threading.local()
        self._default_thread_count = torch.get_num_threads()

    def extract_inputs(self, waveform: np.ndarray, **options: Any) -> Any:
        """Return the module's keyword arguments for `waveform`. `options` go to the feature extractor."""
        rate = self.extractor.sampling_rate
        inputs = self.extractor(waveform, sampling_rate=rate, return_tensors="pt", **options)
        return inputs.to(self.device, dtype=torch.float32)

    @contextmanager
    def open_module(self) -> Iterator[Any]:
        """Yield this thread's copy of the module, for inference. All copies share their weights.

        Some modules keep state between calls, such as position embeddings for the last length. A call uses
        one CPU thread, so that its rounding does not depend on the number of jobs.
        """
        if not hasattr(self._thread_state, "module"):
            tensors = [*self._module.parameters(), *self._module.buffers()]
            self._thread_state.module = copy.deepcopy(self._module, {id(item): item for item in tensors})
        torch.set_num_threads(1)
        try:
            with torch.inference_mode(), self._reserve_device():
                yield self._thread_state.module
        finally:
            torch.set_num_threads(self._default_thread_count)

    @contextmanager
    def _reserve_device(self) -> Iterator[None]:
        """On a GPU, run one call at a time, with convolutions in float32 instead of TensorFloat-32."""
        if self.device.type == "cpu":
            yield
            return
        with _accelerator_lock, torch.backends.cudnn.flags(True, deterministic=True, allow_tf32=False):
            yield


def _load_pretrained(checkpoint: Checkpoint, *, classifier: bool) -> tuple[Any, Any]:
    """Return the feature extractor and the module. Raise `EngineError` unless the module has all weights."""
    auto_class = transformers.AutoModelForAudioClassification if classifier else transformers.AutoModel
    options: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}
    try:
        with _silence_transformers():
            extractor = transformers.AutoFeatureExtractor.from_pretrained(checkpoint.directory, **options)
            config = transformers.AutoConfig.from_pretrained(checkpoint.directory, **options)
            if hasattr(config, "quantization_config"):  # Quantisers download kernels.
                raise ValueError("It is quantised.")
            module, report = auto_class.from_pretrained(
                checkpoint.directory,
                config=config,
                dtype=torch.float32,
                weights_only=True,
                attn_implementation=None,  # The configuration could name a kernel to download.
                output_loading_info=True,
                **options,
            )
    except Exception as error:  # Each file format and architecture has its own errors.
        reason = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
        raise EngineError(
            f"{checkpoint.name} could not be loaded as an audio {'classifier' if classifier else 'encoder'} "
            f"({type(error).__name__}: {reason}). earbench runs no code from a model's files. If you trust "
            "a model that needs its own code, call it from a function of (samples, rate)."
        ) from error
    prefix = ""
    if not classifier and config.is_encoder_decoder:
        prefix, module = "encoder.", module.encoder
    missing = [key for key in report["missing_keys"] if key.startswith(prefix)]
    if missing := sorted(key for key in missing if not key.endswith(_TRAINING_ONLY_WEIGHTS)):
        remedy = f" To train a classifier on its features, use encoder:model={checkpoint.name}." * classifier
        raise EngineError(
            f"{checkpoint.name} has no weights for {format_truncated_list(missing, max_items=3)} of "
            f"{type(module).__name__}, so its output would be random.{remedy}"
        )
    return extractor, module


@contextmanager
def _silence_transformers() -> Iterator[None]:
    """Hide the progress bar and the table of unused weights, which the caller checks itself."""
    logging = transformers.logging
    verbosity, has_progress_bar = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if has_progress_bar:
            logging.enable_progress_bar()
