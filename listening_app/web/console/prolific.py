"""The lists of Prolific ids to approve and to review."""

import re

from flask import render_template, request

from listening_app.study import overview
from listening_app.web.console.access import blueprint
from listening_app.web.console.pagination import paginate_rows
from listening_app.web.console.statuses import list_enrolled_statuses
from listening_app.web.context import app_context

# An id comes from the participant's URL. One with a separator would add other people to a pasted list.
VALID_ID = re.compile("[0-9A-Za-z]+")


@blueprint.get("/prolific")
def show_prolific() -> str:
    group = request.args.get("group")
    prolific_ids = overview.get_recruiter_ids(app_context.study, prolific_only=True)
    entries = [
        (prolific_ids[status.code], status)
        for status in list_enrolled_statuses()
        if status.code in prolific_ids and group in (None, status.group)
    ]
    valid_ids = set(filter(VALID_ID.fullmatch, prolific_ids.values()))
    # After a merge, one id can have two enrolments. One that is included suffices.
    approved_ids = {key: None for key, status in entries if status.included and key in valid_ids}
    review_entries = [(key, status) for key, status in entries if key not in approved_ids]
    return render_template(
        "console/prolific.html",
        group=group,
        valid_ids=valid_ids,
        approved_ids=approved_ids,
        review_ids={key: None for key, _ in review_entries if key in valid_ids},
        **paginate_rows(review_entries),
    )
