"""The `guided` strategy, for a model too small to run a loop: it chooses one step at a time, then answers.

Each prompt is fresh, with the question and the results so far, because such a model copies its earlier turns
if it sees them. Each stage has a fixed start, which a server reads only once.
"""

import re
from collections.abc import Iterator, Sequence

from bot.agent import instructions
from bot.agent.quoting import describe_call, describe_result
from bot.agent.state import AgentState, turns_since_steered
from bot.agent.strategies.base import Round, ToolCallingStrategy
from bot.agent.strategies.choices import (
    NO_TOOL,
    first_choice_schema,
    format_answer,
    format_call,
    format_first_choice,
    format_next_choice,
    format_tool_names,
    next_choice_schema,
    parse_details,
    without_blanks,
)
from bot.agent.strategies.figures import correct_equations, find_figures, omitted_results
from bot.agent.strategies.grounding import (
    guessed_figures,
    guessed_words,
    is_asked_for,
    is_invented,
    without_mark,
)
from bot.agent.strategies.guided_examples import ANSWERS, FIRST_CHOICES, NEXT_CHOICES
from bot.agent.strategies.notices import (
    failed_write_notice,
    not_found_notice,
    outage_notice,
    skipped_write_notes,
    unchecked_note,
    working_steps,
)
from bot.agent.strategies.schema import answer_schema
from bot.agent.strategies.text import format_signature, text_round
from bot.agent.tool_search import is_search, search_tools
from bot.core.steps import CALCULATOR, Call, Turn, fingerprint, own_call_id
from bot.llm.wire import Request
from ponderbot.definition import Tool
from ponderbot.types import Json
from tools.core.text import estimate_tokens, shorten, shorten_middle

MAX_CHOICES = 6
MAX_FAILURES = 2
LIKELY_TOOLS = 3
MIN_RESULT_CHARACTERS = 600
TINY_MODEL_PARAMETERS = 2_500_000_000
LANGUAGE = re.compile(r"[^\W\d_]{3,20}")
CHOICE_START = re.compile(r'\{"(about|found|action)":')


def next_stage(state: AgentState) -> ToolCallingStrategy | Turn:
    """Return the next stage, or a fixed answer where the model would invent one."""
    steps, choices = working_steps(state), _choices(turns_since_steered(state.entries))
    if not (notice := failed_write_notice(state)):
        has_ended = choices and not choices[-1].calls and not state.turns[-1].second_try
        if not has_ended and _has_choices_left(state):
            return NextChoiceStage(state) if steps else FirstChoiceStage(state)
        notice = outage_notice(state)
    skipped = skipped_write_notes(state)
    if notice or (skipped and not any(step.ok for step in steps)):
        return Turn(answer="\n\n".join(filter(None, [notice, *skipped])))
    return HeldAnswerStage(state) if state.turns[-1].correction else AnswerStage(state)


