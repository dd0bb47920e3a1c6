"""Read earlier messages: a thread, a channel, or our own post by its mark."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from slack_sdk.web.async_slack_response import AsyncSlackResponse

from adapters.slack.client import SlackClient
from adapters.slack.errors import SlackError
from adapters.slack.events import add_references
from adapters.slack.links import permalink
from adapters.slack.paging import next_cursor, pages
from adapters.slack.text import USER_MENTION, content_of, files_of, is_quoted, strip_markup
from adapters.slack.users import Users
from bot.core.channels import Transcript
from bot.core.messages import Message, Place, QuotedMessage
from bot.core.platform import Thread, Unavailable
from ponderbot.types import Json

METADATA_TYPE = "ponder_reply"  # With a period in it, Slack would drop the metadata.
MAX_CLOCK_SKEW = 900  # This machine's clock may be this many seconds ahead of Slack's.
PAGE_SIZE = 500
MAX_BISECTIONS = 15
PREVIEW_PAUSES = (0, 1, 2)  # These seconds pass before each look for a link's preview.
IGNORED_SUBTYPES = {"channel_join", "channel_leave", "tombstone"}


class History:
    def __init__(self, client: SlackClient, identity: AsyncSlackResponse, users: Users) -> None:
        self.client, self.users = client, users
        self.bot_id, self.bot_user, self.url = identity["bot_id"], identity["user_id"], identity["url"]
        self.bot_name = identity["user"]

    async def find(self, place: Place, mark: str, since: float, besides: str = "") -> str | None:
        """Return our message with this mark, or the one that shares the file with this id."""
        oldest = f"{max(since - MAX_CLOCK_SKEW, 0):.6f}"
        try:
            async for page in self._pages(place, oldest=oldest):
                for found in page["messages"]:
                    marks = self._mark_of(found), *(file.get("id") for file in found.get("files", ()))
                    if mark in marks and found["ts"] != besides:
                        return str(found["ts"])
        except SlackError:
            pass  # The bot is no member, or lacks a scope, so there is no way to tell.
        return None

    async def read_thread(self, message: Message) -> Thread:
        if not message.place.thread:
            return Thread()
        fetched: dict[str, Json] = {}  # A page may repeat the root, and the order of pages is not promised.
        more = False
        async for page in self._pages(message.place):
            fetched |= {found["ts"]: found for found in page["messages"]}
            more = bool(next_cursor(page))
        root, has_latest = message.place.thread, not more or max(map(float, fetched)) >= message.sent_at
        if not has_latest:
            latest, is_joined = await self._read_end(message, max(map(float, fetched)))
            if latest or is_joined:
                fetched = {ts: it for ts, it in fetched.items() if is_joined or ts == root} | latest
                has_latest, more = True, not is_joined
        earlier = [found for ts, found in fetched.items() if float(ts) < message.sent_at]
        # The root's count of replies includes the question, and leaves out the root itself.
        replies = fetched.get(root, {}).get("reply_count", 0)
        missing = max(replies - len(fetched.keys() - {message.id}), 1) if more else 0
        messages = await self._quoted_messages(message.place.channel, earlier)
        return Thread(messages, skipped=missing) if has_latest else Thread(messages, unread=missing)

    async def _read_end(self, message: Message, after: float) -> tuple[dict[str, Json], bool]:
        """Return a thread's last replies before a message, and whether they are all since `after`.

        Slack cannot be asked for the last page, so this bisects for a time since which one page holds all.
        """
        latest: dict[str, Json] = {}
        start, too_early, late_enough = after, after, message.sent_at
        with suppress(Unavailable):
            for _ in range(MAX_BISECTIONS):
                bounds = {"oldest": f"{start:.6f}", "latest": f"{message.sent_at:.6f}"}
                page = await anext(self._pages(message.place, PAGE_SIZE, **bounds))
                if next_cursor(page):
                    too_early = start
                else:
                    latest = {it["ts"]: it for it in page["messages"] if it["ts"] != message.place.thread}
                    if start == after or len(latest) >= PAGE_SIZE // 5:
                        return latest, start == after
                    late_enough = start
                start = (too_early + late_enough) / 2
        return latest, False

    async def read(self, place: Place, since: float | None, until: float | None, limit: int) -> Transcript:
        """Return the latest messages of a channel between two times, or the first of a thread."""
        after, before = since or 0, until or math.inf
        bounds = {name: f"{max(at, 0):.6f}" for name, at in (("oldest", since), ("latest", until)) if at}
        if not place.thread:  # Given `oldest` alone, Slack would start at that end.
            bounds.setdefault("latest", f"{time.time() + MAX_CLOCK_SKEW:.6f}")
        fetched: dict[str, Json] = {}
        more = False
        try:
            async for page in self._pages(place, min(limit, PAGE_SIZE), **bounds):
                root = next((found.get("thread_ts") for found in page["messages"]), None)
                if place.thread and root not in (None, place.thread):  # It named a reply.
                    return await self.read(place.model_copy(update={"thread": root}), since, until, limit)
                fetched |= {it["ts"]: it for it in page["messages"] if after < float(it["ts"]) < before}
                more = bool(next_cursor(page))
                if len(fetched) >= limit:
                    break
        except Unavailable:
            if not fetched:
                raise
        kept = [fetched[ts] for ts in sorted(fetched, key=float, reverse=not place.thread)[:limit]]
        return Transcript(await self._quoted_messages(place.channel, kept), more or len(fetched) > limit)

    async def read_links(self, message: Message) -> Message:
        """Read the message again for its links' previews, which Slack often adds a second after the event.

        The linked messages are not fetched here, since the bot may be in channels that the asker is not in.
        """
        if message.from_slash_command:  # A slash command is not posted, so it gets no previews.
            return message
        for pause in PREVIEW_PAUSES:
            if not message.unread_links or (pause and time.time() - message.sent_at > 60):
                break
            await asyncio.sleep(pause)
            page = await self.client.conversations_replies(
                channel=message.place.channel,
                ts=message.place.thread or message.id,
                oldest=message.id,
                latest=message.id,
                inclusive=True,
            )
            for found in page["messages"]:
                if found["ts"] == message.id and found.get("attachments"):
                    message = add_references(message, found)
        return message

    def _mark_of(self, found: Json) -> str:
        """Return the mark of one of our own messages. It starts with the id of the run that posted it."""
        payload = (found.get("metadata") or {}).get("event_payload") or {}
        return str(payload.get("mark", "")) if found.get("bot_id") == self.bot_id else ""

    def _content(self, found: Json) -> str:
        ours = found.get("bot_id") == self.bot_id and found.get("blocks")
        return content_of(found | {"text": ""} if ours else found)  # Our `text` is only a notification.

    async def _quoted_messages(self, channel: str, fetched: list[Json]) -> list[QuotedMessage]:
        fetched = sorted(fetched, key=lambda found: float(found["ts"]))
        posts = [(it, self._content(it)) for it in fetched if it.get("subtype") not in IGNORED_SUBTYPES]
        people = []
        for found, text in [*posts[:1], *reversed(posts)]:  # The first and the latest are shown most often.
            people += [found["user"]] if "user" in found and "bot_id" not in found else []
            people += USER_MENTION.findall(text)
        names = {self.bot_user: self.bot_name} | await self.users.names(
            it for it in people if it != self.bot_user
        )
        return [self._quoted_message(channel, found, text, names) for found, text in posts]

    def _quoted_message(self, channel: str, found: Json, text: str, names: dict[str, str]) -> QuotedMessage:
        if "bot_id" in found or "user" not in found:
            name = found.get("username") or (found.get("bot_profile") or {}).get("name") or "an app"
            author = f"app:{name}"  # An app chooses its own name, which must not pass for a person's id.
        else:
            author, name = f"slack:{found['user']}", names.get(found["user"], "")
            if any(map(is_quoted, found.get("attachments") or [])):
                author += " (quoting)"  # This makes it outside text even when its poster is the asker.
        # The message that shares one of our files may have no bot_id.
        ours = found.get("bot_id") == self.bot_id or found.get("user") == self.bot_user
        return QuotedMessage(
            id=found["ts"],
            author=author,
            name=self.bot_name if ours else name,
            text=strip_markup(text, names),
            by_ponder=ours,
            to_ponder=self.bot_user in USER_MENTION.findall(text),
            run=self._mark_of(found).partition("-")[0] or None,
            files=files_of(found),
            sent_at=float(found["ts"]),
            link=permalink(self.url, channel, found["ts"], found.get("thread_ts")),
            replies=found.get("reply_count", 0),
        )

    def _pages(self, place: Place, limit: int = PAGE_SIZE, **query: Any) -> AsyncIterator[AsyncSlackResponse]:
        query |= {"channel": place.channel, "limit": limit, "include_all_metadata": True}
        if place.thread:
            return pages(self.client.conversations_replies, ts=place.thread, **query)
        return pages(self.client.conversations_history, **query)
