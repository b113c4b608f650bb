"""The experimenter's console. Importing the other modules adds their views to the blueprint."""

from listening_app.web.console import (
    checklist,
    clips,
    downloads,
    imported,
    labelling,
    listeners,
    pages,
    prolific,
    settings,
)
from listening_app.web.console.access import ConsoleSessionInterface, blueprint

__all__ = [
    "ConsoleSessionInterface",
    "blueprint",
    "checklist",
    "clips",
    "downloads",
    "imported",
    "labelling",
    "listeners",
    "pages",
    "prolific",
    "settings",
]
