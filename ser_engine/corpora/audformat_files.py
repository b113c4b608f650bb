"""Read the files of an audformat database: ``db.yaml``, and ``db.<name>.csv`` or ``db.<name>.parquet``."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from ser_engine.errors import EngineError

type Header = dict[str, Any]

MAX_HEADER_BYTES = 10_000_000
MAX_HEADER_DEPTH = 50
MAX_HEADER_NODES = 1_000_000


@contextmanager
def translate_errors(source: Path) -> Iterator[None]:
    """Raise `EngineError` for a failure to interpret the database at `source`."""
    try:
        yield
    except EngineError:
        raise
    except ImportError as error:
        raise EngineError(f"{source} has parquet tables, which need pyarrow: pip install pyarrow") from error
    except (yaml.YAMLError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise EngineError(
            f"{source} or one of its tables is not valid audformat ({type(error).__name__}: {error}). "
            "Copy the database again."
        ) from error


def read_header(source: Path) -> Header:
    """Parse `source`, after checking its size, its nesting depth and its node count with aliases expanded."""
    if source.stat().st_size > MAX_HEADER_BYTES:
        raise EngineError(f"{source} exceeds the limit of {MAX_HEADER_BYTES:,} bytes. Write a manifest.")
    content, node_count = source.read_bytes(), 0
    anchor_sizes: dict[str | None, int] = {}
    open_collections = []
    for event in yaml.parse(content, yaml.CSafeLoader):
        node_count += anchor_sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, node_count))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start_count = open_collections.pop()
            anchor_sizes[anchor] = node_count - start_count
        if len(open_collections) > MAX_HEADER_DEPTH or node_count > MAX_HEADER_NODES:
            raise EngineError(
                f"{source}, line {event.start_mark.line + 1}: exceeds the limit of {MAX_HEADER_DEPTH} "
                f"nesting levels or {MAX_HEADER_NODES:,} YAML nodes. Write a manifest."
            )
    return yaml.load(content, yaml.CSafeLoader)


def find_column(header: Header, table: str, scheme: str) -> str | None:
    """Return the column of `table` named `scheme`, else the only one with that scheme, else None."""
    columns = header["tables"][table].get("columns") or {}
    matches = [name for name, column in columns.items() if column.get("scheme_id") == scheme]
    return scheme if scheme in columns else matches[0] if len(matches) == 1 else None


def read_table(name: str, source: Path) -> pd.DataFrame:
    """Return the table `name` of the database at `source` as text, with "" for a missing value."""
    # A .pkl file beside these is ignored, since unpickling runs arbitrary code.
    if (path := source.with_name(f"db.{name}.parquet")).exists():
        table = pd.read_parquet(path).convert_dtypes()  # Integers with nulls are read as floats.
        return table.astype(str).where(table.notna(), "")
    if (path := source.with_name(f"db.{name}.csv")).exists():
        return pd.read_csv(path, dtype=str, keep_default_na=False)
    raise EngineError(f"{path} is missing, but {source.name} names it. Save it as CSV or parquet.")
