"""The console's report, exports and backup. Each is made by a job, and kept until it is outdated."""

import re
import secrets

from flask import Response, abort, flash, render_template, send_file
from flask.typing import ResponseReturnValue

from listening_app.web.console.access import blueprint, redirect_to
from listening_app.web.context import app_context
from listening_app.web.jobs import DOWNLOAD_COMMANDS, LABELLING, Job

DOWNLOAD_LABELS = {
    "export": "Export",
    "public-export": "Public export",
    "export-with-recruiter-ids": "Export with recruiter ids",
    "report": "Tables and figures",
    "backup": "Backup",
}
REPORT_CSP = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'none'"
REPORT_SANDBOX = "sandbox allow-scripts allow-downloads allow-modals"

blueprint.context_processor(lambda: {"download_labels": DOWNLOAD_LABELS})


@blueprint.get("/jobs")
def show_jobs() -> str:
    """Show only the jobs. Other pages poll this one, which is cheap at any size of study."""
    return render_template("console/jobs.html", jobs=app_context.jobs.get_jobs())


@blueprint.post("/jobs/<name>/cancellation")
def cancel_job(name: str) -> ResponseReturnValue:
    app_context.jobs.cancel_job(name)
    return redirect_to(".show_overview", _anchor="systems" if name == LABELLING else "downloads")


@blueprint.post("/download/<name>")
def start_download(name: str) -> ResponseReturnValue:
    app_context.jobs.start_download(name if name in DOWNLOAD_COMMANDS else abort(404))
    return redirect_to(".show_overview", download=name, _anchor="downloads")


@blueprint.get("/download/<name>")
def send_download(name: str) -> ResponseReturnValue:
    job = _find_finished_job(name if name in DOWNLOAD_COMMANDS else abort(404))
    if not (job and job.archive_path):
        flash("That file is no longer on the server, or not yet. Make it again under Downloads.")
        return redirect_to(".show_overview")
    return send_file(job.archive_path, "application/zip", as_attachment=True)


@blueprint.get("/report")
def show_report() -> ResponseReturnValue:
    """Redirect to the report if it is current; otherwise show the progress of a new one."""
    app_context.jobs.start_download("report")
    if _find_finished_job("report"):
        return redirect_to(".show_finished_report")
    return render_template("console/report_progress.html", jobs=app_context.jobs.get_jobs())


@blueprint.get("/report/latest")
def show_finished_report() -> ResponseReturnValue:
    """Show the last report, even if answers have arrived since: in a busy study, some always have."""
    job = _find_finished_job("report")
    if not (job and job.archive_path):
        return redirect_to(".show_report")
    page = (job.archive_path.with_suffix("") / "report.html").read_text(encoding="utf-8")
    nonce = secrets.token_urlsafe(16)
    toolbar = render_template("console/report_toolbar.html", job=job, nonce=nonce)
    return Response(
        re.sub("<body[^>]*>", lambda match: match[0] + toolbar, page, count=1),
        headers={"Content-Security-Policy": f"{REPORT_CSP}; script-src 'nonce-{nonce}'; {REPORT_SANDBOX}"},
    )


def _find_finished_job(name: str) -> Job | None:
    job = app_context.jobs.get_jobs().get(name)
    return job if job and job.state == "finished" else None
