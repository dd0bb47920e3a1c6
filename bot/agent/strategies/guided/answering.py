"""The stage of `guided` in which the model writes its answer."""

import re

from bot.agent import instructions
from bot.agent.state import AgentState
from bot.agent.strategies.guided.examples import ANSWERS
from bot.agent.strategies.guided.figures import correct_equations, is_exact, omitted_results
from bot.agent.strategies.guided.formats import format_answer
from bot.agent.strategies.guided.grounding import guessed_figures, guessed_names, without_mark
from bot.agent.strategies.guided.notices import (
    guess_note,
    not_found_notice,
    skipped_write_notes,
    unchecked_note,
)
from bot.agent.strategies.guided.progress import (
    MAX_CHOICES,
    choices_made,
    has_tried_to_write,
    has_written,
    is_worked_out,
    look_up_tools,
)
from bot.agent.strategies.guided.stage import Stage
from bot.agent.strategies.schema import answer_schema
from bot.core.steps import CALCULATOR, Call, Turn, fingerprint, own_call_id
from ponderbot.types import Json

CHOICE_START = re.compile(r'\{"(about|found|action)":')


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
        self._is_open = self._is_unanswered()
        if self._is_open:
            self.after_question = f"{instructions.ANSWER_UNFINISHED} {self.after_question}"

    def postprocess(self, turn: Turn, text: str) -> Turn:
        if turn.calls or turn.answer is None or CHOICE_START.match(turn.answer):
            correction = turn.correction or instructions.NO_MORE_TOOLS
            return Turn(unread=turn.unread, correction=correction, guided=True)
        answer = without_mark(turn.answer, self.state)
        admits_gap = answer != turn.answer
        guesses = [] if admits_gap else self._guesses(answer)
        final = self._with_sums_redone(answer, guesses)
        # A choice was skipped only in the hope that the computed value is all that it takes.
        is_hasty = is_worked_out(self.state) and final.calls
        if (admits_gap or guesses or is_hasty) and self._may_try_again():
            return Turn(second_try=True, guided=True)
        if not answer or (guesses and self._is_open):
            notices = not_found_notice(), *skipped_write_notes(self.state)
            return Turn(answer="\n\n".join(notices), guided=True)
        return final

    def _is_unanswered(self) -> bool:
        """Return whether the model only looked things up, and did not come to an answer that way."""
        if all(step.tool == CALCULATOR for step in self.steps) or is_exact(self.steps[-1]):
            return False
        if has_written(self.state):
            return False
        return not (choices_made(self.state)[-1].answered and any(step.ok for step in self.steps))

    def _guesses(self, answer: str) -> list[str]:
        """Return what the answer adds to the results. A name counts only if they left the question open."""
        names = guessed_names(answer, self.state) if self._is_open and self.language == "English" else []
        return [*names, *guessed_figures(answer, self.state)] if self.steps else []

    def _may_try_again(self) -> bool:
        """Return whether the answer may lead back to the tools: once in a run, and never after a write."""
        if any(turn.second_try for turn in self.state.turns) or has_tried_to_write(self.state):
            return False
        return bool(look_up_tools(self.state, self.tools)) and len(choices_made(self.state)) + 1 < MAX_CHOICES

    def _with_sums_redone(self, answer: str, guesses: list[str]) -> Turn:
        """Return the answer with a call for each of its sums, and with notes on what it leaves unsaid."""
        steps, question, sums = self.steps, self.state.agent_input.question, list[str]()
        if CALCULATOR in self.state.tools_by_name:
            answer, sums = correct_equations(answer, " ".join([question, *(it.result for it in steps)]))
        made = {fingerprint(step) for step in steps}
        calls = (
            Call(id=own_call_id(number), tool=CALCULATOR, arguments={"expression": expression})
            for number, expression in enumerate(dict.fromkeys(sums), len(self.state.steps))
        )
        notes = [] if sums else omitted_results(answer, question, steps[-1:])
        notes += [guess_note(guesses)] if guesses and not notes else []
        notes += skipped_write_notes(self.state)
        last_tries = {step.tool: step for step in steps if not (sums and step.tool == CALCULATOR)}
        if not all(step.ok for step in last_tries.values()):
            notes.append(unchecked_note(steps))
        new = tuple(call for call in calls if fingerprint(call) not in made)
        return Turn(answer="\n\n".join([answer, *notes]), calls=new, guided=True)


class HeldAnswerStage(AnswerStage):
    """Asks again after a reply that was no answer, with a schema that leaves no room for another call."""

    text_is_answer = False

    def __init__(self, state: AgentState) -> None:
        super().__init__(state)
        self.visible_turns = []

    def schema(self) -> Json:
        return answer_schema()
