"""The bot as a listener sees it. A listener outlives a reload, and an `Intake` does not."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from cachetools import TTLCache
from redis.exceptions import OutOfMemoryError, ResponseError

from bot.core.i18n import localize, phrase, using_language
from bot.core.messages import Message
from bot.core.platform import Platform, PlatformError
from bot.core.redis_errors import is_disk_full
from bot.intake.admission import Intake
from bot.intake.bursts import held_for
from bot.intake.starting import FULL_NOTICE_SECONDS
from bot.store.connection import Store
from bot.store.locks import Locks

DISK_IS_FULL = phrase(
    "My storage's disk is full, so I can take no message or command, and start no tool, until whoever runs "
    "me makes room. If I do not answer then, please send yours again."
)


@dataclass
class _Line:
    """The messages of one conversation that wait to be stored."""

    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    messages: list[Message] = field(default_factory=list)


class LastingSink:
    """A MessageSink that hands each message to the current intake, and keeps their order across a change."""

    def __init__(self, store: Store, intake: Callable[[], Intake], platforms: Mapping[str, Platform]) -> None:
        self._intake, self._locks, self._platforms = intake, Locks(store), platforms
        self._told: TTLCache[tuple[str, str], None] = TTLCache(10_000, FULL_NOTICE_SECONDS)
        self._arrivals: WeakValueDictionary[str, _Line] = WeakValueDictionary()

    @property
    def commands(self) -> Mapping[str, str]:
        commands = self._intake().commands
        return {name: spec.description for name, spec in commands.typeable.items()} | commands.shortcuts

    def language(self, tag: str | None, channel_id: str = "") -> str:
        return self._intake().language(tag, channel_id)

    async def submit(self, message: Message) -> None:
        line = self._arrivals.setdefault(message.conversation, _Line())
        line.messages.append(message)
        try:
            async with line.lock:
                if message.burst:
                    await asyncio.sleep(0)  # The messages that came with it get in line meanwhile.
                following = line.messages[1] if len(line.messages) > 1 else None
                await self._intake().submit(held_for(message, following))
        except OutOfMemoryError:
            await self._intake().say_store_is_full(message)
            raise  # It is not acknowledged, so its platform sends it again.
        except ResponseError as error:
            if is_disk_full(error):
                await self._say_disk_is_full(message)
            raise
        finally:
            line.messages.remove(message)

    async def _say_disk_is_full(self, message: Message) -> None:
        """Tell a sender now and then, and once more for each command such as /pause. No run can be stored."""
        intake, place = self._intake(), message.place
        once = message.sender, intake.urgent_command(message)
        if place.platform in self._platforms and intake.is_owed_a_notice(message) and once not in self._told:
            self._told[once] = None
            with suppress(PlatformError), using_language(self.language(message.language, place.channel_id)):
                await self._platforms[place.platform].send_ephemeral(message, localize(DISK_IS_FULL))

    async def hold(self, lock: str, seconds: float) -> bool:
        return await self._locks.hold(lock, seconds)

    async def release(self, lock: str) -> None:
        await self._locks.hold(lock, 0)
