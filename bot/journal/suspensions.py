"""Keep track of the runs that wait for something, and resume each of them once."""

import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable

from bot.core.steps import stamped
from bot.core.suspensions import ApprovalRequested, Resumed, Suspended
from bot.journal.listing import person_list
from bot.journal.storage import Journals, append_command
from bot.journal.view import JournalView
from bot.queue.engine import Queue
from bot.store import keys
from bot.store.connection import DAY, RedisCommand

RETRY_SECONDS = 60


class Suspensions:
    def __init__(self, queue: Queue, journals: Journals) -> None:
        self._queue, self._store, self._journals = queue, queue.store, journals
        self._key = queue.lanes.prefix + "approvals"  # It sorts the suspended runs by when they expire.
        self._others = keys.live("other-waits")  # These runs wait for something that is no approval.

    def add_commands(self, run: str, suspended: Suspended) -> list[RedisCommand]:
        commands: list[RedisCommand] = [("ZADD", self._key, suspended.expires, run)]
        if isinstance(suspended, ApprovalRequested):
            return [*commands, ("ZREM", self._others, run)]
        return [
            *commands,
            ("ZREMRANGEBYSCORE", self._others, 0, time.time() - DAY),
            ("ZADD", self._others, suspended.expires, run),
            ("EXPIRE", self._others, 7 * DAY),
        ]

    async def count_approvals(self) -> int:
        waiting, others = await self._store.batch(
            ("ZCARD", self._key), ("ZINTERCARD", 2, self._key, self._others)
        )
        return int(waiting - others)

    async def open(self, until: float | str = "+inf") -> AsyncIterator[tuple[JournalView, Suspended]]:
        for run in await self._store.do("ZRANGEBYSCORE", self._key, 0, until):
            if (journal := await self._journals.read(run)) and journal.suspension:
                yield journal, journal.suspension
            elif await self._journals.exists(run):  # A later version may understand it.
                await self._store.do("ZADD", self._key, "XX", time.time() + RETRY_SECONDS, run)
            else:
                await self._store.do("ZREM", self._key, run)

    async def approvals(self) -> list[tuple[JournalView, ApprovalRequested]]:
        return [(journal, it) async for journal, it in self.open() if isinstance(it, ApprovalRequested)]

    async def of_person(self, person: str) -> list[tuple[JournalView, Suspended]]:
        return await self._open_among(person_list(person))

    async def other_than_approvals(self) -> list[tuple[JournalView, Suspended]]:
        return await self._open_among(self._others)

    async def _open_among(self, runs_key: str) -> list[tuple[JournalView, Suspended]]:
        runs = await self._store.do("ZINTER", 2, self._key, runs_key, "WEIGHTS", 1, 0)
        return [(it, it.suspension) for it in await self._journals.read_all(runs) if it.suspension]

    async def resume(self, journal: JournalView, resumed: Resumed) -> JournalView | None:
        """Queue the run again. Only the first attempt counts, and the returned journal shows which it was."""
        if journal.last(Resumed, round=resumed.round):
            return journal
        commands = [append_command(journal.run, stamped(resumed)), ("ZREM", self._key, journal.run)]
        await self._queue.push(journal.received.lane, journal.run, f"{journal.run}-{resumed.round}", commands)
        return await self._journals.read(journal.run)

    async def settle_cards(
        self, run: str, round: int, messages: Iterable[str], show: Callable[[str], Awaitable[None]]
    ) -> None:
        """Have each copy of a card show how its wait ended, once. On Telegram a card may have several."""
        for message in messages:
            if not await self._store.do("EXISTS", key := keys.live(f"settled:{run}-{round}-{message}")):
                await show(message)
                await self._store.do("SET", key, 1, "EX", DAY)

    async def expire(self) -> None:
        """Go by Redis's clock, since one worker does this for all, and its own may be wrong."""
        now = float(await self._store.script("return tostring(now())"))
        async for journal, suspended in self.open(now):
            if suspended.expires <= now:
                await self.resume(journal, suspended.given_up("expired"))
