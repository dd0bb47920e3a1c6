"""The composition root: the shared parts, the features on top of them, their tools, and the runner."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager

from bot.agent.agent import Agent
from bot.app.dispatcher import Dispatcher
from bot.app.feature_list import list_features
from bot.app.parts import Parts
from bot.app.runner import Runner
from bot.app.toolset import Toolset
from bot.core.platform import Platform
from bot.features.tool_search.feature import search_tool_for
from bot.queue.engine import Queue
from bot.settings.load import Config
from ponderbot.definition import Tool


class App(Parts):
    """All that a process builds from its settings. A reload replaces it, and no feature gets it."""

    def __init__(
        self,
        config: Config,
        queue: Queue,
        platforms: Mapping[str, Platform] | None = None,
        toolset: Toolset | None = None,
        agent: Agent | None = None,
        adapt: Callable[[Tool], Tool] = lambda tool: tool,
        named_agents: Mapping[str, Agent] | None = None,
    ) -> None:
        super().__init__(config, queue, platforms or {}, agent, named_agents or {})
        self.features.all += list_features(self)
        self._adapt = adapt
        self.use_toolset(toolset or Toolset())
        self.runner = self._build_runner()

    def use_toolset(self, toolset: Toolset) -> None:
        """Use these tools from now on, in place of all earlier ones, and follow their changes."""
        self._toolset, toolset.on_change = toolset, self._set_tools
        self._set_tools()

    def _set_tools(self) -> None:
        """Put together the features' tools that the settings switch on, and the toolset's."""
        listed, toolset, adapt = self.features.all, self._toolset, self._adapt
        names, tool_tokens = self.settings.tools.enabled, self.settings.agent.tool_tokens
        enabled = [tool for feature in listed for tool in feature.tools if tool.name in names]
        enabled += [tool for feature in listed for tool in feature.standing_tools]
        enabled += search_tool_for([*enabled, *toolset.built_in, *toolset.own], tool_tokens)
        built_in = [*map(adapt, (*enabled, *toolset.built_in))]
        self.features.set_tools(built_in, [*map(adapt, toolset.own)])

    def _build_runner(self) -> Runner:
        dispatcher = Dispatcher(
            self.people,
            self.intake,
            self.queue,
            self.journals,
            self.conversations,
            self.suspensions,
            self.cancellations,
            self.gate,
        )
        return Runner(
            self.settings,
            self.mask,
            self.platforms,
            self.features,
            dispatcher,
            self.limiter,
            self.editor,
            self.cleaner,
            self.reply_index,
            self.usage,
            self.open_files,
        )

    def working(self) -> AbstractAsyncContextManager[asyncio.Task[None]]:
        """Work on the queue until the block is left."""
        self.queue.register(self.features.queue_tasks)
        drain_seconds = self.settings.limits.drain_seconds
        return self.queue.working(self.runner.run, self.features.run_chores, lambda: drain_seconds)
