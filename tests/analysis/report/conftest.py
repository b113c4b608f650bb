import pytest

from analysis import Judgements
from analysis.report.assembly import build_page
from analysis.report.context import ReportContext


@pytest.fixture(scope="session")
def build_report():
    """A function from judgements to the report's page. Figures are drawn, but not encoded as images."""

    def build_report_page(judgements):
        return build_page(ReportContext(Judgements.of(judgements), seed=0), "Title")

    return build_report_page
