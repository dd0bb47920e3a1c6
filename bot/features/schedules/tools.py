"""The tools with which the model adds, lists and cancels the asker's schedules."""

import re
import time
from dataclasses import replace
from datetime import datetime

from cronsim import CronSim

from bot.core.i18n import phrase
from bot.core.steps import Turn
from bot.features.schedules.moments import parse_moment
from bot.features.schedules.planning import Planner, Timing, check_length, new_schedule
from bot.features.schedules.record import QUESTION, REMINDER, Schedule
from bot.features.schedules.storage import delete_commands
from bot.features.schedules.timetable import parse_when
from bot.features.schedules.visibility import is_listed_here, is_open
from bot.features.schedules.wording import describe
from bot.gate.tool_context import CallContext
from bot.runs.run import Run
from bot.store.connection import RedisCommand
from ponderbot.definition import EVERYONE, Tool, ToolError, tool

SCHEDULE, LIST, CANCEL = "schedule", "list_schedules", "cancel_schedule"
WATCH_CRON = "every 5 minutes"
ID_LENGTH = 6
DATE = re.compile(r"\d{4}-\d\d-\d\d")


def schedule_tools(planner: Planner) -> list[Tool]:
    @tool(effect="write", role=EVERYONE, approval="none", outside=False)
    async def schedule(
        context: CallContext, text: str, at: str = "", cron: str = "", ask: bool = False, until: str = ""
    ) -> str:
        """Post a reminder `at` a local ISO time or "in 20 minutes", or by `cron`. With `ask`, you are asked `text` then. With `until`, a condition, you check silently until it holds."""  # noqa: E501
        run, turn = context.run, context.run.journal.last(Turn)
        try:
            # A delay counts from when the call was chosen, and not from when it was confirmed.
            now = await planner.local_time(run, turn.at if turn else time.time())
            added = _planned(run, now, text.strip(), at.strip(), cron.strip(), ask, until.strip())
            note, writes = await planner.add(run, added)
        except ValueError as error:
            raise ToolError(error.args[0]) from None
        await _write(run, writes)
        return note

    async def own(run: Run) -> list[Schedule]:
        return [it for it in await planner.schedules.of(run.asker.id) if is_listed_here(run, it)]

    async def shown(context: CallContext, schedule: Schedule) -> str:
        if may_see := await is_open(context.run, schedule):
            context.restrict(*schedule.labels)
        return describe(schedule, context.run.mask, is_open=may_see)

    @tool(outside=False)
    async def list_schedules(context: CallContext) -> str:
        """List the user's reminders and schedules, to see or cancel them."""
        lines = [f"id {it.id[:ID_LENGTH]}: {await shown(context, it)}" for it in await own(context.run)]
        return "\n".join(lines) or "The asker has nothing scheduled here."

    @tool(effect="write", role=EVERYONE, approval="none", outside=False)
    async def cancel_schedule(context: CallContext, id: str) -> str:
        """Cancel a reminder or a schedule."""
        wanted = id.lower().removeprefix("id").strip()
        if not (found := [it for it in await own(context.run) if it.id[:ID_LENGTH] == wanted]):
            raise ToolError(f"The asker has nothing with that id here. {LIST} gives the ids.")
        await _write(context.run, delete_commands([found[0].id]))
        return phrase("Removed: {schedule}.", schedule=await shown(context, found[0]))

    writes = (schedule, cancel_schedule)
    return [list_schedules, *(replace(it, ops=False, result_is_shown=True, is_lasting=True) for it in writes)]


def _planned(run: Run, now: datetime, text: str, at: str, cron: str, ask: bool, until: str) -> Schedule:
    if not text:
        raise ValueError("Give the text to post or to ask.")
    check_length(text + until)
    ends = _end(until, now)
    condition = "" if ends else until
    if not (cron := cron or (WATCH_CRON if condition else "")):
        if ends or not at:
            raise ValueError("Give `at` for one time, or `cron` to repeat it.")
        timing = Timing.once(_moment(at, now))
    else:
        if (when := parse_when(cron)).rest:
            raise ValueError("`cron` takes five fields, such as 0 9 * * 1-5, and nothing else.")
        words = when.words
        if words.startswith("cron"):  # The asker did not write it, and may not be able to read it.
            explained = CronSim(when.cron, now).explain()
            words = explained[0].lower() + explained[1:]
        start, zone = _moment(at, now).timestamp() if at else None, when.time_zone or str(now.tzinfo)
        timing = Timing(zone=zone, cron=when.cron, words=words, at=start, ends=ends)
    return new_schedule(run, timing, QUESTION if ask or condition else REMINDER, text, until=condition)


def _moment(text: str, now: datetime) -> datetime:
    moment, rest = parse_moment(text, now)
    if rest:
        raise ValueError(f"{rest!r} is no part of a time. Write one like {now:%Y-%m-%dT%H:%M}.")
    return moment


def _end(until: str, now: datetime) -> float | None:
    """Return the time that `until` names, or None if it is a condition. A date includes its whole day."""
    try:
        return _moment(f"{until}T23:59" if DATE.fullmatch(until) else until, now).timestamp()
    except ValueError:
        if DATE.match(until):
            raise
        return None


async def _write(run: Run, commands: list[RedisCommand]) -> None:
    if not await run.journal.lease.write(*commands):
        raise ToolError("Nothing was changed, since everything was to be forgotten.")
