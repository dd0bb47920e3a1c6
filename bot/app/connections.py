"""Open what an App needs from outside: the store, the tools and the model."""

import logging
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Literal

from bot.agent.agent import Agent, open_agent, open_named_agent
from bot.app.root import App
from bot.app.stores import connect_store
from bot.app.toolset import open_toolset
from bot.app.tracing import tracing
from bot.core.platform import Platform
from bot.llm.discovery import NoModel, choose_model
from bot.local.ready import LoadingModel
from bot.queue.engine import Queue, open_private_queue, open_queue
from bot.settings.load import Config
from bot.store.connection import Store
from bot.store.profiles import StoredProfiles
from ponderbot.definition import Tool

log = logging.getLogger(__name__)
ModelUse = Literal["none", "optional", "required"]


@asynccontextmanager
async def open_app(
    config: Config,
    platforms: Mapping[str, Platform],
    model: ModelUse,
    *,
    local: LoadingModel | None = None,
    shared: bool = True,
    adapt: Callable[[Tool], Tool] = lambda tool: tool,
) -> AsyncIterator[App]:
    """Open an app. Unless it is `shared`, it has a queue of its own, and never takes a deployment's runs.

    `local` is a model on this machine, which takes the place of `[model]`. `adapt` may replace each tool.
    """
    async with tracing(config.mask), AsyncExitStack() as stack:
        toolset = await stack.enter_async_context(open_toolset(config))
        store = await stack.enter_async_context(connect_store(config.settings))
        agent, named = await _open_agents(stack, config, store, model, local)
        queue = await stack.enter_async_context(open_queue(store) if shared else open_private_queue(store))
        yield App(config, queue, platforms, agent, named, toolset, adapt)


@asynccontextmanager
async def open_app_on(
    queue: Queue,
    config: Config,
    platforms: Mapping[str, Platform],
    model: ModelUse,
    local: LoadingModel | None = None,
) -> AsyncIterator[App]:
    """Open an app on a queue that outlives it."""
    async with AsyncExitStack() as stack:
        toolset = await stack.enter_async_context(open_toolset(config))
        agent, named = await _open_agents(stack, config, queue.store, model, local)
        yield App(config, queue, platforms, agent, named, toolset)


@asynccontextmanager
async def open_stored_data(config: Config) -> AsyncIterator[App]:
    """Open an app that only reads and changes what is stored. It has no platform, tool, model or worker."""
    async with connect_store(config.settings) as store:
        yield App(config, Queue(store))


async def _open_agents(
    stack: AsyncExitStack, config: Config, store: Store, model: ModelUse, local: LoadingModel | None
) -> tuple[Agent | None, dict[str, Agent]]:
    if model == "none":
        return None, {}
    try:
        agent = await _open_agent(stack, config, store, local)
    except NoModel as error:
        if model != "optional":
            raise
        log.warning("Only commands will work. %s", error)
        agent = None
    return agent, await _open_named_agents(stack, config, store, agent)


async def _open_named_agents(
    stack: AsyncExitStack, config: Config, store: Store, main: Agent | None
) -> dict[str, Agent]:
    settings = config.settings
    shared = main.model_settings if main else settings.model, settings.agent, StoredProfiles(store)
    return {
        name: await stack.enter_async_context(open_named_agent(name, named, *shared))
        for name, named in settings.models.items()
    }


async def _open_agent(
    stack: AsyncExitStack, config: Config, store: Store, local: LoadingModel | None
) -> Agent:
    if local:
        model, prompts = await local
    else:
        model = await choose_model(config.settings.model, config.environment.get("OLLAMA_HOST"))
        prompts = None
    opening = open_agent(model, config.settings.agent, StoredProfiles(store), prompts)
    return await stack.enter_async_context(opening)
