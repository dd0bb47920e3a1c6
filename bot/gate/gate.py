"""The one way to a tool, for a model's call, a typed command, a schedule and an alert alike."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import cast
from zoneinfo import ZoneInfo

from bot.audit.log import AuditLog
from bot.audit.switch import WriteSwitch
from bot.core.agent_io import StepOutcome
from bot.core.entries import Continuing, ToolStarted
from bot.core.i18n import join_phrases, phrase
from bot.core.steps import Call, Observation, Turn
from bot.core.suspensions import QuestionAsked, Resumed, ToolSuspended
from bot.gate.approval import ApprovalPolicy
from bot.gate.auditing import CallRefused, audit_call, audit_or_refuse
from bot.gate.execution import abandon_call, execute, observe
from bot.gate.jobs import JobCalls
from bot.gate.proposing import propose
from bot.gate.suspending import ToolSuspensionHandler
from bot.gate.tool_context import CallContext, CallEnvironment
from bot.gate.writes import WriteGuard, step_outcome
from bot.journal.view import JournalView
from bot.runs.feature import Features
from bot.runs.run import Run
from bot.runs.spans import tool_span
from ponderbot.definition import Tool, ToolError
from ponderbot.types import Json
from tools.core.arguments import usage
from tools.core.text import fix_surrogates, shorten, suggestion
from tools.ops.commands import job_command

MAX_AT_ONCE = 16


@dataclass(frozen=True)
class Gate:
    switch: WriteSwitch
    approvals: ApprovalPolicy
    audit: AuditLog
    make_context: Callable[[Run, CallEnvironment, Tool], CallContext]
    features: Features
    jobs: JobCalls
    writes: WriteGuard

    async def run_step(self, run: Run, environment: CallEnvironment, calls: Sequence[Call]) -> StepOutcome:
        """Run plain reads side by side, and writes and whatever needs approval one after another."""
        semaphore = asyncio.Semaphore(MAX_AT_ONCE)
        ordered = [call for call in calls if _is_ordered(run, call)]
        async with asyncio.TaskGroup() as side_by_side:
            for call in calls:
                if call not in ordered:
                    side_by_side.create_task(self._run_call(run, environment, call, semaphore))
            for call in ordered:
                if await self._run_call(run, environment, call, semaphore) is StepOutcome.SUSPENDED:
                    return StepOutcome.SUSPENDED
        return StepOutcome.OBSERVED

    async def abandon(self, run: Run, call: Call) -> None:
        """End a call of a run that is over. A job that has ended still gives its result."""
        if run.journal.last(ToolStarted, call=call.id, job=True):
            environment = CallEnvironment(offered=(), time_zone=ZoneInfo("UTC"), peoples_words=(), typed=True)
            await self.jobs.collect(run, call, partial(self.make_context, run, environment))
        else:
            await abandon_call(self.audit, run, call)

    async def _run_call(
        self, run: Run, environment: CallEnvironment, call: Call, semaphore: asyncio.Semaphore
    ) -> StepOutcome:
        with tool_span(run, call):
            if suspended := run.journal.last(ToolSuspended, call=call.id):
                return await self._resume_call(run, environment, call, suspended)
            if await self.jobs.needs_no_checks(run, call):
                context_for = partial(self.make_context, run, environment)
                return await self.writes.finish(run, call, self.jobs.follow(run, call, context_for))
            if run.journal.last(ToolStarted, call=call.id, write=True):
                await abandon_call(self.audit, run, call)
                return StepOutcome.OBSERVED
            return await self._begin_call(run, environment, call, semaphore)

    async def _begin_call(
        self, run: Run, environment: CallEnvironment, call: Call, semaphore: asyncio.Semaphore
    ) -> StepOutcome:
        """Check a call that has not started, and carry it out if it may."""
        context_for = partial(self.make_context, run, environment)
        try:
            tool = await self._permitted_tool(run, environment, call.tool)
            call = _validated(call, tool, environment.mistake)
            _refuse_repeated_write(run.journal, call, tool)
            _refuse_outdated_write(run.journal, tool)
            if run.message.is_event and tool.effect == "write":
                await propose(self.audit, run, call, tool)
            later = self._later_calls(run, environment, call)
            if not await self.approvals.is_approved(run, call, tool, environment, later):
                return StepOutcome.SUSPENDED
            if (command := job_command(tool)) and not await self.jobs.take_turn(run, call, tool, command):
                return StepOutcome.SUSPENDED
            if tool.effect == "write":
                await audit_or_refuse(self.audit, run, call, "started")
        except CallRefused as refusal:
            if refusal.reason:
                await audit_call(self.audit, run, call, "refused", reason=refusal.reason)
            text = run.mask(fix_surrogates(refusal.text))
            seen = Observation(
                call=call.id, result=text, outcome=refusal.outcome, untrusted=refusal.untrusted
            )
            await run.journal.append(seen)
            return StepOutcome.OBSERVED
        if command:
            return await self.writes.finish(run, call, self.jobs.start(run, call, command, context_for))
        async with semaphore:
            execution = execute(self.audit, call, context_for(tool))
            if tool.effect == "write":
                return await self.writes.finish(run, call, execution)
            await execution
        return step_outcome(run, call)

    async def _later_calls(
        self, run: Run, environment: CallEnvironment, call: Call
    ) -> AsyncIterator[tuple[Call, Tool]]:
        """Yield the step's calls after this one that could share its card."""
        ordered = [it for it in run.journal.open_calls if _is_ordered(run, it)]
        for later in ordered[[it.id for it in ordered].index(call.id) + 1 :]:
            with suppress(CallRefused):  # It is refused when its turn comes.
                tool = await self._permitted_tool(run, environment, later.tool)
                yield _validated(later, tool, ""), tool

    async def _resume_call(
        self, run: Run, environment: CallEnvironment, call: Call, suspended: ToolSuspended
    ) -> StepOutcome:
        """Give a call the result that it waited for. It passed the checks when it began."""
        if not (resumed := run.journal.last(Resumed, round=suspended.round)):
            return StepOutcome.SUSPENDED
        if tool := run.all_tools.get(call.tool):
            handler = cast(ToolSuspensionHandler, self.features.suspension_handler(suspended))
            context = self.make_context(run, environment, tool)
            call = call.model_copy(update={"arguments": _as_validated(tool, call.arguments)})
            work = partial(handler.result, context, suspended, resumed)
            await observe(self.audit, call, context, work)
        else:
            await abandon_call(self.audit, run, call)
        return StepOutcome.OBSERVED

    async def _permitted_tool(self, run: Run, environment: CallEnvironment, name: str) -> Tool:
        if not (tool := run.all_tools.get(name)):
            names = [tool.name for tool in environment.offered]
            listed = phrase(" The tools are: {names}.", names=", ".join(names) or phrase("none"))
            unknown = phrase("There is no tool named {name}.", name=repr(shorten(name, 100)))
            # A person may follow a suggestion without a second look, so they are offered no write.
            near = [it.name for it in environment.offered if it.effect == "read" or not environment.typed]
            raise CallRefused(join_phrases("", [unknown, suggestion(name, near) or listed]), outcome="failed")
        if name not in run.tools_here:
            text = phrase("{tool} is not available in this channel.", tool=name)
            raise CallRefused(text, "not in this channel")
        if not await self.approvals.people.still_holds(run.asker, run.message, tool.role):
            text = phrase(
                "{tool} needs the role {role}, which {person} does not hold here.",
                tool=name,
                role=tool.role,
                person=run.asker.id,
            )
            raise CallRefused(text, "role not held")
        if not run.can_call(tool):
            text = phrase("Only read-only tools run unattended, and {tool} is not one.", tool=name)
            raise CallRefused(text, "unattended")
        if tool.ops and tool.effect == "write" and (by := await self.switch.paused_by()):
            text = phrase("Writes are paused, by {person}. /resume allows them again.", person=by)
            raise CallRefused(text, "writes paused")
        return tool


