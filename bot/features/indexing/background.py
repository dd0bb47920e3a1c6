"""A worker's own syncs. Each source has a task, so a slow one holds up no other, and no chore."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial

from bot.core.tasks import in_background
from bot.features.indexing.indexer import VECTORS, Indexer
from bot.features.indexing.ledger import SourceState
from bot.features.indexing.sync import Report
from tools.core.sandbox import current_person

log = logging.getLogger(__name__)
LOOK_SECONDS = 10  # A worker looks this often whether a sync is due.
RETRY_SECONDS = 120
PROGRESS_SECONDS = 30
# A worker with older settings may run beside one with newer. So a source goes only when no worker has
# tried to sync it for this long past its time.
GRACE_SECONDS = 3600


@asynccontextmanager
async def syncing(indexer: Indexer) -> AsyncIterator[None]:
    """Sync each source at the start and then at its interval, until the block is left."""
    worker = _Worker(indexer)
    loops = [
        _repeat(name, partial(worker.sync, name), it.sync_seconds) for name, it in indexer.sources.items()
    ]
    loops += (
        [_repeat(VECTORS, partial(indexer.fill_vectors, worker.log_progress), RETRY_SECONDS)] if loops else []
    )
    async with in_background(*map(asyncio.create_task, [*loops, worker.remove_unnamed()])):
        yield


class _Worker:
    def __init__(self, indexer: Indexer) -> None:
        self._indexer, self._started = indexer, time.time()
        self._logged_at = self._started

    async def sync(self, name: str) -> Report | None:
        since = max(self._started, time.time() - self._indexer.sources[name].sync_seconds)
        if (await self._indexer.ledger.state(name)).synced_at > since:
            return None
        self._logged_at = time.time()
        report = await self._indexer.sync(name, self.log_progress, unless_since=since)
        if report and report.changes():
            log.info("Synced %s: %s", name, report.changes())
        return report

    async def remove_unnamed(self) -> None:
        while True:
            await asyncio.sleep(GRACE_SECONDS / 4)
            try:
                for name in await self._indexer.remove_unnamed(self._is_given_up):
                    log.info("Removed %s, which is no longer in the settings", name)
            except Exception:
                log.exception("A source that is no longer in the settings could not be removed")

    def _is_given_up(self, state: SourceState) -> bool:
        return time.time() - max(state.tried_at, self._started) > state.sync_seconds + GRACE_SECONDS

    def log_progress(self, name: str, done: int, total: int) -> None:
        if time.time() - self._logged_at > PROGRESS_SECONDS:
            self._logged_at = time.time()
            log.info("Syncing %s: %d of %d", name, done, total)


async def _repeat(name: str, attempt: Callable[[], Awaitable[Report | None]], seconds: float) -> None:
    """Repeat an attempt, and log a failure only when it is new. After one, other workers get their turn."""
    current_person.set("knowledge")  # All syncs together get one person's share of the child processes.
    last_error = ""
    while True:
        try:
            report = await attempt()
            if (error := report.error if report else "") and error != last_error:
                log.warning("The sync of %s failed, and what is indexed stays. %s", name, error)
        except Exception as failure:
            if (error := repr(failure)) != last_error:
                log.exception("The sync of %s failed", name)
        last_error = error if error or report else last_error
        await asyncio.sleep(seconds if error else min(seconds, LOOK_SECONDS))
