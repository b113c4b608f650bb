"""Load Whisper's ONNX encoder, modified to return every layer's output for input of any length."""

import hashlib
import importlib.util
import os
import sys
import threading
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from ser_engine.errors import EngineError

MODEL_FILE = "onnx/encoder_model.onnx"
EXTRA_PACKAGES = ("huggingface_hub", "onnx", "onnxruntime")

_POSITION_WEIGHTS = "embed_positions.weight"
_load_lock = threading.Lock()


@dataclass(frozen=True)
class Variant:
    """A size of Whisper: the `layers` that we use, counted from 0, and the units in each."""

    size: str
    layers: range
    unit_count: int

    @property
    def repository(self) -> str:
        return f"onnx-community/whisper-{self.size}"

    @property
    def directory_variable(self) -> str:
        """The environment variable that names a local copy."""
        return "EARBENCH_WHISPER" + f"_{self.size.upper()}" * (self.size != "base")

    @property
    def url(self) -> str:
        return f"https://huggingface.co/{self.repository}"


TINY = Variant("tiny", range(4), 384)
BASE = Variant("base", range(6), 512)
SMALL = Variant("small", range(12), 768)
MEDIUM = Variant("medium", range(24), 1024)
SMALL_MIDDLE = Variant("small", range(3, 9), 768)


class Encoder:
    """The encoder in the ONNX file at `path`. Each call uses one thread; calls may be concurrent."""

    def __init__(self, path: Path, variant: Variant = BASE) -> None:
        import onnx
        import onnxruntime
        from google.protobuf.message import DecodeError

        content = path.read_bytes()
        self.checksum = hashlib.sha256(content).hexdigest()[:16]
        try:
            model = onnx.load_from_string(content)
        except DecodeError as error:
            raise _create_model_error(path, variant) from error
        graph = model.graph
        positions = next(
            (weights for weights in graph.initializer if weights.name == _POSITION_WEIGHTS), None
        )
        self._outputs = [f"/layers.{layer}/Add_1_output_0" for layer in variant.layers]
        outputs = {name: index for index, node in enumerate(graph.node) for name in node.output}
        if positions is None or positions.dims[-1] != variant.unit_count or set(self._outputs) - set(outputs):
            raise _create_model_error(path, variant)

        # The position embedding becomes an input, so that a clip need not be padded to 30 s.
        self._positions = onnx.numpy_helper.to_array(positions)
        graph.initializer.remove(positions)
        dtype = onnx.TensorProto.FLOAT
        graph.input.append(
            onnx.helper.make_tensor_value_info(_POSITION_WEIGHTS, dtype, ["steps", variant.unit_count])
        )
        del graph.node[outputs[self._outputs[-1]] + 1 :]  # Later layers are not computed.
        del graph.output[:]
        graph.output.extend(onnx.helper.make_tensor_value_info(name, dtype, None) for name in self._outputs)

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 3  # Errors only: it warns about each weight of the removed layers.
        onnxruntime.disable_telemetry_events()  # In case the caller imported onnxruntime before us.
        self._session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )

    def compute_layers(self, log_mel: np.ndarray) -> np.ndarray:
        """Map shape (80, n_frames ≤ 3,000) to (n_layers, n_steps, n_units), in steps of 20 ms."""
        step_count = (log_mel.shape[1] + 1) // 2
        inputs = {"input_features": log_mel[None], _POSITION_WEIGHTS: self._positions[:step_count]}
        return np.concatenate(self._session.run(self._outputs, inputs))


def load_encoder(variant: Variant = BASE) -> Encoder:
    """Return the encoder, loading it again only if its file has changed."""
    with _load_lock:
        path = find_model_file(variant)
        return _load_cached(path, variant, path.stat().st_mtime_ns)


def find_model_file(variant: Variant = BASE) -> Path:
    """Return the path of the encoder in `variant.directory_variable`; if that is unset, download it once."""
    if not all(map(importlib.util.find_spec, EXTRA_PACKAGES)):
        raise EngineError(
            'whisper needs the "neural" extra: pip install ".[neural]" in earbench\'s source directory. '
            f'Or, in any directory:\n  "{sys.executable}" -m pip install {" ".join(EXTRA_PACKAGES)}\n'
            "If pip finds no onnxruntime for your Python, install earbench under Python 3.14."
        )
    if not (setting := os.environ.get(variant.directory_variable)):
        return _download_model(variant)
    directory, name = Path(setting).expanduser(), Path(MODEL_FILE).name
    for path in (directory / MODEL_FILE, directory / name, directory):
        if path.is_file():
            return path
    raise EngineError(
        f"{variant.directory_variable} is {directory}, which holds no {name}. Put {MODEL_FILE} "
        f"from {variant.url} there, or unset the variable to have it downloaded."
    )


def _download_model(variant: Variant) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached_path := try_to_load_from_cache(variant.repository, MODEL_FILE), str):
        return Path(cached_path)
    try:
        return Path(hf_hub_download(variant.repository, MODEL_FILE))
    except Exception as error:  # The hub's errors differ with its version and its HTTP client.
        raise EngineError(
            f"Whisper could not be downloaded ({type(error).__name__}). Try again online, or fetch "
            f"{MODEL_FILE} from {variant.url} elsewhere and "
            f"set {variant.directory_variable} to its directory."
        ) from error


@lru_cache(maxsize=2)
def _load_cached(path: Path, variant: Variant, _mtime_ns: int) -> Encoder:
    return Encoder(path, variant)


def _create_model_error(path: Path, variant: Variant) -> EngineError:
    remedy = f"Replace it with {MODEL_FILE} from {variant.url}."
    return EngineError(f"{path} is damaged, or is not the encoder of Whisper {variant.size}. {remedy}")
