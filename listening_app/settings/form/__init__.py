"""The console's form for study.toml: its values, and how they become edits of the file."""
