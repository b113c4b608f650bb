"""The built-in systems."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from ser_engine.classifiers import HmmClassifier, NearestNeighbours, OneVersusAllSvm, SvmTree, VoteRegression
from ser_engine.errors import EngineError
from ser_engine.features.hub import HubClassifier, HubEncoder
from ser_engine.systems.definitions import FrozenSystem, System
from ser_engine.systems.options import parse_boolean


class Factory(NamedTuple):
    """Builds a system from the text options that select its model. A default of None makes one required."""

    build: Callable[..., System | FrozenSystem]
    defaults: dict[str, str | None]


def _scale_features(classifier: Any) -> Pipeline:
    return make_pipeline(MinMaxScaler((-1, 1)), classifier)


_PROBE = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
_TUNED_PROBE = VoteRegression(C=(4.0, 16.0, 64.0, 256.0, 1024.0))  # A label counts as one vote.
WHISPER_SIZES = {
    size: System("whisper", "whisper", _PROBE)
    if size == "base"
    else System("whisper", f"whisper-{size}", _TUNED_PROBE, options=("C",))
    for size in ("tiny", "base", "small", "medium")
}
_HMM = System(
    "hmm", "frames", HmmClassifier(probability=True), normalise_clips=True, options=("states", "mixtures")
)
SYSTEMS = {
    system.name: system
    for system in [
        System("auditory-bdt", "auditory", SvmTree(probability=True), options=("C",)),
        System("mfcc-ova", "mfcc", _scale_features(OneVersusAllSvm(probability=True)), options=("C",)),
        System("mfcc-knn", "mfcc", _scale_features(NearestNeighbours(probability=True)), options=("k",)),
        _HMM,
        replace(_HMM, name="hmm-background", estimator=HmmClassifier(background=True, probability=True)),
        WHISPER_SIZES["base"],
        System("listener-model", "whisper-contours", VoteRegression(), options=("C",), target="votes"),
    ]
}
PAPER_SYSTEMS = ("auditory-bdt", "mfcc-ova", "mfcc-knn", "hmm", "hmm-background")


def _build_whisper(size: str) -> System:
    if size not in WHISPER_SIZES:
        raise EngineError(f"size must be one of {', '.join(WHISPER_SIZES)}; got {size!r}.")
    return WHISPER_SIZES[size]


def _build_encoder(model: str, revision: str, pad: str) -> System:
    encoder = HubEncoder(model, revision, pad=parse_boolean("pad", pad))
    return System("encoder", encoder.to_feature_set(), _PROBE)


def _build_pretrained(model: str, revision: str) -> FrozenSystem:
    return FrozenSystem("pretrained", HubClassifier(model, revision), threads=True)


FACTORIES = {
    "whisper": Factory(_build_whisper, {"size": "base"}),
    "encoder": Factory(_build_encoder, {"model": None, "revision": "", "pad": "false"}),
    "pretrained": Factory(_build_pretrained, {"model": None, "revision": ""}),
}
