"""Cache results that depend only on `raters` and `judgements`, which are large but seldom change."""

from collections.abc import Callable
from functools import wraps
from weakref import WeakKeyDictionary

import sqlalchemy as sa

from listening_app.storage.schema import judgements, raters
from listening_app.storage.study_directory import Study

type RaterQuery[Result] = Callable[[Study, sa.Connection], Result]

# A judgement's response is never updated, and `insert_raters` gives replacements higher ids.
_SELECT_STATE = sa.select(
    sa.select(sa.func.max(judgements.c.id)).scalar_subquery(),
    *(sa.func.group_concat(sa.func.quote(column)) for column in raters.c),
)


def cache_until_raters_change[Result](query: RaterQuery[Result]) -> RaterQuery[Result]:
    """Decorate `query(study, connection)`, whose `connection` is in a transaction. Its result is shared."""
    entries: WeakKeyDictionary[Study, tuple[sa.Row, Result]] = WeakKeyDictionary()

    @wraps(query)
    def run_cached_query(study: Study, connection: sa.Connection) -> Result:
        state, entry = connection.execute(_SELECT_STATE).one(), entries.get(study)
        if entry is None or entry[0] != state:
            entry = entries[study] = state, query(study, connection)
        return entry[1]

    return run_cached_query
