"""How many listeners each cell has and how many answers each stimulus, and whether that meets `target`."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

from listening_app.settings.model import Settings
from listening_app.storage.schema import listeners, trials
from listening_app.storage.study_directory import Cell, Study
from listening_app.study import assignment, screening

_SELECT_SKIPS = (
    screening.SELECT_INCLUDED.with_only_columns(listeners.c.group_name, trials.c.clip_id)
    .join(trials, trials.c.listener_id == listeners.c.id)
    .where(trials.c.skipped, ~trials.c.retest)
)


@dataclass(frozen=True)
class Coverage:
    """The listeners who hear a set of stimuli, and those stimuli's total and lowest number of answers."""

    included: int
    active: int
    stimulus_count: int
    answer_count: int
    min_answers: int


@dataclass(frozen=True)
class GroupCoverage:
    """The coverage of a study by one group.

    Attributes
    ----------
    group : str or None
        None for listeners without a group.
    included, active : Counter
        Numbers of listeners by cell id.
    skipped : Counter
        The first hearings that included listeners skipped, by stimulus id.
    """

    study: Study
    group: str | None
    included: Counter[int]
    active: Counter[int]
    skipped: Counter[int]

    @cached_property
    def answers(self) -> dict[int, int]:
        """The number of included listeners' answers at first hearing, by the id of each test stimulus."""
        counts = dict.fromkeys((clip.id for clip in self.study.test_clips), 0)
        for cell_id, listener_count in self.included.items():
            for clip_id in self.study.cells[cell_id].clip_ids:
                counts[clip_id] += listener_count
        return counts | {clip_id: counts[clip_id] - count for clip_id, count in self.skipped.items()}

    def summarise_lists(self) -> dict[int, Coverage]:
        """Return the coverage of each list, by its number."""
        cells_by_list = defaultdict(list)
        for cell in self.study.cells.values():
            cells_by_list[cell.list_number].append(cell)
        return {
            number: self._summarise(cells, {clip_id for cell in cells for clip_id in cell.clip_ids})
            for number, cells in cells_by_list.items()
        }

    def summarise_conditions(self) -> dict[str, Coverage]:
        """Return the coverage of each condition, by its id."""
        summaries = {}
        for condition in self.study.conditions:
            clip_ids = {clip.id for clip in self.study.test_clips if clip.condition == condition}
            cells = [cell for cell in self.study.cells.values() if not clip_ids.isdisjoint(cell.clip_ids)]
            summaries[condition] = self._summarise(cells, clip_ids)
        return summaries

    def _summarise(self, cells: Collection[Cell], clip_ids: Iterable[int]) -> Coverage:
        answers = [self.answers[clip_id] for clip_id in clip_ids]
        included, active = (sum(counts[cell.id] for cell in cells) for counts in (self.included, self.active))
        return Coverage(included, active, len(answers), sum(answers), min(answers))


def compute_coverage(study: Study, settings: Settings) -> list[GroupCoverage]:
    """Count each group's listeners and answers. Of the trials, only skipped ones are read.

    Parameters
    ----------
    study : Study
    settings : Settings
        For the groups and the exclusion rules.

    Returns
    -------
    coverage : list of GroupCoverage
        One for each of `settings.groups`, then one for any other listeners. Without groups, exactly one.
    """
    skipped: dict[str | None, Counter[int]] = defaultdict(Counter)
    with study.db.begin_read() as connection:
        occupancy = assignment.count_occupancy(connection, vars(settings))
        for group, clip_id in connection.execute(
            _SELECT_SKIPS, screening.get_rule_parameters(vars(settings))
        ):
            skipped[group][clip_id] += 1
    groups: list[str | None] = [*settings.groups] or [None]
    return [
        GroupCoverage(study, group, occupancy[group].included, occupancy[group].active, skipped[group])
        for group in dict.fromkeys([*groups, *occupancy])
    ]


def compute_min_listener_count(study: Study, settings: Settings) -> int:
    """Return the fewest included listeners with whom one group can reach `settings.target`."""
    if settings.target_unit == "listeners":
        return settings.target
    return math.ceil(settings.target * len(study.test_clips) / study.list_size)


def is_target_reached(study: Study, settings: Settings, group: str | None = None) -> bool:
    """Return whether `group` has reached a positive `settings.target`; for None, whether every group has."""
    groups: list[str | None] = [group] if group else [*settings.groups] or [None]
    if settings.target_unit == "listeners":
        return all(screening.has_included_count(study, settings, settings.target, name) for name in groups)
    min_listener_count = compute_min_listener_count(study, settings)
    return all(
        coverage.included.total() >= min_listener_count and min(coverage.answers.values()) >= settings.target
        for coverage in compute_coverage(study, settings)
        if coverage.group in groups
    )
