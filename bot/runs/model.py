"""The models, as all runs share them."""

from collections.abc import Mapping

from bot.agent.agent import Agent
from bot.core.i18n import phrase
from bot.core.steps import Usage
from bot.journal.view import JournalView
from bot.llm.errors import ModelError
from bot.queue.slots import ModelSlots

NO_MODEL = phrase("No model is configured, so only commands work. Whoever runs me can set PONDER_MODEL.")


class SharedModel:
    def __init__(self, agent: Agent | None, named: Mapping[str, Agent], slots: ModelSlots) -> None:
        self.agents = {**({"": agent} if agent else {}), **named}  # `[model]` has the name "".
        self.slots = slots

    @property
    def agent(self) -> Agent:
        """Raise ModelError if no model is configured. Typed commands work without one."""
        if "" not in self.agents:
            raise ModelError(NO_MODEL)
        return self.agents[""]

    def agent_of(self, journal: JournalView) -> Agent:
        """Return the model that a run's asker chose, if the settings still have it."""
        return self.agents.get(journal.model) or self.agent

    async def needs_steady_tools(self, journal: JournalView) -> bool:
        """Return whether a tool should be offered before it is of use.

        A small model mostly runs on a CPU, where a change in the list costs seconds of reading.
        """
        return await self.agent_of(journal).is_small()

    async def complete(
        self, prompt: str, rank: float, journal: JournalView | None = None
    ) -> tuple[str, Usage]:
        """Ask one question with no tools, once a slot is free. Raises ModelError."""
        async with self.slots.hold(rank):
            return await (self.agent_of(journal) if journal else self.agent).complete(prompt)
