"""The console's pages and forms on the study as a whole."""

from collections import defaultdict

import segno
import sqlalchemy as sa
from flask import abort, flash, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from listening_app.errors import StudyError
from listening_app.settings.scales import get_scales
from listening_app.storage import schema
from listening_app.study import coverage, enrolment, raters
from listening_app.study.errors import RequestError
from listening_app.web.console import charts
from listening_app.web.console.access import blueprint, redirect_to
from listening_app.web.console.pagination import paginate_rows
from listening_app.web.console.statuses import LISTENER_FILTERS, list_enrolled_statuses, list_rater_statuses
from listening_app.web.context import app_context
from listening_app.web.links import build_group_links
from listening_app.web.storage_monitor import STORAGE_ERRORS

RECENT_LISTENER_COUNT = 8

blueprint.add_app_template_filter(raters.format_protocol)
blueprint.add_app_template_filter(
    lambda url: segno.make_qr(url).svg_data_uri(scale=4, light="white"), "qr_code"
)
blueprint.add_app_template_filter("{:,}".format, "format_count")
blueprint.add_app_template_global(get_scales)
blueprint.context_processor(lambda: {"app_context": app_context})


@blueprint.app_template_filter()
def format_time(timestamp: str | None) -> str:
    """Format an ISO 8601 `timestamp` to the minute."""
    return timestamp[:16].replace("T", " ") if timestamp else "–"


@blueprint.errorhandler(HTTPException)
def show_http_error(error: HTTPException) -> tuple[str, int]:
    return render_template("console/error.html", message=error.description), error.code or 500


@blueprint.errorhandler(RequestError)
@blueprint.errorhandler(StudyError)
@blueprint.errorhandler(sa.exc.OperationalError)
def show_error(error: Exception) -> tuple[str, int]:
    """Render `error` without using the database. Storage failures appear in every page's alerts."""
    if not isinstance(error, STORAGE_ERRORS):
        return render_template("console/error.html", message=str(error)), 409
    app_context.storage.record_error(error)
    return render_template("console/error.html"), 503


@blueprint.get("/")
def show_overview() -> str:
    study, settings, statuses = app_context.study, app_context.settings, list_enrolled_statuses()
    statuses.sort(key=lambda status: status.last_answer_at or status.consented_at)
    rater_statuses = list_rater_statuses()
    systems = [status for status in rater_statuses if status.kind == "system"]
    imported = [status for status in rater_statuses if status.kind == "listener"]
    answer_target: float = settings.target  # Per stimulus.
    if settings.target_unit == "listeners":
        answer_target *= study.list_size / len(study.test_clips)
    return render_template(
        "console/overview.html",
        counts={
            name: sum(map(predicate, statuses)) + sum(map(predicate, imported))
            for name, predicate in LISTENER_FILTERS.items()
        },
        imported_count=len(imported),
        enrolled_included_count=sum(status.included for status in statuses),
        accuracy_bars=charts.compute_accuracy_bars(study, settings, systems),
        coverage_bars=charts.compute_coverage_bars(study, settings),
        answer_target=answer_target,
        jobs=app_context.jobs.get_jobs(),
        recent_statuses=[*statuses[::-1], *imported][:RECENT_LISTENER_COUNT],
        pruned_count=study.db.fetch_rows(sa.select(schema.study.c.pruned))[0].pruned,
        closure_reason=enrolment.get_closure_reason(study, settings),
        max_listeners=enrolment.MAX_LISTENERS,
        settings=settings,
        group_links=build_group_links(study, settings, app_context.base_url),
        closed_groups=[
            name for name in settings.groups if not enrolment.is_enrolment_open(study, settings, name)
        ],
        systems=systems,
        withdrawals=study.db.fetch_rows(sa.select(schema.withdrawals).order_by("code")),
        copies=study.db.fetch_rows(sa.select(schema.copies).filter_by(outdated=True).order_by("made_at")),
    )


@blueprint.post("/enrolment")
def set_enrolment() -> ResponseReturnValue:
    enrolment.set_enrolment_open(app_context.study, is_enabled := request.form["enrolment"] == "open")
    if not is_enabled:
        flash("You closed enrolment. Those who have begun can still finish.", "success")
    elif enrolment.is_enrolment_open(app_context.study, app_context.settings):
        flash("You opened enrolment. New listeners can begin.", "success")
    else:
        flash("You opened enrolment, but the study has reached its target or its limit of listeners.")
    return redirect_to(".show_overview")


@blueprint.get("/coverage")
def show_coverage() -> str:
    study, settings = app_context.study, app_context.settings
    groups = {item.group: item for item in coverage.compute_coverage(study, settings)}
    selected = groups.get(request.args.get("group", next(iter(groups))) or None) or abort(404)
    cell_ids = defaultdict(list)
    for cell in study.cells.values():
        cell_ids[cell.list_number].append(cell.id)
    return render_template(
        "console/coverage.html",
        settings=settings,
        groups=groups,
        selected=selected,
        cell_ids=cell_ids,
        **paginate_rows(list(selected.summarise_lists().items())),
    )


@blueprint.get("/ethics")
def show_ethics() -> str:
    return render_template("console/ethics.html", tables=schema.metadata.tables.values())
