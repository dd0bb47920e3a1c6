"""Carry out a call that has passed the gate, and record how it ended."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from functools import partial

from bot.audit.log import AuditLog
from bot.core import metrics
from bot.core.entries import ToolStarted
from bot.core.i18n import join_phrases, phrase
from bot.core.steps import Call, CallOutcome, Observation
from bot.core.wording import unknown_outcome
from bot.gate.auditing import audit_call
from bot.gate.results import keep_result
from bot.gate.suspending import Suspend
from bot.gate.tool_context import CallContext
from bot.runs.run import Run
from ponderbot.definition import Tool, ToolError
from tools.core.errors import describe_error, error_text
from tools.ops.commands import DeclaredCommand
from tools.ops.errors import OutcomeUnknown
from tools.ops.process import call_variables

log = logging.getLogger(__name__)


async def execute(audit: AuditLog, call: Call, context: CallContext) -> None:
    """Run a call whose arguments have been validated. It ends with an Observation, or suspends its run."""
    journal, tool = context.run.journal, context.tool
    # This fails unless the worker still holds the run.
    await journal.append(ToolStarted(call=call.id, write=tool.effect == "write"))
    call_variables.set(program_variables(context.run, call))
    try:
        await observe(audit, call, context, partial(tool.run, call.arguments, context))
    except Suspend as wait:
        await journal.append(
            wait.entry.model_copy(update={"round": journal.round, "call": call.id}), *wait.also
        )


async def observe(
    audit: AuditLog, call: Call, context: CallContext, work: Callable[[], Awaitable[str]]
) -> None:
    """Do the work that gives a call its result, and record that."""
    run, tool, began = context.run, context.tool, time.monotonic()
    try:
        outcome, result = await _attempt(tool, work)
    except asyncio.CancelledError:
        if tool.effect == "read":
            await audit_call(audit, run, call, "stopped")
        raise
    seconds = time.monotonic() - began
    await audit_call(audit, run, call, outcome)
    await run.journal.append(await observation_of(call, context, outcome, result, seconds))


async def observation_of(
    call: Call, context: CallContext, outcome: CallOutcome, result: str, seconds: float
) -> Observation:
    """Count a call that has ended, save what it made, and return the entry that says so."""
    metrics.TOOL_SECONDS.labels(context.tool.name, outcome).observe(seconds)
    kept = await keep_result(call, context, result)
    return Observation(
        call=call.id,
        result=kept.text,
        outcome=outcome,
        seconds=round(seconds, 3),
        untrusted=context.files.untrusted,
        role=context.files.role,
        trusted_links=context.trusted_links,
        saved=kept.file.name if kept.file else "",
        saved_file=kept.file,
        files=tuple(context.files.sent),
        sources=tuple(context.sources) if outcome == "done" else (),
        hits=tuple(context.hits) if outcome == "done" else (),
    )


def program_variables(run: Run, call: Call) -> dict[str, str]:
    """Return what a declared program is told about its call."""
    return {
        "PONDER_ASKER": run.asker.id,
        "PONDER_APPROVER": run.journal.approver_of(call.id),
        "PONDER_RUN": run.id,
    }


async def _attempt(tool: Tool, work: Callable[[], Awaitable[str]]) -> tuple[CallOutcome, str]:
    task, limit = asyncio.current_task(), asyncio.timeout(tool.seconds)
    assert task
    cancellations = task.cancelling()
    try:
        async with limit:
            return "done", await work()
    except Suspend:
        raise
    except OutcomeUnknown as error:
        return "unknown", unknown_outcome(error)
    except ToolError as error:
        return "failed", error_text(error)
    except TimeoutError as error:
        late = phrase("{tool} did not end within its time limit.", tool=tool.name)
        why = late if limit.expired() else describe_error(error)
        return ("unknown", unknown_outcome(why)) if tool.effect == "write" else ("failed", why)
    except (Exception, SystemExit, asyncio.CancelledError) as error:
        if isinstance(error, asyncio.CancelledError) and task.cancelling() > cancellations:
            raise  # The run is being stopped. Any other cancellation is the tool's own.
        log.warning("The tool %s raised an error", tool.name, exc_info=True)
        return "failed", describe_error(error)


async def abandon_call(audit: AuditLog, run: Run, call: Call) -> None:
    """End a call that will get no result. A write that was started may have happened."""
    if run.journal.last(ToolStarted, call=call.id, write=True):
        await audit_call(audit, run, call, "unknown")
        lost = phrase("{tool} was started, but its worker was lost before it ended.", tool=call.tool)
        text = unknown_outcome(join_phrases(" ", [lost, *_may_still_run(run.all_tools.get(call.tool))]))
        await run.journal.append(Observation(call=call.id, result=text, outcome="unknown"))
    else:
        await audit_call(audit, run, call, "stopped")
        await run.journal.append(
            Observation(call=call.id, result=phrase("The run ended first."), outcome="failed")
        )


def _may_still_run(tool: Tool | None) -> list[str]:
    """Return a warning that the tool's program may have outlived its worker, if it has one."""
    if not (tool and isinstance(tool.run, DeclaredCommand) and tool.run.settings.run):
        return []
    text = phrase(
        "Its program may still be running, until {seconds:g} s after its start.",
        seconds=tool.run.settings.timeout_seconds,
    )
    return [text]
