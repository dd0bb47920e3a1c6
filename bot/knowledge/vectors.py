"""The passages' vectors in Redis. Each is named by its model and a digest of what was embedded."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Collection, Mapping
from typing import Any

from bot.core.batches import batched
from bot.core.digests import digest_of
from bot.knowledge.changes import ChangeLog
from bot.knowledge.documents import StoredDocument
from bot.knowledge.library import Library
from bot.knowledge.space import TOTALS
from bot.llm.embeddings import MAX_DIMENSIONS, Embedder, Vector
from bot.store import keys
from bot.store.locks import Fence

log = logging.getLogger(__name__)
VECTORS, LOG, FILLED = (keys.knowledge(name) for name in ("vectors", "vector-changes", "vectors-filled"))
EMBED_AT_ONCE, READ_AT_ONCE = 32, 500
OVERHEAD_BYTES = 150  # Redis spends about this much on a field and its name.
SHARE_OF_BUDGET = 0.9  # Vectors leave the rest to documents, which matter more.
Progress = Callable[[int, int], None]  # It is told how many passages are embedded, and of how many.

# ARGV[1] says whether to set or delete. Pairs of a name and a vector follow.
WRITE = f"""
local names, bytes = {{}}, 0
for at = 2, #ARGV, 2 do
  local old = redis.call('HSTRLEN', '{VECTORS}', ARGV[at])
  if redis.call('HDEL', '{VECTORS}', ARGV[at]) == 1 then bytes = bytes - old - {OVERHEAD_BYTES} end
  if ARGV[1] == 'set' then
    redis.call('HSET', '{VECTORS}', ARGV[at], ARGV[at + 1])
    bytes = bytes + #ARGV[at + 1] + {OVERHEAD_BYTES}
  end
  names[#names + 1] = ARGV[at]
end
redis.call('HINCRBY', '{TOTALS}', 'vector-bytes', bytes)
redis.call('DEL', '{FILLED}')
log_change('{LOG}', names)
return 1
"""


class Vectors:
    def __init__(self, library: Library) -> None:
        self._library, self._store = library, library.store
        self.changes = ChangeLog(library.store, LOG)

    async def count(self) -> int:
        return int(await self._store.do("HLEN", VECTORS))

    async def names(self) -> set[str]:
        names: Any = await self._store.binary.hkeys(VECTORS)
        return {name.decode() for name in names}

    async def read(self, names: Collection[str]) -> AsyncIterator[dict[str, bytes | None]]:
        """Yield vectors a batch at a time. One that has gone is None."""
        for batch in batched(names, READ_AT_ONCE):
            vectors: Any = await self._store.binary.hmget(VECTORS, batch)
            yield dict(zip(batch, vectors, strict=True))

    async def fill(self, embedder: Embedder | None, fence: Fence | None, progress: Progress | None) -> int:
        """Remove the vectors that no passage needs, embed what has none, and return how many that was."""
        state = f"{embedder.model if embedder else ''} {await self._library.changes.latest()}"
        if await self._store.do("GET", FILLED) == state or not (embedder or await self.count()):
            return 0
        owners: dict[str, str] = {}  # It has a document for each passage's digest.
        async for batch in self._library.read_packed(await self._library.heads()):
            owners |= {it: id for id, it, _ in await asyncio.to_thread(_inputs, batch)}
        stored = await self.names()
        # A process without `[embeddings]` leaves alone what another has paid for.
        models = {embedder.model} if embedder else {name.rpartition(" ")[0] for name in stored}
        wanted = {vector_name(model, digest): id for model in models for digest, id in owners.items()}
        await self._delete(stored - wanted.keys(), fence)
        missing = {name: id for name, id in wanted.items() if name not in stored} if embedder else {}
        if embedder and missing:
            await self._embed(embedder, missing, fence, progress)
            if await self._drop_other_sizes(stored & wanted.keys(), missing, fence):
                return len(missing) + await self.fill(embedder, fence, progress)
        await self._library.space.write(f"return redis.call('SET', '{FILLED}', ARGV[1])", fence, state)
        return len(missing)

    async def _embed(
        self, embedder: Embedder, missing: Mapping[str, str], fence: Fence | None, progress: Progress | None
    ) -> None:
        library, left, size = self._library, set(missing), MAX_DIMENSIONS  # A reply tells the true size.
        async for documents in library.read_packed(await library.heads(set(missing.values()))):
            inputs = await asyncio.to_thread(_inputs, documents)
            texts = {vector_name(embedder.model, digest): text for _, digest, text in inputs}
            for names in batched([name for name in texts if name in left], EMBED_AT_ONCE):
                room, full = await library.space.room(SHARE_OF_BUDGET)
                if room < len(names) * (size + OVERHEAD_BYTES):
                    raise full  # This comes before the call, so that nothing is paid for and then dropped.
                embedded = await embedder.embed_all([texts[name] for name in names])
                vectors = await asyncio.to_thread(list, map(quantize, embedded))
                if refused := vectors.count(b""):
                    log.warning(
                        "The embeddings server refused %d passages, which only keywords find", refused
                    )
                arguments = (it for pair in zip(names, vectors, strict=True) for it in pair)
                await library.space.write(WRITE, fence, "set", *arguments)
                left.difference_update(names)
                size = max(map(len, vectors))
                if progress:
                    progress(len(missing) - len(left), len(missing))

    async def _drop_other_sizes(self, old: set[str], new: Collection[str], fence: Fence | None) -> bool:
        """Remove the old vectors if the new have another size: the name then stands for another model."""
        samples = [[*old][:10], [*new][-10:]]
        sizes = [{*await self._store.batch(*(("HSTRLEN", VECTORS, it) for it in names))} for names in samples]
        if is_changed := len((sizes[0] | sizes[1]) - {0}) > 1:
            await self._delete(old, fence)
        return is_changed

    async def _delete(self, names: Collection[str], fence: Fence | None) -> None:
        for batch in batched(names, 100):
            await self._library.space.write(
                WRITE, fence, "delete", *(it for name in batch for it in (name, ""))
            )


def vector_name(model: str, digest: str) -> str:
    return f"{model} {digest}"


def quantize(vector: Vector) -> bytes:
    """Keep a signed byte of each number. Only the direction matters, so the scale is dropped."""
    import numpy as np

    numbers = np.array(vector)
    return bytes(np.rint(numbers / (np.abs(numbers).max(initial=0) or 1) * 127).astype(np.int8))


def _inputs(documents: Mapping[str, bytes | None]) -> list[tuple[str, str, str]]:
    """Return each passage's document, digest and text to embed."""
    return [
        (id, digest_of(text.encode()), text)
        for id, packed in documents.items()
        if (document := StoredDocument.unpack(packed))
        for text in map(document.embedding_input, document.passages)
    ]
