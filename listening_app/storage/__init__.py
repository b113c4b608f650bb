"""The schema, connections, migrations, backups and output files."""
