"""`/remind` and `/schedule`, which add, list, remove and resume, and the Resume button."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from bot.core.i18n import _, localize, phrase
from bot.core.markdown import escape_markdown
from bot.core.messages import Click
from bot.features.schedules.moments import NO_TIME, parse_moment
from bot.features.schedules.planning import (
    NEEDS_A_CHAT,
    Planner,
    Timing,
    can_schedule,
    check_length,
    new_schedule,
)
from bot.features.schedules.record import REMINDER, Schedule
from bot.features.schedules.storage import Schedules, delete_commands, is_owner
from bot.features.schedules.timetable import parse_when
from bot.features.schedules.visibility import is_listed_here, is_open
from bot.features.schedules.wording import describe
from bot.gate.typed import parse_typed_call
from bot.intake.commands import CommandSpec, CommandTable
from bot.runs.outcome import Outcome, answered
from bot.runs.run import Run
from ponderbot.definition import OPS, ToolError
from tools.core.arguments import usage
from tools.core.text import paragraphs

HOW_TO_SCHEDULE = phrase(
    "`/schedule every weekday 09:00 How is the cluster doing?` or `/schedule 0 * * * * /run disk` adds one, "
    "and `/schedule remove N` removes one."
)
HOW_TO_REMIND = phrase(
    "`/remind in 20 minutes Take the bread out` or `/remind every monday 09:00 Water the plants` adds one, "
    "and `/remind cancel N` removes one. You can also ask me in your own words."
)
ACTION = re.compile(r"(list|add|remove|delete|cancel|resume)\b\s*", re.IGNORECASE)
REPEATS = re.compile(
    r"every|each\b|hourly|daily|weekly|monthly|week(?:day|end)s|cron\b|\S*\*|\S+ \S+ \*", re.I
)
BROKEN = phrase("A schedule of yours that is damaged or has an unknown time zone, and does not fire.")

Parser = Callable[[Run, str, datetime], Schedule]


@dataclass(frozen=True)
class ScheduleCommands:
    schedules: Schedules
    planner: Planner
    commands: CommandTable[CommandSpec]

    async def schedule(self, run: Run, text: str) -> Outcome | str:
        return await self._handle(run, text, self._parse_task, localize(HOW_TO_SCHEDULE))

    async def remind(self, run: Run, text: str) -> Outcome | str:
        return await self._handle(run, text, _parse_reminder, localize(HOW_TO_REMIND))

    async def press_resume(self, run: Run, click: Click) -> str:
        schedule = await self.schedules.get(click.value)
        if not schedule or schedule.owner != run.asker.id:
            return _("You have no such schedule.")
        return await self._resume(run, schedule)

    async def _handle(self, run: Run, text: str, parse: Parser, how: str) -> Outcome | str:
        if not can_schedule(run):
            return localize(NEEDS_A_CHAT)
        found = ACTION.match(text)
        action, rest = (found[1].lower(), text[found.end() :]) if found else ("add" if text else "list", text)
        if action == "add":
            try:
                now = await self.planner.local_time(run, run.journal.received.at)
                note, writes = await self.planner.add(run, parse(run, rest, now))
            except (ValueError, ToolError) as error:
                return f"{escape_markdown(localize(str(error)))}\n\n{how}"
            return answered(escape_markdown(localize(note)), writes)
        usable, broken = await self.schedules.read(run.asker.id, run.message.place.channel)
        listed: list[Schedule | str] = [schedule for schedule in usable if is_listed_here(run, schedule)]
        listed += [id_ for id_, line in broken.items() if is_owner(run.asker.id, line)]
        numbered = {str(number): each for number, each in enumerate(listed, 1)}
        if action == "list":
            lines = "\n".join([f"{number}. {await _line(run, each)}" for number, each in numbered.items()])
            return paragraphs(lines or _("Nothing is scheduled here."), how)
        if not (chosen := numbered.get(rest.strip("#. "))):
            return _("Give the number of a schedule, as `/schedule` lists them.")
        return await self._change(run, chosen, action)

    async def _change(self, run: Run, chosen: Schedule | str, action: str) -> Outcome | str:
        if isinstance(chosen, str):
            return BROKEN if action == "resume" else answered(_("Removed."), delete_commands([chosen]))
        if chosen.owner != run.asker.id and OPS not in run.asker.roles:
            return _("Only its owner, or somebody with the role {role}, can change that schedule.", role=OPS)
        if action == "resume":
            return escape_markdown(await self._resume(run, chosen))
        return answered(
            _("Removed: {schedule}.", schedule=await _line(run, chosen)), delete_commands([chosen.id])
        )

    async def _resume(self, run: Run, schedule: Schedule) -> str:
        if not schedule.paused:
            return _("That schedule is not paused.")
        resumed = await self.schedules.resume(schedule)
        described = describe(resumed, run.mask, is_open=await is_open(run, resumed))
        return _("Resumed: {schedule}.", schedule=described)

    def _parse_task(self, run: Run, text: str, now: datetime) -> Schedule:
        try:
            timing, rest = _repeating(text, now)
        except ValueError as error:
            try:
                timing, rest = _once(text, now)
            except ValueError as other:
                raise (error if other.args[0] == NO_TIME or REPEATS.match(text) else other) from None
        if not rest:
            raise ValueError(phrase("Say what to ask or run, after the time."))
        changes = {"text": rest, "from_slash_command": False}
        command, arguments = self.commands.parse(run.message.model_copy(update=changes))
        if not (self.commands[command].is_task and arguments):
            raise ValueError(phrase("Only a question or a tool can be scheduled."))
        if not self.commands[command].uses_model:
            _check_call(run, arguments)
        return new_schedule(run, timing, command, rest, arguments=arguments)


def _parse_reminder(run: Run, text: str, now: datetime) -> Schedule:
    text = re.sub(r"(?i)^me\s+", "", text)
    timing, rest = (_repeating if REPEATS.match(text) else _once)(text, now)
    if not (rest := re.sub(r"^to\s+", "", rest)):
        raise ValueError(phrase("Say what to remind you of, after the time."))
    check_length(rest)
    return new_schedule(run, timing, REMINDER, rest)


def _repeating(text: str, now: datetime) -> tuple[Timing, str]:
    when = parse_when(text)
    return Timing(zone=when.time_zone or str(now.tzinfo), cron=when.cron, words=when.words), when.rest


def _once(text: str, now: datetime) -> tuple[Timing, str]:
    moment, rest = parse_moment(text, now)
    return Timing.once(moment), rest


def _check_call(run: Run, text: str) -> None:
    """Check the call now, so that a mistake shows at once. The gate checks again at each firing."""
    call, mistake = parse_typed_call(run.all_tools, text)
    if not (tool := next((tool for tool in run.tools if tool.name == call.tool), None)):
        raise ValueError(
            phrase("You have no tool named {tool} here; /tools lists those that you have.", tool=call.tool)
        )
    if not tool.is_plain_read:
        raise ValueError(
            phrase(
                "Only a read that needs no approval can be scheduled, and {tool} is not one.", tool=tool.name
            )
        )
    if mistake:
        raise ValueError(phrase("{mistake}\nUsage: {usage}", mistake=mistake, usage=usage(tool)))
    tool.validate(call.arguments)


async def _line(run: Run, schedule: Schedule | str) -> str:
    if isinstance(schedule, str):
        return localize(BROKEN)
    described = describe(schedule, run.mask, is_open=await is_open(run, schedule))
    return escape_markdown(_("{schedule}, for {name}", schedule=described, name=schedule.message.name))
