"""Read a thread and write it for the prompt, with a true count of what does not fit."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial

from bot.conversations.fitting import clip, share, total_tokens
from bot.conversations.history import SHOWED_OUTPUT
from bot.conversations.transcripts import with_time
from bot.core.agent_io import Excerpt, Exchange
from bot.core.i18n import _, join_phrases, nphrase, phrase
from bot.core.messages import Message, Place
from bot.core.platform import NoSuchChannel, PlatformError, Thread
from bot.core.retry import retry
from bot.core.roles import CHANNEL
from bot.runs.run import Run
from tools.core.text import estimate_tokens

log = logging.getLogger(__name__)

HOW_TO_PAGE = 'This is only part of the thread. read_channel with channel="thread" gives all of it.'
UNREAD = Excerpt(
    "a note on the thread", "It could not be read. The quoted message is all that is known of it."
)
NOT_A_MEMBER = phrase(
    "I am not in that conversation, so I could read only the message that you chose. "
    "In a channel, /invite me and try again."
)


async def read(run: Run) -> tuple[Thread, list[str]]:
    """Return the thread that a question is in or about, or a note that says why it cannot be read."""
    if run.message.about:
        return await _read_chosen(run, run.message.about)
    return await _read(run, run.message) if run.message.in_thread else (Thread(), [])


async def _read_chosen(run: Run, about: Place) -> tuple[Thread, list[str]]:
    """Read a thread that the asker chose in another place. The platform has shown that they can see it."""
    there = run.message.model_copy(update={"place": about, "in_thread": True})
    if about.channel != run.message.place.channel and not (run.journal.crashes or run.message.retries):
        with suppress(PlatformError):
            await run.platform.send_ephemeral(there, _("I will send you the summary in a direct message."))
    thread, problems = await _read(run, there)
    # Where no label can hold, as for a guest or a group DM, the thread counts as one that was forwarded.
    label = CHANNEL + about.channel_id
    if not problems and label not in run.journal.labels and await run.audience.may_see(label):
        await run.journal.inherit_labels([label])
    return thread, problems


async def _read(run: Run, message: Message) -> tuple[Thread, list[str]]:
    """Read a message's thread, and mask its secrets before anything is cut."""
    try:
        thread = await retry(lambda: run.platform.read_thread(message), tries=3)
    except PlatformError as error:
        if message.about and isinstance(error, NoSuchChannel):
            return Thread(), [NOT_A_MEMBER]
        log.warning("Could not read a thread in %s: %s", message.place.channel_id, error)
        return Thread(), [phrase("I could not read the rest of this thread: {error}", error=error)]
    masked = [post.model_copy(update={"text": run.mask(post.text)}) for post in thread.messages]
    return replace(thread, messages=masked), []


def unseen(thread: Thread, history: Sequence[Exchange], reset: str, question: Message) -> Thread:
    """Leave out the questions and replies that the history has, and all that came before a reset."""
    messages, platform = thread.messages, question.place.platform
    if reset in (ids := [post.id for post in messages]):
        alert = [root for root in messages[:1] if not root.author.startswith(f"{platform}:")]
        messages = [*alert, *(post for post in messages[ids.index(reset) + 1 :] if not post.by_ponder)]
    asked = {id_ for exchange in history for id_ in (exchange.message, *exchange.more_messages)}
    asked |= {question.id, *question.parts}
    answered = {exchange.run for exchange in history if exchange.answer != SHOWED_OUTPUT}
    kept = [
        post
        for number, post in enumerate(messages)
        if post.id not in asked and not (post.by_ponder and (number or post.run in answered))
    ]
    return replace(thread, messages=kept)


def transcript(thread: Thread, tokens: int, now: datetime, *, can_page: bool) -> tuple[str, str]:
    """Return the first message with as many of the latest as fit, and a note for the asker if any is cut."""
    messages, line = thread.messages, partial(with_time, now=now)
    texts = [post.text for post in messages]
    if len(messages) <= 3:
        texts = share(texts, tokens)
    elif total_tokens(map(line, messages, texts)) > tokens:
        texts = [clip(text, tokens // 3) for text in texts]
    first, *rest = map(line, messages, texts)
    tokens -= estimate_tokens(first)
    latest: list[str] = []
    while rest and ((tokens := tokens - estimate_tokens(rest[-1])) >= 0 or len(latest) < 2):
        latest.append(rest.pop())
    shown = [0, *range(len(rest) + 1, len(messages))]
    shortened = sum(texts[number] != messages[number].text for number in shown)

    gaps = []
    if thread.unread:
        gaps.append(
            nphrase(
                "at least {count} message left out, perhaps the latest among them",
                "at least {count} messages left out, perhaps the latest among them",
                len(rest) + thread.unread,
            )
        )
    elif left_out := len(rest) + thread.skipped:
        gaps.append(nphrase("{count} message left out", "{count} messages left out", left_out))
    text = "\n".join([first, *(f"({gap})" for gap in gaps), *reversed(latest)])
    if shortened:
        gaps.append(nphrase("{count} message shortened", "{count} messages shortened", shortened))
    listed = join_phrases("; ", gaps)
    if gaps and can_page:
        return (
            f"{text}\n({HOW_TO_PAGE})",
            phrase("This thread is long, so I began with part of it: {gaps}.", gaps=listed),
        )
    return text, phrase("This thread is too long for me to read whole: {gaps}.", gaps=listed) if gaps else ""
