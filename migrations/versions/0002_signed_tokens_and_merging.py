"""Add signed tokens, per-listener progress, fingerprints for merging, and experimental designs."""

import hashlib
import json
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("study", sa.Column("token_key", sa.Text(), nullable=False, server_default=""))
    op.add_column("study", sa.Column("pruned", sa.Integer(), nullable=False, server_default="0"))
    op.execute("UPDATE study SET token_key = hex(randomblob(32))")
    op.add_column("listeners", sa.Column("restorable", sa.Boolean(), nullable=False, server_default="0"))
    op.add_column("listeners", sa.Column("merged_from", sa.Text()))
    op.create_table(
        "progress",
        sa.Column(
            "listener_id", sa.Integer(), sa.ForeignKey("listeners.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("answered", sa.Integer(), nullable=False),
        sa.Column("done", sa.Integer(), nullable=False),
        sa.Column("last_answer_at", sa.Text()),
        sa.Column("min_response", sa.Text()),
        sa.Column("max_response", sa.Text()),
    )
    op.execute(
        "INSERT INTO progress SELECT listener_id, count(response), count(*), max(answered_at), "
        "min(response), max(response) FROM trials WHERE answered_at IS NOT NULL GROUP BY listener_id"
    )
    _create_fingerprint_tables()
    _add_design_columns()
    _create_single_cell()


def _add_design_columns() -> None:
    """Add conditions, groups, retest, ratings and probabilities. The defaults describe format 0001."""
    columns: list[tuple[str, str, Any, str | None]] = [
        ("study", "conditions", sa.JSON(), '["clean"]'),
        ("study", "between_conditions", sa.Boolean(), "0"),
        ("study", "gain", sa.Float(), "1"),
        ("study", "condition_files", sa.JSON(), "{}"),
        ("study", "corpus_columns", sa.JSON(), "{}"),
        ("study", "list_size", sa.Integer(), "0"),
        ("study", "screening_rules", sa.JSON(), None),
        ("clips", "condition", sa.Text(), "clean"),
        ("listeners", "cell_id", sa.Integer(), "1"),
        ("listeners", "group_name", sa.Text(), None),
        ("listeners", "retest_count", sa.Integer(), "0"),
        ("listeners", "occupies_cell", sa.Boolean(), None),
        ("trials", "retest", sa.Boolean(), "0"),
        ("trials", "ratings", sa.JSON(), None),
        ("judgements", "probabilities", sa.JSON(), None),
        ("judgements", "measures", sa.JSON(), None),
    ]
    for table, name, column_type, default in columns:
        op.add_column(table, sa.Column(name, column_type, nullable=default is None, server_default=default))
    op.create_index("ix_listeners_occupies_cell", "listeners", ["occupies_cell", "group_name", "cell_id"])
    op.create_index("ix_judgements_clip_id", "judgements", ["clip_id"])
    op.create_index("ix_trials_skipped", "trials", ["listener_id"], sqlite_where=sa.text("skipped = 1"))


def _create_single_cell() -> None:
    """Create `cells`. An existing study gets one, with all its test and practice clips."""
    cells = op.create_table(
        "cells",
        sa.Column("id", sa.Integer(), primary_key=True),
        sa.Column("list_number", sa.Integer(), nullable=False),
        sa.Column("rotation", sa.Integer(), nullable=False),
        sa.Column("clip_ids", sa.JSON(), nullable=False),
        sa.Column("practice_ids", sa.JSON(), nullable=False),
        sa.Column("min_practice_count", sa.Integer(), nullable=False),
    )
    if clips := op.get_bind().exec_driver_sql("SELECT id, role FROM clips ORDER BY id").all():
        cell = {"id": 1, "list_number": 1, "rotation": 1, "min_practice_count": 1}
        clip_ids = {
            column: [clip.id for clip in clips if clip.role == role]
            for column, role in (("clip_ids", "test"), ("practice_ids", "practice"))
        }
        op.bulk_insert(cells, [cell | clip_ids])
        op.execute("UPDATE study SET list_size = (SELECT count(*) FROM clips WHERE role = 'test')")


def _create_fingerprint_tables() -> None:
    """Record who has each code. Format 0001 kept only the code of a withdrawn listener.

    Such a listener gets a placeholder that starts with "legacy:". It is derived from the code, the day and
    the preceding listener, so that upgrading a later snapshot of the same copy yields the same one.
    """
    tombstones = op.create_table(
        "tombstones",
        sa.Column("fingerprint", sa.Text(), primary_key=True),
        sa.Column("code", sa.Text(), sa.ForeignKey("withdrawals.code"), nullable=False),
        sqlite_with_rowid=False,
    )
    legacy_rosters = op.create_table(
        "legacy_rosters",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("directory", sa.Text()),
        sa.Column("fingerprints", sa.JSON(), nullable=False),
    )
    rows = op.get_bind().exec_driver_sql(
        "SELECT code, token, NULL FROM listeners WHERE code IS NOT NULL "
        "UNION ALL SELECT code, NULL, day FROM withdrawals"
    )
    fingerprints, previous_token = {}, ""
    for code, token, day in sorted(rows, key=lambda row: int(row.code[1:])):
        if token:
            fingerprints[code], previous_token = _compute_hash(token), token
        else:
            fingerprints[code] = "legacy:" + _compute_hash(f"{code} {day} {previous_token}")
            op.bulk_insert(tombstones, [{"fingerprint": fingerprints[code], "code": code}])
    if fingerprints:
        roster_id = _compute_hash(json.dumps(fingerprints))
        op.bulk_insert(legacy_rosters, [{"id": roster_id, "fingerprints": fingerprints}])


def _compute_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
