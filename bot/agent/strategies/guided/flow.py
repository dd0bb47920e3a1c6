"""Decides what a small model is asked next: to choose a step, or to answer.

Each prompt is fresh, with the question and the results so far, because such a model copies its earlier turns
if it sees them. Each stage has a fixed start, which a server reads only once.
"""

from bot.agent.state import AgentState
from bot.agent.strategies.base import ToolCallingStrategy
from bot.agent.strategies.guided.answering import AnswerStage, HeldAnswerStage
from bot.agent.strategies.guided.choosing import (
    ChoiceStage,
    FirstChoiceStage,
    NextChoiceStage,
    SecondTryStage,
)
from bot.agent.strategies.guided.figures import is_exact
from bot.agent.strategies.guided.notices import failed_write_notice, notice_turn, outage_notice
from bot.agent.strategies.guided.progress import (
    MAX_CHOICES,
    choices_made,
    is_at_dead_end,
    is_worked_out,
    keeps_failing,
    working_steps,
)
from bot.core.steps import Turn

STAGES = FirstChoiceStage, NextChoiceStage, AnswerStage  # Each has a prompt of its own.


def next_stage(state: AgentState) -> ToolCallingStrategy | Turn:
    """Return the next stage, or a fixed answer where the model would invent one."""
    if notice := failed_write_notice(state):
        return notice_turn(notice, state)
    if stage := _choice_stage(state):
        return stage(state)
    excuse = notice_turn(outage_notice(state), state)
    if excuse.answer and not any(step.ok for step in working_steps(state)):
        return excuse
    return HeldAnswerStage(state) if state.turns[-1].correction else AnswerStage(state)


def _choice_stage(state: AgentState) -> type[ChoiceStage] | None:
    """Return the stage for another choice, unless the choosing is over."""
    steps, choices = working_steps(state), choices_made(state)
    usual = NextChoiceStage if steps else FirstChoiceStage
    if not choices:
        return usual
    if choices[-1].second_try:
        return usual if any(map(is_exact, steps[-1:])) else SecondTryStage
    if len(choices) >= MAX_CHOICES:
        return None
    if is_at_dead_end(state):
        return SecondTryStage
    if not choices[-1].calls or is_worked_out(state) or keeps_failing(state):
        return None
    return usual
