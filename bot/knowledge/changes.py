"""A bounded log of what has changed, by which a process brings its copy up to date."""

import json
from typing import NamedTuple

from bot.store.connection import Store

MAX_ENTRIES = 200  # Each names one batch.
# A script that starts with this can add an entry.
LUA_LOG = f"""
local function log_change(key, names)
  if #names > 0 then redis.call('XADD', key, 'MAXLEN', {MAX_ENTRIES}, '*', 'names', cjson.encode(names)) end
end
"""


class Changes(NamedTuple):
    cursor: str
    names: set[str] | None  # It is None if the log cannot tell, and everything must be compared.


class ChangeLog:
    """A stream of changed names. A reader's cursor is the id of the last entry that it has read.

    Ids are times, so a Redis that was flushed or restored lacks that entry, and the reader starts over.
    """

    def __init__(self, store: Store, key: str) -> None:
        self._store, self.key = store, key

    async def latest(self) -> str:
        entries = await self._store.do("XREVRANGE", self.key, "+", "-", "COUNT", 1)
        return str(entries[0][0]) if entries else ""

    async def since(self, cursor: str) -> Changes:
        entries = await self._store.do("XRANGE", self.key, cursor, "+") if cursor else []
        if not entries or entries[0][0] != cursor:
            return Changes(await self.latest(), None)
        return Changes(entries[-1][0], {name for _, (_, names) in entries[1:] for name in json.loads(names)})
