"""What the syncs remember in Redis: each source's state, and each item's stamp and problem."""

from collections.abc import Iterable
from typing import Any

from bot.core.batches import batched
from bot.core.records import Stored, parse_record
from bot.knowledge.library import Library
from bot.store import keys
from bot.store.locks import Fence

STATES, STAMPS, PROBLEMS = (keys.knowledge(name) for name in ("sources", "stamps:", "problems:"))
BATCH_ITEMS = 1000

# Each change is a key, a field and a value. A value starts with `=`, and an empty one deletes the field.
CHANGE = """
for at = 1, #ARGV, 3 do
  local key, field, value = unpack(ARGV, at, at + 2)
  if value == '' then redis.call('HDEL', key, field) else redis.call('HSET', key, field, value:sub(2)) end
end
return 1
"""


class SourceState(Stored):
    settings_file: str = ""  # of the process that last synced it; it is empty for `--knowledge`
    host: str = ""
    sync_seconds: float = 0
    fingerprint: str = ""  # of the settings under which the stamps hold
    cursor: str = ""
    tried_at: float = 0
    synced_at: float = 0  # when a sync last ended well
    error: str = ""
    done: int = 0  # These two count the items of a sync that has not ended.
    total: int = 0


class SyncLedger:
    """The syncs' records. Once the fence's lock is lost, each write raises LockLost and changes nothing."""

    def __init__(self, library: Library) -> None:
        self._redis, self._space = library.store.redis, library.space

    async def states(self) -> dict[str, SourceState]:
        stored: Any = await self._redis.hgetall(STATES)
        return {name: parse_record(SourceState, line) or SourceState() for name, line in stored.items()}

    async def state(self, source: str) -> SourceState:
        line: Any = await self._redis.hget(STATES, source)
        return parse_record(SourceState, line) or SourceState()

    async def synced(self) -> set[str]:
        """Return the sources whose first sync has ended."""
        return {name for name, state in (await self.states()).items() if state.synced_at}

    async def stamps(self, source: str) -> dict[str, str]:
        return await self._scan(STAMPS + source)

    async def problems(self, source: str) -> dict[str, str]:
        """Return why each item was skipped. The reason is empty where there is nothing to report."""
        return await self._scan(PROBLEMS + source)

    async def save(self, source: str, state: SourceState, fence: Fence) -> None:
        await self._space.write(CHANGE, fence, STATES, source, f"={state.dump()}")

    async def note(
        self, source: str, items: Iterable[tuple[str, str | None, str | None]], fence: Fence
    ) -> None:
        """Set each path's stamp and problem. None removes one."""
        for batch in batched(items, BATCH_ITEMS):
            arguments = (
                argument
                for path, *values in batch
                for key, value in zip((STAMPS, PROBLEMS), values, strict=True)
                for argument in (key + source, path, "" if value is None else f"={value}")
            )
            await self._space.write(CHANGE, fence, *arguments)

    async def forget_stamps(self, source: str, fence: Fence) -> None:
        await self._space.write("return redis.call('UNLINK', ARGV[1])", fence, STAMPS + source)

    async def remove(self, source: str, fence: Fence) -> None:
        script = "redis.call('UNLINK', ARGV[1], ARGV[2]) return redis.call('HDEL', ARGV[3], ARGV[4])"
        await self._space.write(script, fence, STAMPS + source, PROBLEMS + source, STATES, source)

    async def _scan(self, key: str) -> dict[str, str]:
        return {path: value async for path, value in self._redis.hscan_iter(key, count=5000)}
