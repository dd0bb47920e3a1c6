"""The ways of offering tools to a model. Each has its own form for calls; one reader serves all."""

from collections.abc import Callable

from bot.agent.protocols.guided.stages import next_stage
from bot.agent.protocols.native import Native
from bot.agent.protocols.schema import Schema
from bot.agent.protocols.text import JsonBlob, React
from bot.agent.situation import Situation
from bot.agent.steps import Turn
from bot.models.settings import ProtocolName

# How to ask for the next turn; or the turn itself, where the model is better not asked.
PROTOCOLS: dict[ProtocolName, Callable[[Situation], Native | Turn]] = {
    "native": Native,
    "schema": Schema,
    "guided": next_stage,
    "react": React,
    "json": JsonBlob,
}
# What `auto` goes on to when a server refuses a protocol, by the cause of the refusal.
NEXT_BEST: dict[tuple[ProtocolName, str], ProtocolName] = {
    ("native", "tools"): "schema",
    ("schema", "schema"): "react",
    ("schema", "request"): "react",
    ("guided", "schema"): "react",
}
