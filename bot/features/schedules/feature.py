"""The parts of reminders and schedules, as the composition root registers them."""

from collections.abc import Collection
from functools import partial

from bot.access.time_zones import TimeZones
from bot.conversations.budgets import Budgets
from bot.conversations.storage import Conversations
from bot.core.findings import Check, Finding
from bot.core.i18n import phrase
from bot.features.schedules.commands import HOW_TO_REMIND, HOW_TO_SCHEDULE, ScheduleCommands
from bot.features.schedules.firing import Firings
from bot.features.schedules.planning import Planner, can_schedule
from bot.features.schedules.record import QUESTION, REMINDER
from bot.features.schedules.settling import Settler
from bot.features.schedules.storage import Schedules
from bot.features.schedules.tools import CANCEL, LIST, SCHEDULE, schedule_tools
from bot.features.schedules.watching import is_quiet
from bot.intake.admission import Intake
from bot.intake.commands import CommandTable
from bot.runs.feature import Command, Feature, PromptContext, Question
from bot.runs.run import Run

REMEDY = "Each one's owner sees it with /schedule, and can remove it and add it again."
# `/ponder remind me to call Ann on Friday` is a question.
TYPED_TIME = r"(?i:list|(?:cancel|remove|delete|resume) \d+|(?:in \d|at \d|\d|today|tomorrow|every).*)?"


def schedules_feature(
    schedules: Schedules,
    intake: Intake,
    commands: CommandTable[Command],
    time_zones: TimeZones,
    conversations: Conversations,
    budgets: Budgets,
    *,
    fires: bool,  # Only a deployment's workers fire schedules, and not the one behind a terminal.
) -> Feature:
    planner, settler = Planner(schedules, time_zones), Settler(schedules, conversations, budgets)
    typed, firings = ScheduleCommands(schedules, planner, commands), Firings(schedules, intake, commands)

    async def context(run: Run, question: Question) -> PromptContext:
        if run.message.origin != "person" or not can_schedule(run):
            return PromptContext(idle_tools=[SCHEDULE, LIST])
        if run.message.place.private:
            await settler.tell_in_person(run)
        return PromptContext()

    command = partial(Command, order="typed", places="chat")
    firing = partial(Command, order="conversation", is_task=True)
    remind = phrase("Set a reminder, or list them")
    repeat = phrase("Repeat a question or a read-only command")
    return Feature(
        commands=[
            command(
                "remind",
                remind,
                "[WHEN TEXT|cancel N]",
                details=HOW_TO_REMIND,
                slashless_arguments=TYPED_TIME,
                handler=typed.remind,
            ),
            command(
                "schedule", repeat, "[WHEN WHAT|remove N]", details=HOW_TO_SCHEDULE, handler=typed.schedule
            ),
            firing(REMINDER, handler=firings.remind),
            firing(QUESTION, uses_model=True, is_quiet=is_quiet, handler=firings.ask),
        ],
        actions={"unpause": typed.press_resume},
        tools=schedule_tools(planner),
        context=context,
        idle_tools=_idle_tools,
        after_reply=settler.settle,
        chores=[firings.fire_due] if fires else [],
        erase=schedules.erase,
        export=schedules.export,
        checks=[Check("Schedules", partial(_check, schedules), REMEDY)],
    )


async def _idle_tools(run: Run) -> Collection[str]:
    """Hide `cancel_schedule` until the list has been read, since only that gives the ids."""
    return [] if any(call.tool == LIST for call in run.journal.calls) else [CANCEL]


async def _check(schedules: Schedules) -> list[Finding]:
    usable, broken = await schedules.read()
    paused = [f"{it.owner}'s in {it.message.place.channel_id} ({it.paused})" for it in usable if it.paused]
    findings = []
    if broken:
        findings.append(Finding("Schedules", False, f"these cannot fire: {', '.join(broken)}", REMEDY))
    if paused:
        findings.append(Finding("Schedules", True, f"these are paused: {', '.join(paused)}"))
    return findings
