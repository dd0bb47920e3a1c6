"""What every stage of `guided` shows the model."""

import re
from collections.abc import Sequence

from bot.agent import instructions
from bot.agent.quoting import describe_result
from bot.agent.state import AgentState, turns_since_steered
from bot.agent.strategies.base import Round, ToolCallingStrategy
from bot.agent.strategies.guided.formats import format_call
from bot.agent.strategies.guided.progress import working_steps
from bot.agent.strategies.text import text_round
from bot.agent.tool_search import is_search, search_tools
from bot.core.steps import Step
from bot.llm.wire import Request
from ponderbot.types import Json
from tools.core.text import estimate_tokens, shorten_middle

LIKELY_TOOLS = 3
MIN_RESULT_CHARACTERS = 600
LANGUAGE_NAME = re.compile(r"[^\W\d_]{3,20}")


class Stage(ToolCallingStrategy):
    def __init__(self, state: AgentState) -> None:
        super().__init__(state)
        if any(map(is_search, state.tools)):  # A small model seldom thinks of searching for a tool.
            likely = search_tools(state.usable_tools, state.agent_input.question)[:LIKELY_TOOLS]
            self.tools |= {it.name: it for it in likely if it.group}
        self.steps = working_steps(state)
        self.tool_instructions = instructions.EXAMPLES_NOTE
        self.question_label = instructions.QUESTION_LABEL
        self.findings = self.format_findings(self.steps)
        # The first language that the model named counts. After results it would name theirs, or any.
        languages = (turn.language for turn in turns_since_steered(state.entries))
        self.language = next(filter(LANGUAGE_NAME.fullmatch, languages), instructions.SAME_LANGUAGE)
        self.visible_turns = [turn for turn in state.turns[-1:] if turn.guided and turn.correction]

    def request(self, messages: Sequence[Json]) -> Request:
        """Ask for the likeliest words, since most of a reply is copied from the question and the results."""
        return Request(messages, schema=self.schema(), temperature=0)

    def schema(self) -> Json | None:
        return None

    def format_round(self, round_: Round) -> list[Json]:
        calls = (format_call(call.tool, call.arguments) for call, _ in round_.calls)
        return text_round("\n".join(calls), round_)

    def format_findings(self, steps: Sequence[Step]) -> list[str]:
        """Return the results of the steps. If they are too long together, each gives up the same share."""
        tokens = sum(estimate_tokens(step.result) for step in steps)
        share, findings = self.state.agent_input.result_tokens / max(tokens, 1), []
        for step in steps:
            result = shorten_middle(step.result, max(int(len(step.result) * share), MIN_RESULT_CHARACTERS))
            note = f"\n{instructions.SAVED_AS.format(step.saved)}" if step.saved not in result else ""
            findings.append(describe_result(step.model_copy(update={"result": result})) + note)
        return findings
