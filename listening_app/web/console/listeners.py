"""The console's list of listeners, and the page and forms of one enrolled listener."""

import sqlalchemy as sa
from flask import abort, flash, render_template, request
from flask.typing import ResponseReturnValue

from listening_app.settings.scales import CONFIDENCE, get_scales
from listening_app.storage import schema
from listening_app.study import answers, overview, screening, withdrawal
from listening_app.web.console.access import blueprint, redirect_to
from listening_app.web.console.pagination import paginate_rows
from listening_app.web.console.statuses import (
    LISTENER_FILTERS,
    Status,
    list_enrolled_statuses,
    list_rater_statuses,
)
from listening_app.web.context import app_context

MAX_REASON_LENGTH = 500

blueprint.context_processor(lambda: {"max_reason_length": MAX_REASON_LENGTH})


@blueprint.get("/listeners")
def show_listeners() -> str:
    filter_name, search = request.args.get("show", "all"), request.args.get("search", "").strip()
    group, is_selected = request.args.get("group"), LISTENER_FILTERS.get(filter_name) or abort(404)
    recruiter_ids, text = overview.get_recruiter_ids(app_context.study), search.casefold()
    statuses: list[Status] = [
        status
        for status in list_enrolled_statuses()
        if text in f"{status.code}\n{recruiter_ids.get(status.code, '')}".casefold()
    ]
    statuses += [status for status in list_rater_statuses("listener") if text in status.name.casefold()]
    statuses = [status for status in statuses if is_selected(status) and group in (None, status.group)]
    return render_template(
        "console/listeners.html",
        filters=LISTENER_FILTERS,
        filter_name=filter_name,
        group=group,
        search=search or None,
        match_count=len(statuses),
        recruiter_ids=recruiter_ids,
        **paginate_rows(statuses),
    )


@blueprint.get("/listeners/<code>")
def show_listener(code: str) -> str:
    study, status = app_context.study, _get_status(code)
    decisions_query = sa.select(schema.decisions).filter_by(listener_id=status.id).order_by("id")
    details, trials = overview.get_listener_details(study, status.id), answers.list_trials(study, status.id)
    return render_template(
        "console/listener.html",
        status=status,
        details=details,
        trials=trials,
        scales=[scale for scale in get_scales(details.shown) if scale["name"] != CONFIDENCE],
        retest_agreement=overview.count_retest_agreement(trials),
        decisions=study.db.fetch_rows(decisions_query),
    )


@blueprint.post("/listeners/<code>/decision")
def record_decision(code: str) -> ResponseReturnValue:
    if decision := parse_decision():
        excluded, reason = decision
        screening.record_decision(app_context.study, _get_status(code).id, excluded=excluded, reason=reason)
        confirm_decision(code, _get_status(code))
    return redirect_to(".show_listener", code=code)


@blueprint.post("/listeners/<code>/withdrawal")
def withdraw_listener(code: str) -> ResponseReturnValue:
    if not is_erasure_confirmed(code):
        return redirect_to(".show_listener", code=code)
    withdrawal.withdraw_listener(app_context.study, _get_status(code).id)
    return confirm_erasure(code)


def parse_decision() -> tuple[bool, str] | None:
    """Return whether the form excludes, and its reason. If that is invalid, flash why and return None."""
    if 0 < len(reason := request.form["reason"].strip()) <= MAX_REASON_LENGTH:
        return request.form["decision"] == "exclude", reason
    flash(f"Give a reason of up to {MAX_REASON_LENGTH} characters. Nothing was changed.")
    return None


def confirm_decision(name: str, status: Status) -> None:
    """Flash the effect of a decision on the rater `name`, who now has `status`."""
    if status.excluded_by_hand:
        effect = "is excluded, and left out of the results. Nothing was deleted."
    elif status.included:
        effect = "is restored, and counts in the results."
    else:
        effect = f"is restored, but does not count in the results: {status.exclusion}."
    flash(f"{name} {effect}", "success")


def is_erasure_confirmed(name: str) -> bool:
    """Return whether the form repeats `name`. If not, flash why."""
    if not (is_confirmed := request.form["code"].strip().casefold() == name.strip().casefold()):
        flash(f"To erase, type {name}. Nothing was changed.")
    return is_confirmed


def confirm_erasure(name: str) -> ResponseReturnValue:
    """Flash that the rater `name` was erased, and redirect to the overview."""
    flash(f"{name} is erased. Earlier downloads still hold their data: delete those.", "success")
    return redirect_to(".show_overview")


def _get_status(code: str) -> screening.ListenerStatus:
    return (list_enrolled_statuses(code) or abort(404, f"The study has no listener {code}."))[0]
