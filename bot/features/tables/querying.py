"""Run a query over the tables that it names, of those that the asker may open."""

import re
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import TypeVar

from bot.core.files import StoredFile, StoredTable
from bot.gate.tool_context import CallContext
from ponderbot.definition import ToolError
from tools.core.text import one_line, shorten
from tools.tables.names import quote_name, table_name, table_references
from tools.tables.table import QueryMistake

T = TypeVar("T")
Catalog = dict[str, tuple[StoredFile, StoredTable]]

MAX_LISTING_CHARACTERS = 5000
MAX_NOTES = 20
ASKS_FOR_TABLES = re.compile(r"(?i)^\s*show\s+(all\s+)?tables\b|\b(information_schema\.|sqlite_master\b)")


async def run_on_files(
    context: CallContext, query: str, run: Callable[[str, Mapping[str, bytes], str], Awaitable[T]]
) -> tuple[T, tuple[str, ...]]:
    """Return the result, and the notes of the tables that were read."""
    query = re.sub(r"(?is)\A\s*```(?:sql)?(.*)```\s*\Z", r"\1", query)
    catalog = {table.name: (file, table) for file in await context.files.list() for table in file.tables}
    if ASKS_FOR_TABLES.search(query):
        raise ToolError(_list_tables(context, catalog))
    named = {word.lower(): word for word in table_references(query) if word}.values()
    used = {word: catalog[name] for word in named if (name := _resolve(word, catalog)) in catalog}
    for file, _ in used.values():
        context.files.mark_read(file)
    tables = {table.name: table for _, table in used.values()}
    fetched = {name: await context.run.files.data(table.blob) for name, table in tables.items()}
    try:
        result = await run(
            query, {word: fetched[it.name] for word, (_, it) in used.items()}, context.time_zone.key
        )
    except QueryMistake as error:
        is_about_columns = used and not re.search("Table with name|can read only", str(error))
        shown = {name: catalog[name] for name in tables} if is_about_columns else catalog
        raise ToolError(f"{error}\n{_list_tables(context, shown)}") from None
    return result, _notes(tables.values())


def _resolve(word: str, catalog: Catalog) -> str:
    """Return the table that a word means. It may be written as its file is: "Q1 Sales" or 'sales.csv'."""
    own = [name for name, (file, _) in catalog.items() if file.name.lower() == word.lower()]
    if own:
        return own[0] if len(own) == 1 else ""
    return table_name(word)


def _list_tables(context: CallContext, catalog: Catalog) -> str:
    """List the tables, the newest first. Their names come from the files, which thus count as read."""
    lines, room = [], MAX_LISTING_CHARACTERS
    for file, table in reversed(catalog.values()):
        context.files.mark_read(file)
        columns = ", ".join(f"{quote_name(name)} {kind}" for name, kind in table.columns)
        lines.append(shorten(f"{table.name}({columns})", room) if room > 200 else table.name)
        room -= len(lines[-1])
    return "\n".join(["The tables are:", *lines]) if lines else "There are no tables."


def _notes(tables: Iterable[StoredTable]) -> tuple[str, ...]:
    notes = [f"Note on {table.name}: {one_line(note, 500)}" for table in tables for note in table.notes]
    more = [f"{len(notes) - MAX_NOTES} more notes are not shown."] if len(notes) > MAX_NOTES else []
    return (*notes[:MAX_NOTES], *more)
