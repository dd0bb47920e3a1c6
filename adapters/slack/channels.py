"""Find out what kind of channel one is, and who is in it."""

import re
from functools import partial

from adapters.slack.client import SlackClient
from adapters.slack.errors import NotInChannel, SlackError
from adapters.slack.paging import MAX_PAGE_SIZE, next_cursor, pages
from adapters.slack.users import Users
from bot.core.caching import SharedCache
from bot.core.channels import ChannelInfo
from bot.core.platform import HiddenChannel, PlatformError
from ponderbot.types import Json

CHANNEL_SECONDS = 30  # A change of members or of privacy takes this long to count.
MAX_CHANNELS = 500
# An id alone, in a mention or in the channel's link. A channel's name has no capitals.
CHANNEL_ID = re.compile(r"(?:slack:|<?#|https?://\S+/archives/)?([CDG][A-Z0-9]+)(?:\|[^<>]*)?[>/]?")


def channel_id(reference: str) -> str | None:
    """Return Slack's own id, or None if the reference is a name."""
    found = CHANNEL_ID.fullmatch(reference.strip())
    return found[1] if found and (len(found[1]) > 8 or re.search(r"\d", found[1])) else None


class Channels:
    def __init__(self, client: SlackClient, users: Users) -> None:
        self._client, self._users = client, users
        self._descriptions = SharedCache[Json](MAX_CHANNELS, CHANNEL_SECONDS)
        self._members = SharedCache[frozenset[str] | None](MAX_CHANNELS, CHANNEL_SECONDS)
        self._outsiders = SharedCache[bool](MAX_CHANNELS, CHANNEL_SECONDS)
        self._names = SharedCache[dict[str, str]](MAX_CHANNELS, CHANNEL_SECONDS)

    async def resolve(self, reference: str) -> str:
        """Return Slack's own id. A name is looked for among the channels that the bot is in."""
        if found := channel_id(reference):
            return found
        name = reference.strip().removeprefix("slack:").removeprefix("#").lower()
        if found := (await self._names.get("", self._list_joined)).get(name):
            return found
        raise NotInChannel("channel_not_found")

    async def info(self, reference: str, check_members: bool) -> ChannelInfo:
        channel = await self.resolve(reference)
        found, doubt = await self._describe(channel), ""
        has_outsiders = True
        if check_members and not any(map(found.get, ("is_im", "is_ext_shared", "is_pending_ext_shared"))):
            try:
                has_outsiders = await self._outsiders.get(channel, partial(self._has_guests, channel))
            except PlatformError as error:
                doubt = str(error)
        private = _is_direct(found) or found.get("is_private") is not False
        return ChannelInfo(f"slack:{channel}", found.get("name", ""), private, has_outsiders, doubt)

    async def is_member(self, reference: str, user: str) -> bool:
        channel = await self.resolve(reference)
        return not _is_direct(await self._describe(channel)) and user in await self._members_of(channel)

    async def joined_by(self, user: str) -> dict[str, str]:
        """Return the ids of a person's channels, by name. Of private ones, Slack tells only the bot's own."""
        return await self._names.get(user, partial(self._list_joined, user=user))

    async def _describe(self, channel: str) -> Json:
        async def look_up() -> Json:
            try:
                return dict((await self._client.conversations_info(channel=channel))["channel"])
            except SlackError as error:
                if error.needed_scope and "channels:read" not in error.needed_scope:
                    raise HiddenChannel(str(error)) from None
                raise

        return {"is_im": True} if channel.startswith("D") else await self._descriptions.get(channel, look_up)

    async def _members_of(self, channel: str) -> frozenset[str]:
        async def look_up() -> frozenset[str] | None:
            members: set[str] = set()
            async for page in pages(self._client.conversations_members, channel=channel, limit=MAX_PAGE_SIZE):
                members.update(page["members"])
            return None if next_cursor(page) else frozenset(members)

        if (members := await self._members.get(channel, look_up)) is None:
            raise PlatformError("the channel has too many members to list")
        return members

    async def _has_guests(self, channel: str) -> bool:
        return await self._users.any_outsider(await self._members_of(channel))

    async def _list_joined(self, **whose: str) -> dict[str, str]:
        kinds = "public_channel,private_channel"
        listing = pages(self._client.users_conversations, types=kinds, limit=MAX_PAGE_SIZE, **whose)
        return {found["name"]: found["id"] async for page in listing for found in page["channels"]}


def _is_direct(channel: Json) -> bool:
    return bool(channel.get("is_im") or channel.get("is_mpim"))
