"""Run a query in a locked database. Only a child process imports this."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice, pairwise
from typing import Any

import duckdb

from ponderbot.definition import ToolError
from tools.core.text import shorten
from tools.tables.database import Database, connect, load_parquet, run
from tools.tables.names import quote_text, tokens, unquote
from tools.tables.table import CsvResult, QueryMistake, QueryResult

MAX_RESULT_CHARACTERS = 20_000_000
MAX_RESULT_ROWS = 1_000_000
START_ROWS = 100
# A PIVOT is several statements inside DuckDB.
READING = (duckdb.StatementType.SELECT, duckdb.StatementType.MULTI)
# These tell of the database and its machine, or run SQL that is given as text.
INTERNALS = re.compile(
    r"(duckdb|pragma)_\w+|pg_settings|current_setting|query_table|json_(execute_serialized_sql|serialize_plan)"
)
ONLY_TABLES = "A query can read only this conversation's tables, by their names."


@contextmanager
def execute(
    query: str, tables: Mapping[str, bytes], time_zone: str, megabytes: int
) -> Iterator[duckdb.DuckDBPyRelation]:
    """Yield a query's result. DuckDB's errors, which may come as it is fetched, become ToolErrors."""
    database = connect(megabytes * 3 // 4)
    try:
        _check_reads_only(database, query)
        for name, parquet in tables.items():
            load_parquet(database, name, parquet)
        run(database, f"SET TimeZone = {quote_text(time_zone)}")
        run(database, "SET enable_external_access = false; SET lock_configuration = true")
        yield database.sql(query)
    except duckdb.OutOfMemoryException:
        raise MemoryError from None
    except duckdb.PermissionException:
        raise QueryMistake(ONLY_TABLES) from None
    except (duckdb.CatalogException, duckdb.BinderException, duckdb.ParserException) as error:
        raise QueryMistake(_describe(error)) from None
    except duckdb.Error as error:
        raise ToolError(_describe(error)) from None


def fetch_rows(relation: duckdb.DuckDBPyRelation, max_rows: int) -> QueryResult:
    rows: list[tuple[object, ...]] = []
    characters = 0
    for batch in _batches(relation, max_rows):
        rows += batch
        characters += len(repr(batch))
        if characters > MAX_RESULT_CHARACTERS:
            raise _too_long()
    return QueryResult(tuple(relation.columns), rows)


def fetch_csv(relation: duckdb.DuckDBPyRelation) -> CsvResult:
    header, types = relation.columns, tuple(map(str, relation.types))
    texts = relation.project(", ".join(_as_text(n, kind) for n, kind in enumerate(types, 1)))
    writer = csv.writer(output := io.StringIO(), lineterminator="\r\n")
    writer.writerow(header)
    start, count = [_line(header)], 0
    for batch in _batches(texts, MAX_RESULT_ROWS):
        start += map(_line, batch[: max(0, START_ROWS - count)])
        count += len(batch)
        writer.writerows(batch)
        if output.tell() > MAX_RESULT_CHARACTERS:
            raise _too_long()
    return CsvResult(output.getvalue(), types, count, tuple(start))


def _check_reads_only(database: Database, query: str) -> None:
    words = [unquote(token).lower() for token in tokens(query)]
    # `query` is also a usual name for a column, and so is `pragma` in a log of HTTP headers.
    calls_query = ("query", "(") in pairwise(words)
    is_pragma = any(pair == (";", "pragma") for pair in pairwise([";", *words]))
    if calls_query or is_pragma or any(map(INTERNALS.fullmatch, words)):
        raise QueryMistake(ONLY_TABLES)
    statements = database.extract_statements(query)
    if len(statements) != 1 or statements[0].type not in READING:
        raise ToolError(
            "Give one SELECT. Tables cannot be made or changed, so use WITH for steps on the way."
        )


def _batches(relation: duckdb.DuckDBPyRelation, max_rows: int) -> Iterator[list[tuple[Any, ...]]]:
    """Yield the rows in batches. The query gets a limit, since DuckDB computes a whole result first."""
    rows, count = relation.limit(max_rows + 1).iter_rows(), 0
    while batch := list(islice(rows, 1000)):
        if (count := count + len(batch)) > max_rows:
            raise _too_long(f"{max_rows:,} rows")
        yield batch


def _as_text(position: int, kind: str) -> str:
    """Return SQL for a column as text. A float gets 15 digits, so that 0.1 + 0.2 is 0.3."""
    return f"printf('%.15g', #{position})" if kind == "DOUBLE" else f"#{position}::VARCHAR"


def _line(row: Iterable[str | None]) -> str:
    csv.writer(line := io.StringIO()).writerow("NULL" if cell is None else cell for cell in row)
    return line.getvalue().removesuffix("\r\n")


def _too_long(limit: str = "") -> ToolError:
    limit = limit or f"{MAX_RESULT_CHARACTERS:,} characters"
    return ToolError(f"The result is over {limit}, which is the limit. Group or filter it, or add a LIMIT.")


def _describe(error: duckdb.Error) -> str:
    """Return an error's text without DuckDB's suggestions of its own tables and of extensions."""
    text = re.sub(r'\nDid you mean "(pg_|duckdb_|sqlite_|information_schema)[^\n]*', "", str(error))
    return shorten(re.split(r"\s+(?:Please try installing|Install it first)", text)[0].strip(), 1500)
