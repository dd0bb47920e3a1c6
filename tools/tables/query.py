"""Run one SQL query over some tables, in a child process."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from ponderbot.definition import ToolError
from tools.core.sandbox import SandboxError, run_in_sandbox
from tools.tables.table import CsvResult, QueryResult

T = TypeVar("T")

SECONDS = 15
MEGABYTES = 1000
MAX_QUERY_CHARACTERS = 100_000
Tables = Mapping[str, bytes]  # These are Parquet files, by their names in the query.


async def run_query(
    query: str, tables: Tables, time_zone: str = "UTC", max_rows: int = 50_000
) -> QueryResult:
    """Return the rows as Python values, or raise a ToolError if there are more than `max_rows`."""
    return await _run(_fetch_rows, query, tables, time_zone, max_rows)


async def run_query_to_csv(query: str, tables: Tables, time_zone: str = "UTC") -> CsvResult:
    return await _run(_fetch_csv, query, tables, time_zone)


async def _run(function: Callable[..., T], query: str, *args: Any) -> T:
    if len(query) > MAX_QUERY_CHARACTERS:
        raise ToolError(f"The query is over {MAX_QUERY_CHARACTERS:,} characters, which is the limit.")
    try:
        return await run_in_sandbox(function, query, *args, seconds=SECONDS, megabytes=MEGABYTES)
    except SandboxError as error:
        raise SandboxError(
            f"The query was stopped. {error} Check that each join has a condition and each recursion an end."
        ) from None


def _fetch_rows(query: str, tables: Tables, time_zone: str, max_rows: int) -> QueryResult:
    from tools.tables import execution

    with execution.execute(query, tables, time_zone, MEGABYTES) as relation:
        return execution.fetch_rows(relation, max_rows)


def _fetch_csv(query: str, tables: Tables, time_zone: str) -> CsvResult:
    from tools.tables import execution

    with execution.execute(query, tables, time_zone, MEGABYTES) as relation:
        return execution.fetch_csv(relation)