class Stage(ToolCallingStrategy):
    """What every stage shows the model."""

    def __init__(self, state: AgentState) -> None:
        super().__init__(state)
        if any(map(is_search, state.tools)):  # A small model seldom thinks of searching for a tool.
            likely = search_tools(state.usable_tools, state.agent_input.question)[:LIKELY_TOOLS]
            self.tools |= {it.name: it for it in likely if it.group}
        self.tool_instructions = instructions.EXAMPLES_NOTE
        self.question_label = instructions.QUESTION_LABEL
        self.findings = list(_findings(state))
        self.language = next((it.language for it in turns_since_steered(state.entries) if it.language), "")
        self.visible_turns = [turn for turn in state.turns[-1:] if turn.guided and turn.correction]

    def request(self, messages: Sequence[Json]) -> Request:
        """Ask for the likeliest words, since most of a reply is copied from the question and the results."""
        return Request(messages, schema=self.schema(), temperature=0)

    def schema(self) -> Json | None:
        return None

    def _look_ups(self) -> list[Tool]:
        """Return the tools that could find something. The answer's sums are redone in any case."""
        return [it for name, it in self.tools.items() if name != CALCULATOR and not self.state.is_write(name)]

    def _has_written(self) -> bool:
        return any(self.state.is_write(step.tool) for step in self.state.steps)

    def format_round(self, round_: Round) -> list[Json]:
        calls = (format_call(call.tool, call.arguments) for call, _ in round_.calls)
        return text_round("\n".join(calls), round_)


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
        self._correction = next((turn.correction for turn in self.visible_turns), None)
        self._is_second_try = any(turn.second_try for turn in self.visible_turns)
        if self._is_second_try:
            self.visible_turns = []  # If it saw its mistake, it would copy it.

    def postprocess(self, turn: Turn, text: str) -> Turn:
        """Keep the language that the model names at first. After results it would name theirs, or any."""
        details = parse_details(text)
        thought = f"{details.found} {details.follow_up}".strip() or turn.thought
        is_last = details.answered or turn.answer is not None or (details.tool == NO_TOOL and not turn.calls)
        if not is_last:
            turn = self._checked(turn.model_copy(update={"thought": thought, "follow_up": details.follow_up}))
        elif self._may_press_on() and is_invented(details.found, self.state):
            turn = _second_try(instructions.STILL_OPEN)
        else:
            turn = Turn(thought=thought, answered=details.answered, guided=True)
        is_named = LANGUAGE.fullmatch(details.language)
        return turn.model_copy(update={"language": details.language}) if is_named else turn

    def _checked(self, turn: Turn) -> Turn:
        """Return the turn without the calls that repeat or guess. It may be sent back instead."""
        made = {fingerprint(step) for step in self.state.steps}
        chosen = (without_blanks(call, self.state) for call in turn.calls)
        new = {fingerprint(call): call for call in chosen}
        calls = [call for key, call in new.items() if key not in made]
        was_stuck = any(earlier.correction == instructions.TRY_ANOTHER for earlier in self.state.turns)
        is_stuck = not calls and any(call.tool != CALCULATOR for call in new.values())
        may_try_another = not was_stuck and not _is_tiny(self.state) and self._untried_reads()
        if is_stuck and may_try_another and self._may_press_on():
            return _second_try(instructions.TRY_ANOTHER)
        writes = [call for call in calls if self.state.is_write(call.tool)]
        if guessed := [word for call in writes for word in guessed_words(call, self.state)]:
            if not any(earlier.doubted for earlier in self.state.turns):
                return _send_back(turn, writes[0], guessed).model_copy(update={"doubted": True})
        elif self.findings and self._may_press_on():
            for call in (call for call in calls if call.tool == CALCULATOR):
                if figures := guessed_figures(call, self.state):
                    return _send_back(turn, call, figures)
        if guessed or not all(map(self._is_intended, writes)):
            return Turn(thought=turn.thought, skipped=tuple(map(describe_call, writes)), guided=True)
        return turn.model_copy(update={"calls": tuple(calls), "guided": True})

    def _may_press_on(self) -> bool:
        """Return whether it may be asked to choose again: never twice in a row, and never after a write."""
        return not self._correction and not self._has_written()

    def _untried_reads(self) -> list[Tool]:
        return [it for it in self._look_ups() if all(step.tool != it.name for step in self.state.steps)]

    def _is_intended(self, write: Call) -> bool:
        """Return whether a write is the first choice or was asked for. A small model adds steps idly."""
        calls = (call for turn in _choices(self.state.turns) for call in turn.calls)
        if all(self.state.is_search(call.tool) for call in calls):
            return True
        return all(step.ok for step in self.state.steps) and is_asked_for(write, self.state)


class FirstChoiceStage(ChoiceStage):
    """Asks where to start, or whether no tool is needed."""

    def __init__(self, state: AgentState) -> None:
        super().__init__(state)
        # Unless the tools are listed with the question, a model looks for those of the examples and gives
        # up. A tiny one would always pick from such a list, so it is reminded of them earlier.
        if lists_tools := not _is_tiny(state):
            self.before_notes = format_tool_names(self.tools)
        elif names := ", ".join(it.name for it in self._look_ups()):
            self.acknowledgement = instructions.WILL_LOOK_UP.format(names)
        self.examples = [message for it in FIRST_CHOICES for message in format_first_choice(it, lists_tools)]
        self.after_examples += f"\n{instructions.NO_TOOL_NEEDED}"

    def schema(self) -> Json:
        """Offer the calculator only for a question with figures, or the model would ask it for facts."""
        if self._correction == instructions.LOOK_AGAIN:
            return first_choice_schema(self._look_ups(), asks_language=not self.language, may_end=False)
        has_figures = bool(find_figures(self.state.agent_input.question))
        tools = [tool for name, tool in self.tools.items() if has_figures or name != CALCULATOR]
        return first_choice_schema(tools, asks_language=not self.language, may_end=True)


class NextChoiceStage(ChoiceStage):
    """Asks whether the results answer the question, and if not, for a follow-up question and its call."""

    def __init__(self, state: AgentState) -> None:
        super().__init__(state)
        self.examples = [message for example in NEXT_CHOICES for message in format_next_choice(example)]
        if self._is_second_try:
            self.after_question = f"{self._correction} {self.after_question}"
        # The model reads on from what it saw last. If that were the question, it would start again.
        follow_ups = {fingerprint(call): turn.follow_up for turn in state.turns for call in turn.calls}
        findings, self.findings = self.findings, []
        for step, finding in zip(working_steps(state), findings, strict=True):
            if follow_up := follow_ups.get(fingerprint(step)):
                self.follow_ups.append((instructions.FOLLOW_UP.format(follow_up), finding))
            else:
                self.findings.append(finding)

    def schema(self) -> Json:
        tools = [*self.tools.values()]
        if self._correction == instructions.TRY_ANOTHER:
            tools = self._untried_reads()
        elif self._correction == instructions.LOOK_AGAIN:
            tools = self._look_ups()
        may_end = self._correction not in (instructions.STILL_OPEN, instructions.LOOK_AGAIN)
        return next_choice_schema(tools, asks_language=not self.language, may_end=may_end)


