"""Say what a schedule does, and when. These words are Ponder's, so they are right whatever the model says."""

import time
from collections.abc import Callable
from datetime import datetime
from zoneinfo import ZoneInfo

from bot.core.i18n import ENGLISH, _, current_language, join_phrases, phrase
from bot.features.schedules.record import PauseReason, Schedule
from bot.features.schedules.rhythm import describe_cron
from tools.core.text import one_line
from tools.core.time_zones import zone_label

MAX_CHECKS = 300  # A watch that has found no news this many times is paused.
HIDDEN = phrase("(a text that may not be shown here)")
PAUSE_REASONS: dict[PauseReason, str] = {
    "undeliverable": phrase("I could not post it"),
    "closed": phrase("its text drew on something that may no longer be shown there"),
    "failed": phrase("it failed"),
    "no news": phrase("it found no news in {count} checks", count=MAX_CHECKS),
    "not allowed": phrase("its owner was not allowed to use this bot"),
}


def describe(schedule: Schedule, mask: Callable[[str], str] = str, *, is_open: bool = True) -> str:
    """Return one line of plain text. Unless `is_open`, it leaves out the words that have labels."""
    words = map(mask, (schedule.message.text, schedule.until))  # A secret may be newer than the schedule.
    text, until = (one_line(it, 200) if is_open else HIDDEN for it in words)
    what = phrase('"{text}"', text=text)
    if schedule.until:
        what = phrase('"{text}", silently until "{until}"', text=text, until=until)
    return join_phrases(", ", [what, _timing(schedule)])


def confirmation(schedule: Schedule, *, is_zone_known: bool) -> str:
    described = describe(schedule)
    if schedule.is_reminder:
        added = phrase("Reminder set: {schedule}.", schedule=described)
    elif schedule.until:
        added = phrase("Watching: {schedule}.", schedule=described)
    else:
        added = phrase("Scheduled: {schedule}.", schedule=described)
    hint = "" if is_zone_known else phrase("If that is not your time zone, set yours with /timezone.")
    return join_phrases(" ", [added, hint])


def moment_text(moment: float, zone: str) -> str:
    local = _("{moment:%a %d %b %Y, %H:%M}", moment=datetime.fromtimestamp(moment, ZoneInfo(zone)))
    return f"{local} ({zone_label(zone)})"


def _timing(schedule: Schedule) -> str:
    zone, parts = schedule.time_zone, []
    if schedule.cron:
        intricate = schedule.words if current_language.get() == ENGLISH else f"cron {schedule.cron}"
        parts.append(describe_cron(schedule.cron) or intricate)
    if schedule.ends:
        parts.append(phrase("until {time}", time=moment_text(schedule.ends, zone)))
    if not schedule.cron and schedule.at:
        parts.append(moment_text(schedule.at, zone))
    elif not schedule.paused and (moment := schedule.next_time(time.time())):
        parts.append(phrase("next {time}", time=moment_text(moment, zone)))
    if schedule.paused:
        parts.append(phrase("paused because {reason}", reason=PAUSE_REASONS[schedule.paused]))
    return join_phrases("; ", parts)
