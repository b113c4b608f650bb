"""Build the JSON representation of a listener's results."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import sqlalchemy as sa
from flask import url_for

from listening_app.study import raters
from listening_app.study.enrolment import Listener
from listening_app.web.context import app_context
from listening_app.web.participant.serializers import JsonObject, serialize_audio

if TYPE_CHECKING:
    from listening_app.web.likeness import Likeness


def serialize_results(listener: Listener, trials: Sequence[sa.Row]) -> JsonObject:
    """Return the scores of `listener` and of each system, with its likeness, on answered first hearings."""
    from listening_app.web.likeness import compare_with_listener

    study, url = app_context.study, url_for(".get_listener", token=listener.token)
    is_labelling = app_context.jobs.is_labelling  # Read first, so that False implies all labels are stored.
    answered = [
        (trial, study.clips[trial.clip_id]) for trial in trials if trial.response and not trial.retest
    ]
    confusion_counts = Counter((clip.truth, trial.response) for trial, clip in answered)
    systems = raters.get_system_responses(study, [clip.id for _, clip in answered])
    likeness = compare_with_listener([(clip, trial.response) for trial, clip in answered], systems)
    pooled = app_context.pooled_likeness.get_current(app_context.settings, systems)

    def serialize_system(name: str, labels: dict[int, str]) -> JsonObject:
        shared_trials = [(trial, clip, labels[clip.id]) for trial, clip in answered if clip.id in labels]
        pooled_likeness = pooled.systems.get(name)
        return {
            "name": name,
            "n": len(shared_trials),
            "correct": sum(label == clip.truth for _, clip, label in shared_trials),
            "likeness": _serialize_likeness(likeness[name]),
            "pooled_likeness": pooled_likeness and _serialize_likeness(pooled_likeness),
            "shared_mistakes": [
                {"truth": clip.truth, "yours": trial.response, "theirs": label}
                | serialize_audio(f"{url}/trials/{trial.position}", clip.seconds)
                for trial, clip, label in shared_trials
                if clip.truth not in (trial.response, label)
            ],
        }

    return {
        "n": len(answered),
        "correct": sum(trial.response == clip.truth for trial, clip in answered),
        "confusions": [
            {"truth": truth, "response": response, "count": count}
            for (truth, response), count in confusion_counts.items()
        ],
        "systems": [serialize_system(*item) for item in systems.items()],
        "listener_count": pooled.listener_count,
        "labelling": is_labelling,
    }


def _serialize_likeness(likeness: Likeness) -> JsonObject:
    result = likeness.shared_error
    numbers = {"shared_error": result.estimate, "ci_low": result.ci_low, "ci_high": result.ci_high}
    return {name: None if math.isnan(value) else value for name, value in numbers.items()} | {
        "verdict": result.verdict.value,
        "error_count": result.error_count,
        "above_guessing": likeness.is_above_guessing,
        "dominant_response": likeness.dominant_response,
    }
