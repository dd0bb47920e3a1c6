"""Check what a person or the model wants scheduled, and make the record of it."""

import time
from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from bot.access.time_zones import TimeZones
from bot.core.i18n import phrase
from bot.core.messages import Message
from bot.features.schedules.record import Schedule
from bot.features.schedules.storage import Schedules, add_commands
from bot.features.schedules.wording import confirmation
from bot.intake.admission import run_id
from bot.runs.run import Run
from bot.store.connection import RedisCommand
from tools.core.time_zones import zone_spellings

# One person may have this many of each. A reminder costs no call to the model.
MAX_REMINDERS, MAX_OTHERS = 100, 25
MAX_CHARACTERS = 2000  # With the other arguments, this fits a card that asks for confirmation.
NEEDS_A_CHAT = phrase(
    "A schedule needs an owner and a chat to post in: add it in a chat, under your own name."
)


@dataclass(frozen=True, kw_only=True)
class Timing:
    zone: str
    cron: str = ""
    words: str = ""
    at: float | None = None
    ends: float | None = None

    @classmethod
    def once(cls, moment: datetime) -> "Timing":
        return cls(zone=str(moment.tzinfo), at=moment.timestamp())


def can_schedule(run: Run) -> bool:
    return run.platform.capabilities.stays_connected and not run.message.anonymous


@dataclass(frozen=True)
class Planner:
    """Checks a new schedule. Its methods raise ValueError with words for the asker."""

    schedules: Schedules
    time_zones: TimeZones

    async def local_time(self, run: Run, moment: float) -> datetime:
        if not can_schedule(run):
            raise ValueError(NEEDS_A_CHAT)
        zone = await self.time_zones.of(run.asker)
        if str(zone.key).lower() not in zone_spellings():  # The machine's zone can be a file with no name.
            raise ValueError(phrase("I do not know your time zone. Set it with /timezone first."))
        return datetime.fromtimestamp(moment, ZoneInfo(zone.key))

    async def add(self, run: Run, schedule: Schedule) -> tuple[str, list[RedisCommand]]:
        """Return the confirmation, and the writes that add the schedule."""
        own = await self.schedules.of(run.asker.id)
        alike = [it for it in own if it.is_reminder == schedule.is_reminder and it.id != schedule.id]
        if len(alike) >= (limit := MAX_REMINDERS if schedule.is_reminder else MAX_OTHERS):
            full = phrase("You have {count} of these, which is the limit. /schedule lists them.", count=limit)
            raise ValueError(full)
        if not (first := schedule.next_time(time.time()) if schedule.cron else schedule.at):
            raise ValueError(phrase("That schedule never fires."))
        is_default = schedule.time_zone == (await self.time_zones.of(run.asker)).key
        is_guess = is_default and not await self.time_zones.own(run.asker)
        return confirmation(schedule, is_zone_known=not is_guess), add_commands(schedule, first)


def check_length(text: str) -> None:
    if len(text) > MAX_CHARACTERS:
        counts = {"limit": MAX_CHARACTERS, "count": len(text)}
        raise ValueError(phrase("The text may have {limit:,} characters, and has {count:,}.", **counts))


def new_schedule(
    run: Run, timing: Timing, command: str, text: str, *, arguments: str = "", until: str = ""
) -> Schedule:
    """Make the record. The same request in the same run gives the same id, so it is stored only once."""
    asked, id_ = run.message, run_id(run.id, repr(timing), command, text, until)
    # What repeats for good goes to the channel, and not into a thread that its request began.
    leaves_thread = asked.place.thread == asked.id and timing.cron and not until
    thread = None if leaves_thread else asked.place.thread
    message = Message(
        **asked.model_dump(include={"id", "sender", "mentions", "language"}),
        name=run.asker.name,
        place=asked.place.model_copy(update={"thread": thread, "reply_to": None, "handle": None}),
        conversation=f"{asked.place.channel_id}:schedule:{id_}",
        text=run.mask(text),
        sent_at=time.time(),  # Lists are in this order.
        origin="schedule",
    )
    return Schedule(
        id=id_,
        message=message,
        command=command,
        arguments=run.mask(arguments),
        cron=timing.cron,
        words=timing.words,
        time_zone=timing.zone,
        at=timing.at,
        ends=timing.ends,
        until=run.mask(until),
        labels=tuple(sorted(run.journal.labels)),
        home="" if leaves_thread else asked.conversation,
    )
