"""The report: findings in plain language, the tables and figures behind them, and a methods section."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from analysis.image_files import ImageRenderer
from analysis.judgements import Judgements
from analysis.report.rendering.references import Corpus
from analysis.statistics.resampling import DEFAULT_SEED

if TYPE_CHECKING:
    from analysis.report.rendering.page import Page

__all__ = ["TITLE", "Corpus", "write_report"]

TITLE = "Listeners and systems compared"


def write_report(
    judgements: pd.DataFrame | Judgements,
    folder: Path | str,
    *,
    title: str = TITLE,
    seed: int = DEFAULT_SEED,
    by: Sequence[str] = (),
    groups: Sequence[str] = (),
    margin: float | None = None,
    corpora: Sequence[Corpus] = (),
    jobs: int = 1,
) -> Page:
    """Write report.html, tables/, figures/, the methods, the results and references.bib.

    Parameters
    ----------
    judgements : DataFrame or Judgements
    folder : Path or str
        Output directory, created if necessary.
    title : str, default="Listeners and systems compared"
    seed : int, default=0
        Seed of the bootstrap.
    by : sequence of str, default=()
        Columns that vary within a listener, whose levels are compared. The condition always is.
    groups : sequence of str, default=()
        Columns that vary between listeners. Link groups and questionnaire answers are always compared.
    margin : float, optional
        The margin for tests of equivalence in accuracy, in percentage points.
    corpora : sequence of Corpus, default=()
        The published corpora that the clips are from, which the methods name and cite.
    jobs : int, default=1
        The number of processes that render figures. With more than one, a script must guard its top level
        with ``if __name__ == "__main__"``.

    Returns
    -------
    Page
        The report's contents, including its `summary` and `warnings`.

    Raises
    ------
    TableError
        If a column in `by` or `groups` is absent or of the other kind.
    """
    with ImageRenderer(jobs) as renderer:
        # These take a second to import, during which the workers start.
        from analysis.report.assembly import build_page
        from analysis.report.context import ReportContext
        from analysis.report.rendering.page import submit_figures, write_page
        from analysis.report.sections import mixed_model

        context = ReportContext(Judgements.of(judgements), seed, by=by, groups=groups, margin=margin)
        page = build_page(context, title, partial(submit_figures, renderer), corpora)
        write_page(page, Path(folder), renderer)
    mixed_model.write_files(context, Path(folder))
    return page
