"""The stages of `guided` in which the model chooses one call, or none."""

import re

from bot.agent import instructions
from bot.agent.quoting import describe_call, dumps
from bot.agent.state import AgentState
from bot.agent.strategies.guided.examples import FIRST_CHOICES, NEXT_CHOICES
from bot.agent.strategies.guided.figures import find_figures
from bot.agent.strategies.guided.formats import (
    NO_TOOL,
    first_choice_schema,
    format_call,
    format_first_choice,
    format_next_choice,
    format_tool_names,
    next_choice_schema,
    parse_details,
    without_blanks,
)
from bot.agent.strategies.guided.grounding import guessed_figures, guessed_names, guessed_words, is_asked_for
from bot.agent.strategies.guided.names import open_names
from bot.agent.strategies.guided.progress import find_lead, look_up_tools
from bot.agent.strategies.guided.stage import Stage
from bot.agent.strategies.text import format_signature
from bot.core.steps import CALCULATOR, Call, Turn, fingerprint
from ponderbot.types import Json
from tools.core.text import shorten

TINY_MODEL_PARAMETERS = 2_500_000_000
MAX_NAMES = 50
LANGUAGE = re.compile(r"[^\W\d_]{3,20}")


class ChoiceStage(Stage):
    """Asks for the next call, held to a schema. A turn with no call ends the choosing."""

    text_is_answer = False
    answer_style = instructions.GUIDED_RULES
    reply_format = instructions.CHOICE_FORMAT

    def __init__(self, state: AgentState) -> None:
        super().__init__(state)
        signatures = map(format_signature, self.tools.values())
        self.after_examples = instructions.GUIDED_TOOLS.format("\n".join(signatures))
        self.after_question = instructions.CHOICE_FORMAT
        # A tiny model takes any tool that it is pointed to, fit or not.
        self.is_tiny = (state.model_parameters or TINY_MODEL_PARAMETERS) < TINY_MODEL_PARAMETERS

    def postprocess(self, turn: Turn, text: str) -> Turn:
        """Keep the language that the model names at first. After results it would name theirs, or any."""
        details = parse_details(text)
        thought = f"{details.found} {details.follow_up}".strip() or turn.thought
        if details.answered or turn.answer is not None or (details.tool == NO_TOOL and not turn.calls):
            answered = details.answered and not guessed_names(details.found, self.state)
            turn = Turn(thought=thought, answered=answered)
        else:
            turn = self._checked(turn.model_copy(update={"thought": thought, "follow_up": details.follow_up}))
        language = details.language if LANGUAGE.fullmatch(details.language) else ""
        return turn.model_copy(update={"language": language, "guided": True})

    def _checked(self, turn: Turn) -> Turn:
        """Return the turn without the calls that repeat or guess. A guessed write is sent back once."""
        made = {fingerprint(step) for step in self.state.steps}
        chosen = {fingerprint(it): it for it in (without_blanks(call, self.state) for call in turn.calls)}
        calls = [call for key, call in chosen.items() if key not in made and not self._is_guessed_sum(call)]
        if self.is_tiny and chosen and not calls:  # That is its way of saying that it is done.
            return Turn(thought=turn.thought, answered=True)
        writes = [call for call in calls if self.state.is_write(call.tool)]
        guessed = [word for call in writes for word in guessed_words(call, self.state)]
        if guessed and not any(earlier.doubted for earlier in self.state.turns):
            unread = shorten(format_call(writes[0].tool, writes[0].arguments), 1000)
            correction = instructions.GUESSED_VALUES.format(shorten(", ".join(guessed), 200))
            return Turn(unread=unread, correction=correction, doubted=True)
        if guessed or not all(map(self._is_intended, writes)):
            return Turn(thought=turn.thought, skipped=tuple(map(describe_call, writes)))
        return turn.model_copy(update={"calls": tuple(calls)})

    def _is_guessed_sum(self, call: Call) -> bool:
        return call.tool == CALCULATOR and bool(
            self.steps and guessed_figures(dumps(call.arguments), self.state)
        )

    def _is_intended(self, write: Call) -> bool:
        """Return whether a write is the first choice or was asked for. A small model adds steps idly."""
        calls = (call for turn in self.state.turns if turn.guided for call in turn.calls)
        if all(self.state.is_search(call.tool) for call in calls):
            return True
        return all(step.ok for step in self.state.steps) and is_asked_for(write.tool, self.state)


class FirstChoiceStage(ChoiceStage):
    """Asks where to start, or whether no tool is needed."""

    def __init__(self, state: AgentState) -> None:
        super().__init__(state)
        # Unless the tools are listed with the question, a model looks for those of the examples and gives
        # up. A tiny one would always pick from such a list, so it is reminded of them earlier.
        if lists_tools := not self.is_tiny:
            self.before_notes = format_tool_names(self.tools)
        elif names := ", ".join(it.name for it in look_up_tools(state, self.tools)):
            self.acknowledgement = instructions.WILL_LOOK_UP.format(names)
        self.examples = [message for it in FIRST_CHOICES for message in format_first_choice(it, lists_tools)]
        self.after_examples += f"\n{instructions.NO_TOOL_NEEDED}"

    def schema(self) -> Json:
        """Offer the calculator only for a question with figures, or the model would ask it for facts."""
        has_figures = bool(find_figures(self.state.agent_input.question))
        tools = [tool for name, tool in self.tools.items() if has_figures or name != CALCULATOR]
        return first_choice_schema(tools, asks_language=not self.language, may_end=True)


class NextChoiceStage(ChoiceStage):
    """Asks whether the results answer the question, and if not, for a follow-up question and its call."""

    def __init__(self, state: AgentState) -> None:
        super().__init__(state)
        self.examples = [message for example in NEXT_CHOICES for message in format_next_choice(example)]
        # The model reads on from what it saw last. If that were the question, it would start again.
        follow_ups = {fingerprint(call): turn.follow_up for turn in state.turns for call in turn.calls}
        findings, self.findings = self.findings, []
        for step, finding in zip(self.steps, findings, strict=True):
            if follow_up := follow_ups.get(fingerprint(step)):
                self.follow_ups.append((instructions.FOLLOW_UP.format(follow_up), finding))
            elif self.follow_ups:
                self.follow_ups.append((instructions.FOLLOW_UP.format(describe_call(step)), finding))
            else:
                self.findings.append(finding)

    def schema(self) -> Json:
        return next_choice_schema([*self.tools.values()], asks_language=not self.language)


class SecondTryStage(FirstChoiceStage):
    """Makes the model start afresh from a name that it has not looked up.

    A model that is stuck has mostly skipped a link. It sees only the lead, or it would copy its mistake.
    """

    def __init__(self, state: AgentState) -> None:
        super().__init__(state)
        leads = [lead] if (lead := find_lead(state)) else []
        self.findings = self.format_findings(leads)
        text = "\n".join([state.agent_input.question, *(it.result for it in leads)])
        self._names = open_names(text, self.steps)[:MAX_NAMES]

    def schema(self) -> Json:
        """Leave out a tool that has failed on one of the names. With no name, leave out each used one."""
        tried = [step for step in self.steps if any(it in self._names for it in step.arguments.values())]
        spent = tried if self._names else self.steps
        tools = look_up_tools(self.state, self.tools)
        tools = [tool for tool in tools if all(step.tool != tool.name for step in spent)] or tools
        return first_choice_schema(tools, asks_language=not self.language, may_end=False, names=self._names)
