"""Read earlier messages: a thread for the prompt, or our own post by its mark."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from typing import Any

from cachetools import TTLCache
from slack_sdk.web.async_client import AsyncWebClient

from adapters.slack.errors import Refused, slack_errors
from adapters.slack.text import PERSON, as_typed, content_of, files_of, is_borrowed
from bot.messages import Message, Place, Said
from bot.platform import PlatformError, Profile
from bot.text import shorten
from tools.definition import Json

MARK = "ponder_reply"  # with a period in it, Slack would drop the metadata
CLOCK_ERROR = 900  # seconds by which this machine's clock may be ahead of Slack's
MOST_PAGES = 20
MOST_NAMES = 40  # looked up for one thread
NAME_SECONDS = 3600
NOISE = {"channel_join", "channel_leave", "tombstone"}


class History:
    def __init__(
        self, client: AsyncWebClient, bot_id: str, profile: Callable[[str], Awaitable[Profile]]
    ) -> None:
        self.client, self.bot_id, self.profile = client, bot_id, profile
        self.names: TTLCache[str, str] = TTLCache(10_000, NAME_SECONDS)

    async def find(self, place: Place, mark: str, since: float) -> str | None:
        oldest = f"{max(since - CLOCK_ERROR, 0):.6f}"
        try:
            async for found in self._messages(place, oldest=oldest, include_all_metadata=True):
                payload = (found.get("metadata") or {}).get("event_payload") or {}
                if payload.get("mark") == mark and found.get("bot_id") == self.bot_id:
                    return str(found["ts"])
        except Refused:
            pass  # not a member, or a scope is missing: there is no way to tell
        return None

    async def read_thread(self, message: Message, most_characters: int) -> list[Said]:
        if not message.place.thread:
            return []
        earlier = {  # by their ids, since a page may repeat the root; the order of pages is not promised
            found["ts"]: found
            async for found in self._messages(message.place)
            if float(found["ts"]) < message.sent_at and found.get("subtype") not in NOISE
        }
        kept = self._within([earlier[ts] for ts in sorted(earlier, key=float)], most_characters)
        people = [found["user"] for found, _ in reversed(kept) if "user" in found and "bot_id" not in found]
        await self._learn_names([*people, *(user for _, text in kept for user in PERSON.findall(text))])
        return [self._said(found, text) for found, text in kept]

    def _within(self, thread: list[Json], room: int) -> list[tuple[Json, str]]:
        """The root, which may take half of the room, and as many of the latest as fit."""
        kept: list[tuple[Json, str]] = []
        for found in [*thread[:1], *reversed(thread[1:])]:
            if room < 2:
                break
            text = shorten(self._content(found), room if kept or len(thread) == 1 else room // 2)
            kept.append((found, text))
            room -= max(len(text), 20)
        return [*kept[:1], *reversed(kept[1:])]

    def _content(self, found: Json) -> str:
        ours = found.get("bot_id") == self.bot_id and found.get("blocks")
        return content_of(found | {"text": ""} if ours else found)  # our `text` is only a notification

    def _said(self, found: Json, text: str) -> Said:
        if "bot_id" in found or "user" not in found:
            name = found.get("username") or (found.get("bot_profile") or {}).get("name") or "an app"
            author = f"app:{name}"  # it chooses its own name, which must not pass for a person's id
        else:
            author, name = f"slack:{found['user']}", self.names.get(found["user"], "")
            if any(map(is_borrowed, found.get("attachments") or [])):
                author += " (quoting)"  # so that it is outside text even when its poster is the asker
        text, ours = as_typed(text, self.names), found.get("bot_id") == self.bot_id
        return Said(
            id=found["ts"], author=author, name=name, text=text, by_ponder=ours, files=files_of(found)
        )

    async def _learn_names(self, users: list[str]) -> None:
        async def learn(user: str) -> None:
            with suppress(PlatformError):  # the id will do
                self.names[user] = (await self.profile(f"slack:{user}")).name

        unknown = [user for user in dict.fromkeys(users) if user not in self.names]
        await asyncio.gather(*map(learn, unknown[:MOST_NAMES]))

    async def _messages(self, place: Place, **query: Any) -> AsyncIterator[Json]:
        query |= {"channel": place.channel, "limit": 500}
        for _ in range(MOST_PAGES):
            with slack_errors():
                if place.thread:
                    page = await self.client.conversations_replies(ts=place.thread, **query)
                else:
                    page = await self.client.conversations_history(**query)
            for found in page["messages"]:
                yield found
            query["cursor"] = (page.get("response_metadata") or {}).get("next_cursor")
            if not query["cursor"]:
                return
