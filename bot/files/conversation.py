"""One conversation's files, as a run lists, reads and saves them. Roles are checked in the gate."""

import asyncio
import logging
import math
import time
from collections.abc import AsyncIterator, Sequence

from bot.conversations.storage import Conversations
from bot.core.files import Blob, StoredFile
from bot.core.i18n import phrase
from bot.core.messages import Message
from bot.core.records import parse_each, parse_record
from bot.core.secrets import Mask
from bot.files.chunks import CHUNK_LENGTH
from bot.files.errors import FileRefused
from bot.files.ledger import LedgerEntry, check_command
from bot.files.preparing import PreparedFile, prepare, with_free_table_names
from bot.files.store import MAX_FILES, FileStore
from bot.queue.lanes import Lease
from bot.settings.files import MEGABYTE
from bot.store import keys
from bot.store.connection import RedisCommand
from ponderbot.definition import EVERYONE

log = logging.getLogger(__name__)
Files = list[StoredFile]
Commands = list[RedisCommand]
# A typed command runs beside its conversation's question, so Redis counts. An erased counter stays erased.
NEXT_NAME = """
local numbers, index, stem, extension = unpack(ARGV)
if redis.call('EXISTS', numbers) == 0 then return stem .. '-1.' .. extension end
while true do
  local name = stem .. '-' .. redis.call('HINCRBY', numbers, stem, 1) .. '.' .. extension
  if redis.call('HEXISTS', index, name) == 0 then return name end
end
"""


