"""Find the run that kills workers among the runs that only shared a worker with it.

Workers die for many reasons, so no count of crashes proves anything. A run that has seen many is tried in a
child process, and is deadly if that dies while its worker lives.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, asynccontextmanager
from typing import Literal

from bot.core.retry import on_platform_wait
from bot.journal.writer import RunJournal
from bot.queue.lanes import Lease

SUSPECT_CRASHES, ALONE_CRASHES, TRIAL_CRASHES = 2, 3, 5
MAX_CRASHES = 20  # After this many it is set aside untried, since its trial may kill the worker too.

Verdict = Literal["finished", "died", "not started", "handed back"]
Trial = Callable[[Lease], Awaitable[Verdict]]


class CrashQuarantine:
    """Limit how many runs that crashed before are retried at once."""

    def __init__(self) -> None:
        self._few, self._alone = asyncio.Semaphore(32), asyncio.Semaphore(1)

    @asynccontextmanager
    async def admitting(self, journal: RunJournal) -> AsyncIterator[None]:
        """Hold a slot until the run is past the step at which it crashed, or waits for its platform."""
        if journal.crashes < SUSPECT_CRASHES:
            yield
            return
        await journal.lease.set_idle(True)
        slots = self._alone if journal.crashes >= ALONE_CRASHES else self._few
        hand_back = on_platform_wait.get()  # A child process has set this.

        def give_way() -> None:
            slot.close()
            hand_back()

        await slots.acquire()
        with ExitStack() as slot:
            slot.callback(slots.release)
            journal.on_step = slot.close
            on_platform_wait.set(give_way)
            await journal.lease.set_idle(False)
            yield

    async def try_apart(self, lease: Lease, trial: Trial) -> Verdict:
        """Have a child process go on with the run. It counts as idle until the child is ready."""
        await lease.set_idle(True)
        async with self._alone:
            verdict = await trial(lease)
        if verdict != "finished":
            await lease.catch_up()
            await lease.set_idle(False)
        return verdict
