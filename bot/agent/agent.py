"""The agent as the rest of the bot sees it: the loop, over a model and its fallbacks."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from typing import TypeVar

from bot.agent.loop import Loop
from bot.agent.model_client import ModelClient
from bot.agent.parsing.reasoning import split_reasoning
from bot.agent.parsing.turns import usage_of
from bot.agent.probe import Probe
from bot.agent.state import AgentState
from bot.core.agent_io import AgentInput, Journal, RunHooks, RunResult, ShowDraft, TakeMessages, Toolbox
from bot.core.i18n import join_phrases, phrase
from bot.core.steps import Turn, Usage
from bot.llm.errors import ModelError
from bot.llm.profile import ModelProfile, ProfileCache
from bot.llm.prompt_cache import PromptCache
from bot.llm.wire import Request
from bot.settings.agent import AgentSettings
from bot.settings.model import DEFAULT_CONTEXT_TOKENS, OPENAI_URL, EndpointSettings, ModelSettings, NamedModel
from ponderbot.definition import Tool
from tools.core.phrases import replace_in
from tools.core.text import fix_surrogates

log = logging.getLogger(__name__)
T = TypeVar("T")
S = TypeVar("S", bound=EndpointSettings)
KEY_OF_VARIABLE = {
    "OPENAI_API_KEY": "api_key",
    "OPENAI_BASE_URL": "base_url",
    "PONDER_MODEL": "name",
    "PONDER_PROTOCOL": "protocol",
}
PROBE_STEPS = 3
COOLDOWN_SECONDS = 30  # For this long, a model that failed is tried after the others.


@asynccontextmanager
async def open_agent(
    model: ModelSettings,
    agent: AgentSettings,
    profiles: ProfileCache,
    prompts: PromptCache | None = None,
    table: str = "",
) -> AsyncIterator["Agent"]:
    """Open the agent. `prompts` belongs to the main model's server, and `table` names a `[models.NAME]`."""
    # These imports are late because commands that ask no model need no aiohttp.
    from bot.llm.endpoint import Endpoint
    from bot.llm.http import model_session

    chain: list[tuple[EndpointSettings, str]] = [(model, "OPENAI_API_KEY")]
    for number, fallback in enumerate(model.fallbacks, 1):
        settings = with_server(fallback, model)
        has_own_key = fallback.base_url or fallback.api_key
        chain.append((settings, f"the api_key of fallback {number}" if has_own_key else "OPENAI_API_KEY"))
    async with AsyncExitStack() as stack:
        urls = {it.base_url for it, _ in chain}
        http = {url: await stack.enter_async_context(model_session(url or OPENAI_URL)) for url in urls}
        main, *others = (Endpoint(it, http[it.base_url], profiles, key) for it, key in chain)
        clients = [ModelClient(main, agent, prompts), *(ModelClient(it, agent) for it in others)]
        yield Agent(clients, agent, table)


def open_named_agent(
    name: str, named: NamedModel, main: EndpointSettings, agent: AgentSettings, profiles: ProfileCache
) -> AbstractAsyncContextManager["Agent"]:
    settings = with_server(named, main).model_copy(update={"name": named.name or name})
    return open_agent(settings, agent, profiles, table=name)


def with_server(settings: S, main: EndpointSettings) -> S:
    """Put a model that names no server on the main one. The main key never goes to another server."""
    same_server = {"base_url": main.base_url, "api_key": settings.api_key or main.api_key}
    return settings if settings.base_url else settings.model_copy(update=same_server)


