"""Find out which groups a person is in, and what they are called there."""

import asyncio
from collections.abc import Collection
from functools import partial

import telegram

from adapters.telegram.errors import call_api
from bot.core.caching import SharedCache
from bot.core.platform import PlatformError, Unavailable

MEMBER_SECONDS = 30
NAME_SECONDS = 3  # A message waits this long for the names of those whom it mentions.
MAX_CALLS = 8  # at a time


class Groups:
    def __init__(self, bot: telegram.Bot) -> None:
        self._bot, self._calls = bot, asyncio.Semaphore(MAX_CALLS)
        self._titles = SharedCache[str](10_000, MEMBER_SECONDS)

    async def joined_by(self, person: str, among: Collection[str]) -> dict[str, str]:
        """Return the titles of the groups that a person is in. Telegram must be asked about each one."""
        groups = [it for it in among if it.startswith("telegram:-")]
        look_ups = (self._titles.get(f"{person} {it}", partial(self._title, person, it)) for it in groups)
        titles = await asyncio.gather(*look_ups)
        return {group: title for group, title in zip(groups, titles, strict=True) if title}

    async def name_of(self, person: str, group: str) -> str:
        """Return a member's full name, or nothing if Telegram does not give it in time."""
        chat, user = group.removeprefix("telegram:"), int(person.removeprefix("telegram:"))
        try:
            async with asyncio.timeout(NAME_SECONDS), self._calls:
                return (await call_api(self._bot.get_chat_member(chat, user))).user.full_name
        except (PlatformError, TimeoutError):
            return ""

    async def _title(self, person: str, group: str) -> str:
        """Return a group's title, or nothing if the person is no member or Telegram refuses to say."""
        chat, user = group.removeprefix("telegram:"), int(person.removeprefix("telegram:"))
        try:
            async with self._calls:
                member = await call_api(self._bot.get_chat_member(chat, user))
                is_in = member.status in (member.OWNER, member.ADMINISTRATOR, member.MEMBER)
                if is_in or (isinstance(member, telegram.ChatMemberRestricted) and member.is_member):
                    return (await call_api(self._bot.get_chat(chat))).title or group
        except Unavailable:
            raise
        except PlatformError:
            pass
        return ""
