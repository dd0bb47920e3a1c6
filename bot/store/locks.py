"""Named locks that one process holds at a time, and that expire unless it renews them."""

from typing import NamedTuple
from uuid import uuid4

from bot.store import keys
from bot.store.connection import Store

ACQUIRE_OR_RELEASE = """
if (redis.call('GET', ARGV[1]) or ARGV[2]) ~= ARGV[2] then return 0 end
if ARGV[3] == '0' then redis.call('DEL', ARGV[1]) else redis.call('SET', ARGV[1], ARGV[2], 'PX', ARGV[3]) end
return 1
"""
RENEW = "return redis.call('GET', ARGV[1]) == ARGV[2] and redis.call('PEXPIRE', ARGV[1], ARGV[3])"


class Fence(NamedTuple):
    """A write that carries this is made only while the lock's key still names this holder."""

    key: str
    holder: str


class LockLost(Exception):
    """A write was refused, because its lock has expired or has gone to another process."""


class Locks:
    def __init__(self, store: Store) -> None:
        self._store, self._holder = store, uuid4().hex

    async def hold(self, lock: str, seconds: float) -> bool:
        """Take or renew a lock. Zero seconds release it."""
        return bool(
            await self._store.script(ACQUIRE_OR_RELEASE, keys.lock(lock), self._holder, int(seconds * 1000))
        )

    async def renew(self, lock: str, seconds: float) -> bool:
        """Renew a lock unless it has lapsed, since another process may have held it meanwhile."""
        return bool(await self._store.script(RENEW, keys.lock(lock), self._holder, int(seconds * 1000)))

    def fence(self, lock: str) -> Fence:
        return Fence(keys.lock(lock), self._holder)

    async def is_held(self, lock: str) -> bool:
        return bool(await self._store.do("EXISTS", keys.lock(lock)))
