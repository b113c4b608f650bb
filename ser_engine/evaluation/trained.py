"""Evaluate the systems that are trained in each fold."""

import hashlib
import logging
from collections.abc import Collection, Sequence
from typing import Any

import pandas as pd
from sklearn.base import is_classifier
from sklearn.frozen import FrozenEstimator

from ser_engine.conditions import CLEAN
from ser_engine.corpora import Corpus
from ser_engine.evaluation.cross_validation import FoldRunner, cross_validate
from ser_engine.evaluation.folds import Folds
from ser_engine.evaluation.normalisation import check_speaker_normalisation
from ser_engine.evaluation.protocols import FROZEN_PROTOCOL
from ser_engine.evaluation.provenance import describe_votes, get_hub_model
from ser_engine.evaluation.results import Evaluation
from ser_engine.evaluation.scope import Scope
from ser_engine.evaluation.stimuli import plan_stimuli
from ser_engine.evaluation.training import compute_features
from ser_engine.evaluation.votes import check_fold_votes, count_votes
from ser_engine.systems import System

logger = logging.getLogger(__name__)


class TrainedRunner:
    """Validates and plans the training of `systems` on `folds`. The keywords are those of `evaluate`."""

    def __init__(
        self,
        scope: Scope,
        folds: Folds,
        systems: Sequence[System],
        *,
        protocol: str,
        default_protocol: str,
        train_on: Corpus | None,
        training: str,
        normalise_speakers: bool,
        votes: pd.DataFrame | None,
        all_emotions: Collection[str],
    ) -> None:
        if normalise_speakers:
            check_speaker_normalisation(folds.clips)
        self._scope, self._folds, self._normalise_speakers = scope, folds, normalise_speakers
        condition_ids = [renderer.id for renderer in scope.renderers]
        self._stimuli = plan_stimuli(
            folds, condition_ids, training, only_clips=scope.only_clips, normalise_speakers=normalise_speakers
        )
        if train_on and training != "clean":
            for renderer in scope.renderers:
                renderer.check_clips(folds.clips[folds.clips["corpus"] == 0])
        self._vote_counts = None
        if name := next((system.name for system in systems if system.target == "votes"), None):
            self._vote_counts = count_votes(name, votes, self._stimuli.table, all_emotions=all_emotions)
            check_fold_votes(name, self._vote_counts, folds, self._stimuli)
        for note in folds.notes:
            logger.warning(note)
        suffix = f":{protocol}" * (protocol != default_protocol) + (
            f":from={train_on.name}" if train_on else ""
        )
        suffix += f":training={training}" * (training != "clean")
        suffix += ":normalised-per-speaker" * normalise_speakers + f":seed={scope.seed}" * (scope.seed != 0)
        self._suffix = suffix
        self._settings = {}
        if train_on:
            self._settings = {"trained_on": train_on.name, "trained_on_checksum": train_on.checksum}
        if protocol == "given":
            listing = folds.clips[["clip", "fold"]].to_csv(index=False, lineterminator="\n")
            self._settings = {"folds_checksum": hashlib.sha256(listing.encode()).hexdigest()}
            if not folds.protocol.unseen_speakers:
                protocol += ", speakers mixed" if scope.corpus.has_speakers else ", speakers unknown"
        self._provenance = {
            "protocol": protocol,
            "training": training,
            "normalised_per_speaker": normalise_speakers,
        }

    def evaluate_system(self, system: System, settings: dict[str, Any], memory: str) -> Evaluation:
        """Cross-validate `system`, which `settings` describes. `memory` is a cache directory for HMMs."""
        scope, folds, stimuli, rater = self._scope, self._folds, self._stimuli, system.name + self._suffix
        options: dict[str, Any] = {"jobs": scope.jobs, "progress": scope.progress}
        X = compute_features(
            system,
            stimuli.table,
            renderers=scope.renderers,
            normalise_speakers=self._normalise_speakers,
            **options,
        )
        runner = FoldRunner(
            system=system,
            X=X,
            vote_counts=self._vote_counts if system.target == "votes" else None,
            labels=folds.labels,
            protocol=folds.protocol,
            stimulus_rows=stimuli.rows,
            sources=stimuli.table["source"].to_numpy(),
            seed=scope.seed,
            memory=memory,
            probabilities=scope.probabilities,
        )
        judgements, selections = cross_validate(
            runner, folds, stimuli, description=f"Training {rater}", **options
        )
        settings = (
            settings | {"folds_that_chose": selections} | self._settings | describe_votes(runner.vote_counts)
        )
        provenance = {"system": system.name, "target": system.target, **self._provenance}
        provenance |= {"settings": settings, "notes": list(folds.notes), **_describe_encoder(system)}
        if _has_frozen_classifier(system.estimator):
            provenance |= {"protocol": FROZEN_PROTOCOL, "target": "", "training": ""}
        voted_labels = () if runner.vote_counts is None else runner.vote_counts.columns
        other_labels = {*voted_labels, *judgements["response"].unique()}
        if missing := [emotion for emotion in folds.list_missing_emotions() if emotion not in other_labels]:
            provenance["missing_labels"] = missing
        is_complete = folds.is_complete and folds.protocol.is_partition and list(stimuli.rows) == [CLEAN]
        return scope.build_evaluation(rater, judgements, provenance, is_complete=is_complete)


def _has_frozen_classifier(estimator: Any) -> bool:
    """Return whether `estimator` is or contains a classifier whose `fit` does nothing."""
    parts = [estimator, *estimator.get_params().values()]
    return any(isinstance(part, FrozenEstimator) and is_classifier(part) for part in parts)


def _describe_encoder(system: System) -> dict[str, str]:
    """Return the `description` of a system with a hub encoder, whose own training no protocol controls."""
    if not (model := get_hub_model(system)):
        return {}
    description = f"a classifier trained on the features of {model.describe_source()}"
    if any(name.endswith("Classification") for name in model.load_network().config.architectures or ()):
        logger.warning(
            f"{model.model} was fine-tuned as a classifier. If that used these speakers or clips, the "
            f"accuracy of {system.name} is inflated under any protocol."
        )
        description += ", which was fine-tuned on unknown data"
    return {"description": description}
