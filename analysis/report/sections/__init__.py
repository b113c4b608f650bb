"""One module per section of the report, in the order of `SECTIONS`.

A module defines `TITLE` and `build_blocks(context)`, which calls statistics and yields findings, tables,
figures and paragraphs. `build_page` moves findings to the opening, and omits a section that is then empty.
"""

from analysis.report.sections import (
    accuracy,
    agreement,
    conditions,
    confusions,
    contrasts,
    details,
    likeness,
    measures,
    mixed_model,
    psychometric,
    ranking,
    recognition,
    validation,
)

SECTIONS = [
    ranking,
    likeness,
    accuracy,
    conditions,
    contrasts,
    mixed_model,
    psychometric,
    agreement,
    recognition,
    confusions,
    measures,
    validation,
    details,
]
