"""Split a long table into pages."""

import math
from collections.abc import Sequence
from typing import Any

from flask import request

ROWS_PER_PAGE = 100


def paginate_rows(rows: Sequence[Any]) -> dict[str, Any]:
    """Return the template variables for the page of `rows` that the `page` query parameter selects."""
    page_count = max(1, math.ceil(len(rows) / ROWS_PER_PAGE))
    page = min(max(1, request.args.get("page", 1, type=int)), page_count)
    return {
        "rows": rows[(page - 1) * ROWS_PER_PAGE : page * ROWS_PER_PAGE],
        "page": page,
        "page_count": page_count,
    }
