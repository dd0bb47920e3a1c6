"""List the runs of a person or of a shared place, and read their journals in bulk."""

import asyncio
import time
from collections.abc import AsyncIterator, Collection, Sequence

from bot.core.entries import Received
from bot.core.records import parse_record
from bot.journal.run_index import RunIndex
from bot.store import keys
from bot.store.connection import DAY, RedisCommand, Store

BATCH_RUNS, BATCH_BYTES = 200, 1_000_000
SCAN_STATE, DONE = keys.live("journal-scan"), "done"
SCANNED = keys.live("journal-scan:ended")
KEYS_PER_SCAN = 5000

# A person's list also has their clicks and chat commands. Past fifty of those, an earlier task is assumed.
HAS_TASK = """
local list, before, journals = unpack(ARGV, 1, 3)
local runs = redis.call('ZREVRANGEBYSCORE', list, '(' .. before, 0, 'LIMIT', 0, 50)
for _, run in ipairs(runs) do
  local first = redis.call('LINDEX', journals .. run, 0)
  if first then
    for at = 4, #ARGV do
      if string.find(first, '"command": ?"' .. ARGV[at] .. '"') then return 1 end
    end
    if run == runs[50] then return 1 end
  end
end
return 0
"""
READ = """
local journals, bytes = {}, tonumber(ARGV[1])
for at = 2, #ARGV do
  journals[at - 1] = redis.call('LRANGE', ARGV[at], 0, -1)
  for _, line in ipairs(journals[at - 1]) do bytes = bytes - #line end
  if bytes < 0 then break end
end
return journals
"""


def person_list(person: str) -> str:
    """Return the key of the list of all that a person has started."""
    return keys.person(person, "runs")


def place_list(channel_id: str) -> str:
    """Return the key of the list of a shared place's tasks."""
    return keys.place(channel_id, "runs")


def list_commands(key: str, run: str, at: float, seconds: int) -> list[RedisCommand]:
    """Return the commands that add a run to a list, and drop those whose journals must have expired."""
    return [("ZREMRANGEBYSCORE", key, 0, at - seconds), ("ZADD", key, at, run), ("EXPIRE", key, seconds)]


async def restart_scan(store: Store) -> None:
    """Start a new pass over the journals, for those that are in no list or index."""
    await store.do("DEL", SCAN_STATE, SCANNED)


class RunLists:
    """Reads and fills the lists of runs. A list may name runs whose journals have expired or been erased."""

    def __init__(self, store: Store, seconds: int, index: RunIndex) -> None:
        self._store, self._seconds, self._index = store, seconds, index
        self._is_scanned = False

    async def has_task(self, key: str, before: float, tasks: Collection[str]) -> bool:
        """Say whether one of these commands has a journal that began before then."""
        return bool(await self._store.script(HAS_TASK, key, before, keys.journal(""), *tasks))

    async def latest(self, key: str, limit: int) -> list[str]:
        """Return the ids, the newest first."""
        return list(await self._store.do("ZREVRANGE", key, 0, limit - 1))

    async def read_some(self, runs: Sequence[str]) -> dict[str, list[str]]:
        """Return the stored lines of as many of the first runs as make one batch."""
        journals = await self._store.script(READ, BATCH_BYTES, *map(keys.journal, runs[:BATCH_RUNS]))
        return dict(zip(runs, journals, strict=False))

    async def read_batches(self, runs: Sequence[str]) -> AsyncIterator[dict[str, list[str]]]:
        """Yield the stored lines of all these runs, a batch at a time."""
        while runs:
            yield (batch := await self.read_some(runs))
            runs = runs[len(batch) :]

    async def list_older_runs(self, tasks: Collection[str]) -> None:
        """Add a few more of the journals that are in no list or index, as those of version 0.1.0 are not.

        A pass begins when a process starts, unless one has ended within a day.
        """
        self._is_scanned = self._is_scanned or await self._scan_some(tasks)

    async def catch_up(self, tasks: Collection[str], seconds: float) -> bool:
        """Go on with the first pass after an upgrade or an import, and say whether it has ended."""
        deadline = time.monotonic() + seconds
        while not await self._store.do("EXISTS", SCANNED):
            if time.monotonic() > deadline:
                return False
            if await self._scan_some(tasks):
                await self._store.do("DEL", SCAN_STATE)
        return True

    async def _scan_some(self, tasks: Collection[str]) -> bool:
        """Return True if there was nothing left to do."""
        if (cursor := await self._store.do("GET", SCAN_STATE)) == DONE:
            return True
        prefix = keys.journal("")
        cursor, found = await self._store.redis.scan(int(cursor or 0), f"{prefix}*", KEYS_PER_SCAN, "list")
        runs = [str(key).removeprefix(prefix) for key in found]
        for start in range(0, len(runs), BATCH_RUNS):
            await self._list(runs[start : start + BATCH_RUNS], tasks)
        ended: list[RedisCommand] = [] if cursor else [("SET", SCANNED, 1, "EX", self._seconds)]
        await self._store.batch(("SET", SCAN_STATE, cursor or DONE, "EX", DAY), *ended)
        return False

    async def _list(self, runs: Sequence[str], tasks: Collection[str]) -> None:
        lines = await self._store.batch(*(("LINDEX", keys.journal(run), 0) for run in runs))
        firsts = zip(runs, (parse_record(Received, line) for line in lines), strict=True)
        found, commands = {run: first for run, first in firsts if first and first.command in tasks}, []
        for run, first in found.items():
            if not (place := first.message.place).private:
                commands += list_commands(place_list(place.channel_id), run, first.at, self._seconds)
        await self._store.batch(*commands)
        async for journals in self.read_batches(await self._index.lacks(found)):
            await asyncio.gather(*(self._index.add_stored(*journal) for journal in journals.items()))
