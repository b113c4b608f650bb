"""Series of conditions whose ids differ only in one numeric option, such as the `snr` of `noise`."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

_NUMERIC_LEVEL = re.compile(r"(?:^|(?P<option>\w+)=)(?P<value>[-+]?(?:\d+\.?\d*|\.\d+)(?:e-?\d+)?)(?=$|[:+])")
_LOGARITHMIC_OPTIONS = {"hz", "envelope_hz", "channels", "ms"}


@dataclass(frozen=True)
class ConditionSeries:
    """Conditions that differ only in the value of one option.

    Attributes
    ----------
    name : str
        Their id without that value, as in "noise:snr" or "reverb:rt60=0.6+noise:snr".
    option : str
        The option's name, or "" if the ids are bare numbers.
    levels : dict of str to float
        Each condition's value, in ascending order of value.
    """

    name: str
    option: str
    levels: dict[str, float]

    @property
    def is_logarithmic(self) -> bool:
        """Whether the option is a frequency, a count or a duration, which takes a logarithmic axis."""
        return self.option in _LOGARITHMIC_OPTIONS and min(self.levels.values()) > 0


def find_condition_series(conditions: Sequence[str]) -> list[ConditionSeries]:
    """Group `conditions` into series of at least two levels, each condition into one at most.

    Where two options vary, the longer series is preferred, and then the option that is last in the id.
    """
    candidates: dict[tuple[str, str, str], dict[str, float]] = defaultdict(dict)
    for condition in conditions:
        for match in reversed([*_NUMERIC_LEVEL.finditer(condition)]):
            prefix, suffix = condition[: match.start("value")], condition[match.end() :]
            candidates[prefix, match["option"] or "", suffix][condition] = float(match["value"])
    series, unassigned = [], set(conditions)
    for (prefix, option, suffix), levels in sorted(candidates.items(), key=lambda item: -len(item[1])):
        members = sorted(unassigned & levels.keys(), key=lambda condition: (levels[condition], condition))
        if len({levels[condition] for condition in members}) > 1:
            name = prefix.removesuffix("=") + suffix
            series.append(ConditionSeries(name, option, {member: levels[member] for member in members}))
            unassigned -= set(members)
    return sorted(series, key=lambda item: item.name)
