"""Store a listener's answers. Every operation is idempotent, and the first answer is final."""

import re
from collections.abc import Sequence
from typing import Annotated, Any

import sqlalchemy as sa
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from listening_app.settings.scales import CONFIDENCE, get_scales
from listening_app.storage.schema import attention_trials, get_timestamp, listeners, trials, versions
from listening_app.storage.study_directory import Clip, Study
from listening_app.study.enrolment import HAS_TOKEN, Listener, find_listener
from listening_app.study.errors import RequestError

MAX_RT_MS = 600_000

type _ScaleName = Annotated[str, Field(pattern=r"^\w+$", max_length=100)]


class Answer(BaseModel):
    """A response to a trial, or the skip of a clip that did not play."""

    model_config = ConfigDict(strict=True)

    response: str | None = None
    skipped: bool = False
    rt_ms: float | None = None
    plays: int | None = Field(None, ge=0, le=10_000)
    hidden: bool | None = None
    confidence: int | None = Field(None, ge=1, le=5)
    ratings: dict[_ScaleName, int] | None = Field(None, max_length=100)

    @field_validator("ratings")
    @classmethod
    def _discard_empty_ratings(cls, ratings: dict[str, int] | None) -> dict[str, int] | None:
        return ratings or None

    @field_validator("rt_ms")
    @classmethod
    def _discard_implausible_time(cls, rt_ms: float | None) -> int | None:
        return round(rt_ms) if rt_ms is not None and 0 <= rt_ms <= MAX_RT_MS else None

    @model_validator(mode="after")
    def _check_response_or_skip(self) -> Answer:
        if self.skipped == (self.response is not None):
            raise ValueError("give either a response or skipped: true")
        return self


# These statements are nearly all that a busy server executes, so they are built once.
_CHOICES = sa.select(sa.func.json_each(listeners.c.choices).table_valued("value"))
_IS_VALID_CHOICE = sa.bindparam("choice").is_(None) | sa.bindparam("choice").in_(_CHOICES)
_AT_POSITION = trials.c.position == sa.bindparam("trial_position")
_RATING = sa.func.json_each(sa.bindparam("rating_values", type_=sa.JSON)).table_valued("key", "value")
_SCALE = sa.func.json_each(versions.c.shown, "$.scales").table_valued("value")
_SCALE_NAME, _SCALE_MIN, _SCALE_MAX = (
    sa.func.json_extract(_SCALE.c.value, f"$.{key}") for key in ("name", "min", "max")
)
_FITS_SCALE = sa.exists().where(
    _RATING.c.key == _SCALE_NAME, _RATING.c.key != CONFIDENCE, _RATING.c.value.between(_SCALE_MIN, _SCALE_MAX)
)
_HAS_INVALID_RATING = sa.exists().select_from(_RATING).where(~_FITS_SCALE.correlate(_RATING, versions))
_SELECT_LISTENER_ID = sa.select(listeners.c.id).where(HAS_TOKEN, _IS_VALID_CHOICE)
_UPDATE_TRIAL, _UPDATE_RATED_TRIAL = (
    sa.update(trials).where(
        trials.c.listener_id == query.scalar_subquery(), _AT_POSITION, trials.c.response.is_(None)
    )
    for query in (_SELECT_LISTENER_ID, _SELECT_LISTENER_ID.join(versions).where(~_HAS_INVALID_RATING))
)
_SELECT_TRIAL = sa.select(trials.c.clip_id, trials.c.response).join(listeners).where(HAS_TOKEN, _AT_POSITION)


def store_answer(study: Study, token: str, position: int, answer: Answer) -> None:
    """Store `answer` to the trial at `position` (from 1), and return once it is on disk.

    A response replaces a skip; nothing replaces a response. One statement validates and stores the response
    with its ratings, of which any may be absent.

    Raises
    ------
    RequestError
        If `token`, `position`, the response or a rating is invalid, or the trial has a different response.
    """
    parameters = vars(answer) | {"key": token, "trial_position": position, "choice": answer.response}
    update = _UPDATE_TRIAL
    if answer.ratings:
        update, parameters["rating_values"] = _UPDATE_RATED_TRIAL, answer.ratings
    while not study.db.execute_write(update, parameters | {"answered_at": get_timestamp()}):
        stored_response = _fetch_trial(study, token, position).response
        listener = find_listener(study, token)
        _check_response(listener, answer.response)
        _check_ratings(listener, answer.ratings or {})
        if stored_response is None:  # The enrolment had been pruned, and is now restored.
            continue
        # Accepting a repeated response would let the holder of a limited token probe for it.
        if listener.limited or stored_response != answer.response:
            raise RequestError(
                "conflict", "This clip has been answered already, and the first answer stands."
            )
        return


