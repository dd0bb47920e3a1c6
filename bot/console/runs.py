"""List and open the runs that a reader may see."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from bot.app.reply_files import as_sent, sent_name
from bot.app.root import App
from bot.console.traces import RunFacts, Trace, facts_of, trace_of
from bot.console.viewer import Reader
from bot.files.results import with_whole_results
from bot.journal.ratings import Rating
from bot.journal.run_index import RunFilter
from bot.journal.view import JournalView
from ponderbot.definition import ToolError

STATUSES = "answered", "failed", "limit", "stopped", "waiting", "unfinished"
RUN_ID = re.compile(r"[0-9a-f]{1,64}")
CURSOR = re.compile(rf"\d{{16}} {RUN_ID.pattern}")
MAX_RESULT_BYTES = 2_000_000  # A page shows this much of a run's saved results, and of the others the ends.


@dataclass(frozen=True)
class ListedRun:
    run: RunFacts
    tools: Sequence[str] = ()
    ratings: Sequence[Rating] = ()
    answer: str = ""


@dataclass(frozen=True)
class RunPage:
    runs: Sequence[ListedRun]
    cursor: str = ""  # It leads to the next page, if there is one.


@dataclass(frozen=True)
class Runs:
    app: App
    reader: Reader

    async def catch_up(self, seconds: float) -> bool:
        """Index the runs from before an upgrade or an import for a while. Say whether all are indexed."""
        return await self.app.journals.lists.catch_up(self.app.features.commands.public_tasks, seconds)

    async def page(self, wanted: RunFilter, cursor: str = "", limit: int = 50) -> RunPage:
        """Return runs, the newest first. Nothing in a page depends on what its reader may not see."""
        scope, found = await self.reader.scope(), list[tuple[str, ListedRun]]()
        while len(found) <= limit:
            count = limit + 1 - len(found)
            cursors = await self.app.journals.index.find(scope, wanted, cursor, count)
            ratings = await self.app.ratings.of([*cursors])
            for journal in await self._read([*cursors]):
                listed = await self._describe(journal, ratings.get(journal.run, ()))
                if not wanted.tool or wanted.tool in listed.tools:
                    found.append((cursors[journal.run], listed))
            if len(cursors) < count:
                break
            *_, cursor = cursors.values()
        return RunPage([it for _, it in found[:limit]], found[limit - 1][0] if len(found) > limit else "")

    async def journal(self, run: str) -> JournalView | None:
        """Return None alike for a run that does not exist and for one that may not be read."""
        journal = await self.app.journals.read(run) if RUN_ID.fullmatch(run) else None
        if not journal or journal.received.command not in self.app.features.commands.public_tasks:
            return None
        return journal if await self.reader.may_read(journal.message.sender, journal.message.place) else None

    async def trace(self, journal: JournalView, max_bytes: float = MAX_RESULT_BYTES) -> Trace:
        sight = await self.reader.sight(journal)
        if sight.has_content:
            journal = await with_whole_results(self.app.files, journal, max_bytes)
        return trace_of(journal, self.app.mask, sight)

    async def ratings(self, journal: JournalView) -> list[Rating]:
        return await self._shown(journal, (await self.app.ratings.of([journal.run])).get(journal.run, ()))

    async def file(self, journal: JournalView, number: int) -> tuple[str, bytes] | None:
        """Return the name and the bytes of one of a reply's files, unless it is withheld or has gone."""
        if not (files := (await self.trace(journal, max_bytes=0)).files[number : number + 1]):
            return None
        file, conversation = files[0], journal.message.conversation
        try:
            return sent_name(file), await as_sent(file, await self.app.files.read(conversation, file.blob))
        except ToolError:
            return None

    async def _describe(self, journal: JournalView, ratings: Sequence[Rating]) -> ListedRun:
        if not await self.reader.may_read(journal.message.sender, journal.message.place):
            return ListedRun(facts_of(journal, None))
        trace = trace_of(journal, self.app.mask, await self.reader.sight(journal))
        called = {call.tool for call in journal.calls}
        tools = dict.fromkeys(span.title for span in trace.spans if span.step and span.title in called)
        return ListedRun(trace.run, [*tools], await self._shown(journal, ratings), trace.answer)

    async def _shown(self, journal: JournalView, ratings: Sequence[Rating]) -> list[Rating]:
        """Return the ratings, with others' names only for those who oversee the place."""
        knows_all = await self.reader.oversees(journal.message.place)
        return [
            it if knows_all or it.person == self.reader.id else it.model_copy(update={"person": ""})
            for it in ratings
        ]

    async def _read(self, runs: list[str]) -> list[JournalView]:
        journals = []
        async for stored in self.app.journals.lists.read_batches(runs):
            for run, lines in stored.items():
                with suppress(ValueError):  # It is damaged, or has gone meanwhile.
                    journals.append(JournalView(run, lines))
        return journals
