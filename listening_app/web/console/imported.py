"""The page and forms of one imported rater. The name is a query parameter, since it may hold slashes."""

import sqlalchemy as sa
from flask import abort, flash, render_template, request
from flask.typing import ResponseReturnValue

from listening_app.errors import StudyError
from listening_app.storage.schema import judgements
from listening_app.study import imported_raters
from listening_app.study.raters import MAX_NAME_LENGTH, RaterStatus, check_rater_name
from listening_app.web.console import listeners
from listening_app.web.console.access import blueprint, redirect_to
from listening_app.web.console.pagination import paginate_rows
from listening_app.web.console.statuses import list_rater_statuses
from listening_app.web.context import app_context


@blueprint.get("/imported")
def show_imported_rater() -> str:
    status = _get_status()
    query = sa.select(*judgements.c["clip_id", "response"]).filter_by(rater=status.name).order_by("id")
    return render_template(
        "console/imported.html",
        status=status,
        max_name_length=MAX_NAME_LENGTH,
        **paginate_rows(app_context.study.db.fetch_rows(query)),
    )


@blueprint.post("/imported/decision")
def record_imported_decision() -> ResponseReturnValue:
    name = request.args["name"]
    if decision := listeners.parse_decision():
        excluded, reason = decision
        imported_raters.record_decision(app_context.study, [name], excluded=excluded, reason=reason)
        listeners.confirm_decision(name, _get_status())
    return redirect_to(".show_imported_rater", name=name)


@blueprint.post("/imported/name")
def rename_imported_rater() -> ResponseReturnValue:
    old_name, new_name = _get_status().name, request.form["new_name"].strip()
    try:
        check_rater_name(new_name)
        # In a child process, because the check against similar names needs pandas.
        app_context.jobs.run_command(
            ["raters", "rename", "--", app_context.study.directory, old_name, new_name]
        )
    except StudyError as error:
        flash(f"{error} Nothing was changed.")
        return redirect_to(".show_imported_rater", name=old_name)
    flash(f"{old_name} is now named {new_name}.", "success")
    return redirect_to(".show_imported_rater", name=new_name)


@blueprint.post("/imported/erasure")
def erase_imported_rater() -> ResponseReturnValue:
    if not listeners.is_erasure_confirmed(name := request.args["name"]):
        return redirect_to(".show_imported_rater", name=name)
    imported_raters.erase_raters(app_context.study, [name], scrub_copies=False)
    return listeners.confirm_erasure(name)


def _get_status() -> RaterStatus:
    name = request.args["name"]
    statuses = [status for status in list_rater_statuses() if status.imported and status.name == name]
    return (statuses or abort(404, f"The study has no imported rater named {name}."))[0]
