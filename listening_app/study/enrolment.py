"""Enrol listeners and look them up by token.

Enrolments without data are pruned, oldest first, beyond `MAX_EMPTY_ENROLMENTS`. A pruned enrolment is
restored from its signed token on the next request, with the same trials.
"""

from dataclasses import dataclass
from random import Random, choice
from typing import Any, Literal

import sqlalchemy as sa
from sqlalchemy.dialects.sqlite import insert

from listening_app.settings.model import Settings
from listening_app.storage import schema
from listening_app.storage.schema import attention_trials, listeners, tombstones, trials, versions
from listening_app.storage.study_directory import Study
from listening_app.study import assignment, coverage, orders, tokens
from listening_app.study.errors import RequestError
from listening_app.study.recruiters import Recruiter
from listening_app.study.versions import Version

MAX_LISTENERS = 20_000
MAX_EMPTY_ENROLMENTS = 1_000
MAX_PREVIEWS = 20
PRUNE_INTERVAL = 100  # In enrolments.

type ClosureReason = Literal["switched_off", "target_reached", "limit_reached"]

HAS_TOKEN = sa.or_(listeners.c.token == sa.bindparam("key"), listeners.c.limited_token == sa.bindparam("key"))
_SELECT_BY_TOKEN = sa.select(listeners, versions.c.settings, versions.c.shown).join(versions).where(HAS_TOKEN)
_SELECT_STATE = sa.select(schema.study.c.enrolment_open, schema.study.c.enrolled)
_HAS_DATA = sa.or_(
    listeners.c.id.in_(sa.select(schema.progress.c.listener_id)),
    sa.func.coalesce(listeners.c.questionnaire, sa.literal("{}")) != sa.literal("{}"),
    listeners.c.id.in_(sa.select(schema.headphone_checks.c.listener_id)),
    listeners.c.id.in_(sa.select(schema.decisions.c.listener_id)),
    sa.exists().where(
        attention_trials.c.listener_id == listeners.c.id, attention_trials.c.response.is_not(None)
    ),
)
_COUNT_WITH_DATA = sa.select(sa.func.count()).where(listeners.c.code.is_not(None), _HAS_DATA)


@dataclass(frozen=True)
class Listener:
    """The holder of `token`, with their row of `listeners` and their version's `settings` and `shown`.

    A recruiter's id is no secret, so a token obtained by that id alone is `limited`.
    """

    token: str
    limited: bool
    row: sa.Row


def find_listener(study: Study, token: str) -> Listener:
    """Return the listener with a full or limited `token`, restoring their enrolment if it was pruned.

    Raises
    ------
    RequestError
        If this study did not issue `token`, or its listener has withdrawn.
    """
    rows = study.db.fetch_rows(_SELECT_BY_TOKEN, {"key": token})
    row = rows[0] if rows else _restore_enrolment(study, token)
    if row is None:
        raise RequestError("unknown_listener", "This link belongs to no listener of this study.")
    return Listener(token, token != row.token, row)


def get_closure_reason(study: Study, settings: Settings, group: str | None = None) -> ClosureReason | None:
    """Return why enrolment is closed to `group`, by default to every group, or None if it is open."""
    ((enabled, enrolled_count),) = study.db.fetch_rows(_SELECT_STATE)
    if not enabled:
        return "switched_off"
    is_target_possible = 0 < coverage.compute_min_listener_count(study, settings) <= enrolled_count
    if is_target_possible and coverage.is_target_reached(study, settings, group):
        return "target_reached"
    if enrolled_count >= MAX_LISTENERS and study.db.fetch_rows(_COUNT_WITH_DATA)[0][0] >= MAX_LISTENERS:
        return "limit_reached"
    return None


def is_enrolment_open(study: Study, settings: Settings, group: str | None = None) -> bool:
    """Return whether a new listener may enrol in `group`, by default in any group."""
    return get_closure_reason(study, settings, group) is None


def set_enrolment_open(study: Study, enabled: bool) -> None:
    """Store the experimenter's switch. Listeners who have enrolled can finish either way."""
    study.db.execute_write(sa.update(schema.study).values(enrolment_open=enabled))


def enrol_listener(
    study: Study,
    version: Version,
    *,
    error: RequestError | None = None,
    adult: bool = False,
    key: str | None = None,
    recruiter: Recruiter | None = None,
    group: str | None = None,
    preview: bool = False,
) -> str:
    """Assign a listener to a cell, and store them with all their trials.

    Parameters
    ----------
    study : Study
    version : Version
        The settings and texts that the listener consented to.
    error : RequestError, optional
        Raised unless `key` or `recruiter` identifies an existing listener.
    adult : bool
        Whether the listener confirmed being an adult.
    key : str, optional
        An idempotency key: a repeated request returns the first one's token.
    recruiter : Recruiter, optional
        A repeated recruiter id returns that listener's limited token.
    group : str, optional
        One of the version's `groups`. If there are any, only a preview can do without.
    preview : bool
        Whether this is a preview run, which gets no code and a random cell, and is not data.

    Returns
    -------
    token : str
    """
    recruiter_id = recruiter.identity if recruiter and not preview else None
    with study.db.begin_write() as connection:
        if key and (token := connection.scalar(sa.select(listeners.c.token).filter_by(enrolment_key=key))):
            return token
        if token := _find_limited_token(connection, recruiter_id):
            return token
        if error:
            raise error
        groups = _list_groups(version.settings)
        if group not in groups or (group is None and len(groups) > 1 and not preview):
            raise RequestError("unknown_group", "This link belongs to no group of this study.")
        if preview:
            _delete_oldest(connection, listeners.c.code.is_(None), MAX_PREVIEWS)
            cell = choice(list(study.cells.values()))
        else:
            cell = assignment.assign_cell(connection, study, version.settings, group)
        connection.execute(
            insert(versions).on_conflict_do_nothing(),
            {column.name: getattr(version, column.name) for column in versions.c},
        )
        claims = tokens.Claims(
            code=None if preview else allocate_code(connection),
            version_id=version.id,
            consented_at=schema.get_timestamp(),
            adult=adult,
            recruiter=recruiter.model_dump(exclude_defaults=True) if recruiter and recruiter_id else None,
            cell_id=cell.id,
            group_number=groups.index(group),
        )
        credentials = tokens.issue_credentials(claims, study.token_key)
        _insert_listener(
            connection, study, credentials, version.settings, enrolment_key=key, recruiter_id=recruiter_id
        )
    return credentials.token


