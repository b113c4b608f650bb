"""The links that participants open."""

from urllib.parse import urlencode

from listening_app.settings.model import Settings
from listening_app.storage.study_directory import Study
from listening_app.study.groups import compute_group_keys


def build_group_links(study: Study, settings: Settings, base_url: str) -> dict[str, str]:
    """Return each group's link by its name; without groups, nothing."""
    keys = compute_group_keys(study, settings.groups)
    return {name: f"{base_url}?{urlencode({'group': key})}" for name, key in keys.items()}
