"""Start a run's journal and queue it, or tell its sender which limit it is past."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from bot.access.people import NOT_ALLOWED, People
from bot.core import metrics
from bot.core.entries import Received
from bot.core.i18n import join_phrases, phrase
from bot.core.messages import Message
from bot.core.steps import stamped
from bot.intake.commands import ASK, NOTICE, CommandSpec, CommandTable, Order
from bot.intake.refusals import too_long, why_refused
from bot.journal.storage import Journals
from bot.queue.engine import REMEMBER_EVENTS_SECONDS, Queue
from bot.queue.lanes import PushResult, Quota
from bot.settings.schema import Settings
from bot.store.connection import DAY, RedisCommand

FLOOD_NOTICE_SECONDS = 10
FULL_NOTICE_SECONDS = 3600
STORE_IS_FULL = phrase(
    "My storage is full, so I cannot take messages until whoever runs me makes room. "
    "If I do not answer then, please send yours again."
)
REFUSED = " refused"  # This ends the id of a message's refusal, which is a run of its own.


def run_id(*parts: str) -> str:
    """Return an id that is the same for every delivery of one event."""
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]


def lane_of(conversation: str, order: Order, run: str = "") -> str:
    return {"conversation": conversation, "none": run}.get(order, f"{conversation} {order}")


@dataclass
class RunStarter:
    settings: Settings
    queue: Queue
    people: People
    commands: CommandTable[CommandSpec]
    journals: Journals

    async def _start(
        self, run: str, message: Message, command: str, arguments: str, also: Sequence[RedisCommand] = ()
    ) -> None:
        """Queue a run, or tell its sender which limit it is past."""
        channel_id, limits = message.place.channel_id, self.settings.limits
        if text := too_long(message.text, limits.message_characters):
            return await self._refuse(message, "too long", text, f"{channel_id} {message.id}")
        quota = self._quota(message, command)
        result = await self.enqueue(message, command, arguments, quota, also=also, run=run)
        if result != "accepted":
            why = why_refused(result, limits)
            text = phrase(
                "{why} I had to skip this one, and will skip any more for now. Please try again shortly.",
                why=why,
            )
            await self._refuse(message, result, text, f"{message.sender} {channel_id}", FLOOD_NOTICE_SECONDS)

    async def ask_again(self, message: Message, run: str, text: str) -> str:
        """Queue a question that a button stands for. Return why it was refused, or nothing."""
        result = await self.enqueue(message, ASK, text, self._quota(message, ASK), run=run)
        if result == "accepted":
            return ""
        metrics.REFUSALS.labels(result).inc()
        await self.forget_refusal(run)  # The button must work later.
        return phrase("{why} Please try again shortly.", why=why_refused(result, self.settings.limits))

    async def forget_refusal(self, event: str) -> None:
        await self.queue.lanes.forget_refusal(event)

    def _quota(self, message: Message, command: str) -> Quota | None:
        limits = self.settings.limits
        if self.commands[command].rate_limited and not self.people.is_trusted(message.sender):
            return Quota(message.sender, limits.runs_per_user_per_minute, limits.waiting_messages)
        return None

    async def refuse_stranger(self, message: Message) -> None:
        if message.addressed:
            remedy = phrase(
                "Whoever runs it can let you in by adding {person} to the allow list under [access] in "
                "ponder.toml.",
                person=message.sender,
            )
            text = join_phrases(" ", [NOT_ALLOWED, remedy])
            await self._refuse(message, "stranger", text, message.sender, 30 * DAY)

    def is_owed_a_notice(self, message: Message) -> bool:
        return message.addressed and not message.click and self.people.may_be_allowed(message.sender)

    async def say_store_is_full(self, message: Message) -> None:
        """Tell a sender now and then, since the notice itself is stored past the limit."""
        if self.is_owed_a_notice(message):
            await self._refuse(message, "store full", STORE_IS_FULL, message.sender, FULL_NOTICE_SECONDS)

    async def _refuse(
        self, message: Message, reason: str, text: str, once: str, seconds: int = REMEMBER_EVENTS_SECONDS
    ) -> None:
        metrics.REFUSALS.labels(reason).inc()
        await self.notify(message, text, (run_id(reason, once), seconds))

    async def notify(self, message: Message, text: str, once: tuple[str, int] | None = None) -> None:
        """Say why a message gets no answer, in a run that keeps nothing of what the message said."""
        content = {"text", "words", "parts", "album", "quoted", "more_quoted", "mentions", "files"}
        empty = Message(**message.model_dump(exclude=content) | {"id": message.id + REFUSED})
        await self.enqueue(empty, NOTICE, text, once=once)

    async def enqueue(
        self,
        message: Message,
        command: str,
        arguments: str = "",
        quota: Quota | None = None,
        once: tuple[str, int] | None = None,
        also: Sequence[RedisCommand] = (),
        run: str = "",
    ) -> PushResult:
        """Start a run's journal and queue it, unless the message, or the event in `once`, has been seen."""
        run = run or run_id(message.place.channel_id, message.album or message.id)
        lane = lane_of(message.conversation, self.commands.order_of(command, arguments), run)
        received = stamped(Received(message=message, lane=lane, command=command, arguments=arguments))
        start = self.journals.start_commands(run, received, listed=self.commands[command].is_task)
        event, seconds = once or (run, REMEMBER_EVENTS_SECONDS)
        return await self.queue.push(lane, run, event, [*start, *also], quota, seconds)
