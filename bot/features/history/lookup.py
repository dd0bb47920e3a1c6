"""One call of `search_history`: a search, a conversation's timeline, or one whole run."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from bot.access.people import People
from bot.core.entries import Ended
from bot.core.platform import PlatformError
from bot.features.history.archive import Archive, Scope
from bot.features.history.report import Report
from bot.gate.tool_context import CallContext
from bot.journal.view import JournalView
from ponderbot.definition import ToolError
from tools.core.text import paragraphs, shorten

MAX_HITS, MAX_LATEST, MAX_TIMELINE = 6, 10, 200
NEIGHBOURS = 10  # A whole run is followed by this many of the next in its conversation.
HOW = "Give `run` to read one whole, with what followed it in its conversation."


@dataclass(frozen=True)
class Lookup:
    archive: Archive
    people: People
    context: CallContext
    scope: Scope

    async def search(self, query: str) -> str:
        index, runs = self.scope.index, self.scope.runs
        clearances = await self.context.run.audience.clearances(index.roles)
        scores = await asyncio.to_thread(index.search, query, clearances)
        # The sort is stable, so the newest of equal runs comes first.
        ranked = sorted((run for run in runs if run in scores), key=lambda run: -scores[run])
        if not (journals := await self.archive.read(self.scope, ranked, MAX_HITS + 1)):
            advice = "Try other words, or no query for the latest runs. If nothing is found, say so."
            return paragraphs(f"No earlier run matches. {advice}", self.scope.unsearched)
        more = " More match: add words to narrow the search." if len(journals) > MAX_HITS else ""
        hits = await self._describe(journals[:MAX_HITS], query=query)
        return self._with_heading(f"The earlier runs that match best.{more}", hits)

    async def timeline(self) -> str:
        here = self.scope.in_conversation(self.context.run.message.conversation)
        if journals := await self.archive.read(self.scope, here, MAX_TIMELINE):
            which = f"The latest {MAX_TIMELINE} of {len(here):,}" if len(here) > MAX_TIMELINE else "The"
            heading = f"{which} earlier runs of this conversation, the oldest first."
        elif journals := await self.archive.read(self.scope, [*self.scope.runs], MAX_LATEST):
            heading = "This conversation is new. These are the latest runs of others, the oldest first."
        else:
            return "There are no earlier runs."
        return self._with_heading(heading, await self._describe(journals[::-1], results=True))

    async def read(self, run: str) -> str:
        if not (journals := await self.archive.read(self.scope, [run], 1)):
            raise ToolError(f"No run {shorten(run, 40)!r} can be read here. {self.scope.unsearched}".strip())
        others = self.scope.in_conversation(journals[0].message.conversation)
        later = others[: others.index(run)][::-1]
        parts = await self._describe(journals, whole=True)
        if following := await self.archive.read(self.scope, later, NEIGHBOURS):
            count = f" ({NEIGHBOURS} of {len(later):,} runs)" if len(later) > NEIGHBOURS else ""
            parts.append(f"What followed in its conversation{count}:")
            parts += await self._describe(following, results=True)
        return paragraphs(f"Times are in {self.context.time_zone}.", *parts)

    def _with_heading(self, heading: str, runs: Sequence[str]) -> str:
        heading += f" Times are in {self.context.time_zone}. {HOW}"
        return paragraphs(heading, *runs, self.scope.unsearched)

    async def _describe(
        self, journals: Sequence[JournalView], *, query: str = "", whole: bool = False, results: bool = False
    ) -> list[str]:
        """Describe the runs. The call's result takes on their roles, and is outside text if any is."""
        context, run = self.context, self.context.run
        clearances = await run.audience.clearances(label for it in journals for label in it.labels)
        names = await self._names(journals)
        report = Report(context.time_zone, run.platform, run.mask, names, clearances, query)
        describe = partial(report.describe, whole=whole, results=results)
        texts = await asyncio.to_thread(lambda: [*map(describe, journals)])
        context.restrict(*report.roles)
        context.files.untrusted |= any(_is_outside_text(it, run.asker.id) for it in journals)
        return texts

    async def _names(self, journals: Sequence[JournalView]) -> dict[str, str]:
        async def name_of(journal: JournalView) -> str:
            try:
                return (await self.people.sender_of(journal.message)).name
            except PlatformError:
                return journal.message.name

        by_sender = {journal.message.sender: journal for journal in journals}
        return dict(zip(by_sender, await asyncio.gather(*map(name_of, by_sender.values())), strict=True))


def _is_outside_text(journal: JournalView, asker: str) -> bool:
    """Tell whether a run may hold outside text. One that is unfinished or from version 0.1.0 may."""
    ended, message = journal.last(Ended), journal.message
    if message.sender != asker or message.anonymous or message.files or message.quotes:
        return True
    return not ended or ended.untrusted is not False
