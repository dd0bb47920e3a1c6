"""The short conversation with which `ponder doctor` tests a model."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from datetime import UTC, datetime

from bot.agent.model_client import CALL_PING, ping
from bot.core.agent_io import (
    AgentInput,
    Exchange,
    Journal,
    ReadDraft,
    RunHooks,
    RunResult,
    StepOutcome,
    Toolbox,
)
from bot.core.steps import Call, Entry, Observation, Step, steps_of, turns_of
from bot.llm.errors import ModelError
from bot.settings.model import DEFAULT_CONTEXT_TOKENS
from ponderbot.definition import Tool

QUESTION = f"{CALL_PING} Then tell me its result."
RESULT = "walnut"
FOLLOW_UP = "What was that result? Do not call the tool again."

RunAgent = Callable[[AgentInput, Toolbox, Journal, RunHooks], Awaitable[RunResult]]


class Probe:
    """Ask for a tool call, return its result and ask a follow-up. Providers refuse each in other ways.

    It is the journal, the toolbox and the hooks of those two runs.
    """

    tools = (ping,)

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.called = self.used_result = self.reasoned = False
        self._following_up = False

    @property
    def stage(self) -> str:
        if self._following_up:
            return "The follow-up question"
        return "Returning the tool's result" if steps_of(self.entries) else "The first request"

    async def converse(self, run: RunAgent) -> None:
        """Hold the conversation. If it raises ModelError, `stage` says how far it came."""
        answer = await self._ask(run, QUESTION)
        steps = steps_of(self.entries)
        self.called, self.used_result = bool(steps), RESULT in answer.lower()
        # Without a call of the model's own, a made-up one still tests whether calls may be in the history.
        steps = steps or [Step(tool=ping.name, arguments={}, result=RESULT, outcome="done")]
        self._following_up = True
        await self._ask(run, FOLLOW_UP, Exchange(question=QUESTION, steps=tuple(steps), answer=answer))

    def report(self, model: str, protocol: str, window: int | None) -> str:
        did = "calls tools" if self.called else "answers, but did not call the test tool,"
        sentences = [f"{model} {did} under the {protocol} protocol, and takes a follow-up."]
        if self.called and not self.used_result:
            sentences.append("Its answer did not repeat the tool's result.")
        if window:
            sentences.append(f"Its window is {window:,} tokens.")
        else:
            sentences.append(f"Its window is not reported, so {DEFAULT_CONTEXT_TOKENS:,} tokens are assumed.")
        sentences.append("It showed its reasoning." if self.reasoned else "It showed no reasoning.")
        return " ".join(sentences)

    async def _ask(self, run: RunAgent, question: str, *history: Exchange) -> str:
        self.entries = []
        result = await run(
            AgentInput(question=question, now=datetime.now(UTC), history=history), self, self, self
        )
        if result.error:
            raise ModelError(result.error)
        self.reasoned |= any(turn.reasoning for turn in turns_of(self.entries))
        return result.answer if result.status == "answered" else ""

    async def append(self, entry: Entry) -> None:
        self.entries.append(entry)

    async def offer(self) -> Sequence[Tool]:
        return self.tools

    async def run(self, calls: Sequence[Call]) -> StepOutcome:
        self.entries += [Observation(call=call.id, result=RESULT, outcome="done") for call in calls]
        return StepOutcome.OBSERVED

    async def save_result(self, call: Call, seen: Observation) -> None:
        """Save nothing, since the probe's one result is too short to need it."""

    def draft(self, read: ReadDraft) -> None:
        """Show nothing, since nobody watches these replies being written."""

    def model_slot(self) -> AbstractAsyncContextManager[None]:
        return nullcontext()
