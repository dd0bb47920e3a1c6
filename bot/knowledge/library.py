"""Store the documents in Redis. Each process's search index is a copy of them."""

import asyncio
import json
from collections.abc import AsyncIterator, Collection, Iterable, Sequence
from typing import Any, NamedTuple

from bot.core.batches import batched
from bot.core.digests import digest_of
from bot.core.secrets import Mask
from bot.knowledge.changes import ChangeLog
from bot.knowledge.documents import Document, StoredDocument
from bot.knowledge.space import TOTALS, Space
from bot.store import keys
from bot.store.connection import Store
from bot.store.locks import Fence
from tools.core.text import fix_surrogates

DOCUMENTS, HEADS, LABELS = (keys.knowledge(name) for name in ("documents", "heads", "labels"))
LOG, VERSIONS = keys.knowledge("changes"), keys.knowledge("versions:")
DEFAULT_MEGABYTES = 200
BATCH_DOCUMENTS, BATCH_BYTES = 100, 1_000_000  # Redis serves others between two batches.
OVERHEAD_BYTES = 300  # Redis spends about this much on a document's three fields.

# After the room come five arguments for each document. One with an empty head is deleted.
WRITE = f"""
local function add(key, field, amount)
  if redis.call('HINCRBY', key, field, amount) == 0 then redis.call('HDEL', key, field) end
end
local function count(source, head, sign)
  local digest, bytes, passages, labels = unpack(cjson.decode(head))
  local function signed(amount) return amount == 0 and 0 or sign * amount end
  add('{TOTALS}', 'bytes', signed(bytes))
  add('{TOTALS}', 'documents:' .. source, sign)
  add('{TOTALS}', 'passages:' .. source, signed(passages))
  for _, label in ipairs(labels) do add('{LABELS}', label, sign) end
  return bytes
end
local room, changed, refused = tonumber(ARGV[1]), {{}}, 0
for at = 2, #ARGV, 5 do
  local source, path, version, head, packed = unpack(ARGV, at, at + 4)
  local id, versions = source .. '/' .. path, '{VERSIONS}' .. source
  local old = redis.call('HGET', '{HEADS}', id) or ''
  if old ~= '' then
    redis.call('HDEL', '{HEADS}', id)
    redis.call('HDEL', '{DOCUMENTS}', id)
    redis.call('HDEL', versions, path)
    room = room + count(source, old, -1)
  end
  if head ~= '' and cjson.decode(head)[2] > room then head, refused = '', refused + 1 end
  if head ~= '' then
    redis.call('HSET', '{HEADS}', id, head)
    redis.call('HSET', '{DOCUMENTS}', id, packed)
    redis.call('HSET', versions, path, version)
    room = room - count(source, head, 1)
  end
  if head ~= old then changed[#changed + 1] = id end
end
log_change('{LOG}', changed)
return refused
"""


class Counts(NamedTuple):
    documents: int
    passages: int


class Head(NamedTuple):
    """What is known of a document without reading it."""

    digest: str
    bytes: int
    passages: int
    labels: Sequence[str]


class Library:
    """A write that is given a `fence` raises LockLost, and writes no more, once that lock is lost."""

    def __init__(self, store: Store, megabytes: float = DEFAULT_MEGABYTES, mask: Mask | None = None) -> None:
        self.store, self.mask = store, mask or Mask(set())
        self.space, self.changes = Space(store, megabytes), ChangeLog(store, LOG)

    async def put(self, documents: Iterable[Document], fence: Fence | None = None) -> None:
        """Store documents. If some do not fit, remove their older versions too, and raise LibraryFull."""
        full = None
        for batch in batched(documents, BATCH_DOCUMENTS, BATCH_BYTES, lambda document: len(document.text)):
            arguments = await asyncio.to_thread(self._pack, batch)
            room, error = await self.space.room()
            if await self.space.write(WRITE, fence, room, *arguments):
                full = error
        if full:
            raise full

    async def delete(self, source: str, paths: Iterable[str], fence: Fence | None = None) -> None:
        for batch in batched(paths, BATCH_DOCUMENTS, BATCH_BYTES, len):
            arguments = (it for path in batch for it in (source, fix_surrogates(path), "", "", ""))
            await self.space.write(WRITE, fence, 0, *arguments)

    async def get(self, id: str) -> Document | None:
        """Return a document to anybody. The caller checks its labels."""
        source, _, path = (id := fix_surrogates(id)).partition("/")
        async with self.store.binary.pipeline() as pipeline:
            pipeline.hget(DOCUMENTS, id)
            pipeline.hget(VERSIONS + source, path)
            packed, version = await pipeline.execute()
        if not (it := await asyncio.to_thread(StoredDocument.unpack, packed)):
            return None
        version = (version or b"").decode()
        return Document(source, path, it.title, it.url, it.text, version, it.labels, it.passages)

    async def versions(self, source: str) -> dict[str, str]:
        return {path: version async for path, version in self._scan(VERSIONS + source)}

    async def counts(self) -> dict[str, Counts]:
        """Return the size of each source that has documents."""
        totals: Any = await self.store.redis.hgetall(TOTALS)
        sources = sorted(name.partition(":")[2] for name in totals if name.startswith("documents:"))
        return {
            source: Counts(int(totals[f"documents:{source}"]), int(totals.get(f"passages:{source}", 0)))
            for source in sources
        }

    async def labels(self) -> frozenset[str]:
        """Return every label that some document has."""
        return frozenset(await self.store.do("HKEYS", LABELS))

    async def heads(self, ids: Collection[str] | None = None) -> dict[str, Head]:
        """Return the heads of those of these documents that exist, or else of all."""
        if ids is None:
            return {id: Head(*json.loads(head)) async for id, head in self._scan(HEADS)}
        heads: dict[str, Head] = {}
        for batch in batched(ids, BATCH_DOCUMENTS, BATCH_BYTES, len):
            found = zip(batch, await self.store.do("HMGET", HEADS, *batch), strict=True)
            heads |= {id: Head(*json.loads(head)) for id, head in found if head}
        return heads

    async def read_packed(self, heads: dict[str, Head]) -> AsyncIterator[dict[str, bytes | None]]:
        """Yield documents as they are stored, a batch at a time. One that has gone since is None."""
        for batch in batched(heads, BATCH_DOCUMENTS, BATCH_BYTES, lambda id: heads[id].bytes):
            packed: Any = await self.store.binary.hmget(DOCUMENTS, batch)
            yield dict(zip(batch, packed, strict=True))

    def _scan(self, key: str) -> AsyncIterator[tuple[str, str]]:
        return self.store.redis.hscan_iter(key, count=2000)

    def _pack(self, documents: list[Document]) -> list[str | bytes]:
        arguments: list[str | bytes] = []
        for document in documents:
            stored, path = StoredDocument.of(document, self.mask), fix_surrogates(document.path)
            packed = stored.pack()
            size = len(packed) + 3 * len(path) + len(document.version) + OVERHEAD_BYTES
            head = Head(digest_of(packed), size, len(stored.passages), stored.labels)
            arguments += [document.source, path, document.version, json.dumps(head), packed]
        return arguments
