"""Bring a card, or another message that is out, up to date without making anybody wait.

An edit is tried once, at once. If it must wait or the platform is away, it is stored and a task takes it
over. A later edit of that message replaces the stored one, so it costs no further call and is not overtaken.
"""

import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from uuid import uuid4

from bot.core import metrics
from bot.core.messages import Place
from bot.core.platform import BadContent, Platform, PlatformError, Unavailable
from bot.core.records import Stored, parse_record
from bot.core.reply import Reply
from bot.core.retry import retry
from bot.delivery.rate_limiter import RateLimiter
from bot.queue.engine import Queue
from bot.store import keys
from bot.store.capacity import waiting_for_disk
from bot.store.connection import DAY

log = logging.getLogger(__name__)
EDIT_TASK = "edit"
REMOVE_IF_UNCHANGED = "if redis.call('HGET', ARGV[1], 'edit') == ARGV[2] then redis.call('DEL', ARGV[1]) end"


class Edit(Stored):
    place: Place
    message: str
    reply: Reply


@dataclass(frozen=True)
class MessageEditor:
    platforms: Mapping[str, Platform]
    limiter: RateLimiter
    queue: Queue

    async def rewrite(self, place: Place, message: str, reply: Reply) -> None:
        """Edit a message into a one-part reply, now or as soon as the platform allows."""
        edit = Edit(place=place.model_copy(update={"handle": None}), message=message, reply=reply)
        key, store = keys.live(f"edit:{place.channel_id}:{message}"), self.queue.store
        rates = self.platforms[place.platform].rates(place, "edit")
        if not await store.do("EXISTS", key) and await self.limiter.acquire_now(rates):
            with suppress(Unavailable):
                return await self._send(edit)
        # A task that has made its last edit may not have ended yet, so the next has another name.
        *_, task = await store.batch(
            ("HSET", key, "edit", edit.dump()),
            ("HSETNX", key, "task", uuid4().hex),
            ("EXPIRE", key, 7 * DAY),
            ("HGET", key, "task"),
        )
        return await self.queue.add(EDIT_TASK, f"{EDIT_TASK} {task}", key, task)

    async def edit_task(self, key: str, task: str) -> None:
        """Make a message's stored edit however long that takes, and any that is stored meanwhile."""
        store = self.queue.store

        async def read() -> tuple[str, Edit | None]:
            stored, owner = await store.do("HMGET", key, "edit", "task")
            return stored, parse_record(Edit, stored) if owner == task else None

        async def send_latest(place: Place) -> None:
            await self.limiter.wait(self.platforms[place.platform].rates(place, "edit"))
            stored, latest = await read()
            if latest:
                await self._send(latest)
                await store.script(REMOVE_IF_UNCHANGED, key, stored)

        while edit := (await read())[1]:
            if edit.place.platform not in self.platforms:
                return log.error("This worker has no token to edit a message in %s", edit.place.channel_id)
            await waiting_for_disk(lambda: retry(lambda: send_latest(edit.place)))
        return None

    async def _send(self, edit: Edit) -> None:
        """Make one try, in plain text if the formatting is refused. Only `Unavailable` is raised."""
        place, platform = edit.place, self.platforms[edit.place.platform]
        part = platform.render(edit.reply)[0]
        try:
            async with self.limiter.honoring_retry_after(platform.rates(place, "edit")):
                try:
                    await platform.edit(place, edit.message, part)
                except BadContent:
                    await platform.edit(place, edit.message, (part.plain or [part])[0])
        except Unavailable:
            raise
        except PlatformError as error:  # Somebody may have deleted the message.
            metrics.FAILURES.labels("delivery").inc()
            log.warning("A message in %s stays as it is: %s", place.channel_id, error)
