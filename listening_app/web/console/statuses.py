"""Enrolled and imported listeners, as the console lists and counts them."""

from collections.abc import Callable

from listening_app.study import raters, screening
from listening_app.web.console.access import blueprint
from listening_app.web.context import app_context

type Status = screening.ListenerStatus | raters.RaterStatus

EXCLUSION_LABELS = {"rule": "by rule", "too few answers": "for too few answers"}


@blueprint.app_template_global()
def get_category(status: Status) -> str:
    """Return "included", "unfinished" or "excluded". Exclusion by hand takes precedence over unfinished."""
    if status.included:
        return "included"
    return "unfinished" if status.exclusion == "unfinished" and not status.excluded_by_hand else "excluded"


@blueprint.app_template_filter()
def format_status(status: Status) -> str:
    """Return the category of `status`, with the reason for an exclusion."""
    if (category := get_category(status)) != "excluded":
        return category
    if status.exclusion == "unfinished":
        return "excluded by hand, unfinished"
    return f"excluded {EXCLUSION_LABELS.get(status.exclusion, status.exclusion)}"


LISTENER_FILTERS: dict[str, Callable[[Status], bool]] = {
    "all": lambda status: True,
    "included": lambda status: status.included,
    "unfinished": lambda status: get_category(status) == "unfinished",
    "flagged": lambda status: isinstance(status, screening.ListenerStatus) and bool(status.flags),
    "excluded": lambda status: get_category(status) == "excluded",
}


def list_enrolled_statuses(code: str | None = None) -> list[screening.ListenerStatus]:
    """Return the status of each listener who enrolled here, or only of the one with `code`."""
    with app_context.study.db.begin_read() as connection:
        return screening.list_listener_statuses(connection, app_context.settings, code=code)


def list_rater_statuses(kind: str | None = None) -> list[raters.RaterStatus]:
    """Return the status of each system and imported listener, or only of those of `kind`."""
    with app_context.study.db.begin_read() as connection:
        statuses = raters.get_cached_statuses(app_context.study, connection)
    return [status for status in statuses if kind in (None, status.kind)]
