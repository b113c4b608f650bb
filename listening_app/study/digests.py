"""Digests that tell whether a study has changed since a report, export or backup was made."""

import hashlib
from contextlib import suppress

import sqlalchemy as sa

from listening_app.storage import schema
from listening_app.storage.backups import list_settings_files
from listening_app.storage.study_directory import Study

# `clips` and `cells` never change, `progress` changes whenever `trials` does, and `copies` is only a log.
_IGNORED_TABLES = {"clips", "cells", "trials", "copies"}
_IGNORED_COLUMNS = {"occupies_cell", "screening_rules", "scrubbed", "enrolment_open"}
_SELECT_ERASURES = sa.select(
    sa.select(sa.func.group_concat(schema.tombstones.c.fingerprint)).scalar_subquery(),
    sa.select(sa.func.group_concat(schema.raters.c.name)).filter_by(kind="listener").scalar_subquery(),
)


def compute_data_digest(study: Study) -> str:
    """Return a digest of the settings, the language files and all collected data of `study`."""
    digest = hashlib.sha256()
    for name in list_settings_files(study.directory):
        with suppress(FileNotFoundError):
            digest.update(name.encode() + (study.directory / name).read_bytes())
    with study.db.begin_read() as connection:
        for table in schema.metadata.tables.values():
            if table.name not in _IGNORED_TABLES:
                # SQLite concatenates without the GIL, where a loop over rows would delay other requests.
                columns = [column for column in table.c if column.name not in _IGNORED_COLUMNS]
                query = sa.select(*(sa.func.group_concat(sa.func.quote(column)) for column in columns))
                for text in connection.execute(query).one():
                    digest.update(f"{text}\n".encode())
    return digest.hexdigest()[:16]


def compute_erasure_digest(study: Study) -> str:
    """Return a digest that changes whenever a listener is erased. It is "" if nobody has withdrawn."""
    [(fingerprints, imported_names)] = study.db.fetch_rows(_SELECT_ERASURES)
    return hashlib.sha256(f"{fingerprints} {imported_names}".encode()).hexdigest() if fingerprints else ""
