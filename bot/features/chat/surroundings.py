"""Read the last few messages before a mention outside a thread, so that "is this right?" has a subject."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from cachetools import TTLCache

from bot.conversations.channel_log import ChannelLog
from bot.conversations.fitting import MIN_TOKENS, clip
from bot.conversations.transcripts import thread_note, with_time
from bot.core.agent_io import Excerpt, Exchange
from bot.core.messages import QuotedMessage
from bot.core.platform import PlatformError
from bot.core.secrets import Mask
from bot.core.steps import Turn
from bot.runs.run import Run
from tools.core.text import estimate_tokens

log = logging.getLogger(__name__)

DEFAULT_MESSAGES = 5
MAX_AGE_SECONDS = 24 * 3600
TOKENS_PER_MESSAGE = 50  # This is an average. The latest messages take what they need first.
WAIT_SECONDS = 2
READS_PER_MINUTE = 25  # This is half of what Slack allows, and leaves the rest to `read_channel`.
SPARE_MESSAGES = 10  # They are read too, because some are then dropped.
ORIGIN = "the last messages in this channel before the question, which may have nothing to do with it"
UNREAD = Excerpt("a note on the last messages in this channel", "They could not be read for this question.")


@dataclass(frozen=True)
class Surroundings:
    excerpts: Sequence[Excerpt] = ()
    untrusted: bool = False


class SurroundingsReader:
    def __init__(self, channel_log: ChannelLog) -> None:
        self._log = channel_log
        self._recent_reads: TTLCache[str, None] = TTLCache(10_000, 60)

    async def read(self, run: Run, history: Sequence[Exchange], now: datetime, tokens: int) -> Surroundings:
        """Return the messages before the question. This never waits long, and never fails the question."""
        count, until = _message_count(run), _asked_at(run, history)
        if not (count and until):
            return Surroundings()
        try:
            posts = await self._fetch(run, until, count + SPARE_MESSAGES)
        except (PlatformError, TimeoutError) as error:
            log.debug("A question in %s gets no earlier messages: %r", run.message.place.channel_id, error)
            # A run that is resumed may have seen them before.
            return Surroundings([UNREAD], untrusted=bool(run.journal.last(Turn)))
        # Questions to the bot and its replies belong to other conversations, which can be reset or erased.
        posts = [it for it in posts if not (it.by_ponder or it.to_ponder or it.id == run.message.id)][-count:]
        if not posts:
            return Surroundings()
        lines = _latest_lines(posts, run.mask, now, min(tokens, count * TOKENS_PER_MESSAGE))
        from_others = any(post.author != run.message.sender for post in posts[-len(lines) :])
        return Surroundings([Excerpt(ORIGIN, "\n".join(lines))], from_others)

    async def _fetch(self, run: Run, until: float, limit: int) -> Sequence[QuotedMessage]:
        place, since = run.message.place, until - MAX_AGE_SECONDS
        if self._log.keeps(place):
            return (await self._log.read(place, since, until, limit)).messages
        if not run.platform.capabilities.reads_channels:
            return ()
        if len(self._recent_reads) >= READS_PER_MINUTE:
            raise PlatformError("too many questions in this minute")
        self._recent_reads[run.id] = None
        async with asyncio.timeout(WAIT_SECONDS):
            return (await run.platform.read_channel(place.channel_id, since, until, limit)).messages


def _message_count(run: Run) -> int:
    """Return how many messages to read. By default it is none where `read_channel` is not allowed."""
    if run.channel.context_messages is not None:
        return run.channel.context_messages
    return DEFAULT_MESSAGES if "read_channel" in run.built_in_tools else 0


def _latest_lines(posts: Sequence[QuotedMessage], mask: Mask, now: datetime, tokens: int) -> list[str]:
    """Return the lines of as many of the latest messages as fit, and at least one."""
    lines: list[str] = []
    for post in reversed(posts):
        lines.insert(0, with_time(post, clip(mask(post.text), tokens), now) + thread_note(post))
        if (tokens := tokens - estimate_tokens(lines[0])) < MIN_TOKENS:
            break
    return lines


def _asked_at(run: Run, history: Sequence[Exchange]) -> float | None:
    """Return the time of the mention that asked this or began its thread, or None if there was none."""
    message = run.message
    if message.origin != "person" or message.place.private:
        return None
    if not message.in_thread:
        return message.sent_at
    began = any(exchange.message == message.place.thread for exchange in history)
    return run.platform.time_of(message.place.thread or "") if began else None
