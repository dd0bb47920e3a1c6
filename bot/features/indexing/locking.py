"""Hold a lock for as long as a sync runs."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

from redis.exceptions import RedisError

from bot.core.tasks import in_background
from bot.store.connection import Store
from bot.store.locks import Fence, Locks

LOCK_SECONDS = 10  # This is how long a killed sync holds up the next.
RENEW_SECONDS, POLL_SECONDS = 2, 0.25


@asynccontextmanager
async def holding(store: Store, name: str, on_wait: Callable[[], None] | None) -> AsyncIterator[Fence | None]:
    """Yield the lock's fence. If another holds it, call `on_wait` and wait, or without one yield None."""
    locks, lock = Locks(store), lock_name(name)

    async def renew() -> None:
        while await locks.renew(lock, LOCK_SECONDS):
            await asyncio.sleep(RENEW_SECONDS)

    if not await locks.hold(lock, LOCK_SECONDS):
        if not on_wait:
            yield None
            return
        on_wait()
        while not await locks.hold(lock, LOCK_SECONDS):
            await asyncio.sleep(POLL_SECONDS)
    try:
        async with in_background(asyncio.create_task(renew())):
            yield locks.fence(lock)
    finally:
        with suppress(TimeoutError, RedisError):  # It then expires.
            await asyncio.wait_for(locks.hold(lock, 0), 1)


def lock_name(name: str) -> str:
    return f"knowledge:{name}"
