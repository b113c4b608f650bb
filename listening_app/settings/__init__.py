"""The model of study.toml, and the page content in each language."""
