"""Each listener's progress, flags and inclusion.

The rules are SQL expressions over `progress`, so the console, the export and the enrolment target share one
definition and none of them reads `trials`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import compress
from typing import Any

import sqlalchemy as sa

from listening_app.settings.model import Settings
from listening_app.storage import schema
from listening_app.storage.schema import attention_trials, decisions, headphone_checks, listeners, progress
from listening_app.storage.study_directory import Study

HEADPHONE_TRIALS, HEADPHONE_ATTEMPTS = 6, 2
MIN_ANSWERS_FOR_ONE_BUTTON = 10  # While the test is unfinished.
MAX_USABLE_SKIPPED_SHARE = 0.5


@dataclass(frozen=True, slots=True)
class ListenerStatus:
    """A listener's screening result.

    Attributes
    ----------
    answered, skipped, trial_count : int
        Numbers of trials, with retest trials.
    headphones_passed, attention_failures : bool, int or None
        None if the listener has no such check, or has not finished the headphone check.
    excluded_by_hand : bool or None
        The experimenter's latest decision, if any.
    exclusion : {"", "unfinished", "too few answers", "rule", "by hand"}
    """

    flags: list[str]
    id: int
    code: str
    consented_at: str
    last_answer_at: str | None
    answered: int
    skipped: int
    complete: bool
    headphones_passed: bool | None
    attention_failures: int | None
    excluded_by_hand: bool | None
    exclusion: str
    cell_id: int
    group: str | None
    trial_count: int

    @property
    def included(self) -> bool:
        return not self.exclusion


def _select_for_listener(table: sa.Table, value: sa.ColumnElement[Any]) -> sa.Select[Any]:
    return sa.select(value).where(table.c.listener_id == listeners.c.id).correlate(listeners)


def _has_version(condition: sa.ColumnElement[bool]) -> sa.ColumnElement[bool]:
    return listeners.c.version_id.in_(sa.select(schema.versions.c.id).where(condition))


_LIST_SIZE = sa.select(schema.study.c.list_size).scalar_subquery()
_TRIAL_COUNT = _LIST_SIZE + listeners.c.retest_count
_ANSWERED = sa.func.coalesce(progress.c.answered, 0)
_SKIPPED = sa.func.coalesce(progress.c.done - progress.c.answered, 0)
_COMPLETE = progress.c.done.is_not_distinct_from(_TRIAL_COUNT)
_HEADPHONES_PASSED = sa.case(
    (~_has_version(schema.versions.c.settings["headphone_check"].as_boolean()), None),
    else_=_select_for_listener(
        headphone_checks,
        sa.case(
            (sa.func.max(headphone_checks.c.correct) == HEADPHONE_TRIALS, True),
            (_COMPLETE | (sa.func.count() == HEADPHONE_ATTEMPTS), False),
        ),
    )
    .correlate(progress)
    .scalar_subquery(),
)
_ATTENTION_FAILURES = _select_for_listener(
    attention_trials,
    sa.func.sum(
        sa.func.coalesce(attention_trials.c.response != attention_trials.c.press, 0), type_=sa.Integer
    ),
).scalar_subquery()
_EXCLUDED_BY_HAND = (
    _select_for_listener(decisions, decisions.c.excluded).order_by(decisions.c.id.desc()).limit(1)
).scalar_subquery()
_LANGUAGE_KNOWLEDGE = listeners.c.questionnaire["corpus_language"].as_string()
_QUESTION = sa.func.json_each(schema.versions.c.shown, "$.questions").table_valued("value")
_REQUIRES_LANGUAGE = sa.exists().where(
    sa.func.json_extract(_QUESTION.c.value, "$.id") == "corpus_language",
    sa.func.json_extract(_QUESTION.c.value, "$.required"),
)

_FLAGS = {
    "headphones_failed": _HEADPHONES_PASSED.is_(False),
    "knows_language": _LANGUAGE_KNOWLEDGE.in_([sa.bindparam("knows_language_from"), "good"]),
    "language_unanswered": _COMPLETE & _has_version(_REQUIRES_LANGUAGE) & _LANGUAGE_KNOWLEDGE.is_(None),
    "one_button": (progress.c.min_response == progress.c.max_response)
    & (progress.c.answered >= sa.case((_COMPLETE, 2), else_=MIN_ANSWERS_FOR_ONE_BUTTON)),
    "many_skipped": sa.bindparam("max_skipped") < _SKIPPED / _TRIAL_COUNT,
    "attention_failed": sa.bindparam("max_attention_failures") < _ATTENTION_FAILURES,
}
_EXCLUSION_CASES = (  # These can apply before a listener has finished.
    (_EXCLUDED_BY_HAND.is_(False), ""),
    (sa.bindparam("max_usable_skipped") < _SKIPPED / _TRIAL_COUNT, "too few answers"),
    *((sa.bindparam(f"exclude_{name}", type_=sa.Boolean) & flag, "rule") for name, flag in _FLAGS.items()),
    (_EXCLUDED_BY_HAND, "by hand"),
)
_EXCLUSION = sa.case(
    (~_COMPLETE, "unfinished"), (_ANSWERED == 0, "too few answers"), *_EXCLUSION_CASES, else_=""
)
_IS_ACTIVE = sa.case(
    (_COMPLETE, False),
    (
        sa.func.coalesce(progress.c.last_answer_at, listeners.c.consented_at) <= sa.bindparam("active_since"),
        False,
    ),
    else_=sa.case(*_EXCLUSION_CASES, else_="") == "",
)
_SELECT_ENROLLED = sa.select(listeners.c.id).outerjoin(progress).where(listeners.c.code.is_not(None))
# Both take `get_rule_parameters`. The second also takes `active_since`, the time before which one is idle.
SELECT_INCLUDED = _SELECT_ENROLLED.where(_EXCLUSION == "")
SELECT_OCCUPANCY = _SELECT_ENROLLED.add_columns(
    *listeners.c["group_name", "cell_id"], _EXCLUSION == "", _IS_ACTIVE
)
_SELECT_STATUSES = (  # The flags, then the other fields of ListenerStatus in order.
    sa.select(
        *_FLAGS.values(),
        *listeners.c["id", "code", "consented_at"],
        progress.c.last_answer_at,
        _ANSWERED,
        _SKIPPED,
        _COMPLETE,
        sa.type_coerce(_HEADPHONES_PASSED, sa.Boolean),
        _ATTENTION_FAILURES,
        _EXCLUDED_BY_HAND,
        _EXCLUSION,
        *listeners.c["cell_id", "group_name"],
        _TRIAL_COUNT,
    )
    .outerjoin_from(listeners, progress)
    .where(listeners.c.code.is_not(None))
    .order_by(listeners.c.id)
)
# The first subquery reads only the narrow table, and suffices until enough listeners have finished.
_LAST_NEEDED = (
    sa.select(progress.c.listener_id)
    .where(progress.c.done >= _LIST_SIZE)
    .limit(1)
    .offset(sa.bindparam("count") - 1)
)
_IS_IN_GROUP = sa.bindparam("group").is_(None) | (listeners.c.group_name == sa.bindparam("group"))
_HAS_INCLUDED_COUNT = sa.select(
    sa.case(
        (
            _LAST_NEEDED.scalar_subquery().is_not(None),
            _LAST_NEEDED.join(listeners)
            .where(listeners.c.code.is_not(None), _IS_IN_GROUP, _EXCLUSION == "")
            .scalar_subquery(),
        )
    )
)


def list_listener_statuses(
    connection: sa.Connection, settings: Settings, *, code: str | None = None
) -> list[ListenerStatus]:
    """Screen listeners by the rules in `settings`.

    Parameters
    ----------
    connection : sqlalchemy.Connection
    settings : Settings
    code : str, optional
        Return only this listener.

    Returns
    -------
    statuses : list of ListenerStatus
        In order of enrolment, without previews.
    """
    query = _SELECT_STATUSES if code is None else _SELECT_STATUSES.where(listeners.c.code == code)
    return [
        ListenerStatus(list(compress(_FLAGS, row)), *row[len(_FLAGS) :])
        for row in connection.execute(query, get_rule_parameters(vars(settings)))
    ]


def select_included_ids(settings: Settings) -> sa.Select[Any]:
    """Return a query for the ids of the listeners whom the rules in `settings` include."""
    return SELECT_INCLUDED.params(get_rule_parameters(vars(settings))).correlate(None)


def has_included_count(study: Study, settings: Settings, count: int, group: str | None = None) -> bool:
    """Return whether at least `count` listeners are included, of `group` or, for None, of any."""
    parameters = get_rule_parameters(vars(settings)) | {"count": count, "group": group}
    return study.db.fetch_rows(_HAS_INCLUDED_COUNT, parameters)[0][0] is not None


def record_decision(study: Study, listener_id: int, *, excluded: bool, reason: str) -> None:
    """Log the experimenter's exclusion or restoration of a listener. A restoration overrides the rules."""
    decision = {"listener_id": listener_id, "excluded": excluded, "reason": reason}
    study.db.execute_write(sa.insert(decisions), decision | {"made_at": schema.get_timestamp()})


def get_rule_parameters(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return the bound parameters of the screening queries, for the values of study.toml in `settings`."""
    return {
        **{key: settings[key] for key in ("max_skipped", "max_attention_failures", "knows_language_from")},
        **{f"exclude_{name}": name in settings["exclude"] for name in _FLAGS},
        "exclude_language_unanswered": "knows_language" in settings["exclude"],
        "max_usable_skipped": max(MAX_USABLE_SKIPPED_SHARE, settings["max_skipped"]),
    }
