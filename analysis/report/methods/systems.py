"""What each system is, and how it was trained and tested."""

from collections.abc import Iterator, Mapping

import pandas as pd

from analysis.formatting import format_count, format_list
from analysis.report import annotations, estimates, header
from analysis.report.context import ReportContext
from analysis.report.study_records import get_system_records

_MAX_NAMES = 30
_SPEAKER_NORMALISATION = ", normalised per speaker"
_PROTOCOLS = {
    "speaker-out": "{} tested by leave-one-speaker-out cross-validation: each clip was labelled by a model "
    "that had been trained only on other speakers.",
    "speaker-kfold": "{} tested by cross-validation over folds of speakers: each clip was labelled by a "
    "model that had been trained only on the speakers of the other folds.",
    "sample-out": "{} tested by leave-one-sample-out cross-validation: each clip was labelled by a model "
    "that had been trained on all other clips, including those of the same speaker.",
    "speaker-dependent": "{} tested within speakers: each clip was labelled by a model that had been "
    "trained on the same speaker’s other clips.",
    "holdout": "{} tested on repeated stratified 70/30 splits, with the same speakers on both sides.",
    "kfold": "{} tested by stratified ten-fold cross-validation, with the same speakers on both sides.",
    "cross-corpus": "{} trained on another corpus.",
    "given": "{} tested by cross-validation on the folds that the corpus’s manifest gives.",
    "given, speakers mixed": "{} tested by cross-validation on the folds that the corpus’s manifest gives, "
    "with some speakers on both sides.",
    "given, speakers unknown": "{} tested by cross-validation on the folds that the corpus’s manifest gives, "
    "whose speakers are unknown.",
    "pretrained, training unknown": "{} used without further training; the training "
    "data are unknown, and may include these clips.",
    "not stated": "{} trained and tested in a way that is not recorded with the labels.",
}
_TRAINING = {
    "clean": "{} trained on unprocessed speech only.",
    "matched": "{} trained in the condition of each test stimulus.",
    "mixed": "{} trained on a mixture of the conditions.",
}


def describe_systems(context: ReportContext) -> Iterator[str]:
    """Yield sentences that name the systems, and say what each is if a study records it."""
    if not (systems := context.systems):
        return
    yield f"The clips were labelled by {format_count(len(systems), 'system')}:"
    yield f"{format_list(systems, _MAX_NAMES)}."
    systems_by_description: dict[str, list[str]] = {}
    for system, record in [*get_system_records(context).items()][:_MAX_NAMES]:
        if record.description:
            systems_by_description.setdefault(record.description, []).append(system)
    for description, names in systems_by_description.items():
        subject = "The systems {} were each" if len(names) > 1 else "The system {} was"
        yield f"{subject.format(format_list(names))} {description}."
    yield from header.describe_missing_labels(context)
    if imported := [system for system in systems if system in annotations.get_imported_raters(context)]:
        yield f"The labels of {format_list(imported)} were made elsewhere and imported."
    if count := header.count_exclusions(context, "system").total():
        yield f"We left out {format_count(count, 'further system')} in the data."


def describe_training(context: ReportContext) -> Iterator[str]:
    """Yield sentences on the systems' protocols, training conditions and targets."""
    raters, protocols = context.data.raters.loc[context.systems], annotations.get_protocols(context)
    names = protocols.str.removesuffix(_SPEAKER_NORMALISATION)
    templates = {name: f"{{}} evaluated under the protocol “{name}”." for name in names} | _PROTOCOLS
    yield from _describe_groups(names, templates)
    yield from _describe_groups(
        names != protocols, {True: "{} given features that were normalised per speaker."}
    )
    if context.data.has_conditions or raters["training"].isin(["matched", "mixed"]).any():
        yield from _describe_groups(raters["training"], _TRAINING)
    yield from _describe_groups(
        raters["target"], {"votes": "{} trained on listeners’ votes, not on the intended emotions."}
    )
    if baselines := estimates.get_baselines(context):
        yield f"As a baseline, {format_list(baselines)} used the corpus’s metadata and no audio."


def _describe_groups(values: pd.Series, templates: Mapping) -> Iterator[str]:
    """Yield the template of each of the systems' `values`, with a subject and a verb in place of "{}"."""
    for value, rows in values.groupby(values, sort=False):
        if len(rows) == len(values):
            subject = "All systems were" if len(rows) > 1 else "The system was"
        else:
            names = format_list(list(rows.index))
            subject = f"The systems {names} were" if len(rows) > 1 else f"The system {names} was"
        if value in templates:
            yield templates[value].replace("{}", subject, 1)