class AnswerStage(Stage):
    """Asks for the answer in prose, and redoes the sums in it."""

    answer_style = f"{instructions.GUIDED_ANSWER_STYLE} {instructions.MARK_NOT_KNOWN}"
    tool_rules = ""
    reply_format = instructions.ANSWER_FORMAT

    def __init__(self, state: AgentState) -> None:
        super().__init__(state)
        self.examples = [message for example in ANSWERS for message in format_answer(example)]
        self.after_examples = instructions.EXAMPLES_OVER
        self.after_question = instructions.ANSWER_IN.format(self.language or instructions.SAME_LANGUAGE)
        is_answered = any(turn.answered for turn in state.turns)
        was_stuck = not is_answered or any(turn.second_try for turn in state.turns)
        if was_stuck and self.findings and state.steps[-1].tool != CALCULATOR:  # It is apt to guess.
            self.after_question = f"{instructions.ANSWER_UNFINISHED} {self.after_question}"

    def postprocess(self, turn: Turn, text: str) -> Turn:
        if turn.calls or turn.answer is None or CHOICE_START.match(turn.answer):
            correction = turn.correction or instructions.NO_MORE_TOOLS
            return Turn(unread=turn.unread, correction=correction, guided=True)
        answer = without_mark(turn.answer, self.state)
        if answer != turn.answer and self._may_look_again():
            return _second_try(instructions.LOOK_AGAIN)
        steps, question, sums = working_steps(self.state), self.state.agent_input.question, list[str]()
        look_ups = [step for step in steps if step.tool != CALCULATOR]
        if not answer or (look_ups and not any(it.ok for it in steps) and is_invented(answer, self.state)):
            return Turn(answer=not_found_notice(), guided=True)
        if CALCULATOR in self.state.tools_by_name:
            answer, sums = correct_equations(answer, " ".join([question, *(it.result for it in steps)]))
        made = {fingerprint(step) for step in steps}
        calls = (
            Call(id=own_call_id(number), tool=CALCULATOR, arguments={"expression": expression})
            for number, expression in enumerate(dict.fromkeys(sums), len(self.state.steps))
        )
        notes = [] if sums else omitted_results(answer, question, steps[-1:])
        notes += skipped_write_notes(self.state)
        last_tries = {step.tool: step for step in steps if not (sums and step.tool == CALCULATOR)}
        if not all(step.ok for step in last_tries.values()):
            notes.append(unchecked_note(steps))
        new = tuple(call for call in calls if fingerprint(call) not in made)
        return Turn(answer="\n\n".join([answer, *notes]), calls=new, guided=True)

    def _may_look_again(self) -> bool:
        """Return whether an answer that admits to a gap may lead back to the tools: once in a run."""
        has_tried = any(turn.correction == instructions.LOOK_AGAIN for turn in self.state.turns)
        is_settled = has_tried or self._has_written() or skipped_write_notes(self.state)
        return not is_settled and bool(self._look_ups()) and _has_choices_left(self.state)


class HeldAnswerStage(AnswerStage):
    """Asks again after a reply that was no answer, with a schema that leaves no room for another call."""

    text_is_answer = False

    def __init__(self, state: AgentState) -> None:
        super().__init__(state)
        self.visible_turns = []

    def schema(self) -> Json:
        return answer_schema()


STAGES = FirstChoiceStage, NextChoiceStage, AnswerStage  # Each has a prompt of its own.


def _second_try(correction: str) -> Turn:
    return Turn(correction=correction, second_try=True, guided=True)


def _send_back(turn: Turn, call: Call, guessed: Sequence[str]) -> Turn:
    unread = shorten(format_call(call.tool, call.arguments), 1000)
    correction = instructions.GUESSED_VALUES.format(shorten(", ".join(guessed), 200))
    return Turn(unread=unread, correction=correction, guided=True)


def _is_tiny(state: AgentState) -> bool:
    """Return whether the model is so small that it takes any tool that it is pointed to, fit or not."""
    return (state.model_parameters or TINY_MODEL_PARAMETERS) < TINY_MODEL_PARAMETERS


def _has_choices_left(state: AgentState) -> bool:
    failures = sum(not step.ok for step in working_steps(state))
    return len(_choices(turns_since_steered(state.entries))) < MAX_CHOICES and failures < MAX_FAILURES


def _choices(turns: Sequence[Turn]) -> list[Turn]:
    return [turn for turn in turns if turn.guided and not turn.correction]


def _findings(state: AgentState) -> Iterator[str]:
    """Yield the results so far. If they are too long together, each gives up the same share."""
    steps = working_steps(state)
    share = state.agent_input.result_tokens / max(sum(estimate_tokens(step.result) for step in steps), 1)
    for step in steps:
        result = shorten_middle(step.result, max(int(len(step.result) * share), MIN_RESULT_CHARACTERS))
        note = f"\n{instructions.SAVED_AS.format(step.saved)}" if step.saved not in result else ""
        yield describe_result(step.model_copy(update={"result": result})) + note
