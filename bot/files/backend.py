"""Where the bytes of files are kept: the interface, and Redis as its default."""

from collections.abc import Sequence
from typing import Protocol

from redis.exceptions import OutOfMemoryError

from bot.core.batches import batched
from bot.core.files import Blob
from bot.core.i18n import phrase
from bot.files.errors import FileGone, FileRefused
from bot.store import keys
from bot.store.connection import Store

CHUNKS_AT_ONCE = 8  # Redis serves others between two such batches.
REDIS_IS_FULL = phrase("Redis has no room for it.")


class Backend(Protocol):
    async def put(self, conversation: str, blob: Blob, chunks: Sequence[bytes]) -> None:
        """Store a blob, or raise FileRefused."""

    async def get(self, conversation: str, blob: Blob, numbers: range) -> list[bytes]:
        """Return some of a blob's chunks, or raise FileGone."""

    async def delete(self, conversation: str, blob: Blob) -> None:
        """Remove a blob, if it is there."""


class RedisBackend:
    """Keeps a conversation's chunks in one hash, which expires with its history."""

    def __init__(self, store: Store, retention_milliseconds: int) -> None:
        self._store, self._redis, self._life = store, store.binary, retention_milliseconds

    async def max_bytes(self) -> float:
        """Return the most that files may take, so that journals and history still have room."""
        return (await self._store.memory_info()).get("maxmemory", 0) / 2 or float("inf")

    async def put(self, conversation: str, blob: Blob, chunks: Sequence[bytes]) -> None:
        memory = await self._store.memory_info()
        if 0 < memory.get("maxmemory", 0) * 0.9 < memory["used_memory"] + blob.stored_bytes:
            raise FileRefused(REDIS_IS_FULL)
        key = keys.conversation(conversation, keys.FILE_CHUNKS)
        try:
            for batch in batched(range(len(chunks)), CHUNKS_AT_ONCE):
                async with self._redis.pipeline() as pipeline:
                    pipeline.hset(key, mapping={f"{blob.id}:{number}": chunks[number] for number in batch})
                    pipeline.pexpire(key, self._life)
                    await pipeline.execute()
        except OutOfMemoryError:
            raise FileRefused(REDIS_IS_FULL) from None

    async def get(self, conversation: str, blob: Blob, numbers: range) -> list[bytes]:
        key, chunks = keys.conversation(conversation, keys.FILE_CHUNKS), []
        for batch in batched(numbers, CHUNKS_AT_ONCE):
            for chunk in await self._redis.hmget(key, [f"{blob.id}:{number}" for number in batch]):
                if not isinstance(chunk, bytes):
                    raise FileGone
                chunks.append(chunk)
        return chunks

    async def delete(self, conversation: str, blob: Blob) -> None:
        if fields := [f"{blob.id}:{number}" for number in range(len(blob.ends))]:
            await self._redis.hdel(keys.conversation(conversation, keys.FILE_CHUNKS), *fields)
