"""Assign each new listener to the cell with the fewest listeners who are included or active.

`listeners.occupies_cell` caches the screening: true if included, false if excluded or idle, and NULL if
active or not yet screened. Triggers reset it when a listener's data changes, and `study.screening_rules`
holds the rules that it is valid for. An enrolment thus screens only the NULL rows, and counts the rest from
an index.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import sqlalchemy as sa

from listening_app.storage import schema
from listening_app.storage.schema import listeners
from listening_app.storage.study_directory import Cell, Study
from listening_app.study import screening

IDLE_TIMEOUT_SECONDS = 3_600

_SELECT_RULES = sa.select(schema.study.c.screening_rules)
_COUNT_CACHED = (
    sa.select(listeners.c.group_name, listeners.c.cell_id, sa.func.count())
    .where(listeners.c.occupies_cell)
    .group_by(listeners.c.group_name, listeners.c.cell_id)
)
_SELECT_UNCACHED = screening.SELECT_OCCUPANCY.where(listeners.c.occupies_cell.is_(None))
_UPDATE_CACHE = sa.update(listeners).where(listeners.c.id == sa.bindparam("listener_id"))


@dataclass(frozen=True)
class Occupancy:
    """The numbers of one group's listeners by cell id. `active` ones are unfinished, but not idle."""

    included: Counter[int] = field(default_factory=Counter)
    active: Counter[int] = field(default_factory=Counter)


def count_occupancy(
    connection: sa.Connection, settings: Mapping[str, Any], *, update_cache: bool = False
) -> dict[str | None, Occupancy]:
    """Count the included and the active listeners of each cell.

    Parameters
    ----------
    connection : sqlalchemy.Connection
        A transaction, which must be a write transaction for `update_cache`.
    settings : mapping
        The values of study.toml, for the exclusion rules.
    update_cache : bool, default=False
        Whether to store the results in `listeners.occupies_cell`.

    Returns
    -------
    occupancy : defaultdict of Occupancy
        By group name. The key None is for listeners without a group.
    """
    rules = screening.get_rule_parameters(settings)
    is_cache_valid = connection.scalar(_SELECT_RULES) == rules
    occupancy: dict[str | None, Occupancy] = defaultdict(Occupancy)
    for group, cell_id, count in connection.execute(_COUNT_CACHED).all() if is_cache_valid else ():
        occupancy[group].included[cell_id] = count
    query = _SELECT_UNCACHED if is_cache_valid else screening.SELECT_OCCUPANCY
    parameters = rules | {"active_since": schema.get_timestamp(-IDLE_TIMEOUT_SECONDS)}
    updates = []
    for listener_id, group, cell_id, is_included, is_active in connection.execute(query, parameters).all():
        if is_included:
            occupancy[group].included[cell_id] += 1
        elif is_active:
            occupancy[group].active[cell_id] += 1
        if not (is_active and is_cache_valid):
            updates.append({"listener_id": listener_id, "occupies_cell": None if is_active else is_included})
    if update_cache and updates:
        connection.execute(_UPDATE_CACHE, updates)
    if update_cache and not is_cache_valid:
        connection.execute(sa.update(schema.study).values(screening_rules=rules))
    return occupancy


def assign_cell(
    connection: sa.Connection, study: Study, settings: Mapping[str, Any], group: str | None
) -> Cell:
    """Return the cell for a new listener of `group`, who must be inserted in the same write transaction."""
    cells = list(study.cells.values())
    if len(cells) == 1 and settings.get("target_unit") != "answers_per_stimulus":  # Nothing needs the counts.
        return cells[0]
    occupancy = count_occupancy(connection, settings, update_cache=True)[group]
    return select_cell(cells, occupancy.included + occupancy.active)


def select_cell(cells: Sequence[Cell], counts: Counter[int]) -> Cell:
    """Return a cell with the fewest listeners in `counts`, which is by cell id.

    Ties go to the rotation, and then the list, with the fewest, so that both stay balanced while cells are
    still empty. Remaining ties are random: nobody can foresee an assignment, and copies of a study differ.
    """
    rotation_counts, list_counts = Counter[int](), Counter[int]()
    for cell in cells:
        rotation_counts[cell.rotation] += counts[cell.id]
        list_counts[cell.list_number] += counts[cell.id]
    return min(
        cells,
        key=lambda c: (
            counts[c.id],
            rotation_counts[c.rotation],
            list_counts[c.list_number],
            random.random(),
        ),
    )
