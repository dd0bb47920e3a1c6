"""The store of all conversations' files. It writes their bytes within its budget, and removes unused ones."""

import asyncio
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

import zstandard

from bot.core.files import Blob, StoredFile
from bot.core.i18n import phrase
from bot.core.records import parse_record
from bot.files.backend import Backend, RedisBackend
from bot.files.chunks import decompress
from bot.files.errors import FileGone, FileRefused
from bot.files.ledger import RECHECK_SECONDS, FileLedger, LedgerEntry
from bot.settings.files import MEGABYTE, FilesSettings
from bot.store import keys
from bot.store.connection import DAY, Store

DEFAULT_REDIS_MEGABYTES, DEFAULT_S3_MEGABYTES = 200, 10_000
FAIR_SHARE = 0.5  # Past this part of the budget, only a person's own files give way to theirs.
MAX_FILES = 300  # One conversation may have this many.
DAMAGED = phrase("The stored file is damaged. It has to be attached or made again.")
UNLIST = """
local index, name, id = unpack(ARGV)
if string.find(redis.call('HGET', index, name) or '', id, 1, true) then redis.call('HDEL', index, name) end
"""


class FileStore:
    def __init__(
        self,
        store: Store,
        settings: FilesSettings,
        retention_days: float,
        environment: Mapping[str, str],
        secrets: Collection[str],
    ) -> None:
        self.store, self.settings, self.secrets = store, settings, secrets
        self.retention_seconds = retention_days * DAY
        self.ledger = FileLedger(store)
        self._redis = RedisBackend(store, int(self.retention_seconds * 1000))
        self.s3: Backend | None = None
        if settings.url:
            from bot.files.s3 import S3Backend

            self.s3 = S3Backend(settings, environment)

    async def put(self, entry: LedgerEntry, chunks: Sequence[Sequence[bytes]]) -> None:
        """Write the blobs of a file. They are removed again unless a conversation lists it soon."""
        entry = entry.model_copy(update={"in_s3": bool(self.s3)})
        await self.ledger.add(entry)
        try:
            for blob, own_chunks in zip(entry.blobs, chunks, strict=True):
                await (self.s3 or self._redis).put(entry.conversation, blob, own_chunks)
        except FileRefused:
            await self.ledger.recheck_after(entry, 0)
            raise

    async def get(self, conversation: str, blob: Blob, numbers: range) -> list[bytes]:
        """Return some chunks. Redis is asked first, for the files from before `files.url` was set."""
        try:
            return await self._redis.get(conversation, blob, numbers)
        except FileGone:
            if not self.s3:
                raise
        return await self.s3.get(conversation, blob, numbers)

    async def read(self, conversation: str, blob: Blob, numbers: range | None = None) -> bytes:
        """Return the content of some of a blob's chunks, or else of all. Raises FileGone."""
        chunks = await self.get(conversation, blob, numbers or range(len(blob.ends)))
        try:
            return decompress(chunks) if len(chunks) < 3 else await asyncio.to_thread(decompress, chunks)
        except zstandard.ZstdError:
            raise FileGone(DAMAGED) from None

    async def make_room(self, size: int, person: str, run: str) -> None:
        """Remove the oldest files of whoever has the most, until this many bytes fit. A run keeps its own."""
        budget = await self.budget()
        while sum((shares := await self.ledger.bytes_by_person()).values()) + size > budget:
            # One question's files cannot push out everybody else's.
            people = [person] if shares.get(person, 0) + size > budget * FAIR_SHARE else list(shares)
            victim = await self._next_to_evict(people, run) if size <= budget else None
            if not victim or not await self.remove(victim):
                raise FileRefused(
                    phrase(
                        "There is no room for it: all stored files may take up {size:.4g} MB "
                        "(files.store_megabytes).",
                        size=budget / MEGABYTE,
                    )
                )

    async def remove(self, entry: LedgerEntry) -> bool:
        """Remove a file, and say whether that worked. If it did not, a later check tries again."""
        await self.store.script(UNLIST, _index(entry), entry.name, entry.id)
        if backend := self.s3 if entry.in_s3 else self._redis:
            with suppress(FileRefused):
                for blob in entry.blobs:
                    await backend.delete(entry.conversation, blob)
                await self.ledger.remove(entry)
                return True
        await self.ledger.recheck_after(entry, RECHECK_SECONDS)
        return False

    async def remove_unused(self, entries: Sequence[LedgerEntry]) -> None:
        """Remove the files that are no longer listed, and check the others again when they expire."""
        for entry in entries:
            if seconds := await self.seconds_left(entry):
                await self.ledger.recheck_after(entry, seconds)
            else:
                await self.remove(entry)

    async def seconds_left(self, entry: LedgerEntry) -> float:
        """Return how long the file's conversation will list it, which is 0 if it does not now."""
        line, left = await self.store.batch(("HGET", _index(entry), entry.name), ("PTTL", _index(entry)))
        file = parse_record(StoredFile, line)
        # A record that cannot be read may be a later version's, so its bytes stay.
        is_listed = file.blob.id == entry.id if file else bool(line)
        return (left / 1000 if left > 0 else self.retention_seconds) if is_listed else 0

    async def erase(self, person: str, before: float) -> None:
        """Remove the bytes of a person's private conversations, which have just been erased."""
        await self.remove_unused(await self.ledger.of_person(person))

    async def budget(self) -> float:
        if self.s3:
            return (self.settings.store_megabytes or DEFAULT_S3_MEGABYTES) * MEGABYTE
        wanted = (self.settings.store_megabytes or DEFAULT_REDIS_MEGABYTES) * MEGABYTE
        return min(wanted, await self._redis.max_bytes())

    async def _next_to_evict(self, people: Sequence[str], run: str) -> LedgerEntry | None:
        for person in people:
            for entry in await self.ledger.of_person(person, MAX_FILES + 1):
                if entry.run != run:
                    return entry
        return None


def _index(entry: LedgerEntry) -> str:
    return keys.conversation(entry.conversation, keys.FILE_INDEX)
