"""The keys that identify groups in links. A key does not reveal its group's name."""

import hmac
from collections.abc import Sequence

from listening_app.storage.study_directory import Study
from listening_app.study import tokens
from listening_app.study.errors import RequestError

KEY_BYTES = 8


def compute_group_keys(study: Study, groups: Sequence[str]) -> dict[str, str]:
    """Return the key of each of `groups`. It depends only on the study and the name, so links stay valid."""
    return {name: tokens.compute_digest(study.token_key, "group", name)[:KEY_BYTES].hex() for name in groups}


def find_group(study: Study, groups: Sequence[str], key: str | None) -> str | None:
    """Return the name in `groups` that has `key`, or None if `groups` is empty.

    Raises
    ------
    RequestError
        If there are groups, and `key` is missing or belongs to none of them.
    """
    for name, group_key in compute_group_keys(study, groups).items():
        if key and key.isascii() and hmac.compare_digest(key, group_key):
            return name
    if groups:
        raise RequestError("unknown_group", "This link is incomplete. Use the link in your invitation.")
    return None
