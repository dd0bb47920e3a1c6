"""The platforms' rate limits, as sliding windows that all workers share.

An answer may fill a window, and waits when it is full. Progress may fill only a share, and never waits.
"""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from uuid import uuid4
from weakref import WeakValueDictionary

from cachetools import TTLCache

from bot.core.platform import Rate, Unavailable
from bot.core.retry import on_platform_wait
from bot.store import keys
from bot.store.connection import Store

UPDATE_SHARE = 0.8  # Updates of progress leave room for new runs' Stop buttons.

# Count a call in every window, or return the milliseconds to wait and the window that is full.
TAKE = """
local time, call = now(), ARGV[1]
for at = 2, #ARGV, 3 do
  local key, most, seconds = ARGV[at], tonumber(ARGV[at + 1]), ARGV[at + 2]
  local pause = redis.call('PTTL', key .. ':pause')
  if pause > 0 then return {pause, key} end
  redis.call('ZREMRANGEBYSCORE', key, 0, time - seconds)
  local calls = redis.call('ZCOUNT', key, 0, time)
  if calls >= most then
    local oldest = redis.call('ZRANGE', key, calls - most, calls - most, 'WITHSCORES')[2]
    return {math.ceil(1000 * (oldest + seconds - time)) + 1, key}
  end
end
for at = 2, #ARGV, 3 do
  redis.call('ZADD', ARGV[at], time, call)
  redis.call('EXPIRE', ARGV[at], math.ceil(ARGV[at + 2]))
end
return {0, ''}
"""


def _key(rate: Rate) -> str:
    return keys.live(f"pace:{rate.key}")


class RateLimiter:
    def __init__(self, store: Store) -> None:
        self._store = store
        # Thousands of runs may want progress at once; one refusal stands for all of them for a moment.
        self._short: TTLCache[tuple[str, bool], bool] = TTLCache(10_000, 1, time.monotonic)
        self._lines: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def wait(self, rates: Sequence[Rate]) -> None:
        """Wait until a call may be made. Those who wait keep their order."""
        limits = [(rate, rate.count) for rate in rates]
        _, full = await self._take(limits)
        while line := full:
            on_platform_wait.get()()
            async with self._lines.setdefault(line, asyncio.Lock()):
                milliseconds = 0
                while full == line:
                    await asyncio.sleep(milliseconds / 1000)
                    milliseconds, full = await self._take(limits)

    async def acquire_now(self, rates: Sequence[Rate]) -> bool:
        """Count a call that may fill its windows as an answer does, if they have room now."""
        _, full = await self._take([(rate, rate.count) for rate in rates])
        return not full

    def is_spent(self, rates: Sequence[Rate], *, update: bool = False) -> bool:
        """Tell whether `try_acquire` has just been refused, and so would be again."""
        return any((_key(rate), update) in self._short for rate in rates)

    async def try_acquire(self, rates: Sequence[Rate], *, update: bool = False) -> bool:
        """Count a call that can be left out or put off, if its share of each window has room now."""
        if self.is_spent(rates, update=update):
            return False
        share = UPDATE_SHARE if update else 1
        _, full = await self._take([(r, max(1, round(r.count * r.spare_share * share))) for r in rates])
        if full:
            self._short[full, update] = True
        return not full

    async def pause(self, rates: Sequence[Rate], seconds: float) -> None:
        """Hold back the calls of every worker."""
        if rates:
            await self._store.do("SET", f"{_key(rates[0])}:pause", 1, "PX", int(seconds * 1000) + 1)

    @asynccontextmanager
    async def honoring_retry_after(self, rates: Sequence[Rate]) -> AsyncIterator[None]:
        """Pause every worker if the platform answers this call with "retry after"."""
        try:
            yield
        except Unavailable as error:
            if error.retry_after:
                await self.pause(rates, error.retry_after)
            raise

    @asynccontextmanager
    async def limited(self, rates: Sequence[Rate]) -> AsyncIterator[None]:
        """Wait for room for one call, and heed its "retry after"."""
        await self.wait(rates)
        async with self.honoring_retry_after(rates):
            yield

    async def _take(self, limits: Sequence[tuple[Rate, int]]) -> tuple[int, str]:
        if not limits:
            return 0, ""
        windows = [part for rate, most in limits for part in (_key(rate), most, rate.seconds)]
        milliseconds, key = await self._store.script(TAKE, uuid4().hex, *windows)
        return milliseconds, key
