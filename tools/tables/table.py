"""A table that is ready for SQL, and what a query gives."""

from dataclasses import dataclass
from typing import Any

from ponderbot.definition import ToolError


@dataclass(frozen=True)
class Table:
    name: str  # as it is written in SQL
    columns: tuple[tuple[str, str], ...]  # Each has a name and an SQL type.
    rows: int
    parquet: bytes
    notes: tuple[str, ...] = ()  # These tell the model what was left out, or could be read in two ways.


@dataclass(frozen=True)
class QueryResult:
    columns: tuple[str, ...]
    rows: list[tuple[Any, ...]]


@dataclass(frozen=True)
class CsvResult:
    csv: str  # This is the whole result, with its header.
    types: tuple[str, ...]  # as SQL writes them, such as DECIMAL(38,2)
    rows: int
    start: tuple[str, ...]  # These are its header and first rows for a model to read, with NULL spelled out.


class QueryMistake(ToolError):
    """The query names something that does not exist, or uses it wrongly, so the columns are worth listing."""