class Agent:
    def __init__(self, clients: Sequence[ModelClient], settings: AgentSettings, table: str = "") -> None:
        self._clients, self._table = clients, table
        self._settings = settings
        self._cooldown_until = dict.fromkeys(clients, 0.0)

    @property
    def model(self) -> str:
        return self._clients[0].endpoint.name

    @property
    def model_settings(self) -> EndpointSettings:
        """The main model's settings, with the server that was found or started for it."""
        return self._clients[0].endpoint.settings

    async def context_tokens(self) -> int:
        """Return the size of the main model's context window."""
        return (await self._clients[0].endpoint.info()).context_tokens or DEFAULT_CONTEXT_TOKENS

    async def is_small(self) -> bool:
        """Say whether the main model is too small to think of searching by itself."""
        return await self._clients[0].is_small()

    async def warm_up(self, given: AgentInput, offered: Sequence[Tool], usable: Sequence[Tool]) -> None:
        """Have a local model read the fixed start of the prompts that offer these tools."""
        await self._clients[0].warm_up(given, offered, usable)

    async def run(
        self,
        agent_input: AgentInput,
        toolbox: Toolbox,
        journal: Journal,
        hooks: RunHooks,
        take_messages: TakeMessages | None = None,
    ) -> RunResult:
        limits = agent_input.limits
        settings = self._settings.model_copy(update=limits) if limits else self._settings
        return await Loop(self, settings, agent_input, toolbox, journal, hooks, take_messages).run()

    async def turn(self, state: AgentState, show: ShowDraft, deadline: float) -> Turn:
        return await self._with_fallbacks(lambda it: it.turn(state, show, deadline))

    async def complete(self, prompt: str) -> tuple[str, Usage]:
        """Ask one question with no tools, or raise ModelError."""
        request = Request([{"role": "user", "content": fix_surrogates(prompt)}])
        async with self._time_limit() as deadline:
            reply = await self._with_fallbacks(lambda it: it.complete(request, deadline))
        if not (text := split_reasoning(reply.text).text):
            raise ModelError(phrase("The model's reply was empty."))
        return text, usage_of(request, reply)

    async def probe(self) -> str:
        """Test the main model afresh in a short conversation, and describe it. Raises ModelError."""
        client, probe = self._clients[0], Probe()
        await client.endpoint.update_profile(**dict(ModelProfile()))
        limits = self._settings.model_copy(update={"max_steps": PROBE_STEPS, "at_limit": "findings"})
        try:
            async with self._time_limit():
                await probe.converse(Agent([client], limits, self._table).run)
        except ModelError as error:
            raise ModelError(f"{probe.stage} failed. {error}") from None
        window = (await client.endpoint.info()).context_tokens
        return probe.report(client.endpoint.name, await client.protocol(), window)

    async def _with_fallbacks(self, attempt: Callable[[ModelClient], Awaitable[T]]) -> T:
        clock = asyncio.get_running_loop().time
        errors = {}
        now = clock()
        for client in sorted(self._clients, key=lambda it: self._cooldown_until[it] > now):
            try:
                return await attempt(client)
            except ModelError as error:
                log.warning("%s failed: %s", client.endpoint.name, error)
                errors[client] = error
                if error.cause in ("transient", "permanent"):
                    self._cooldown_until[client] = clock() + COOLDOWN_SECONDS
        combined = _combine_errors([(client.endpoint.name, errors[client]) for client in self._clients])
        text = str(combined)
        for variable, key in KEY_OF_VARIABLE.items() if self._table else ():  # They set only `[model]`.
            text = replace_in(text, variable, f"models.{self._table}.{key}")
        raise ModelError(text, combined.cause) if self._table else combined

    @asynccontextmanager
    async def _time_limit(self) -> AsyncIterator[float]:
        deadline = asyncio.get_running_loop().time() + self._settings.max_seconds
        try:
            async with asyncio.timeout_at(deadline):
                yield deadline
        except TimeoutError:
            late = phrase("The model took more than {seconds:g} seconds.", seconds=self._settings.max_seconds)
            raise ModelError(late) from None


def _combine_errors(failures: Sequence[tuple[str, ModelError]]) -> ModelError:
    """Return the main model's error, followed by each different error of its fallbacks."""
    (_, main), *others = failures
    sentences = [str(main)]
    for name, error in others:
        if str(error) != str(main):
            text = replace_in(str(error), "OPENAI_BASE_URL", phrase("its base_url"))
            text = replace_in(text, "PONDER_MODEL", phrase("its name"))
            sentences.append(phrase("The fallback {name} failed too. {error}", name=name, error=text))
    return ModelError(join_phrases("\n", sentences), main.cause)
