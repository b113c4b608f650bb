"""A study's data as files for R, pandas and Excel."""

from listening_app.workflows.export.files import ExportResult, export_study

__all__ = ["ExportResult", "export_study"]
