"""Read-only queries for the console and for the participant's results."""

from collections import defaultdict
from collections.abc import Collection

import numpy as np
import sqlalchemy as sa

from listening_app.settings.model import Settings
from listening_app.storage.schema import UNDECIDED, judgements, listeners, raters, trials, versions
from listening_app.storage.study_directory import Clip, Study
from listening_app.study import screening
from listening_app.study.rater_cache import cache_until_raters_change
from listening_app.study.raters import get_cached_statuses

type ResponseCounts = dict[str, np.ndarray]  # For each response, its count at the index of each stimulus id.

# Excluding the few previews is faster than joining every trial to its listener.
_IS_NOT_PREVIEW = trials.c.listener_id.not_in(sa.select(listeners.c.id).filter_by(code=None))


def get_listener_details(study: Study, listener_id: int) -> sa.Row:
    """Return a row of `listeners`, with the `language` and `shown` of its version."""
    query = sa.select(listeners, versions.c.language, versions.c.shown).join(versions)
    return study.db.fetch_rows(query.where(listeners.c.id == listener_id))[0]


def get_recruiter_ids(study: Study, *, prolific_only: bool = False) -> dict[str, str]:
    """Return the Prolific id, or else the SONA survey code, by the code of each listener who has one."""
    recruiter_id = listeners.c.recruiter["PROLIFIC_PID"].as_string()
    if not prolific_only:
        recruiter_id = sa.func.coalesce(recruiter_id, listeners.c.recruiter["survey_code"].as_string())
    rows = study.db.fetch_rows(sa.select(listeners.c.code, recruiter_id).where(recruiter_id != ""))
    return {code: value for code, value in rows if code}


def count_responses(study: Study) -> ResponseCounts:
    """Count the responses at first hearing of all enrolled listeners, included or not."""
    with study.db.begin_read() as connection:
        return _count_trials(connection, study, _IS_NOT_PREVIEW)


def count_votes(study: Study, settings: Settings) -> tuple[ResponseCounts, int]:
    """Count the first responses of the included listeners, enrolled or imported.

    Parameters
    ----------
    study : Study
    settings : Settings
        For the exclusion rules.

    Returns
    -------
    counts : dict of str to ndarray
        For each emotion, `UNDECIDED` and any other response, its count at the index of each stimulus id.
    listener_count : int
    """
    included_ids = screening.select_included_ids(settings)
    with study.db.begin_read() as connection:
        listener_count = len(connection.scalars(included_ids).all())
        counts = _count_trials(connection, study, trials.c.listener_id.in_(included_ids))
        imported_counts, imported_count = _count_imported_votes(study, connection)
    for response, values in imported_counts.items():
        counts[response] = counts.get(response, 0) + values
    return counts, listener_count + imported_count


@cache_until_raters_change
def _count_imported_votes(study: Study, connection: sa.Connection) -> tuple[ResponseCounts, int]:
    statuses = get_cached_statuses(study, connection)
    listener_statuses = [status for status in statuses if status.kind == "listener" and status.included]
    is_first = judgements.c.rater.in_([status.name for status in listener_statuses])
    if any(status.answered > status.clip_count for status in listener_statuses):  # Someone has repeats.
        first_ids = sa.select(sa.func.min(judgements.c.id)).where(is_first).correlate(None)
        is_first = judgements.c.id.in_(first_ids.group_by(judgements.c.rater, judgements.c.clip_id))
    query = sa.select(judgements.c.response, sa.func.group_concat(judgements.c.clip_id)).where(is_first)
    rows = connection.execute(query.group_by(judgements.c.response))
    return {response: _count_clip_ids(study, clip_ids) for response, clip_ids in rows}, len(listener_statuses)


def get_system_probabilities(
    study: Study, name: str, clip_ids: Collection[int]
) -> dict[int, tuple[str, dict[str, float] | None]]:
    """Return the first response of the system `name` to each of `clip_ids`, with any probabilities."""
    query = sa.select(*judgements.c["clip_id", "response", "probabilities"]).filter_by(rater=name)
    id_table = sa.func.json_each(sa.literal(list(clip_ids), sa.JSON)).table_valued("value")
    query = query.where(judgements.c.clip_id.in_(sa.select(id_table))).order_by(judgements.c.id.desc())
    return {row.clip_id: (row.response, row.probabilities) for row in study.db.fetch_rows(query)}


def list_system_names(study: Study) -> list[str]:
    """Return the names of the included systems, sorted."""
    query = sa.select(raters.c.name).where(raters.c.kind == "system", raters.c.included)
    return [row.name for row in study.db.fetch_rows(query.order_by(raters.c.name))]


def list_clip_responses(study: Study, clip: Clip) -> list[sa.Row]:
    """Return each rater's `name`, `kind` and `response` to `clip`, systems first.

    Rows from the `raters` table also have `imported` and `simulated`; the others `group_name` and `retest`.
    """
    external = sa.select(*raters.c["name", "kind", "imported", "simulated"], judgements.c.response)
    external = external.join(judgements).filter_by(clip_id=clip.id).order_by(raters.c.kind.desc(), "name")
    enrolled = sa.select(
        listeners.c.code.label("name"),
        sa.literal("listener").label("kind"),
        listeners.c.group_name,
        *trials.c["response", "retest"],
    )
    enrolled = enrolled.join(trials).filter_by(clip_id=clip.id).order_by(listeners.c.id, trials.c.position)
    enrolled = enrolled.where(trials.c.response.is_not(None), listeners.c.code.is_not(None))
    return [*study.db.fetch_rows(external), *study.db.fetch_rows(enrolled)]


def count_retest_agreement(trial_rows: Collection[sa.Row]) -> tuple[int, int]:
    """Return how many stimuli got the same response twice in a listener's trials, and how many got two."""
    responses = defaultdict(list)
    for trial in trial_rows:
        if trial.response:
            responses[trial.clip_id].append(trial.response)
    pairs = [pair for pair in responses.values() if len(pair) == 2]
    return sum(first == second for first, second in pairs), len(pairs)


def _count_trials(
    connection: sa.Connection, study: Study, condition: sa.ColumnElement[bool]
) -> ResponseCounts:
    # Concatenating the clip ids of each response takes one pass, where GROUP BY would sort every trial.
    responses = [*study.emotions, UNDECIDED]
    columns = [sa.func.group_concat(trials.c.clip_id).filter(trials.c.response == name) for name in responses]
    row = connection.execute(sa.select(*columns).where(~trials.c.retest, condition)).one()
    return {name: _count_clip_ids(study, clip_ids) for name, clip_ids in zip(responses, row, strict=True)}


def _count_clip_ids(study: Study, clip_ids: str | None) -> np.ndarray:
    return np.bincount(np.fromstring(clip_ids or "", int, sep=","), minlength=max(study.clips) + 1)
