"""Slack channels as a source: a document for each thread, and one for each day's other messages."""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial

from bot.core.channels import ChannelInfo
from bot.core.digests import digest_of
from bot.core.messages import QuotedMessage
from bot.core.platform import HiddenChannel, NoSuchChannel, Platform, PlatformError, Unavailable
from bot.core.retry import retry
from bot.core.roles import CHANNEL
from bot.core.wording import time_text
from bot.features.indexing.source import Content, Listing, Skipped, SourceError
from bot.store.connection import DAY
from tools.core.text import paragraphs

PAGE_MESSAGES = 200
MAX_MESSAGES = 100_000  # This limits one channel's `days`, and one thread.
TRIES = 5
# Slack allows 50 calls a minute of each method. The rest of them are left to people's questions.
BURST_CALLS, SECONDS_PER_CALL = 15, 2.0
# Nothing tells of an edited reply. So a thread is read again whenever its age has grown by this factor.
AGE_FACTOR = 1.25


class Channels:
    def __init__(self, platform: Platform, channels: Sequence[str], days: int) -> None:
        self._platform, self._channels, self._days = platform, channels, days
        self._items: dict[str, tuple[ChannelInfo, list[QuotedMessage], str]] = {}
        self._next_call = 0.0

    async def list(self, known: Mapping[str, str], cursor: str) -> Listing:
        listing, since = Listing(), (time.time() // DAY - self._days) * DAY
        for channel in self._channels:
            folder = f"{channel.partition(':')[2]}/"
            try:
                info = await retry(partial(self._platform.channel_info, channel, check_members=False), TRIES)
                groups = _group(await self._read(channel, since))
            except PlatformError as error:
                listing.unlisted[folder] = _explain(channel, error)
                continue
            for name, messages in groups.items():
                stamp = listing.stamps[folder + name] = _stamp(info, messages)
                self._items[folder + name] = info, messages, stamp
        if len(listing.unlisted) == len(self._channels):
            raise SourceError(" ".join(listing.unlisted.values()))
        return listing

    async def fetch(self, paths: Sequence[str]) -> AsyncIterator[Content | Skipped]:
        for path in paths:
            info, (first, *others), stamp = self._items[path]
            try:
                messages = await self._read(info.id, thread=first.id) if first.replies else [first, *others]
            except Unavailable as error:
                raise SourceError(_explain(info.id, error)) from None
            except PlatformError as error:
                yield Skipped(path, stamp, _explain(info.id, error), is_temporary=True)
                continue
            title = f"#{info.name or info.id}, {_time(first):%Y-%m-%d}"
            title += f": {first.text}" if first.replies and not first.by_ponder else ""
            data = _transcript(messages).encode(errors="replace")
            yield Content(path, stamp, data, "chat.txt", first.link or None, title, (CHANNEL + info.id,))

    async def check(self) -> str:
        names = []
        for channel in self._channels:
            try:
                names.append(f"#{(await self._platform.channel_info(channel, check_members=False)).name}")
                await self._platform.read_channel(channel, limit=1)
            except PlatformError as error:
                raise SourceError(_explain(channel, error)) from None
        return f"{', '.join(names)} can be read"

    async def _read(
        self, channel: str, since: float | None = None, thread: str | None = None
    ) -> Sequence[QuotedMessage]:
        """Read a channel back to a time, or a thread to its end. The oldest message comes first."""
        found: dict[str, QuotedMessage] = {}
        until, limit = None, PAGE_MESSAGES
        while len(found) <= MAX_MESSAGES:
            await self._wait_for_turn()
            read = partial(self._platform.read_channel, channel, since, until, limit, thread=thread)
            page, before = await retry(read, TRIES), len(found)
            found |= {message.id: message for message in page.messages}
            if not page.has_more:
                return sorted(found.values(), key=lambda message: message.sent_at or 0)
            if len(found) == before:  # The page held only what the platform leaves out, such as joins.
                if (limit := limit * 4) > MAX_MESSAGES:
                    break
            elif thread:
                since = page.messages[-1].sent_at
            else:
                until = page.messages[0].sent_at
        raise PlatformError(f"it has over {MAX_MESSAGES:,} messages in its days, which is the limit")

    async def _wait_for_turn(self) -> None:
        now = time.monotonic()
        self._next_call = max(self._next_call + SECONDS_PER_CALL, now - (BURST_CALLS - 1) * SECONDS_PER_CALL)
        await asyncio.sleep(max(self._next_call - now, 0))


def _group(messages: Iterable[QuotedMessage]) -> dict[str, list[QuotedMessage]]:
    groups = defaultdict(list)
    for message in messages:
        if message.replies:
            groups[f"thread-{message.id}"].append(message)
        elif not message.by_ponder:
            groups[f"{_time(message):%Y-%m-%d}"].append(message)
    return groups


def _stamp(info: ChannelInfo, messages: Sequence[QuotedMessage]) -> str:
    first, period = messages[0], 0
    if first.replies:
        if (days := (time.time() - (first.sent_at or 0)) / DAY) < 1:
            return ""
        period = int(math.log(days, AGE_FACTOR))
    return digest_of(f"{info.name} {first.replies} {period} {_transcript(messages)}".encode(errors="replace"))


def _transcript(messages: Iterable[QuotedMessage]) -> str:
    """Write the messages without Ponder's own, which are no evidence and may hold restricted text."""
    return paragraphs(*(_line(message) for message in messages if not message.by_ponder))


def _line(message: QuotedMessage) -> str:
    """Write one message. Its later lines are indented, so that none passes for a heading or a message."""
    text = " ".join([message.text, *(f"[File: {file.name}]" for file in message.files)]).strip()
    is_named = message.name and not message.author.startswith("app:")
    line = f"[{time_text(message.sent_at or 0)}] {message.name if is_named else message.author}: {text}"
    return "\n    ".join(line.splitlines())


def _time(message: QuotedMessage) -> datetime:
    return datetime.fromtimestamp(message.sent_at or 0, UTC)


def _explain(channel: str, error: PlatformError) -> str:
    is_absent = isinstance(error, NoSuchChannel) and not isinstance(error, HiddenChannel)
    advice = " Invite the bot to it." if is_absent else ""
    return f"{channel} cannot be read: {str(error).rstrip('.')}.{advice}"
