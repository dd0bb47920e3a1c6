"""The composition root: the shared parts, the features on top of them, their tools, and the runner."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field

from bot.app.dispatcher import Dispatcher
from bot.app.feature_list import list_features
from bot.app.parts import Parts
from bot.app.runner import Runner
from bot.app.toolset import Toolset
from bot.features.tool_search.feature import search_tool_for
from ponderbot.definition import Tool


@dataclass(eq=False, repr=False)
class App(Parts):
    """All that a process builds from its settings. A reload replaces it, and no feature gets it."""

    toolset: Toolset = field(default_factory=Toolset)
    adapt: Callable[[Tool], Tool] = lambda tool: tool

    def __post_init__(self) -> None:
        super().__post_init__()
        self.features.all += list_features(self)
        self._set_tools()
        self.toolset.on_change = self._set_tools
        self.runner = self._build_runner()

    def _set_tools(self) -> None:
        """Put together the features' tools that the settings switch on, and the toolset's."""
        listed, toolset, adapt = self.features.all, self.toolset, self.adapt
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
