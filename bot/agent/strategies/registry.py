"""The strategy for each value of the `protocol` setting. One parser reads the replies of all."""

from collections.abc import Callable

from bot.agent.state import AgentState
from bot.agent.strategies.base import NativeStrategy, ToolCallingStrategy
from bot.agent.strategies.guided.first_search import next_stage_after_search
from bot.agent.strategies.guided.flow import STAGES
from bot.agent.strategies.schema import SchemaStrategy
from bot.agent.strategies.text import JsonStrategy, ReactStrategy
from bot.core.steps import Turn
from bot.settings.model import ProtocolName

# Each returns the strategy for the next turn, or the turn itself if the model should not be asked.
STRATEGIES: dict[ProtocolName, Callable[[AgentState], ToolCallingStrategy | Turn]] = {
    "native": NativeStrategy,
    "schema": SchemaStrategy,
    "guided": next_stage_after_search,
    "react": ReactStrategy,
    "json": JsonStrategy,
}
# When a server refuses a protocol, `auto` picks the next one by the cause of the refusal.
FALLBACK_PROTOCOLS: dict[tuple[ProtocolName, str], ProtocolName] = {
    ("native", "tools"): "schema",
    ("schema", "schema"): "react",
    ("schema", "request"): "react",
    ("guided", "schema"): "react",
}


def stages_of(protocol: ProtocolName) -> list[type[ToolCallingStrategy]]:
    """Return the strategies that a run goes through. Each has a prompt of its own."""
    strategy = STRATEGIES[protocol]
    return [strategy] if isinstance(strategy, type) else [*STAGES]
