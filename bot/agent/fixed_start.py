"""Build the part of a prompt that is the same for every question."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from bot.agent.prompt import Prompt
from bot.agent.state import AgentState
from bot.agent.strategies.base import ToolCallingStrategy
from bot.core.agent_io import AgentInput
from bot.llm.wire import Request
from bot.settings.agent import AgentSettings
from ponderbot.definition import Tool
from tools.builtin.settings import FEATURE_TOOLS

NO_INPUT = AgentInput(question="", now=datetime(2000, 1, 1, tzinfo=UTC))


def steady_first(tools: Sequence[Tool]) -> list[Tool]:
    """Put the tools that come and go last, since a server reads all that follows a change again."""
    return sorted(tools, key=lambda tool: tool.name in FEATURE_TOOLS)


def fixed_start(settings: AgentSettings, kind: type[ToolCallingStrategy], state: AgentState) -> Request:
    """Return the request for an empty question with this run's tools. It begins as real ones do."""
    return _request(settings, kind, state, NO_INPUT)


def dated_start(settings: AgentSettings, kind: type[ToolCallingStrategy], state: AgentState) -> Request:
    """Return the fixed start with this run's date and situation. It too holds nobody's words."""
    given = state.agent_input
    dated = replace(NO_INPUT, now=given.now, instructions=given.instructions, situation=given.situation)
    return _request(settings, kind, state, dated)


def _request(
    settings: AgentSettings, kind: type[ToolCallingStrategy], state: AgentState, given: AgentInput
) -> Request:
    strategy = kind(replace(state, agent_input=given, entries=()))
    return strategy.request(Prompt(settings, strategy).messages())
