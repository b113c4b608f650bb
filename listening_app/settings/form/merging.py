"""Merge the form's changes with those made in study.toml since the form was loaded."""

from listening_app.settings.form.values import Values, encode_location
from listening_app.settings.violations import Location, Violation

_CONFLICT = "This was also changed in study.toml, or in another tab, since you opened this page."


def merge_values(base: Values, form: Values, file: Values) -> tuple[Values, list[Violation]]:
    """Merge two sets of changes to `base`.

    Parameters
    ----------
    base, form, file : dict
        The complete values when the form was loaded, as submitted, and in study.toml now.

    Returns
    -------
    merged : dict
        With the changes of both. In a conflict it has the form's text, or the items of both lists.
    conflicts : list of Violation
        The fields that both changed differently, each with the file's value.
    """
    merged, conflicts, removed_locations = dict(form), [], []
    for location in base | file:
        base_value, form_value, file_value = (values.get(location) for values in (base, form, file))
        if file_value in (base_value, form_value):
            continue
        if form_value == base_value:
            merged[location] = form_value if file_value is None else file_value
        elif file_value is None:
            removed_locations.append(location)
            conflicts.append(Violation(location, f"{_CONFLICT} There it was removed."))
        elif isinstance(file_value, list):
            added_items = [item for item in file_value if item not in (base_value or ())]
            items = form_value or []
            merged[location] = items + [item for item in added_items if item not in items]
            conflicts.append(Violation(location, f"{_CONFLICT} There it has: {', '.join(file_value) or '–'}"))
        else:
            conflicts.append(Violation(location, f"{_CONFLICT} There it reads: {file_value}"))
    for location in removed_locations:
        _restore_items(merged, form, location)
    return merged, conflicts


def _restore_items(merged: Values, form: Values, location: Location) -> None:
    """List again the language, question, option, scale or message that the field at `location` is in."""
    keys = (*location, encode_location(location[2:]))
    for list_location, items in form.items():
        if isinstance(items, list):
            missing = [item for item in items if item in keys and item not in merged[list_location]]
            merged[list_location] = merged[list_location] + missing
