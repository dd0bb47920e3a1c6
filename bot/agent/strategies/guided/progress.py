"""Reads from the journal how far a run under `guided` has come."""

from bot.agent.state import AgentState, turns_since_steered
from bot.agent.strategies.guided.figures import EXACT_TOOLS, is_exact
from bot.agent.strategies.guided.grounding import is_asked_for
from bot.agent.strategies.guided.names import open_names
from bot.core.steps import CALCULATOR, Step, Turn
from ponderbot.definition import Tool

MAX_CHOICES = 6
MAX_FAILURES = 2


def working_steps(state: AgentState) -> list[Step]:
    """Return the steps without the searches for tools, whose result is the list of tools."""
    return [step for step in state.steps if not state.is_search(step.tool)]


def choices_made(state: AgentState) -> list[Turn]:
    """Return the choices for the question as it now stands. An answer that was set aside counts as one."""
    return [turn for turn in turns_since_steered(state.entries) if turn.guided and not turn.correction]


def look_up_tools(state: AgentState, tools: dict[str, Tool]) -> list[Tool]:
    """Return the tools that could find something."""
    return [tool for name, tool in tools.items() if name != CALCULATOR and not state.is_write(name)]


def has_tried_to_write(state: AgentState) -> bool:
    return any(state.is_write(step.tool) for step in state.steps) or any(it.skipped for it in state.turns)


def keeps_failing(state: AgentState) -> bool:
    steps = working_steps(state)
    return sum(not step.ok for step in steps) >= MAX_FAILURES and not steps[-1].ok


def find_leads(state: AgentState) -> list[Step]:
    """Return the steps whose results name something that has not been looked up."""
    steps = working_steps(state)
    return [step for step in steps if step.ok and open_names(step.result, steps)]


def is_at_dead_end(state: AgentState) -> bool:
    """Return whether a choice on the results brought nothing new, while there is a lead that could.

    A failed computation is no dead end, since its error says how to mend the call.
    """
    choice, steps = choices_made(state)[-1], working_steps(state)
    if not (choice.thought and steps) or has_tried_to_write(state):
        return False
    *earlier, last = steps
    is_fruitless = not last.ok or last.result in (step.result for step in earlier)
    is_stuck = not choice.calls or (is_fruitless and last.tool not in EXACT_TOOLS)
    return is_stuck and bool(find_leads(state))


def may_lead_back(state: AgentState, tools: dict[str, Tool]) -> bool:
    """Return whether an answer may lead back to the tools: once in a run, and never after a write."""
    is_over = any(turn.second_try for turn in state.turns) or has_tried_to_write(state)
    return not is_over and bool(look_up_tools(state, tools))


def is_worked_out(state: AgentState) -> bool:
    """Return whether the last step computed a value, and the question calls for no unused tool.

    Such a value is nearly always the answer, so the model is spared a choice. If not, the answer leads back.
    """
    unused = {tool.name for tool in state.tools} - {step.tool for step in state.steps}
    return is_exact(state.steps[-1]) and not any(is_asked_for(name, state) for name in unused)
