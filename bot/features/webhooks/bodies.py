"""Keep an event's body as a file of its thread, and show it to each question that is asked there."""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from bot.conversations.fitting import clip
from bot.core.agent_io import Excerpt
from bot.core.files import StoredFile
from bot.core.messages import Message
from bot.delivery.index import ReplyIndex
from bot.features.webhooks.payloads import as_text
from bot.files.conversation import ConversationFiles
from bot.files.errors import FileGone
from bot.journal.storage import Journals
from bot.queue.lanes import Lease
from bot.runs.run import Run
from bot.store import keys
from bot.store.connection import DAY, RedisCommand, Store
from tools.core.text import estimate_tokens

FILE, SOURCE = "event.txt", "webhook"
ORIGIN = "the body of the webhook's event"
WAIT_SECONDS = 7 * DAY  # A body waits this long in Redis for its event to be posted.
MAX_TOKENS = 4000  # The prompt is sent again at each step, and the rest is in the file.


@dataclass(frozen=True)
class Bodies:
    store: Store
    open_files: Callable[[Message, Lease], ConversationFiles]
    index: ReplyIndex
    journals: Journals

    async def waiting(self, event: Message) -> str:
        return await self.store.do("GET", keys.webhook_body(event.id)) or ""

    async def save(self, run: Run, question: Message, body: str) -> bool:
        """Keep a body in the question's conversation, and return whether there was room."""
        return await self.open_files(question, run.journal.lease).save_untrusted(FILE, body, SOURCE)

    async def excerpts(self, run: Run, tokens: int) -> list[Excerpt]:
        try:
            body, is_kept = await self._read(run)
        except FileGone as error:
            return [Excerpt(f"a note on {ORIGIN}", str(error))]
        if not body:
            return []
        shown = await asyncio.to_thread(abridge, body, min(tokens, MAX_TOKENS))
        if shown == body:
            return [Excerpt(ORIGIN, body)]
        can_read = is_kept and "read_file" in run.built_in_tools
        rest = f"read_file has all of it as {FILE}" if can_read else "no tool here can read the rest"
        return [Excerpt(f"{ORIGIN}, abridged from {len(body):,} characters; {rest}", shown)]

    async def _read(self, run: Run) -> tuple[str, bool]:
        """Return the body, and whether this conversation has it as a file."""
        theirs = await self._replied_to(run)
        if theirs and (file := await _find(theirs)):
            body = await theirs.text(file)
            # The copy has no source, so that this person's later questions get only its name.
            return body, await run.files.save_untrusted(FILE, body)
        file = await _find(run.files)
        return await run.files.text(file) if file else "", True

    async def _replied_to(self, run: Run) -> ConversationFiles | None:
        """Return the files of the event that a reply answers, where there are no threads to hold both."""
        message, quoted = run.message, run.message.quoted
        if not (quoted and quoted.by_ponder) or message.in_thread or message.is_forward:
            return None
        conversation = run.platform.thread_under(message.place, quoted.id)[1]
        parent = await self.index.run_of(message.place.channel_id, quoted.id)
        if parent and (journal := await self.journals.read(parent)):
            if journal.message.origin != "webhook":
                return None
            conversation = journal.message.conversation
        return self.open_files(message.model_copy(update={"conversation": conversation}), run.journal.lease)


def keep_command(event: Message, body: str) -> RedisCommand:
    return "SET", keys.webhook_body(event.id), body, "EX", WAIT_SECONDS


def drop_command(event: Message) -> RedisCommand:
    return "UNLINK", keys.webhook_body(event.id)


def abridge(body: str, tokens: int) -> str:
    """Fit a body. Empty fields and addresses of APIs go first, since they are most of a GitHub event."""
    if estimate_tokens(body) > tokens:
        with suppress(ValueError, RecursionError):
            body = as_text(json.loads(body, object_hook=_without_noise))
    return clip(body, tokens)


def _without_noise(fields: dict[str, Any]) -> dict[str, Any]:
    return {
        name: value
        for name, value in fields.items()
        if value not in (None, "", [], {})
        and not (isinstance(value, str) and value.startswith("https://api."))
    }


async def _find(files: ConversationFiles) -> StoredFile | None:
    return next((file for file in await files.list() if file.source == SOURCE), None)
