"""The agent's Toolbox for one question: it offers tools, sends calls through the gate, and saves results."""

import logging
from collections.abc import Awaitable, Callable, Collection, Iterator, Sequence
from dataclasses import replace

from bot.agent.tool_menu import ToolMenu
from bot.core.agent_io import StepOutcome
from bot.core.steps import Call, Observation, SavedResult, Step, Turn
from bot.gate.gate import Gate
from bot.gate.tool_context import CallEnvironment
from bot.runs.run import Run
from ponderbot.definition import Tool, ToolError

log = logging.getLogger(__name__)
READ_FILE = "read_file"


class GatedToolbox:
    def __init__(
        self,
        gate: Gate,
        run: Run,
        environment: CallEnvironment,
        menu: ToolMenu,
        idle_tools: Callable[[], Awaitable[Collection[str]]],
    ) -> None:
        self._gate, self._run, self._environment = gate, run, environment
        self._menu, self._idle_tools = menu, idle_tools
        self.tools = run.tools

    async def offer(self) -> Sequence[Tool]:
        # A tool with nothing to work on would only lengthen the prompt and tempt a weak model.
        idle = await self._idle_tools()
        offered = [tool for tool in self._menu.offer(self._steps_by_turn()) if tool.name not in idle]
        self._environment = replace(self._environment, offered=offered)
        return offered

    async def run(self, calls: Sequence[Call]) -> StepOutcome:
        return await self._gate.run_step(self._run, self._environment, calls)

    async def save_result(self, call: Call, seen: Observation) -> SavedResult | None:
        files, size = self._run.files, len(seen.result)
        if READ_FILE in self._run.built_in_tools:
            if file := next((it for it in await files.list() if it.name == seen.saved), None):
                return SavedResult(file=file.name, characters=file.characters)
            if call.tool != READ_FILE and not seen.saved:
                try:
                    name = await files.next_name(call.tool, "txt")
                    file = await files.save(name, seen.result, role=seen.role, untrusted=seen.untrusted)
                    return SavedResult(file=file.name, characters=size)
                except ToolError as error:
                    log.warning("An older result of %s could not be saved: %s", call.tool, error)
        tool = self._run.all_tools.get(call.tool)
        return SavedResult(characters=size) if tool and tool.is_plain_read else None

    def _steps_by_turn(self) -> Iterator[list[Step]]:
        yield from ([step] for step in self._environment.earlier_steps)
        steps = iter(self._run.journal.steps)
        for turn in self._run.journal.all(Turn):
            yield [next(steps) for _ in turn.calls]
