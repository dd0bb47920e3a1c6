"""The base class of the strategies, and the strategy that uses the API's own tool calls."""

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from bot.agent import instructions
from bot.agent.quoting import dumps
from bot.agent.state import AgentState
from bot.core.steps import Call, Turn
from bot.llm.wire import Request
from ponderbot.definition import Tool
from ponderbot.types import Json


@dataclass(frozen=True)
class Round:
    """The calls of one turn, each with its result as the model is to see it."""

    thought: str
    calls: Sequence[tuple[Call, str]]
    provider_data: Json | None = None
    question: str = ""  # empty if the round belongs to an earlier exchange
    failed: bool = False


class ToolCallingStrategy(ABC):
    """A way to offer tools to a model and to show it its earlier calls. An instance serves one turn."""

    text_is_answer: ClassVar[bool] = True  # Text is an answer unless it is clearly a call.
    answer_style: ClassVar[str] = instructions.STYLE
    tool_rules: ClassVar[str] = instructions.USING_TOOLS
    reply_format: ClassVar[str]  # It follows each correction.

    def __init__(self, state: AgentState) -> None:
        self.state = state
        self.tools = {tool.name: tool for tool in state.tools}  # those that the model is shown
        self.known_tools = state.tools_by_name  # those that its reply is read against
        self.tool_instructions = ""  # the strategy's part of the system message
        self.examples: list[Json] = []  # messages that come before the conversation
        self.after_examples = ""  # If set, it opens the conversation, followed by all else that varies.
        self.acknowledgement = instructions.UNDERSTOOD  # This is given as the model's reply to that.
        self.before_notes = ""  # If the question has no excerpts, this opens its message.
        self.question_label = ""
        self.findings: list[str] = []  # results that are put before the question
        self.follow_ups: list[tuple[str, str]] = []  # further questions after it, each with its result
        self.after_question = ""
        self.visible_turns = state.turns  # the turns of this run that the model is shown again

    def request(self, messages: Sequence[Json]) -> Request:
        return Request(messages)

    def postprocess(self, turn: Turn, text: str) -> Turn:
        """Return the turn to store for a reply's text. Only `guided` changes what the model wrote."""
        return turn

    def format_answer(self, text: str) -> str:
        return text

    @abstractmethod
    def format_round(self, round_: Round) -> list[Json]:
        """Return the messages that show the model its calls and their results."""


class NativeStrategy(ToolCallingStrategy):
    reply_format = instructions.NATIVE_FORMAT

    def __init__(self, state: AgentState) -> None:
        super().__init__(state)
        self.tool_instructions = instructions.EXPLAIN_CALLS if self.tools else ""

    def request(self, messages: Sequence[Json]) -> Request:
        return Request(messages, tools=[*map(tool_definition, self.tools.values())])

    def format_round(self, round_: Round) -> list[Json]:
        calls, results = [], []
        for call, result in round_.calls:
            # The model may have made the name up.
            name = re.sub(r"[^a-zA-Z0-9_-]", "_", call.tool)[:64] or "_"
            function = {"name": name, "arguments": dumps(call.arguments)}
            calls.append({"id": call.id, "type": "function", "function": function})
            results.append({"role": "tool", "tool_call_id": call.id, "content": result})
        provider_data = {"provider_data": round_.provider_data} if round_.provider_data else {}
        return [
            {"role": "assistant", "content": round_.thought or None, "tool_calls": calls, **provider_data},
            *results,
        ]


def tool_definition(tool: Tool) -> Json:
    parameters = tool.parameters
    if "$schema" in parameters:  # Gemini refuses it.
        parameters = {key: value for key, value in parameters.items() if key != "$schema"}
    return {"name": tool.name, "description": tool.description, "parameters": parameters}
