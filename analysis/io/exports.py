"""Read what the analysis needs of an export's study.json."""

import json
from pathlib import Path
from typing import Any

from analysis.errors import TableError


def parse_export_metadata(metadata: dict[str, Any]) -> dict[str, Any]:
    """Return the `Source` fields `study_id`, `absent_counts` and `studies`, from a parsed study.json."""
    reasons = ("withdrawn", "omitted", "pruned")
    counts = {f"{reason}_count": int(metadata.get(f"listeners_{reason}", 0)) for reason in reasons}
    return {"study_id": str(metadata.get("study", "")), "absent_counts": counts, "studies": (metadata,)}


def read_export_metadata(table_path: Path) -> dict[str, Any]:
    """Return `parse_export_metadata` of the study.json beside an exported table, or {} without one."""
    path = table_path.with_name("study.json")
    if table_path.name not in ("judgements.csv", "study.xlsx") or not path.is_file():
        return {}
    try:
        return parse_export_metadata(json.loads(path.read_bytes()))
    except ValueError, TypeError, AttributeError, OverflowError, RecursionError:
        raise TableError(f"{path} is damaged. Export the study again, or remove this file.") from None
