"""Fit the search that is made for a small model, before its first step, into the stages of `guided`."""

from dataclasses import replace

from bot.agent.state import AgentState
from bot.agent.strategies.base import ToolCallingStrategy
from bot.agent.strategies.guided.answering import AnswerStage
from bot.agent.strategies.guided.flow import next_stage
from bot.core.steps import FIRST_SEARCH, Turn, observations_of


def next_stage_after_search(state: AgentState) -> ToolCallingStrategy | Turn:
    """Treat a search that found something like any other step, and one that did not as if it was not made.

    The model did not ask for the search. It hears of an empty one only if it has nothing else to go by.
    """
    search = observations_of(state.entries).get(FIRST_SEARCH)
    if not search or search.hits:
        return next_stage(state)
    others = [it for it in state.entries if it not in (search, state.turns[0])]
    stage = next_stage(replace(state, entries=others))
    if isinstance(stage, AnswerStage) and not stage.findings:
        stage.findings = [search.result]
    return stage
