"""The form's buttons that add, remove and move the items of its lists. They save nothing."""

import secrets

from listening_app.errors import StudyError
from listening_app.settings import wording
from listening_app.settings.form.values import Values, decode_location, get_wording_text
from listening_app.settings.model import Settings
from listening_app.settings.violations import Location
from listening_app.storage.study_directory import Study


def apply_action(study: Study, values: Values, action: str) -> Location:
    """Modify `values` as the button with the value `action` asks.

    Parameters
    ----------
    study : Study
        Supplies the default wording.
    values : dict
        The form's values. `complete_values` adds the fields of a new item.
    action : str
        "add LIST", "add LIST ITEM", "remove LIST INDEX", "raise LIST INDEX" or "restore TEXT", where LIST and
        TEXT are encoded locations. A new message is the one selected at ("new", "messages", LANGUAGE).

    Returns
    -------
    tuple of str
        The location of the field or list that should get the focus.
    """
    verb, name, argument = (*action.split(" ", 2), "", "")[:3]
    match verb, location := decode_location(name), values.get(location):
        case "add", _, list():
            return _add_item(values, location, argument)
        case "remove", _, list(items) if argument in map(str, range(len(items))):
            del items[int(argument)]
        case "raise", _, list(items) if argument in map(str, range(1, len(items))):
            items.insert(int(argument) - 1, items.pop(int(argument)))
        case "restore", ("wording", language, "texts", key), str():
            defaults = wording.resolve_wording(study, Settings(), language)
            values[location] = get_wording_text(defaults, ("texts", key))
        case _:
            raise StudyError("That button does not belong to this form. Reload the page.")
    return location


def _add_item(values: Values, location: Location, item: str) -> Location:
    items, language = values[location], (*values["languages",], "")[0]
    if location == ("groups",):
        items.append("")
        return "groups", str(len(items) - 1)
    if not (item := item or values.get(("new", *location), "")):
        item = f"new_{secrets.token_hex(4)}"  # `assign_identifiers` replaces it.
        values["names", *location, item] = ""
    if item not in items:
        items.append(item)
    match location:
        case ("questionnaire",):
            return "wording", language, "questions", item, "label"
        case ("options", question_id):
            return "wording", language, "questions", question_id, "options", item
        case ("scales",):
            return "scales", item, "question", language
        case ("messages", language):
            return "wording", language, *decode_location(item)
    return location