class ConversationFiles:
    def __init__(
        self, storage: FileStore, conversations: Conversations, mask: Mask, message: Message, lease: Lease
    ) -> None:
        self._storage, self._lease, self._mask = storage, lease, mask
        self._conversations, self._message = conversations, message
        self._files: dict[str, StoredFile] | None = None
        self._lock = asyncio.Lock()  # The calls of one step save side by side.

    async def list(self) -> Files:
        """Return the files, the oldest first. The store is asked once for a run."""
        if self._files is None:
            async with self._lock:
                await self._load()
        return [*(self._files or {}).values()]

    async def next_name(self, stem: str, extension: str) -> str:
        """Return a name such as `logs-1.txt`, whose number no file of this conversation has had."""
        await self.list()  # Attachments of version 0.1.0 enter the index.
        numbers, index = self._key(keys.FILE_NUMBERS), self._key(keys.FILE_INDEX)
        await self._write(("HSETNX", numbers, stem, 0))
        return str(await self._storage.store.script(NEXT_NAME, numbers, index, stem, extension))

    async def save(
        self,
        name: str,
        content: str | bytes,
        *,
        extracted: bool = False,
        table_source: str | bytes | None = None,
        column_types: Sequence[str] = (),
        role: str = EVERYONE,
        untrusted: bool = False,
        trusted_links: bool = False,
        source: str = "",
        notes: Sequence[str] = (),
    ) -> StoredFile:
        """Keep a file in place of any that has its name, or raise FileRefused."""
        prepared = await prepare(name, content, table_source, self._mask, self._storage.secrets, column_types)
        file = prepared.file.model_copy(
            update={
                "kind": "extracted" if extracted else prepared.file.kind,
                "role": role,
                "untrusted": untrusted,
                "trusted_links": trusted_links,
                "source": source,
                "notes": (*map(self._mask, notes), *prepared.file.notes),
                "run": self._lease.run,
            }
        )
        async with self._lock:
            await self._load()
            evicted = self._files_to_evict(file)
            await self._storage.make_room(_stored_bytes(file), self._message.sender, self._lease.run)
            return await self._add(PreparedFile(file, prepared.chunks), evicted)

    async def save_untrusted(self, name: str, text: str, source: str = "") -> bool:
        """Keep outside text that a prompt shows only in part, and say whether there was room."""
        try:
            await self.save(name, text, untrusted=True, source=source)
        except FileRefused as error:
            log.warning("The file %s could not be saved: %s", name, error)
            return False
        return True

    async def text(self, file: StoredFile, start: int = 0, stop: int | None = None) -> str:
        """Return some characters of a text. Only the chunks that hold them are fetched."""
        stop = file.characters if stop is None else min(stop, file.characters)
        if start >= stop:
            return ""
        numbers = range(start // CHUNK_LENGTH, math.ceil(stop / CHUNK_LENGTH))
        skipped = numbers.start * CHUNK_LENGTH
        data = await self._storage.read(self._message.conversation, file.blob, numbers)
        return data.decode()[start - skipped : stop - skipped]

    async def chunks(self, file: StoredFile) -> AsyncIterator[str]:
        """Yield a text in pieces, which may end in the middle of a line."""
        for start in range(0, file.characters, CHUNK_LENGTH):
            yield await self.text(file, start, start + CHUNK_LENGTH)

    async def data(self, blob: Blob) -> bytes:
        return await self._storage.read(self._message.conversation, blob)

    async def reset_commands(self) -> Commands:
        """Return the commands that have the bytes removed, once the conversation has been cleared."""
        lines = await self._storage.store.do("HVALS", self._key(keys.FILE_INDEX))
        return [check_command(file.blob.id) for file in parse_each(StoredFile, lines)]

    async def _load(self) -> None:
        if self._files is not None:
            return
        lines, released_names = await self._storage.store.batch(
            ("HVALS", self._key(keys.FILE_INDEX)),
            ("LRANGE", self._key(keys.OLD_FILE_NAMES), 0, -1),
        )
        files = sorted(parse_each(StoredFile, lines), key=lambda file: file.saved_at)
        self._files = {file.name: file for file in files}
        for name in released_names:
            await self._migrate(name)

    async def _migrate(self, name: str) -> None:
        """Move an attachment that version 0.1.0 stored as plain text. It frees room, so no budget applies."""
        texts, names = self._key(keys.OLD_FILE_TEXTS), self._key(keys.OLD_FILE_NAMES)
        removal: Commands = [("HDEL", texts, name), ("LREM", names, 0, name)]
        if (data := await self._storage.store.binary.hget(texts, name)) is None:
            await self._write(*removal)
            return
        text = data.decode() if isinstance(data, bytes) else data
        prepared = await prepare(name, text, None, self._mask, self._storage.secrets)
        kind = "extracted" if name.lower().endswith(".pdf") else "text"
        file = prepared.file.model_copy(update={"untrusted": True, "kind": kind})
        try:
            await self._add(PreparedFile(file, prepared.chunks), [], removal)
        except FileRefused as error:
            log.warning("An earlier attachment stays where it is for now: %s", error)

    def _files_to_evict(self, new: StoredFile) -> Files:
        """Choose the oldest files that must go for a new one to fit. Those of this run stay."""
        kept = [file for file in (self._files or {}).values() if file.name != new.name]
        older = [file for file in kept if file.run != new.run]
        megabytes, going = self._storage.settings.conversation_megabytes, []
        while len(kept) >= MAX_FILES or sum(map(_stored_bytes, (*kept, new))) > megabytes * MEGABYTE:
            if not older:
                raise FileRefused(
                    phrase(
                        "There is no room for it: a conversation keeps up to {limit} files and {size:g} MB, "
                        "compressed (files.conversation_megabytes).",
                        limit=MAX_FILES,
                        size=megabytes,
                    )
                )
            going.append(older.pop(0))
            kept.remove(going[-1])
        return going

    async def _add(
        self, prepared: PreparedFile, evicted: Files, more: Sequence[RedisCommand] = ()
    ) -> StoredFile:
        assert self._files is not None
        file = with_free_table_names(prepared.file, self._files.values())
        file, index = file.model_copy(update={"saved_at": time.time()}), self._key(keys.FILE_INDEX)
        conversation, person = self._message.conversation, self._message.sender
        entry = LedgerEntry(
            conversation=conversation, name=file.name, person=person, run=file.run, blobs=file.blobs
        )
        await self._storage.put(entry, prepared.chunks)
        # The store is asked which file has the name, since another run may have taken it meanwhile.
        replaced = parse_record(StoredFile, await self._storage.store.do("HGET", index, file.name))
        gone = [*evicted, *filter(None, [replaced])]
        if not await self._write(
            *(("HDEL", index, old.name) for old in gone),
            *(check_command(old.blob.id) for old in gone),
            ("HSET", index, file.name, file.dump()),
            check_command(entry.id, self._storage.retention_seconds),
            *more,
        ):
            await self._storage.remove(entry)
            raise FileRefused(phrase("The conversation has been erased."))
        for old in gone:
            self._files.pop(old.name, None)
        self._files[file.name] = file
        return file

    async def _write(self, *commands: RedisCommand) -> bool:
        return await self._lease.write(*commands, *self._conversations.renew_commands(self._message))

    def _key(self, part: str) -> str:
        return keys.conversation(self._message.conversation, part)


def _stored_bytes(file: StoredFile) -> int:
    return sum(blob.stored_bytes for blob in file.blobs)
