"""Compares what a small model wrote with what people said and what the tools found."""

import re
from fractions import Fraction

from bot.agent.instructions import NOT_KNOWN_MARK
from bot.agent.quoting import describe_call
from bot.agent.state import AgentState
from bot.agent.strategies.guided.figures import find_equations, find_figures, is_exact, matches_rounded
from bot.agent.strategies.guided.names import name_words
from bot.core.tokens import COMMON

STEM_LETTERS = 4
DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d\d?\b)")
THOUSANDS_SPACE = re.compile(r"(?<=\d)\s(?=\d{3}\b)")
SMALL_OR_RATE = re.compile(r"\d(?:\.\d+)?|10+|12|24|30|52|60|365|1024|1440|3600|86400")


def guessed_figures(text: str, state: AgentState) -> list[str]:
    """Return the figures that nobody gave and no equation yields, but for small ones and rates such as 24.

    With no step, a figure is what the model knows, or one that the question spells out.
    """
    if not state.steps:
        return []
    text = THOUSANDS_SPACE.sub("", DECIMAL_COMMA.sub(".", text))
    computed = (equation.figure for equation in find_equations(text))
    values = sorted(map(Fraction, set(find_figures(" ".join([_known_to_an_answer(state), *computed])))))
    return [
        it for it in find_figures(text) if not (SMALL_OR_RATE.fullmatch(it) or matches_rounded(it, values))
    ]


def guessed_names(text: str, state: AgentState) -> list[str]:
    """Return the names in an English text that nobody gave."""
    known = _known_to_an_answer(state)
    return [name for name in name_words(text) if name.casefold() not in known]


def without_mark(answer: str, state: AgentState) -> str:
    """Take off the mark by which the model admits that it does not know, unless it may be a quotation."""
    if NOT_KNOWN_MARK in known_text(state):
        return answer
    return re.sub(rf"{re.escape(NOT_KNOWN_MARK)}\.?", "", answer).strip()


def is_asked_for(tool: str, state: AgentState) -> bool:
    """Return whether the question has a word of the tool's name that is in no other reading tool's name."""
    reads = " ".join(name for name in state.tools_by_name if name != tool and not state.is_write(name))
    return bool((_stems(tool) - _stems(reads)) & _stems(state.agent_input.question))


def _known_to_an_answer(state: AgentState) -> str:
    """Add the rest of what the model was shown, and its sums. None of that may supply a write's value."""
    given = state.agent_input
    texts = [
        known_text(state),
        f"{given.now:%A %B %Y-%m-%d}",
        given.instructions,
        given.summary,
        *given.notes,
    ]
    texts += (exchange.answer for exchange in given.history)
    texts += (describe_call(step) for step in state.steps if is_exact(step))
    return "\n".join(texts).casefold()


def known_text(state: AgentState) -> str:
    """Return what people said and what the tools found, in lower case."""
    given = state.agent_input
    steps = [*(step for exchange in given.history for step in exchange.steps), *state.steps]
    texts = [given.question, *given.facts, *(it.question for it in given.history)]
    texts += [*(it.text for it in given.excerpts), *(step.result for step in steps if step.ok)]
    return "\n".join(texts).casefold()


def _stems(text: str) -> set[str]:
    words = re.findall("[A-Za-z][a-z]{2,}|[A-Z]{3,}", text)
    return {word.lower()[:STEM_LETTERS] for word in words if not COMMON.fullmatch(word.lower())}
