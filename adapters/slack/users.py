"""Look up many of a workspace's people at once: their names, and who is an outsider."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from cachetools import TTLCache

from adapters.slack.client import SlackClient
from adapters.slack.errors import SlackError
from adapters.slack.paging import MAX_PAGE_SIZE, pages
from bot.core.caching import SharedCache
from bot.core.platform import PlatformError, Profile
from ponderbot.types import Json
from tools.core.text import fix_surrogates

USER_SECONDS = 600
MAX_USERS = 25_000
MAX_LOOKUPS = 40  # With more unknown people than this, the workspace's list costs fewer calls.
UNKNOWN_USER = ("user_not_found", "user_not_visible")


class User(NamedTuple):
    name: str
    is_outsider: bool  # a guest, or a person of another organisation


def profile_of(user: Json, team: str) -> Profile:
    teams = [user.get("team_id"), *(user.get("enterprise_user") or {}).get("teams", [])]
    outsider = team not in teams or any(map(user.get, ("is_bot", "is_stranger", "deleted")))
    limited = any(map(user.get, ("is_restricted", "is_ultra_restricted")))
    name = user.get("profile", {}).get("display_name") or user.get("real_name") or user.get("name", "")
    return Profile(
        fix_surrogates(name),
        user.get("tz"),
        member=not (outsider or limited),
        outsider=outsider,
        language=user.get("locale"),
        deactivated=bool(user.get("deleted")),
    )


class Users:
    def __init__(self, client: SlackClient, team: str) -> None:
        self._client, self._team = client, team
        self._known: TTLCache[str, User] = TTLCache(MAX_USERS, USER_SECONDS)
        self._listing = SharedCache[None](1, USER_SECONDS)

    async def profile(self, user: str) -> Profile:
        """Fetch a user's profile anew, and cache what the other methods need of it."""
        try:
            found = (await self._client.users_info(user=user, include_locale=True))["user"]
        except SlackError as error:
            if error.code not in UNKNOWN_USER:
                raise
            self._known[user] = User("", is_outsider=True)
            return Profile(member=False, outsider=True)
        self._known[user] = self._user(found)
        return profile_of(found, self._team)

    async def names(self, users: Iterable[str]) -> dict[str, str]:
        """Return the users' names. If not all can be looked up, those listed first are preferred."""
        users = list(dict.fromkeys(users))
        with suppress(PlatformError):  # The ids will do.
            await self._list_if_cheaper(users)
            await self._look_up(self._unknown(users)[:MAX_LOOKUPS])
        return {user: known.name for user in users if (known := self._known.get(user))}

    async def any_outsider(self, users: Iterable[str]) -> bool:
        """Tell whether any is an outsider. Raise PlatformError if that depends on a look-up that failed."""
        users = list(users)
        if not self._knows_outsider(users):
            await self._list_if_cheaper(users)
        if not self._knows_outsider(users) and len(unknown := self._unknown(users)) <= MAX_LOOKUPS:
            await self._look_up(unknown)
        if self._knows_outsider(users):
            return True
        if unknown := self._unknown(users):
            raise PlatformError(f"{len(unknown):,} of its people could not be looked up")
        return False

    def _knows_outsider(self, users: list[str]) -> bool:
        return any(known.is_outsider for known in map(self._known.get, users) if known)

    def _unknown(self, users: list[str]) -> list[str]:
        return [user for user in users if user not in self._known]

    async def _list_if_cheaper(self, users: list[str]) -> None:
        if len(self._unknown(users)) > MAX_LOOKUPS:
            with suppress(PlatformError):  # Those whom it misses stay unknown.
                await self._listing.get("", self._list)

    async def _look_up(self, users: list[str]) -> None:
        for outcome in await asyncio.gather(*map(self.profile, users), return_exceptions=True):
            if isinstance(outcome, BaseException):
                raise outcome

    async def _list(self) -> None:
        listed: dict[str, User] = {}
        try:
            async for page in pages(self._client.users_list, limit=MAX_PAGE_SIZE):
                listed |= {found["id"]: self._user(found) for found in page["members"]}
        finally:  # They are stored together, so that none expires before the list may be read again.
            self._known.update(listed)

    def _user(self, found: Json) -> User:
        profile = profile_of(found, self._team)
        reads_nothing = found.get("is_bot") or found.get("deleted") or found.get("id") == "USLACKBOT"
        return User(profile.name, is_outsider=not (profile.member or reads_nothing))
