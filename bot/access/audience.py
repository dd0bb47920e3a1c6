"""Decide what may be read, by who will see the reply. Nothing is stored, so it is judged as of now."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from bot.access.people import Person
from bot.core.channels import ChannelInfo
from bot.core.messages import Place, platform_of
from bot.core.platform import HiddenChannel, NoSuchChannel, Platform, PlatformError
from bot.core.retry import retry
from bot.core.roles import CHANNEL, KNOWLEDGE, holds, labels_in
from bot.settings.knowledge import KnowledgeSource
from bot.settings.skills import SkillsSettings
from ponderbot.definition import EVERYONE

log = logging.getLogger(__name__)
T = TypeVar("T")
MAX_WAIT_SECONDS = 2  # A look-up waits this long at most before its second try.

SourceRules = KnowledgeSource | SkillsSettings


@dataclass(frozen=True)
class Audience:
    """The people who will see a run's reply. A label stays closed if the platform will not say who they are.

    The platform is asked only about labels, so a run that meets none costs no call.
    """

    sources: Mapping[str, SourceRules]
    platforms: Mapping[str, Platform]
    asker: Person
    place: Place
    is_answered_alone: bool = False  # The place is shared, but only the asker gets the reply.
    # These say why look-ups failed, such as for a missing scope.
    doubts: set[str] = field(default_factory=set, init=False, compare=False)

    @property
    def is_private(self) -> bool:
        return self.place.private or self.is_answered_alone

    async def may_see(self, needed: str) -> bool:
        """Say whether what needs this role or label, or several combined, may be shown here."""
        return holds(await self.clearances([needed]), needed)

    async def clearances(self, needed: Iterable[str]) -> frozenset[str]:
        """Return the asker's roles, and those of the labels in `needed` that hold here."""
        if not (self.asker.allowed and (labels := list(labels_in(*needed)))):
            return self.asker.roles
        verdicts = await asyncio.gather(*map(self._holds, labels))
        return self.asker.roles | {label for label, is_open in zip(labels, verdicts, strict=True) if is_open}

    async def has_outsiders(self) -> bool:
        """Say whether guests or people of other organisations may see the reply."""
        if await self._is_asker_outsider():
            return True
        return not self.is_private and await self._place_has_outsiders()

    async def _holds(self, label: str) -> bool:
        name = label.partition(":")[2]
        if label.startswith(KNOWLEDGE):
            return name in self.sources and await self._may_use(self.sources[name])
        if name == self.place.channel_id:
            return True
        # For an indexed channel, its source's settings say whether outsiders may read it.
        if label.startswith(CHANNEL) and await self.has_outsiders():
            return False
        if not (info := await self._describe(name)):
            return False
        return not info.private or (self.is_private and await self._is_asker_in(name))

    async def _may_use(self, source: SourceRules) -> bool:
        if not self.place.private and self.place.channel_id in (source.channels or ()):
            return True
        if source.role != EVERYONE:
            return self.is_private and source.role in self.asker.roles
        return (self.is_private or source.channels is None) and not await self.has_outsiders()

    async def _place_has_outsiders(self) -> bool:
        if not (info := await self._describe(self.place.channel_id, check_members=True)):
            return True
        if info.doubt:
            self.doubts.add(info.doubt)
        return info.has_outsiders

    async def _is_asker_outsider(self) -> bool:
        if not (platform := self.platforms.get(platform_of(self.asker.id))):
            return False  # An alert has no person behind it.
        return await self._look_up(lambda: platform.is_outsider(self.asker.id)) is not False

    async def _is_asker_in(self, channel: str) -> bool:
        if platform_of(self.asker.id) != platform_of(channel):
            return False
        platform = self.platforms[platform_of(channel)]
        return bool(await self._look_up(lambda: platform.is_member(channel, self.asker.id)))

    async def _describe(self, channel: str, *, check_members: bool = False) -> ChannelInfo | None:
        if not (platform := self.platforms.get(platform_of(channel))):
            return None
        describe = partial(platform.channel_info, channel, check_members=check_members)
        return await self._look_up(describe, is_here=channel == self.place.channel_id)

    async def _look_up(self, call: Callable[[], Awaitable[T]], *, is_here: bool = False) -> T | None:
        try:
            return await retry(call, tries=2, max_retry_after=MAX_WAIT_SECONDS)
        except PlatformError as error:
            # Only those in a private channel may learn that a scope is lacking for it.
            if isinstance(error, NoSuchChannel) and not (is_here and isinstance(error, HiddenChannel)):
                return None
            log.warning("Cannot tell who sees a reply in %s: %s", self.place.channel_id, error)
            self.doubts.add(str(error))
            return None
