"""Stop a run, on whichever worker has it."""

import asyncio
import time
from collections.abc import Coroutine, Sequence
from typing import TypeVar

from bot.core.entries import Stopped
from bot.core.steps import stamped
from bot.core.tasks import wait_briefly
from bot.journal.storage import append_command
from bot.store import keys
from bot.store.connection import Store

T = TypeVar("T")
STOPS = keys.live("stops")
KEEP_SECONDS = 600


class Cancellations:
    """Records the requests to stop, and cancels this worker's runs that have one.

    A request goes into the journal, for a run that has not begun, and into a set, for one that is running.
    Workers poll the set, because they would miss a published message while reconnecting.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._running: dict[str, asyncio.Task[object]] = {}
        self._poller: asyncio.Task[None] | None = None

    async def request(self, runs: Sequence[str], by: str) -> None:
        """Stop the runs in one write, so that none can start when the one before it stops."""
        await self._store.batch(
            *(append_command(run, stamped(Stopped(by=by))) for run in runs),
            *(("ZADD", STOPS, time.time(), run) for run in runs),
            ("ZREMRANGEBYSCORE", STOPS, 0, time.time() - KEEP_SECONDS),
            ("EXPIRE", STOPS, KEEP_SECONDS),
        )

    async def run_until_stopped(self, run: str, work: Coroutine[object, object, T]) -> asyncio.Task[T]:
        """Do a run's work, and return its task once that has ended. A stop cancels the task."""
        task = self._running[run] = asyncio.create_task(work)
        if not self._poller or self._poller.done():
            self._poller = asyncio.create_task(self._poll())
        try:
            await asyncio.wait([task])
        finally:
            if self._running.get(run) is task:
                del self._running[run]
            task.cancel()  # This matters in a hand-over. The lease keeps what is left of it from writing.
            await wait_briefly(task)
        return task

    async def cancel_stopped(self) -> None:
        """Cancel this worker's runs that have been asked to stop."""
        for run in await self._store.do("ZRANGE", STOPS, 0, -1) if self._running else ():
            if work := self._running.pop(run, None):
                work.cancel()

    async def _poll(self) -> None:
        while self._running:
            await asyncio.sleep(0.2)
            await self.cancel_stopped()
