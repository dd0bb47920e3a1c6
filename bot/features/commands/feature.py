"""Run one tool as a person typed it, and list the tools."""

import asyncio
from dataclasses import dataclass, replace

from bot.access.time_zones import TimeZones
from bot.conversations.budgets import Budgets
from bot.conversations.history import PendingExchange
from bot.conversations.storage import Conversations
from bot.core.agent_io import Exchange, RunResult
from bot.core.i18n import _, localize, phrase
from bot.core.markdown import code, escape_markdown
from bot.core.steps import Observation, Step, Turn
from bot.core.suspensions import CallsTaken
from bot.core.wording import call_text
from bot.features.commands.listing import show_tools
from bot.gate.gate import Gate
from bot.gate.tool_context import CallEnvironment
from bot.gate.typed import parse_typed_call
from bot.intake.commands import RUN
from bot.queue.slots import ModelSlots
from bot.runs.attachments import AttachmentReader
from bot.runs.feature import Command, Feature
from bot.runs.outcome import Outcome, catch_failures
from bot.runs.progress import Progress
from bot.runs.run import Run
from tools.core.text import paragraphs, shorten, shorten_middle

ABOUT_RUN = phrase(
    "Give the arguments in order or as `name=value`, and quote them as in a shell: `/run calculator 6 * 7`. "
    "`/tools` lists the tools."
)


@dataclass(frozen=True)
class TypedCommands:
    gate: Gate
    conversations: Conversations
    attachments: AttachmentReader
    time_zones: TimeZones
    slots: ModelSlots
    budgets: Budgets

    def feature(self) -> Feature:
        about = phrase("Run one tool, with no model")
        run = Command(
            RUN,
            about,
            phrase("TOOL ARGS…"),
            "typed",
            is_task=True,
            counts_failures=False,
            details=ABOUT_RUN,
            handler=self.run,
        )
        about = phrase("List the tools that you may run")
        tools = Command("tools", about, phrase("[WORD|all]"), slashless_arguments=r"\S*", handler=show_tools)
        return Feature(commands=[run, tools])

    async def run(self, run: Run, text: str) -> Outcome | str:
        if not text:
            return paragraphs(_("Say which tool to run: `/run TOOL ARGS…`"), await show_tools(run, ""))
        message = run.message
        call, mistake = parse_typed_call(run.all_tools, text, message.words)
        if run.journal.last(CallsTaken):
            mistake = ""  # Its calls are in the journal already, and the text only shows them.
        elif mistake:  # It may quote the start of a word, in which no secret could be recognised later.
            words = [*map(run.mask, message.words)]
            mistake = parse_typed_call(run.all_tools, run.mask(text), words)[1] or run.mask(mistake)
        conversation, zone = await asyncio.gather(
            self.conversations.read(message.conversation, self.budgets.history_bytes),
            self.time_zones.of(run.asker),
        )
        attached = await self.attachments.read(run, message.files)
        if not run.journal.last(Turn):
            await run.journal.append(Turn(calls=(call,)))
        environment = CallEnvironment(
            offered=run.tools,
            time_zone=zone,
            peoples_words=[text, *message.words],
            typed=True,
            mistake=mistake,
        )
        result = await catch_failures(self._call(run, environment))
        exchange = Exchange(speaker=run.speaker, question=run.mask(f"/run {text}"), answer="")
        pending = PendingExchange(exchange, conversation.history, self.budgets)
        return Outcome(result, attached.notes(), exchange=pending)

    async def _call(self, run: Run, environment: CallEnvironment) -> RunResult:
        progress = Progress(run, self.slots)
        environment = replace(environment, report=progress.report)
        async with progress.showing():
            await self.gate.run_step(run, environment, run.journal.open_calls)
        if run.journal.open_calls or not (seen := run.journal.last(Observation)):
            return RunResult(status="waiting")
        if len(steps := run.journal.steps) > 1:
            return RunResult(status="answered", answer="\n".join(_summary(step, run) for step in steps))
        if seen.outcome == "done":
            return RunResult(status="answered", answer=seen.result)
        return RunResult(status="failed", error=seen.result)


def _summary(step: Step, run: Run) -> str:
    """Say in one line how a call of a plan ended. The trace has its whole result."""
    call = code(shorten(run.mask(call_text(step.tool, step.arguments)), 200))
    result = shorten_middle(" ".join(localize(step.result).split()), 300).replace("\n", " ")
    return f"- {'✅' if step.ok else '❌'} {call} {escape_markdown(result)}"
