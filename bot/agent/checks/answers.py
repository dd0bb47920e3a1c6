"""The checks that a reply passes before it becomes a turn, unless its model is trusted."""

from bot.agent.checks.figures import completed, doubted, recalculated, recopied
from bot.agent.situation import Situation
from bot.agent.steps import CALCULATOR, Turn

UNCHECKED = "*I could not look that up: my tools failed, so nothing above has been checked.*"


def checked(turn: Turn, situation: Situation, *, strict: bool) -> Turn:
    """Mend what is plainly wrong. `strict` also acts on suspicion, which could cost a good model a call."""
    steps = situation.steps
    if strict and turn.answer is not None and steps and all(step.outcome == "failed" for step in steps):
        return turn.model_copy(update={"answer": f"{turn.answer}\n\n{UNCHECKED}"})
    if CALCULATOR not in situation.offered:
        return turn
    turn = recalculated(recopied(turn, steps), situation, strict)
    if not strict:
        return turn
    last_sum = [step for step in steps[-1:] if step.tool == CALCULATOR]
    return completed(doubted(turn, situation), situation.brief.question, last_sum, overrule=False)
