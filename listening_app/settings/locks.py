"""The settings that cannot change once listeners have enrolled with them."""

from dataclasses import dataclass

from listening_app.settings.scales import ScaleContent
from listening_app.settings.wording import Content


@dataclass(frozen=True)
class Locks:
    """What the enrolled listeners have fixed, and what the running server requires.

    Attributes
    ----------
    cant_decide : bool or None
        The value that they enrolled with; None if nobody has enrolled.
    choices : dict of str to dict
        The custom wording of the choices, for each language that someone enrolled in.
    scales : dict of str to ScaleContent
        Each scale that someone enrolled with, by name. Its range is fixed.
    question_ids : set of str
        The questions that someone enrolled with. The form neither renames nor reuses their ids.
    groups : list of str
        The groups that have members.
    needs_contact : bool
        Whether the study is served beyond this computer, so that `contact` cannot be empty.
    """

    cant_decide: bool | None
    choices: dict[str, Content]
    scales: dict[str, ScaleContent]
    question_ids: set[str]
    groups: list[str]
    needs_contact: bool
