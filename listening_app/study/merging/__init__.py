"""Merge copies of a study: their listeners, and the withdrawals on either side."""

from listening_app.study.merging.merge import MergedListener, MergeResult, merge_studies

__all__ = ["MergeResult", "MergedListener", "merge_studies"]
