"""Build the JSON representation of a listener."""

from typing import Any

from flask import url_for

from listening_app.settings import page_content
from listening_app.study import answers, headphones, recruiters
from listening_app.study.enrolment import Listener
from listening_app.study.screening import HEADPHONE_TRIALS
from listening_app.web.context import app_context

type JsonObject = dict[str, Any]


def serialize_listener(listener: Listener) -> JsonObject:
    """Return the state of `listener`.

    For blinding, it holds no clip's name, id, emotion or condition, no list or group, and marks no retest.
    """
    study, settings, row = app_context.study, app_context.settings, listener.row
    url = url_for(".get_listener", token=listener.token)
    trials = answers.list_trials(study, row.id)
    is_complete = answers.is_complete(trials)
    attempt = headphones.get_next_attempt(study, listener)
    live_settings = {"show_results": settings.show_results, "shared_computer": settings.shared_computer}
    return {
        "token": listener.token,
        "limited": listener.limited,
        "code": row.code or "preview",
        "preview": row.code is None,
        "consented_at": row.consented_at,
        "study": page_content.add_missing_wording(row.shown) | {"version": row.version_id} | live_settings,
        "recruiter": None if listener.limited else row.recruiter,
        "choices": row.choices,
        "trials": [
            {"position": trial.position, "answered": trial.response is not None, "skipped": trial.skipped}
            | serialize_audio(f"{url}/trials/{trial.position}", study.clips[trial.clip_id].seconds)
            for trial in trials
        ],
        "volume": serialize_audio(f"{url}/volume/1", study.list_clips("volume")[0].seconds),
        "practice": [
            serialize_audio(f"{url}/practice/{number}", clip.seconds)
            for number, clip in enumerate(answers.list_practice_clips(study, listener), 1)
        ],
        "attention": [
            {"number": trial.number, "after": trial.after, "press": trial.press}
            | {"answered": bool(trial.response)}
            for trial in answers.list_attention_trials(study, row.id)
        ],
        "questionnaire_done": row.questionnaire is not None or not row.shown["questions"],
        "headphones": attempt and _serialize_headphone_attempt(f"{url}/headphones", attempt),
        "complete": is_complete,
        "completion": recruiters.get_completion(settings, row.recruiter) if is_complete else None,
    }


def _serialize_headphone_attempt(url: str, attempt: int) -> JsonObject:
    paths = ["example", *(f"{attempt}/{number}" for number in range(1, HEADPHONE_TRIALS + 1))]
    example, *trials = (serialize_audio(f"{url}/{path}", headphones.TRIAL_SECONDS) for path in paths)
    return {"attempt": attempt, "trials": trials, "example": example}


def serialize_audio(trial_url: str, seconds: float) -> JsonObject:
    """Include the duration, so that the page can detect a truncated download."""
    return {"audio": f"{trial_url}/audio", "seconds": seconds}