def get_trial_clip(study: Study, token: str, position: int) -> Clip:
    """Return the clip of the trial at `position` (from 1), or raise RequestError."""
    return study.clips[_fetch_trial(study, token, position).clip_id]


def list_practice_clips(study: Study, listener: Listener) -> list[Clip]:
    """Return the listener's practice stimuli: `practice` of them, or one per kind of condition if more."""
    cell, count = study.cells[listener.row.cell_id], listener.row.settings["practice"]
    clip_ids = cell.practice_ids[: max(count, cell.min_practice_count)] if count else []
    return [study.clips[clip_id] for clip_id in clip_ids]


def list_trials(study: Study, listener_id: int) -> Sequence[sa.Row]:
    """Return a listener's rows of `trials`, by position."""
    return study.db.fetch_rows(sa.select(trials).filter_by(listener_id=listener_id).order_by("position"))


def is_complete(trial_rows: Sequence[sa.Row]) -> bool:
    """Return whether every trial was answered or skipped. A listener who was just deleted has no rows."""
    return bool(trial_rows) and all(trial.answered_at for trial in trial_rows)


def list_attention_trials(study: Study, listener_id: int) -> Sequence[sa.Row]:
    """Return a listener's rows of `attention_trials`, by number."""
    query = sa.select(attention_trials).filter_by(listener_id=listener_id)
    return study.db.fetch_rows(query.order_by("number"))


def store_attention(study: Study, listener: Listener, number: int, response: str) -> None:
    """Store the first `response` to attention trial `number` (from 1), or raise RequestError."""
    _check_response(listener, response)
    update = sa.update(attention_trials).filter_by(number=number)
    update = update.values(response=sa.func.coalesce(attention_trials.c.response, response))
    if not _update_listener_rows(study, listener, update, attention_trials.c.listener_id):
        raise RequestError("not_found", f"There is no attention trial {number}.")


def store_questionnaire(study: Study, listener: Listener, answers: dict[str, str]) -> None:
    """Store the non-blank `answers`, by question id, unless a questionnaire is stored already.

    Raises
    ------
    RequestError
        If an answer does not fit its question, or a required question is blank.
    """
    questions = {question["id"]: question for question in listener.row.shown["questions"]}
    answers = {name: answer.strip() for name, answer in answers.items() if answer.strip()}
    for name, answer in answers.items():
        if name not in questions or not _is_valid_answer(answer, questions[name]):
            raise RequestError("invalid", f"The answer to question {name[:40]!r} is not valid.")
    for name, question in questions.items():
        if question.get("required") and name not in answers:
            raise RequestError("invalid", f"Question {name!r} requires an answer.")
    first_answers = sa.func.coalesce(listeners.c.questionnaire, sa.literal(answers, sa.JSON))
    update = sa.update(listeners).values(questionnaire=first_answers)
    _update_listener_rows(study, listener, update, listeners.c.id)


def _update_listener_rows(study: Study, listener: Listener, update: sa.Update, id_column: sa.Column) -> bool:
    """Execute `update` for `listener`, again if they were pruned meanwhile. Return whether a row matched."""
    if study.db.execute_write(update.where(id_column == listener.row.id)):
        return True
    current = find_listener(study, listener.token)
    return current.row.id != listener.row.id and _update_listener_rows(study, current, update, id_column)


def _fetch_trial(study: Study, token: str, position: int) -> sa.Row:
    """Return a trial's `clip_id` and `response`, restoring a pruned enrolment first."""
    while not (rows := study.db.fetch_rows(_SELECT_TRIAL, {"key": token, "trial_position": position})):
        trial_count = len(list_trials(study, find_listener(study, token).row.id))
        if trial_count and not 1 <= position <= trial_count:
            raise RequestError("not_found", f"The position must be from 1 to {trial_count}.")
    return rows[0]


def _is_valid_answer(answer: str, question: dict[str, Any]) -> bool:
    if question["kind"] == "choice":
        return any(answer == option["value"] for option in question["options"])
    if question["kind"] == "number":
        return bool(re.fullmatch("[0-9]{1,3}", answer)) and question["min"] <= int(answer) <= question["max"]
    return len(answer) <= question["max_length"]


def _check_ratings(listener: Listener, ratings: dict[str, int]) -> None:
    scales = {scale["name"]: scale for scale in get_scales(listener.row.shown) if scale["name"] != CONFIDENCE}
    for name, rating in ratings.items():
        if not (scale := scales.get(name)):
            raise RequestError("invalid", f"ratings has {name!r}, which is not among {list(scales)}.")
        if not scale["min"] <= rating <= scale["max"]:
            raise RequestError("invalid", f"ratings.{name} must be from {scale['min']} to {scale['max']}.")


def _check_response(listener: Listener, response: str | None) -> None:
    if response is not None and response not in listener.row.choices:
        raise RequestError("invalid", f"The response must be one of: {', '.join(listener.row.choices)}.")
