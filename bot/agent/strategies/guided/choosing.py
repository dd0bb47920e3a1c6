"""The stages of `guided` in which the model chooses one call, or none."""

from bot.agent import instructions
from bot.agent.quoting import describe_call, dumps
from bot.agent.state import AgentState
from bot.agent.strategies.guided.examples import FIRST_CHOICES, NEXT_CHOICES
from bot.agent.strategies.guided.figures import NUMBER
from bot.agent.strategies.guided.formats import (
    NAME,
    NO_CALL,
    NO_TOOL,
    ChoiceDetails,
    first_choice_schema,
    format_first_choice,
    format_next_choice,
    format_tool_names,
    next_choice_schema,
    one_of,
    parse_details,
)
from bot.agent.strategies.guided.grounding import guessed_figures, guessed_names
from bot.agent.strategies.guided.names import open_names
from bot.agent.strategies.guided.progress import find_leads, look_up_tools
from bot.agent.strategies.guided.review import final_turn
from bot.agent.strategies.guided.stage import Stage
from bot.agent.strategies.guided.writes import check_write
from bot.agent.strategies.text import format_signature
from bot.core.steps import CALCULATOR, Call, Turn, fingerprint
from ponderbot.types import Json

TINY_MODEL_PARAMETERS = 2_500_000_000
MAX_NAMES = 50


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

    def postprocess(self, turn: Turn, text: str) -> Turn:
        details = parse_details(text)
        if details.answer.strip():
            turn = self._check_answer(details)
        elif turn.calls:
            turn = self._check_call(turn.calls[0])
        elif turn.answer is not None or details.tool == NO_TOOL:
            turn = Turn()
        notes = {"thought": details.thought, "follow_up": details.follow_up, "language": details.language}
        return turn.model_copy(update=notes | {"guided": True})

    def _check_call(self, call: Call) -> Turn:
        """Return a turn that makes the call, unless it repeats or guesses."""
        if self._is_guessed_sum(call) or fingerprint(call) in map(fingerprint, self.state.steps):
            return Turn()
        return check_write(call, self.state) if self.state.is_write(call.tool) else Turn(calls=(call,))

    def _is_guessed_sum(self, call: Call) -> bool:
        if call.tool != CALCULATOR:
            return False
        figures = "; ".join(NUMBER.findall(dumps(call.arguments)))  # The comma in max(14,25) is no decimal.
        return bool(guessed_figures(figures, self.state))

    def _check_answer(self, details: ChoiceDetails) -> Turn:
        """Take an answer that keeps to the results. With any other, the model counts as stuck."""
        if guessed_names(details.found, self.state) or guessed_figures(details.answer, self.state):
            return Turn()
        return final_turn(details.answer.strip(), self.state)


class FirstChoiceStage(ChoiceStage):
    """Asks where to start, or whether no tool is needed."""

    def __init__(self, state: AgentState) -> None:
        super().__init__(state)
        # Unless the tools are listed with the question, a model looks for those of the examples and gives
        # up. A tiny one would always pick from such a list, so it is reminded of them earlier.
        if lists_tools := (state.model_parameters or TINY_MODEL_PARAMETERS) >= TINY_MODEL_PARAMETERS:
            self.before_notes = format_tool_names(self.tools)
        elif names := ", ".join(it.name for it in look_up_tools(state, self.tools)):
            self.acknowledgement = instructions.WILL_LOOK_UP.format(names)
        self.examples = [message for it in FIRST_CHOICES for message in format_first_choice(it, lists_tools)]
        self.after_examples += f"\n{instructions.NO_TOOL_NEEDED}"

    def schema(self) -> Json:
        return first_choice_schema([*self.tools.values()], [NO_CALL], NAME)


class NextChoiceStage(ChoiceStage):
    """Asks for the answer if the results give it, and otherwise for a follow-up question and its call."""

    def __init__(self, state: AgentState) -> None:
        super().__init__(state)
        self.examples = [message for example in NEXT_CHOICES for message in format_next_choice(example)]
        # The model reads on from what it saw last. If that were the question, it would start again.
        asked = {fingerprint(call): turn.follow_up for turn in state.turns for call in turn.calls}
        for step, finding in zip(self.steps[1:], self.findings[1:], strict=True):
            follow_up = asked[fingerprint(step)] or describe_call(step)
            self.follow_ups.append((instructions.FOLLOW_UP.format(follow_up), finding))
        del self.findings[1:]

    def schema(self) -> Json:
        return next_choice_schema([*self.tools.values()], self.language)


class SecondTryStage(FirstChoiceStage):
    """Makes the model start afresh from a name that it has not looked up.

    A model that is stuck has mostly skipped a link. It sees only the lead, or it would copy its mistake.
    """

    def __init__(self, state: AgentState) -> None:
        super().__init__(state)
        leads = find_leads(state)[-1:]
        self.findings = self.format_findings(leads)
        text = "\n".join([state.agent_input.question, *(it.result for it in leads)])
        self._names = open_names(text, self.steps)[:MAX_NAMES]

    def schema(self) -> Json:
        """Leave out a tool that has failed on one of the names. With no name, leave out each used one."""
        tried = [step for step in self.steps if any(it in self._names for it in step.arguments.values())]
        spent = {step.tool for step in (tried if self._names else self.steps)}
        tools = look_up_tools(self.state, self.tools)
        tools = [tool for tool in tools if tool.name not in spent] or tools
        return first_choice_schema(tools, [], one_of(self._names) if self._names else NAME)
