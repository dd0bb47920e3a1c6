"""Read the tables of a CSV file, a workbook or a Parquet file."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

import duckdb

from ponderbot.definition import ToolError
from ponderbot.text import decode
from tools.tables.database import Database, columns_of, connect, load_parquet, run, save_table
from tools.tables.names import PARQUET, WORKBOOKS, quote_name, quote_text, suffix_of, table_name, unused_name
from tools.tables.reading.columns import read_columns
from tools.tables.reading.delimited import read_delimited
from tools.tables.reading.footers import remove_footnotes, remove_repeated_headers
from tools.tables.reading.grid import MASKED, Sheet, load_grid
from tools.tables.reading.layout import find_parts
from tools.tables.reading.numbers import number_columns
from tools.tables.reading.totals import remove_totals
from tools.tables.reading.typed import read_typed
from tools.tables.reading.workbook import read_workbook
from tools.tables.table import Table

MAX_TABLES = 100


def read_tables(
    name: str, content: str | bytes, secrets: Collection[str], megabytes: int, types: Sequence[str] = ()
) -> list[Table]:
    database, secret = connect(megabytes), _secret_pattern(secrets)
    try:
        if types and isinstance(content, str):
            text = re.sub(secret, MASKED, content) if secret else content
            return [read_typed(database, table_name(name), text, types)]
        if isinstance(content, bytes) and (content[:4] == b"PAR1" or suffix_of(name) in PARQUET):
            return [_read_parquet(database, table_name(name), content, secret)]
        tables: dict[str, Table] = {}
        for sheet in _sheets(name, content):
            sheet_name = table_name(name, re.sub(secret, MASKED, sheet.name) if secret else sheet.name)
            for table in _read_sheet(database, sheet, secret):
                free = unused_name(sheet_name, tables)
                tables[free] = replace(table, name=free)
                if len(tables) > MAX_TABLES:
                    raise ToolError(f"It has over {MAX_TABLES} tables, which is the limit.")
        return list(tables.values())
    except duckdb.OutOfMemoryException:
        raise MemoryError from None


def _sheets(name: str, content: str | bytes) -> Iterator[Sheet]:
    """Yield a file's sheets. Its content decides, since exports call a workbook .csv, or a text .xls."""
    if isinstance(content, bytes) and content.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        yield from read_workbook(content)
        return
    text = content if isinstance(content, str) else decode(content)
    if suffix_of(name) in WORKBOOKS and ("\0" in text or text.lstrip().startswith("<")):
        raise ToolError("It is not a workbook, whatever its name says. Save it again as .xlsx or .csv.")
    yield read_delimited(text)


def _read_sheet(database: Database, sheet: Sheet, secret: str) -> Iterator[Table]:
    for part in find_parts(load_grid(database, sheet.rows, secret)):
        notes = [*sheet.notes, *part.notes]
        remove_repeated_headers(part, notes)
        remove_footnotes(part, notes)
        numbers = number_columns(part.grid, part.names, sheet.decimal_mark)
        if remove_totals(part.grid, part.names, numbers, notes):
            numbers = number_columns(part.grid, part.names, sheet.decimal_mark)
        columns = read_columns(part.grid, part.names, numbers, notes)
        selected = ", ".join(f"{value} AS {quote_name(name)}" for name, value in columns.items())
        notes = [re.sub(secret, MASKED, note) for note in notes] if secret else notes
        yield save_table(database, f"SELECT {selected} FROM {part.grid.source}", "", notes)


def _read_parquet(database: Database, name: str, data: bytes, secret: str) -> Table:
    try:
        load_parquet(database, "original", data)
    except duckdb.OutOfMemoryException:
        raise
    except duckdb.Error:
        raise ToolError("It is damaged, encrypted or not a Parquet file.") from None
    selected = []
    for column, _ in columns_of(database, "original"):
        value, pattern = quote_name(column), quote_text(secret)
        holds_secret = f"SELECT 1 FROM original WHERE regexp_matches({value}::VARCHAR, {pattern}) LIMIT 1"
        if secret and run(database, holds_secret):
            value = f"regexp_replace({value}::VARCHAR, {pattern}, '{MASKED}', 'g')"
        selected.append(f"{value} AS {quote_name(re.sub(secret, MASKED, column) if secret else column)}")
    return save_table(database, f"SELECT {', '.join(selected)} FROM original", name, [])


def _secret_pattern(secrets: Collection[str]) -> str:
    """Return a pattern for Python and DuckDB alike. A short word is a secret only where it stands alone."""
    longest_first = sorted(filter(None, secrets), key=len, reverse=True)
    escaped = {it: re.sub(r"[!-/:-@\[-^`{-~]", r"\\\g<0>", it) for it in longest_first}
    return "|".join(rf"\b{it}\b" if len(it) < 8 and it.isalnum() else escaped[it] for it in longest_first)
