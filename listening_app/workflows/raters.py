"""Keep a study's raters within what the analysis accepts."""

from collections.abc import Collection
from pathlib import Path

import sqlalchemy as sa

from analysis.io.normalisation import UNDECIDED, normalise_id
from analysis.io.validation import check_ids, check_limits
from listening_app.storage.schema import judgements, listeners, progress, raters
from listening_app.storage.study_directory import Study, open_study
from listening_app.study.imported_raters import rename_rater


def rename_imported_rater(study_directory: Path, old_name: str, new_name: str) -> None:
    """Rename an imported rater of the study, unless the analysis would confuse `new_name` with another."""
    with open_study(study_directory) as study, study.db.begin_write() as connection:
        rename_rater(connection, old_name, new_name.strip())
        check_names(connection, [new_name.strip()], "The study, after renaming")


def check_names(connection: sa.Connection, new_names: Collection[str], source: str) -> None:
    """Raise `TableError` if the analysis would confuse any of the stored `new_names` with another rater."""
    new_ids = set(map(normalise_id, new_names))
    names = connection.scalars(sa.select(raters.c.name))
    check_ids([name for name in names if normalise_id(name) in new_ids], "rater", source)


def check_size(connection: sa.Connection, study: Study, source: str) -> None:
    """Raise `TableError` if `study` has more raters or labels than the analysis accepts."""
    kinds = connection.scalars(sa.select(raters.c.kind)).all()
    query = sa.select(sa.func.count(listeners.c.code)).join(progress).where(progress.c.answered > 0)
    responses = connection.scalars(sa.select(judgements.c.response).distinct()).all()
    entries = sa.func.json_each(judgements.c.probabilities).table_valued("key")
    label_query = sa.select(entries.c.key).select_from(judgements).join(entries, sa.true()).distinct()
    probability_labels = connection.scalars(label_query).all()
    check_limits(
        source,
        rater_count=len(kinds) + connection.execute(query).scalar_one(),
        system_count=kinds.count("system"),
        clip_count=len(study.test_clips),
        label_count=len({*study.emotions, UNDECIDED, *responses, *probability_labels}),
    )
