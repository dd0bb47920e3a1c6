"""Get one turn from one model, and fall back to simpler requests when its server refuses one."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

from bot.agent.fixed_start import dated_start, fixed_start, steady_first
from bot.agent.parsing.draft import Draft
from bot.agent.parsing.turns import parse_turn, request_text, usage_of
from bot.agent.prompt import Prompt
from bot.agent.quoting import dumps
from bot.agent.refused_tools import RefusedTools
from bot.agent.state import AgentState
from bot.agent.strategies.base import ToolCallingStrategy, tool_definition
from bot.agent.strategies.registry import FALLBACK_PROTOCOLS, STRATEGIES, stages_of
from bot.core.agent_io import AgentInput, ShowDraft
from bot.core.i18n import phrase
from bot.core.steps import NO_TURN, Turn, Usage
from bot.llm.errors import ModelError
from bot.llm.prompt_cache import PromptCache
from bot.llm.wire import Completion, Request, ignore_deltas
from bot.settings.agent import AgentSettings
from bot.settings.model import ProtocolName
from ponderbot.definition import Tool, ToolError, tool

if TYPE_CHECKING:
    from bot.llm.endpoint import Endpoint

SMALL_MODEL_PARAMETERS = 4.5e9  # A model that is sold as 4B has up to 4.3 billion.
CALL_PING = "Call the tool named ping."
PING_TOKENS = 100  # A short question has fewer tokens than this, and more with the tool below.


@tool
def ping() -> None:
    """Answer a ping. This tool exists only to test whether tools can be called. It takes no arguments, it
    reads nothing and it changes nothing, so it is always safe to call. Its description is as long as this
    for a reason: a server reports how many tokens it gave to the model, and that count then shows whether
    the tool was among them. Call it whenever you are asked to, once, and without any other words. There is
    no need to ask for permission first, to explain the call, or to say anything about its result. If you
    can read this, then tools do reach you, and the right thing to do next is to make the call.
    """


class ModelClient:
    def __init__(
        self, endpoint: "Endpoint", settings: AgentSettings, prompts: PromptCache | None = None
    ) -> None:
        self.endpoint = endpoint
        self._prompts = prompts
        self._settings = settings
        self._auto = endpoint.settings.protocol == "auto"
        self._refused = RefusedTools()

    async def protocol(self) -> ProtocolName:
        """Return the protocol in the settings, or for `auto` the one that suits the model and its server."""
        if (chosen := self.endpoint.settings.protocol) != "auto":
            return chosen
        accepted = (await self.endpoint.profile()).accepted_protocol or "native"
        return "guided" if await self.is_small() and accepted != "react" else accepted

    async def is_small(self) -> bool:
        if self.endpoint.settings.protocol == "guided":
            return True
        parameters = (await self.endpoint.info()).parameters
        return parameters is not None and parameters < SMALL_MODEL_PARAMETERS

    async def complete(self, request: Request, deadline: float) -> Completion:
        """Send a request that is no turn of a run."""
        async with self._prompts.holding(None) if self._prompts else nullcontext():
            return await self.endpoint.complete(request, ignore_deltas, deadline)

    async def warm_up(self, given: AgentInput, offered: Sequence[Tool], usable: Sequence[Tool]) -> None:
        if not self._prompts:
            return
        protocol = await self.protocol() if offered else "native"
        parameters = (await self.endpoint.info()).parameters
        state = AgentState(given, steady_first(offered), usable_tools=usable, model_parameters=parameters)
        for kind in stages_of(protocol):
            await self._prompts.prepare(
                fixed_start(self._settings, kind, state), dated_start(self._settings, kind, state)
            )

    def _start_cached(
        self, kind: type[ToolCallingStrategy], state: AgentState
    ) -> AbstractAsyncContextManager[None]:
        if not self._prompts:
            return nullcontext()
        return self._prompts.holding(
            fixed_start(self._settings, kind, state), dated_start(self._settings, kind, state)
        )

    async def turn(self, state: AgentState, show: ShowDraft, deadline: float) -> Turn:
        preferred = await self.protocol() if state.tools else "native"
        may_switch = self._auto and state.tools and preferred == "native" and not self.endpoint.is_openai
        switched = bool(may_switch) and _keeps_making_invalid_calls(state)
        protocol: ProtocolName = "schema" if switched else preferred
        last = state.turns[-1] if state.turns else NO_TURN
        truncation_level, images_dropped, usage = last.truncation_level, last.images_dropped, Usage()
        offered, refused = steady_first(state.tools) if self._prompts else state.tools, self._refused
        parameters = (await self.endpoint.info()).parameters
        while True:
            state = replace(state, tools=refused.apply(offered), model_parameters=parameters)
            if isinstance(strategy := STRATEGIES[protocol](state), Turn):
                return strategy
            prompt = Prompt(self._settings, strategy, truncation_level, images_dropped)
            request = strategy.request(prompt.messages())
            draft = Draft(show, strategy.known_tools, strategy.text_is_answer)
            try:
                async with self._start_cached(type(strategy), state):
                    completion = await self.endpoint.complete(request, draft.restart, deadline)
                usage += usage_of(request, completion)
                if await self._may_have_lost_tools(request, completion):
                    draft.restart()
                    usage += await self._check_tools_arrive(deadline)
                break
            except ModelError as error:
                draft.restart()
                if smaller := prompt.shrink(error):
                    truncation_level, images_dropped = smaller.truncation_level, smaller.images_dropped
                elif switched and error.cause in ("schema", "request"):
                    protocol, switched = preferred, False
                elif (request.tools or request.schema) and (plainer := refused.after(error, state.tools)):
                    refused = plainer
                else:
                    protocol, refused = self._fallback_protocol(protocol, error), self._refused
        self._refused = self._refused.merged(refused, self.endpoint.name)
        is_proven = completion.calls if protocol == "native" else protocol != "guided"
        if self._auto and is_proven and not switched:
            await self.endpoint.update_profile(accepted_protocol=protocol)
        parsed = parse_turn(completion, strategy)
        turn = strategy.postprocess(parsed, completion.text)
        if turn.answer is None:
            draft.restart()
        details = {
            "reasoning": parsed.reasoning,
            "usage": usage,
            "model": self.endpoint.name,
            "truncation_level": truncation_level,
            "images_dropped": images_dropped,
        }
        return turn.model_copy(update=details)

    async def _check_tools_arrive(self, deadline: float) -> Usage:
        """Raise if the server drops `tools`, as llama.cpp does when the chat template lacks them."""
        request = Request([{"role": "user", "content": CALL_PING}], tools=[tool_definition(ping)])
        completion = await self.complete(request, deadline)
        if not completion.calls and completion.input_tokens < PING_TOKENS:
            raise ModelError(phrase("The model's server does not show it the tools."), "tools")
        await self.endpoint.update_profile(accepted_protocol="native")
        return usage_of(request, completion)

    async def _may_have_lost_tools(self, request: Request, completion: Completion) -> bool:
        """Return whether the server counted about as many tokens as the messages have without the tools."""
        if not self._auto or not request.tools or completion.calls or self.endpoint.is_openai:
            return False
        if (await self.endpoint.profile()).accepted_protocol:
            return False
        size = len(request_text(request).encode())
        return size / 8 < completion.input_tokens < (size + len(dumps(request.tools)) / 3) / 4

    def _fallback_protocol(self, protocol: ProtocolName, error: ModelError) -> ProtocolName:
        if self._auto and (protocol, error.cause) in FALLBACK_PROTOCOLS:
            return FALLBACK_PROTOCOLS[protocol, error.cause]
        if not self._auto and error.cause in ("tools", "schema"):
            raise ModelError(phrase("{error} Try {setting}=auto.", error=error, setting="PONDER_PROTOCOL"))
        raise error


def _keeps_making_invalid_calls(state: AgentState) -> bool:
    """Return whether two replies in a row were unreadable or invalid. Any model may write one."""

    def is_invalid(turn: Turn) -> bool:
        try:
            for call in turn.calls:
                state.tools_by_name[call.tool].validate(call.arguments)
        except (KeyError, ToolError):
            return True
        return bool(turn.correction)

    return any(map(all, pairwise(map(is_invalid, state.turns))))