def _is_ordered(run: Run, call: Call) -> bool:
    """Tell whether a call must run alone. One that became a job must, whatever the settings say now."""
    tool = run.all_tools.get(call.tool)
    return bool(run.journal.is_job(call.id) or (tool and (not tool.is_plain_read or job_command(tool))))


def _validated(call: Call, tool: Tool, mistake: str) -> Call:
    if not mistake:
        try:
            return call.model_copy(update={"arguments": tool.validate(call.arguments)})
        except ToolError as error:
            mistake = str(error)
    text = phrase(
        "Wrong arguments: {mistake}\nUsage: {usage}", mistake=shorten(mistake, 1000), usage=usage(tool)
    )
    raise CallRefused(text, "wrong arguments")


def _refuse_repeated_write(journal: JournalView, call: Call, tool: Tool) -> None:
    """Refuse a write that equals the last one, an unknown or cancelled one, or one before a Continue."""
    if tool.effect != "write":
        return
    made = journal.writes_made
    before = [step for entry in journal.all(Continuing) for step in entry.writes]
    for step in (*before, *made[-1:], *(step for step in made if step.outcome in ("unknown", "denied"))):
        if step.tool == tool.name and _as_validated(tool, step.arguments) == call.arguments:
            text = f"This very write was made already, so it is not repeated. Its outcome: {step.outcome}."
            raise CallRefused(text, "repeated write")


def _refuse_outdated_write(journal: JournalView, tool: Tool) -> None:
    """Refuse a write that follows a question or a cancelled job in one step: a person may have said no."""
    if tool.effect != "write" or not (turn := journal.last(Turn)):
        return
    if any(journal.last(QuestionAsked, call=it.id) for it in turn.calls):
        text = (
            "You chose this before you had the asker's answer, so it was not run. Call it again if it fits."
        )
        raise CallRefused(text, "chosen before an answer")
    jobs = (it for it in turn.calls if journal.is_job(it.id))
    if any(journal.last(Observation, call=it.id, outcome="denied") for it in jobs):
        text = phrase("This was not run, since a job before it was cancelled.")
        raise CallRefused(text, "an earlier job was cancelled")


def _as_validated(tool: Tool, arguments: Json) -> Json:
    try:
        return tool.validate(arguments)
    except ToolError:  # The tool has been redefined since.
        return arguments
