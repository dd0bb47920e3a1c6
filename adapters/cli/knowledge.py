"""`ponder knowledge sync`, `status` and `search`."""

import json
import time
from collections.abc import AsyncIterator, Collection
from datetime import datetime

from adapters.cli.indexing import SyncDisplay, connect_for_sources, say
from adapters.cli.wiring import start
from adapters.terminal.keyboard import Keyboard
from bot.app.stores import open_library
from bot.core.roles import KNOWLEDGE
from bot.features.indexing.indexer import VECTORS, Indexer
from bot.features.indexing.ledger import SourceState, SyncLedger
from bot.features.indexing.locking import lock_name
from bot.features.indexing.source import CONTROL, count_of
from bot.features.indexing.sync import Report
from bot.knowledge.documents import Hit
from bot.knowledge.library import Counts, Library
from bot.knowledge.searcher import SearchError
from bot.store.locks import Locks
from tools.core.config import SettingsError
from tools.core.text import fix_surrogates, format_duration, one_line

NO_SOURCES = (
    'There is no source. Add one to ponder.toml, such as [knowledge.handbook] with path = "handbook/".'
)
MAX_PROBLEMS_SHOWN = 20


async def sync(*, full: bool) -> int:
    config, display = start(quiet=True), SyncDisplay()
    connecting = connect_for_sources(config, config.settings.knowledge, say)
    async with connecting as platforms, open_library(config) as (library, searcher):
        indexer = Indexer(config, library, searcher, platforms)
        for name in (removed := await indexer.remove_unnamed()):
            print(f"{name}: removed, since it is no longer in the settings.")
        if not (indexer.sources or removed):
            raise SettingsError(NO_SOURCES)
        reports = [await _sync_one(indexer, library, name, full) for name in indexer.sources]
        vectors = await indexer.fill_vectors(display.progress, display.waiting(VECTORS))
        display.clear()
        if vectors.error:
            say(f"Some passages have no vector, and are found by keywords alone. {vectors.error}")
        elif vectors.added:
            print(f"{count_of(vectors.added, 'passage')} embedded.")
    return 1 if any(report.error for report in (*reports, vectors)) else 0


async def _sync_one(indexer: Indexer, library: Library, name: str, full: bool) -> Report:
    display, started = SyncDisplay(), time.monotonic()
    report = await indexer.sync(name, display.progress, display.waiting(name), full=full)
    assert report
    display.clear()
    size, took = _size((await library.counts()).get(name)), format_duration(time.monotonic() - started)
    if report.error:
        say(f"{name}: {report.error} It keeps its {size}.")
    else:
        print(f"{name}: {report.changes() or 'no change'}, in {took}. It has {size}.", flush=True)
    _show_problems(report.problems, MAX_PROBLEMS_SHOWN)
    if (earlier := sum(map(bool, (await indexer.ledger.problems(name)).values())) - len(report.problems)) > 0:
        print(f"  {earlier:,} skipped as before; `ponder knowledge status` says why.")
    return report


async def status() -> int:
    async with open_library(config := start(quiet=True)) as (library, searcher):
        sources, ledger = config.settings.knowledge, SyncLedger(library)
        counts, states = await library.counts(), await ledger.states()
        for name in dict.fromkeys([*sources, *states, *counts]):
            state = states.get(name) or SourceState()
            is_running = await Locks(library.store).is_held(lock_name(name))
            kind = sources[name].kind if name in sources else "not in these settings, so not searched"
            print(f"{name} ({kind}): {_size(counts.get(name))}; {_describe(state, is_running)}")
            if state.error:
                print(f"  The last sync failed: {state.error}")
            _show_problems(await ledger.problems(name))
        if not (sources or states or counts):
            print(NO_SOURCES)
        elif counts:
            used, limit = await library.space.used_bytes() / 1e6, config.settings.limits.knowledge_megabytes
            vectors = await searcher.vectors.count()
            method = count_of(vectors, "vector") if config.settings.embeddings else "search is by keywords"
            print(f"{used:,.1f} of {limit:g} MB in Redis; {method}.")
    return 0


async def search(query: str | None, *, as_json: bool, limit: int) -> int:
    async with open_library(config := start(quiet=True)) as (library, searcher):
        labels = await _searchable(library, config.settings.knowledge)
        async for each in _queries(query):
            try:
                hits = await searcher.search(each, labels, limit, per_document=1)
            except SearchError as error:
                say(str(error))
                return 1
            if as_json:
                results = [
                    {"id": it.id, "title": it.title, "score": it.score, "text": it.text} for it in hits
                ]
                print(json.dumps({"query": each, "results": results}), flush=True)
            else:
                print(*map(_describe_hit, hits) if hits else ["Nothing was found.\n"], sep="\n", flush=True)
    return 0


async def _searchable(library: Library, sources: Collection[str]) -> set[str]:
    """Return the labels of all the sources in the settings. Whoever runs this can read Redis anyway."""
    if not sources:
        raise SettingsError(NO_SOURCES)
    states = await SyncLedger(library).states()
    if unsynced := [name for name in sources if name not in states or not states[name].synced_at]:
        say(f"Not synced yet: {', '.join(unsynced)}. Run `ponder knowledge sync`.")
    channels = {label for label in await library.labels() if not label.startswith(KNOWLEDGE)}
    return channels | {KNOWLEDGE + name for name in sources}


async def _queries(query: str | None) -> AsyncIterator[str]:
    if query is not None:
        yield fix_surrogates(query)
        return
    keyboard = Keyboard()
    while (line := await keyboard.line("› ")) is not None:
        yield line.rstrip("\r\n")


def _size(counts: Counts | None) -> str:
    documents, passages = counts or (0, 0)
    return f"{count_of(documents, 'document')} in {count_of(passages, 'passage')}"


def _describe(state: SourceState, is_running: bool) -> str:
    progress = f", at {state.done:,} of {state.total:,}" if state.total else ""
    if is_running:
        return f"syncing now{progress}."
    when = datetime.fromtimestamp(state.synced_at).astimezone()
    synced = f"synced {when:%Y-%m-%d %H:%M %Z}" if state.synced_at else "not synced yet"
    return f"{synced}; a sync stopped{progress}." if progress else f"{synced}."


def _show_problems(problems: dict[str, str], limit: int | None = None) -> None:
    lines = [f"  Skipped {path}: {reason}" for path, reason in sorted(problems.items()) if reason]
    for line in lines[:limit]:
        print(CONTROL.sub(" ", line))
    if limit and len(lines) > limit:
        print(f"  {len(lines) - limit:,} more were skipped; `ponder knowledge status` lists all.")


def _describe_hit(hit: Hit) -> str:
    lines = [
        " > ".join(dict.fromkeys(filter(None, [hit.title, hit.heading]))),
        hit.url,
        one_line(hit.text, 300),
    ]
    return f"{hit.id} ({hit.score:.2f})\n" + "".join(f"  {CONTROL.sub(' ', it)}\n" for it in lines if it)
