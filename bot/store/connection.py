"""The connection to Redis."""

import asyncio
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from itertools import chain
from typing import Any

from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import AuthenticationError, BusyLoadingError, RedisError, ResponseError

from bot.core.records import FORMAT
from bot.store import keys
from bot.store.pool import retrying_pool
from bot.store.scripts import ScriptPipe
from tools.core.config import SettingsError

RedisCommand = tuple[str | int | float, ...]
DAY = 86_400

# Every script starts with this. `run_commands` runs what `flatten` put into ARGV, from position `at` on.
LUA_PREAMBLE = """
local function run_commands(at)
  local results = {}
  while at <= #ARGV do
    local last = at + ARGV[at]
    results[#results + 1] = redis.call(unpack(ARGV, at + 1, last))
    at = last + 1
  end
  return results
end
local function now()
  local time = redis.call('TIME')
  return time[1] + time[2] / 1e6
end
"""


def flatten(commands: Iterable[RedisCommand]) -> RedisCommand:
    return tuple(chain.from_iterable((len(command), *command) for command in commands))


def in_pairs(reply: Sequence[Any]) -> Iterator[tuple[Any, Any]]:
    """Pair up a flat reply, such as that of HGETALL or WITHSCORES."""
    return zip(reply[::2], reply[1::2], strict=True)


class Store:
    def __init__(self, url: str) -> None:
        self.url = url
        self.redis = Redis.from_pool(retrying_pool(url, decode_responses=True))
        self.binary = Redis.from_pool(retrying_pool(url))  # Files go this way, and hold up no other command.
        connection = self.redis.connection_pool.make_connection()  # type: ignore[no-untyped-call]
        self._scripts = ScriptPipe(connection, LUA_PREAMBLE)

    async def script(self, source: str, *arguments: str | int | float) -> Any:
        """Run Lua, which may use `run_commands` and `now`."""
        return await self._scripts.run(source, *arguments)

    async def batch(self, *commands: RedisCommand) -> list[Any]:
        """Run commands atomically, in one round trip."""
        return list(await self.script("return run_commands(1)", *flatten(commands)))

    async def do(self, *command: str | int | float) -> Any:
        return (await self.batch(command))[0]

    async def wait_for_turn(self) -> None:
        await self._scripts.wait_for_turn()

    async def keys_starting(self, prefix: str) -> list[str]:
        return [key async for key in self.redis.scan_iter(f"{prefix}*", count=10_000)]

    async def memory_info(self) -> dict[str, Any]:
        with suppress(ResponseError):  # A managed Redis may refuse INFO.
            return await self.binary.info("memory")
        return {}

    async def close(self) -> None:
        await self._scripts.close()
        await self.redis.aclose()
        await self.binary.aclose()


@asynccontextmanager
async def open_store(url: str) -> AsyncIterator[Store]:
    stored = await _read_format(url)
    if not stored.isdigit() or int(stored) > FORMAT:
        raise SettingsError(
            f"The store (REDIS_URL, or else PONDER_DATA_DIR) has format {stored}, which is newer than this "
            f"version's {FORMAT}: upgrade Ponder to open it."
        )
    store = Store(url)
    try:
        yield store
    finally:
        await store.close()


async def _read_format(url: str) -> str:
    """Return the store's format. This connection does not retry, so that a wrong URL fails at once."""
    try:
        async with Redis.from_url(url, decode_responses=True, retry=Retry(NoBackoff(), 0)) as redis:
            while True:
                try:
                    if stored := await redis.get(keys.FORMAT):  # A full Redis would refuse even SET NX.
                        return str(stored)
                    return str(await redis.set(keys.FORMAT, FORMAT, nx=True, get=True) or FORMAT)
                except BusyLoadingError:
                    await asyncio.sleep(0.1)
    except AuthenticationError:
        raise SettingsError("Redis refused the user name or password in REDIS_URL.") from None
    except (RedisError, OSError, ValueError, TypeError) as error:
        raise SettingsError(f"Cannot use the Redis that REDIS_URL names: {str(error).rstrip('.')}.") from None
