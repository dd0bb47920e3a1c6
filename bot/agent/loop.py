"""The agent's loop. All its state is in the journal, so any worker can resume a run."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from bot.agent import instructions
from bot.agent.closing import closing_answer, closing_state, findings_of, format_findings, limit_notice
from bot.agent.limits import RunLimits
from bot.agent.older_results import results_to_set_aside, whole_results
from bot.agent.state import AgentState, turns_since_steered
from bot.core.agent_io import (
    AgentInput,
    Journal,
    RunHooks,
    RunResult,
    ShowDraft,
    StepOutcome,
    TakeMessages,
    Toolbox,
    no_draft,
)
from bot.core.i18n import join_phrases, phrase
from bot.core.steps import NO_TURN, Call, Limit, Observation, ResultsSetAside, Turn, observations_of, turns_of
from bot.llm.errors import ModelError
from bot.settings.agent import AgentSettings

FINAL_ANSWER_SECONDS = 60  # After a limit, the answer may take this long.
UNREADABLE_REPLIES = phrase(
    "The model's replies could not be read. Try again, or try another model or PONDER_PROTOCOL."
)
IMAGES_DROPPED = phrase(
    "*The model does not take the attached images, so this answer was written without them.*"
)
KEPT_OF_A_DROPPED_TURN = {"usage", "seconds", "truncation_level", "images_dropped"}
# The question has grown, so the caller must gather its input anew and run the loop again. It is never stored.
STEERED = RunResult(status="waiting")


class Model(Protocol):
    async def turn(self, state: AgentState, show: ShowDraft, deadline: float) -> Turn:
        """Return the model's next turn, or raise ModelError."""


@dataclass(frozen=True)
class Loop:
    model: Model
    settings: AgentSettings
    agent_input: AgentInput
    toolbox: Toolbox
    journal: Journal
    hooks: RunHooks
    take_messages: TakeMessages | None = None

    async def run(self) -> RunResult:
        while True:
            turns = self._turns()
            last = turns[-1] if turns else NO_TURN
            if calls := self._pending_calls(last):
                if await self._act(calls) is StepOutcome.SUSPENDED:
                    return RunResult(status="waiting")
            elif not last.limit and await self._is_steered():
                return STEERED
            elif last.answer is not None and turns_since_steered(self.journal.entries):
                answer = (
                    join_phrases("\n\n", [last.answer, IMAGES_DROPPED])
                    if last.images_dropped
                    else last.answer
                )
                return RunResult(status="limit" if last.limit else "answered", answer=answer)
            elif limit := last.limit or self._limits.reached():
                await self.journal.append(await self._final_turn(limit, last))
            elif self._limits.has_too_many_corrections():
                return RunResult(status="failed", error=UNREADABLE_REPLIES)
            else:
                room = self.agent_input.result_tokens, self.settings.result_characters
                await self._set_aside(results_to_set_aside(self.journal.entries, *room))
                offered = await self.toolbox.offer()
                state = AgentState(self.agent_input, offered, self.journal.entries, self.toolbox.tools)
                try:
                    turn = await self._ask(state, self._limits.time_left())
                except ModelError as error:
                    return RunResult(status="failed", error=str(error))
                if self._would_act(turn) and await self._is_steered(look=True):
                    await self.journal.append(Turn(**turn.model_dump(include=KEPT_OF_A_DROPPED_TURN)))
                    return STEERED
                await self.journal.append(self._limits.enforce(turn))

    @property
    def _limits(self) -> RunLimits:
        return RunLimits(self.settings, self.journal, self.agent_input.tokens_left)

    async def _is_steered(self, *, look: bool = False) -> bool:
        """Take the asker's further messages, unless a limit would keep the model from reading them."""
        if not self.take_messages or self._limits.reached() or not await self.take_messages(look=look):
            return False
        self.hooks.draft(no_draft)
        return True

    def _would_act(self, turn: Turn) -> bool:
        """Say whether a turn does more than read. It must then have seen the whole question."""
        called = {call.tool for call in turn.calls}
        return not all(tool.is_plain_read for tool in self.toolbox.tools if tool.name in called)

    async def _ask(self, state: AgentState, seconds: float) -> Turn:
        clock = asyncio.get_running_loop().time
        async with self.hooks.model_slot():
            started = clock()
            try:
                async with asyncio.timeout(seconds):
                    turn = await self.model.turn(state, self.hooks.draft, started + seconds)
            except TimeoutError:
                self.hooks.draft(no_draft)
                turn = Turn(limit="time")
            return turn.model_copy(update={"seconds": clock() - started})

    async def _act(self, calls: Sequence[Call]) -> StepOutcome:
        seconds = max(self._limits.time_left(), 0)
        try:
            async with asyncio.timeout(seconds) as timeout:
                return await self.toolbox.run(calls)
        except TimeoutError:
            if not timeout.expired():
                raise
        for call in self._pending_calls(self._turns()[-1]):
            late = Observation(call=call.id, result=instructions.TIMED_OUT, outcome="failed", seconds=seconds)
            await self.journal.append(late)
        return StepOutcome.OBSERVED

    async def _set_aside(self, results: Sequence[tuple[Call, Observation]]) -> None:
        """Save results, and note in the journal that later prompts only name them."""
        saved = {call.id: it for call, seen in results if (it := await self.toolbox.save_result(call, seen))}
        if saved:
            await self.journal.append(ResultsSetAside(results=saved))

    async def _final_turn(self, limit: Limit, last: Turn) -> Turn:
        """Return the last turn of a run that has reached a limit."""
        findings, turn = findings_of(self.journal.entries), NO_TURN
        if self.settings.at_limit == "answer" and findings and limit != "budget":
            state = closing_state(self.agent_input, findings, last, self.settings.result_characters)
            try:
                turn = await self._ask(state, min(FINAL_ANSWER_SECONDS, self.settings.max_seconds))
            except ModelError:
                self.hooks.draft(no_draft)
        # The history has room for less than the run had, so whoever goes on needs every result in a file.
        await self._set_aside(whole_results(self.journal.entries))
        notice = limit_notice(limit, self.settings)
        answer = closing_answer(turn.answer or "", self.toolbox.tools) or format_findings(findings)
        kept = turn.model_dump(include={"reasoning", "usage", "seconds", "images_dropped"})
        can_continue = not self._limits.is_budget_spent(turn.usage.tokens)
        return Turn(
            answer=join_phrases("\n\n", [answer, notice]), limit=limit, can_continue=can_continue, **kept
        )

    def _pending_calls(self, turn: Turn) -> list[Call]:
        observed = observations_of(self.journal.entries)
        return [call for call in turn.calls if call.id not in observed]

    def _turns(self) -> list[Turn]:
        return turns_of(self.journal.entries)
