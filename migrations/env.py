"""Alembic's entry point. `listening_app.storage.migration` passes a connection inside a transaction."""

from alembic import context

from listening_app.storage.schema import TRIGGERS, metadata

connection = context.config.attributes["connection"]
context.configure(connection=connection, target_metadata=metadata, render_as_batch=True)
# Batch mode rebuilds a table, which drops its triggers and fails on triggers that refer to it.
for name in TRIGGERS:
    connection.exec_driver_sql(f"DROP TRIGGER IF EXISTS {name}")
context.run_migrations()
for name, definition in TRIGGERS.items():
    connection.exec_driver_sql(f"CREATE TRIGGER {name} {definition}")