def allocate_code(connection: sa.Connection) -> str:
    """Increment `study.enrolled` and return the listener code for it, such as "L0001"."""
    connection.execute(sa.update(schema.study).values(enrolled=schema.study.c.enrolled + 1))
    return f"L{connection.scalar(sa.select(schema.study.c.enrolled)):04d}"


def _list_groups(settings: dict[str, Any]) -> list[str | None]:
    """Return the group for each `Claims.group_number`. Versions of format 0001 have no `groups`."""
    return [None, *settings.get("groups", ())]


def _find_limited_token(connection: sa.Connection, recruiter_id: str | None) -> str | None:
    query = sa.select(listeners.c.limited_token).filter_by(recruiter_id=recruiter_id)
    return connection.scalar(query) if recruiter_id else None


def _insert_listener(
    connection: sa.Connection,
    study: Study,
    credentials: tokens.Credentials,
    settings: dict[str, Any],
    **columns: str | None,
) -> None:
    """Insert the rows that `credentials` determine. Issued tokens fix the order of the random draws."""
    claims, rng = credentials.claims, Random(credentials.seed)
    clips = [study.clips[clip_id] for clip_id in study.cells[claims.cell_id].clip_ids]
    order = orders.insert_retests(orders.shuffle_clips(clips, rng), settings.get("retest", 0), rng)
    listener = claims._asdict()
    listener |= {
        "group_name": _list_groups(settings)[listener.pop("group_number")],
        "retest_count": len(order) - len(clips),
        "token": credentials.token,
        "limited_token": credentials.limited_token if claims.recruiter else None,
        "seed": credentials.seed,
        "choices": orders.shuffle_items(study.emotions, rng) + [schema.UNDECIDED] * settings["cant_decide"],
        "restorable": claims.code is not None,
    }
    listener_id = connection.execute(sa.insert(listeners), listener | columns).lastrowid
    connection.execute(
        sa.insert(trials),
        [
            {
                "listener_id": listener_id,
                "position": position,
                "clip_id": clip.id,
                "skipped": False,
                "retest": is_retest,
            }
            for position, (clip, is_retest) in enumerate(order, 1)
        ],
    )
    positions = orders.sample_attention_positions(settings["attention_trials"], len(order), rng)
    for number, position in enumerate(positions, 1):
        trial = {"number": number, "after": position, "press": orders.shuffle_items(study.emotions, rng)[0]}
        connection.execute(sa.insert(attention_trials), {"listener_id": listener_id} | trial)
    if listener_id % PRUNE_INTERVAL == 0:
        count = _delete_oldest(connection, listeners.c.restorable & ~_HAS_DATA, MAX_EMPTY_ENROLMENTS)
        connection.execute(sa.update(schema.study).values(pruned=schema.study.c.pruned + count))


def _delete_oldest(connection: sa.Connection, condition: sa.ColumnElement[bool], retained_count: int) -> int:
    """Delete the listeners who meet `condition`, except the newest, and return how many were deleted."""
    oldest = sa.select(listeners.c.id).where(condition).order_by(listeners.c.id.desc()).offset(retained_count)
    return connection.execute(sa.delete(listeners).where(listeners.c.id.in_(oldest))).rowcount


def _restore_enrolment(study: Study, token: str) -> sa.Row | None:
    """Insert and return the enrolment that `token` describes. Return None if it is invalid or withdrawn."""
    credentials = tokens.verify_token(token, study.token_key)
    if credentials is None or (code := credentials.claims.code) is None:
        return None
    claims, fingerprint = credentials.claims, tokens.compute_fingerprint(credentials.token)
    with study.db.begin_write() as connection:
        if row := connection.execute(_SELECT_BY_TOKEN, {"key": token}).first():  # Restored concurrently.
            return row
        settings = connection.scalar(sa.select(versions.c.settings).filter_by(id=claims.version_id))
        if not settings or connection.scalar(sa.select(tombstones).filter_by(fingerprint=fingerprint)):
            return None
        # The code is not reserved if the token was issued by another copy, or after a restored backup.
        in_use = sa.union(
            *(sa.select(t.c.code).filter_by(code=code) for t in (listeners, schema.withdrawals))
        )
        release_code = sa.update(schema.study).where(
            schema.study.c.enrolled >= int(code[1:]), schema.study.c.pruned > 0, ~sa.exists(in_use)
        )
        if not connection.execute(release_code.values(pruned=schema.study.c.pruned - 1)).rowcount:
            code = allocate_code(connection)
        recruiter_id = Recruiter(**claims.recruiter or {}).identity
        if _find_limited_token(connection, recruiter_id):  # Enrolled again meanwhile; both tokens stay valid.
            recruiter_id = None
        _insert_listener(connection, study, credentials, settings, code=code, recruiter_id=recruiter_id)
        return connection.execute(_SELECT_BY_TOKEN, {"key": token}).first()
