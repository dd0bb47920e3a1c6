"""Keep the bytes of the chat's attachments and of the files that replies bring."""

import time
from itertools import accumulate
from uuid import uuid4

from bot.access.sessions import list_commands
from bot.settings.files import MEGABYTE
from bot.store import keys
from bot.store.connection import Store

MEGABYTES = 100  # Past this, a person's oldest files give way.


class ChatFiles:
    def __init__(self, store: Store, person: str, seconds: int) -> None:
        self._store, self._person, self._seconds = store, person, seconds
        self._list = keys.live(f"web-files:{person}")

    async def put(self, data: bytes) -> str:
        """Return the file's id. It is listed before it is written, so a crash leaves nothing unlisted."""
        id_, store = uuid4().hex, self._store
        keep = [
            it
            for key in (self._list, self._key(id_))
            for it in list_commands(self._person, key, self._seconds)
        ]
        newest_first, *_ = await store.batch(
            ("ZREVRANGE", self._list, 0, -1), ("ZADD", self._list, time.time(), id_), *keep
        )
        sizes = await store.batch(*(("STRLEN", self._key(it)) for it in newest_first))
        room = MEGABYTES * MEGABYTE - len(data)
        for old, total in zip(newest_first, accumulate(sizes), strict=True):
            if total > room:
                await store.batch(("UNLINK", self._key(old)), ("ZREM", self._list, old))
        await store.batch(("ZREMRANGEBYSCORE", self._list, 0, time.time() - self._seconds))
        await store.binary.set(self._key(id_), data, ex=self._seconds)
        return id_

    async def get(self, id_: str) -> bytes | None:
        data = await self._store.binary.get(self._key(id_))
        return data if isinstance(data, bytes) else None

    async def size(self, id_: str) -> int:
        """Return a file's size in bytes, or 0 if it is gone."""
        return int(await self._store.do("STRLEN", self._key(id_)))

    def _key(self, id_: str) -> str:
        return f"{self._list}:{id_}"
