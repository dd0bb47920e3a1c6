"""Decide what a message is: a click, a command, a question, a part or an edit of one, or other talk."""

import asyncio
from dataclasses import dataclass
from weakref import WeakValueDictionary

from cachetools import FIFOCache
from redis.exceptions import OutOfMemoryError

from bot.conversations.channel_log import ChannelLog
from bot.conversations.storage import Conversations
from bot.core.joining import words_of
from bot.core.messages import Message
from bot.core.secrets import Mask
from bot.intake.bursts import Bursts
from bot.intake.commands import CLICK
from bot.intake.edits import edited_question, last_question
from bot.intake.masking import mask_message
from bot.intake.starting import REFUSED, RunStarter, lane_of, run_id
from bot.journal.questions import OpenQuestions
from bot.store.capacity import needing_room
from bot.store.connection import DAY

__all__ = ["REFUSED", "Intake", "lane_of", "run_id"]


@dataclass
class Intake(RunStarter):
    """Routes each incoming message and starts its run. Listeners reach it through a `LastingSink`."""

    conversations: Conversations
    channel_log: ChannelLog
    mask: Mask

    def __post_init__(self) -> None:
        self._bursts = Bursts(self.queue.lanes, self.journals, self.commands)
        self._questions = OpenQuestions(self.queue)
        self._arrivals: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        # Slack sends each mention twice. Redis would recognise the second as well, at more cost.
        self._admitted: FIFOCache[tuple[str, str], None] = FIFOCache(1000)

    def language(self, tag: str | None, channel_id: str = "") -> str:
        return self.settings.language(tag, channel_id)

    async def submit(self, message: Message) -> None:
        """Store a message. If Redis is full, raise OutOfMemoryError, except for a few commands."""
        # A user's tool must get what was typed. A password such as "postgres" may also name a service.
        message = mask_message(message, self.mask, keep_text=self.commands.calls_own_tool(message))
        # Listeners handle events side by side. Nothing may be awaited before this, or a burst is shuffled.
        async with self._arrivals.setdefault(message.conversation, asyncio.Lock()):
            try:
                with needing_room():
                    await self._route(message)
            except OutOfMemoryError:
                if not self.urgent_command(message):
                    raise
                await self._route(message)

    def urgent_command(self, message: Message) -> str:
        """Return the name of the message's command if a full Redis takes it all the same, or else nothing."""
        command, _ = self.commands.parse(message)
        return command if self.commands[command].works_when_full else ""

    async def _route(self, message: Message) -> None:
        identity = message.place.channel_id, message.id
        if not (message.addressed or message.edited_at):
            await self.channel_log.add(message)
        if message.click:
            await self.enqueue(message, CLICK)
        elif not self.people.may_be_allowed(message.sender):
            await self.refuse_stranger(message)
        elif message.edited_at:
            await self._admit_edit(message, message.edited_at)
        elif (message.text.strip() or message.files) and identity not in self._admitted:
            await self._admit(message)
            self._admitted[identity] = None

    async def _admit(self, message: Message) -> None:
        channel_id = message.place.channel_id
        command, arguments = self.commands.parse(message)
        is_question = self.commands[command].is_question
        run = run_id(channel_id, message.id if is_question else message.album or message.id)
        if (
            is_question
            and message.album
            and await self.queue.lanes.has_seen(run_id(channel_id, message.album))
        ):
            return  # The album's caption was a command.
        if is_question and await self._bursts.join(run, message, arguments):
            return
        is_heard = message.addressed or self.commands[command].is_heard_in_any_thread
        if is_heard or await self._is_follow_up(message):
            also = await self._bursts.start_commands(run, message) if is_question else []
            await self._start(run, message, command, arguments, also)
        else:
            await self._bursts.keep_album_item(message)

    async def _admit_edit(self, edit: Message, edited_at: float) -> None:
        """Ask the sender's last question again, or ask one that lacked its mention. Ignore any other edit."""
        command, words = self.commands.parse(edit)
        if not self.commands[command].is_question or not (edit.addressed or await self._is_follow_up(edit)):
            return
        run = run_id(edit.place.channel_id, edit.id)
        last = await last_question(self.journals, self.commands, edit)
        is_editable = last and self.commands[last.received.command].is_question
        if last and is_editable and (question := edited_question(last, edit, words)):
            await self._start(run_id(run, str(edited_at), words), question, command, words_of(question))
        elif edit.addressed and edited_at - edit.sent_at < DAY and not await self.queue.lanes.has_seen(run):
            await self._start(run, edit.model_copy(update={"sent_at": edited_at}), command, words)

    async def _is_follow_up(self, message: Message) -> bool:
        conversation = message.conversation
        if await self._questions.answerable_by(message):
            return True
        return self.settings.channel(message.place.channel_id).follow_ups and bool(
            await self.conversations.has_history(conversation) or await self.queue.lanes.head(conversation)
        )
