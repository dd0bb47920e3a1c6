"""What `guided` says in its own words, where a small model would invent an outcome."""

from collections.abc import Sequence

from bot.agent.state import AgentState, turns_since_steered
from bot.agent.strategies.guided.progress import working_steps
from bot.core.i18n import _, phrase
from bot.core.markdown import code
from bot.core.steps import CALCULATOR, Step, Turn, fingerprint
from ponderbot.definition import EVERYONE
from tools.builtin.service import DO_NOT_GUESS
from tools.core.text import paragraphs, shorten

OUTCOMES = {
    "failed": phrase("failed"),
    "refused": phrase("refused"),
    "denied": phrase("denied"),
    "waiting": phrase("waiting"),
    "unknown": phrase("unknown"),
}


def failed_write_notice(state: AgentState) -> str:
    steps = working_steps(state)
    done = {fingerprint(step) for step in steps if step.ok}
    for step in reversed(steps):
        was_refused = step.outcome != "failed" and not done
        if fingerprint(step) not in done and (was_refused or state.is_write(step.tool)):
            return _(
                "The outcome of {tool} is: {outcome}. The trace has the details.",
                tool=code(step.tool),
                outcome=OUTCOMES[step.outcome],
            )
    return ""


def outage_notice(state: AgentState) -> str:
    outage = next((step for step in state.steps if step.result.endswith(DO_NOT_GUESS)), None)
    if not outage:
        return ""
    if not any(it.name == outage.tool and it.role == EVERYONE for it in state.tools):
        return not_found_notice()
    return _("I could not look that up: {problem}.", problem=code(outage.result.removesuffix(DO_NOT_GUESS)))


def not_found_notice() -> str:
    return _("I could not look that up: see the trace.")


def notice_turn(notice: str, state: AgentState) -> Turn:
    return Turn(answer=paragraphs(notice, *skipped_write_notes(state)), guided=True)


def guess_notes(figures: Sequence[str]) -> list[str]:
    listed = shorten(", ".join(dict.fromkeys(figures)), 200)
    return [_("*No result has {figures}, so that may be a guess.*", figures=listed)] if figures else []


def unchecked_notes(steps: Sequence[Step]) -> list[str]:
    """Return a note if a tool's last call failed. The calculator's does not count: sums are redone anyway."""
    last_calls = {step.tool: step for step in steps if step.tool != CALCULATOR}
    if all(step.ok for step in last_calls.values()):
        return []
    if any(step.ok for step in steps):
        return [_("*One of my tools failed, so part of this has not been checked.*")]
    return [_("*I could not look that up: my tools failed, so nothing above has been checked.*")]


def skipped_write_notes(state: AgentState) -> list[str]:
    skipped = dict.fromkeys(write for turn in turns_since_steered(state.entries) for write in turn.skipped)
    return [
        _("*I did not run {call}. If you want that, ask for it with each of its values.*", call=code(write))
        for write in skipped
    ]
