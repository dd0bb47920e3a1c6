"""Make an answer from what a run has found when it reaches a limit."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from bot.agent import instructions
from bot.agent.older_results import START_CHARACTERS
from bot.agent.parsing.reader import parse_reply
from bot.agent.quoting import dumps
from bot.agent.state import AgentState
from bot.core.agent_io import AgentInput, Excerpt
from bot.core.i18n import join_phrases, phrase
from bot.core.markdown import code_block
from bot.core.roles import without_labels
from bot.core.steps import Entry, Limit, Step, Turn, steps_of
from bot.settings.agent import AgentSettings
from ponderbot.definition import EVERYONE, Tool
from tools.core.text import estimate_tokens, shorten, shorten_middle

# When the findings are shown as they are, one may take this many characters, and all of them this many.
FINDING_CHARACTERS, ALL_FINDINGS_CHARACTERS = 1000, 12_000


def findings_of(entries: Sequence[Entry]) -> dict[str, Step]:
    return {f"{step.tool} {dumps(step.arguments)}": step for step in steps_of(entries)}


def closing_state(
    agent_input: AgentInput, findings: Mapping[str, Step], last: Turn, result_characters: int
) -> AgentState:
    """Return a state with the findings as text and no tools, so that even a model that repeats answers."""
    results = {call: shorten_middle(_result(step), result_characters) for call, step in findings.items()}
    share = min(1, agent_input.result_tokens / sum(map(estimate_tokens, results.values())))
    excerpts = [
        Excerpt(shorten(call, 200), shorten_middle(text, max(int(len(text) * share), START_CHARACTERS)))
        for call, text in results.items()
    ]
    agent_input = replace(
        agent_input,
        excerpts=[*agent_input.excerpts, *excerpts],
        instructions=f"{agent_input.instructions}\n\n{instructions.AT_LIMIT}".strip(),
    )
    before = Turn(truncation_level=last.truncation_level, images_dropped=last.images_dropped)
    return AgentState(agent_input, (), [before])


def closing_answer(written: str, tools: Sequence[Tool]) -> str:
    """Return the answer in a reply, which may still be a call, or be in a text strategy's format."""
    parsed = parse_reply(written, {tool.name: tool for tool in tools}).answer
    return written if parsed and not written.startswith(("Thought:", "Final Answer:", "{")) else parsed or ""


def format_findings(findings: Mapping[str, Step]) -> str:
    blocks: list[str] = [phrase("This is what I found:") if findings else phrase("I found nothing yet.")]
    for call, step in findings.items():
        each = min(FINDING_CHARACTERS, max(ALL_FINDINGS_CHARACTERS // len(findings), START_CHARACTERS))
        # An answer is read by everybody present, and by later prompts. It keeps its labels, but no role.
        is_open = without_labels(step.role) == EVERYONE
        result = shorten_middle(_result(step), each) if is_open else "(see the trace)"
        blocks.append(code_block(f"{shorten(call, 200)}\n{result}"))
    return join_phrases("\n\n", blocks)


def limit_notice(limit: Limit, settings: AgentSettings) -> str:
    return {
        "steps": phrase(
            "*I stopped at the limit of {limit} steps, so this may be incomplete.*", limit=settings.max_steps
        ),
        "time": phrase(
            "*I stopped at the time limit of {limit:g} seconds, so this may be incomplete.*",
            limit=settings.max_seconds,
        ),
        "tokens": phrase(
            "*I stopped at the limit of {limit:,} tokens, so this may be incomplete.*",
            limit=settings.max_tokens or 0,
        ),
        "budget": phrase("*I stopped at the limit of today's token budget, so this may be incomplete.*"),
        "repeats": phrase(
            "*I stopped at the limit on repeating the same action, so this may be incomplete.*"
        ),
    }[limit]


def _result(step: Step) -> str:
    return step.result if step.ok else f"Error: {step.result}"
