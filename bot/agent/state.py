"""The state of a run at the moment when the model is asked."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from bot.agent.tool_search import is_search
from bot.core.agent_io import AgentInput
from bot.core.entries import Joined
from bot.core.steps import Entry, Step, Turn, steps_of, turns_of
from ponderbot.definition import Tool


def turns_since_steered(entries: Sequence[Entry]) -> list[Turn]:
    """Return the turns since the question last grew. An answer before them does not cover all of it."""
    start = max((number for number, entry in enumerate(entries) if isinstance(entry, Joined)), default=0)
    return turns_of(entries[start:])


def steered_after(entries: Sequence[Entry]) -> set[str]:
    """Return the ids of the calls whose results were the last before the question grew."""
    calls, last = set(), ""
    for entry in entries:
        if isinstance(entry, Turn) and entry.calls:
            last = entry.calls[-1].id
        elif isinstance(entry, Joined) and last:
            calls.add(last)
    return calls


@dataclass(frozen=True)
class AgentState:
    agent_input: AgentInput
    tools: Sequence[Tool]  # those that are offered
    entries: Sequence[Entry] = ()
    usable_tools: Sequence[Tool] = ()  # A call to one of these works too.
    model_parameters: int | None = None  # This is the model's size, if its server reports it.

    @cached_property
    def turns(self) -> list[Turn]:
        return turns_of(self.entries)

    @cached_property
    def steps(self) -> list[Step]:
        return steps_of(self.entries)

    @cached_property
    def tools_by_name(self) -> dict[str, Tool]:
        """Every tool that can be called, offered or not."""
        return {tool.name: tool for tool in (*self.tools, *self.usable_tools)}

    def is_search(self, name: str) -> bool:
        return name in self.tools_by_name and is_search(self.tools_by_name[name])

    def is_write(self, name: str) -> bool:
        return name in self.tools_by_name and self.tools_by_name[name].effect == "write"
