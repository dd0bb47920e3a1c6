"""Prepares a small model's answer to be posted."""

from collections.abc import Sequence

from bot.agent.state import AgentState
from bot.agent.strategies.guided.figures import correct_equations, omitted_results
from bot.agent.strategies.guided.notices import skipped_write_notes, unchecked_notes
from bot.agent.strategies.guided.progress import working_steps
from bot.core.steps import CALCULATOR, Call, Turn, fingerprint, own_call_id


def final_turn(answer: str, state: AgentState, notes: Sequence[str] = ()) -> Turn:
    """Return the answer with a call for each of its sums, and with notes on what it leaves unsaid."""
    steps, question, sums = working_steps(state), state.agent_input.question, list[str]()
    if CALCULATOR in state.tools_by_name:
        answer, sums = correct_equations(answer, " ".join([question, *(it.result for it in steps)]))
    made = {fingerprint(step) for step in steps}
    calls = (
        Call(id=own_call_id(number), tool=CALCULATOR, arguments={"expression": expression})
        for number, expression in enumerate(dict.fromkeys(sums), len(state.steps))
    )
    omitted = omitted_results(answer, question, steps[-1:])
    parts = answer, *omitted, *notes, *skipped_write_notes(state), *unchecked_notes(steps)
    new_calls = tuple(call for call in calls if fingerprint(call) not in made)
    return Turn(answer="\n\n".join(parts), calls=new_calls, guided=True)
