"""Keeps a small model from guessing its way into a write or an answer."""

import re
from collections.abc import Iterator
from typing import Any

from bot.agent.instructions import NOT_KNOWN_MARK
from bot.agent.quoting import describe_call
from bot.agent.state import AgentState
from bot.agent.strategies.guided.figures import find_equations, find_figures, is_exact, matches_rounded
from bot.agent.strategies.guided.names import name_words
from bot.core.steps import Call
from bot.core.tokens import COMMON

PUNCTUATION = ".,;:!?\"'()。，！？"
STEM_LETTERS = 4
DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d\d?\b)")
THOUSANDS_SPACE = re.compile(r"(?<=\d)\s(?=\d{3}\b)")
SMALL_OR_RATE = re.compile(r"\d(?:\.\d+)?|10+|12|24|30|52|60|365|1024|1440|3600|86400")


def guessed_words(call: Call, state: AgentState) -> list[str]:
    """Return the words of a call's arguments that stand neither in what people said nor in a result."""
    known = _known_text(state)
    properties = state.tools_by_name[call.tool].parameters.get("properties") or {}
    chosen = {key: it for key, it in call.arguments.items() if it != properties.get(key, {}).get("default")}
    return [word for word in dict.fromkeys(_words(chosen)) if not _stands_in(word.casefold(), known)]


def guessed_figures(text: str, state: AgentState) -> list[str]:
    """Return the figures that nobody gave and no equation yields, but for small ones and rates such as 24."""
    text = THOUSANDS_SPACE.sub("", DECIMAL_COMMA.sub(".", text))
    computed = (equation.figure for equation in find_equations(text))
    values = [float(it) for it in find_figures(" ".join([_known_to_an_answer(state), *computed]))]
    return [
        it for it in find_figures(text) if not (SMALL_OR_RATE.fullmatch(it) or matches_rounded(it, values))
    ]


def guessed_names(text: str, state: AgentState) -> list[str]:
    """Return the names that nobody gave. Only English will do: German gives every noun a capital."""
    known = _known_to_an_answer(state)
    return [name for name in name_words(text) if name.casefold() not in known]


def without_mark(answer: str, state: AgentState) -> str:
    """Take off the mark by which the model admits that it does not know, unless it may be a quotation."""
    if NOT_KNOWN_MARK not in answer or NOT_KNOWN_MARK in _known_text(state):
        return answer
    return re.sub(rf"{re.escape(NOT_KNOWN_MARK)}\.?", "", answer).strip()


def is_asked_for(tool: str, state: AgentState) -> bool:
    """Return whether the question has a word of the tool's name that is in no other reading tool's name."""
    reads = " ".join(name for name in state.tools_by_name if name != tool and not state.is_write(name))
    return bool((_stems(tool) - _stems(reads)) & _stems(state.agent_input.question))


def _known_to_an_answer(state: AgentState) -> str:
    """Add today's date, and the sums that were done. Neither may supply a write's value."""
    sums = (describe_call(step) for step in state.steps if is_exact(step))
    return "\n".join([_known_text(state), f"{state.agent_input.now:%A %B %Y-%m-%d}", *sums]).casefold()


def _known_text(state: AgentState) -> str:
    given = state.agent_input
    steps = [*(step for exchange in given.history for step in exchange.steps), *state.steps]
    texts = [given.question, *given.facts, *(it.question for it in given.history)]
    texts += [*(it.text for it in given.excerpts), *(step.result for step in steps if step.ok)]
    return "\n".join(texts).casefold()


def _stems(text: str) -> set[str]:
    words = re.findall("[A-Za-z][a-z]{2,}|[A-Z]{3,}", text)
    return {word.lower()[:STEM_LETTERS] for word in words if not COMMON.fullmatch(word.lower())}


def _words(value: Any, name: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _words(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _words(item, name)
    elif isinstance(value, bool):  # People turn a switch on by naming it.
        yield from name.split("_") if value else ()
    elif value is not None:
        text = str(value).removesuffix(".0") if isinstance(value, float) else str(value)
        yield from (word.strip(PUNCTUATION) or word for word in text.split())


def _stands_in(word: str, text: str) -> bool:
    """Return whether the word is in the text, and is not only a part of a name such as `web-2`."""
    return bool(re.search(rf"(?<!\w)(?<!\w[-.]){re.escape(word)}(?![-.]?\w)", text, re.ASCII))
