"""The stage of `guided` in which the model answers in prose, since no choice came with an answer."""

import re

from bot.agent import instructions
from bot.agent.state import AgentState
from bot.agent.strategies.guided.examples import ANSWERS
from bot.agent.strategies.guided.figures import is_exact
from bot.agent.strategies.guided.formats import format_answer
from bot.agent.strategies.guided.grounding import guessed_figures, guessed_names, without_mark
from bot.agent.strategies.guided.notices import guess_notes, not_found_notice, notice_turn
from bot.agent.strategies.guided.progress import has_tried_to_write, may_lead_back
from bot.agent.strategies.guided.review import final_turn
from bot.agent.strategies.guided.stage import Stage
from bot.agent.strategies.schema import answer_schema
from bot.core.steps import Turn
from ponderbot.types import Json

CHOICE_START = re.compile(r'\{"(about|found|action)":')


class AnswerStage(Stage):
    """Asks for the answer. One that admits to a gap, or fills it with a guess, leads back to the tools."""

    answer_style = f"{instructions.GUIDED_ANSWER_STYLE} {instructions.MARK_NOT_KNOWN}"
    tool_rules = ""
    reply_format = instructions.ANSWER_FORMAT

    def __init__(self, state: AgentState) -> None:
        super().__init__(state)
        self.examples = [message for example in ANSWERS for message in format_answer(example)]
        self.after_examples = instructions.EXAMPLES_OVER
        self.after_question = instructions.ANSWER_IN.format(self.language)
        # After a look-up, a model that has the answer would have given it with its choice.
        self._is_stuck = not (all(map(is_exact, self.steps[-1:])) or has_tried_to_write(state))

    def postprocess(self, turn: Turn, text: str) -> Turn:
        if turn.answer is None or CHOICE_START.match(turn.answer):
            return Turn(unread=turn.unread, correction=instructions.NO_MORE_TOOLS, guided=True)
        answer = without_mark(turn.answer, self.state)
        guesses = self._guesses(answer)
        if (answer != turn.answer or guesses) and may_lead_back(self.state, self.tools):
            return Turn(second_try=True, guided=True)
        if not answer or (guesses and self._is_stuck):
            return notice_turn(not_found_notice(), self.state)
        return final_turn(answer, self.state, guess_notes(guesses))

    def _guesses(self, answer: str) -> list[str]:
        """Return what the answer adds to the results. Only in English do capitals mark a name."""
        names = guessed_names(answer, self.state) if self._is_stuck and self.language == "English" else []
        return [*names, *guessed_figures(answer, self.state)]


class HeldAnswerStage(AnswerStage):
    """Asks again after a reply that was no answer, with a schema that leaves no room for another call."""

    text_is_answer = False

    def __init__(self, state: AgentState) -> None:
        super().__init__(state)
        self.visible_turns = []

    def schema(self) -> Json:
        return answer_schema()
