"""Keeps a small model from guessing its way into a write or an answer, for the `guided` strategy."""

import re
from collections.abc import Iterator
from typing import Any

from bot.agent.instructions import NOT_KNOWN_MARK
from bot.agent.state import AgentState
from bot.agent.strategies.figures import find_figures, matches_rounded
from bot.core.steps import Call
from bot.core.tokens import COMMON

PUNCTUATION = ".,;:!?\"'()。，！？"
STEM_LETTERS = 4


def guessed_words(call: Call, state: AgentState) -> list[str]:
    """Return the words of a call's arguments that stand neither in what people said nor in a result."""
    known = _known_text(state)
    properties = state.tools_by_name[call.tool].parameters.get("properties") or {}
    chosen = {key: it for key, it in call.arguments.items() if it != properties.get(key, {}).get("default")}
    return [word for word in dict.fromkeys(_words(chosen)) if not _stands_in(word.casefold(), known)]


def guessed_figures(call: Call, state: AgentState) -> list[str]:
    """Return the long figures in a call that nobody gave. A short or round one may be a rate, as 24 is."""
    values = [float(figure) for figure in find_figures(_known_text(state))]
    figures = find_figures(" ".join(_words(call.arguments)))
    return [it for it in figures if len(it.strip("0.")) > 2 and not matches_rounded(it, values)]


def is_invented(sentence: str, state: AgentState) -> bool:
    """Return whether a sentence has a name or a figure that neither people nor a result gave."""
    known = _known_text(state)
    _, *words = re.findall(r"[^\W\d_]+", sentence) or [""]  # The first has a capital in any case.
    names = (word.casefold() for word in words if word[0].isupper())
    values = [float(figure) for figure in find_figures(known)]
    return any(name not in known and not COMMON.fullmatch(name) for name in names) or not all(
        matches_rounded(figure, values) for figure in find_figures(sentence)
    )


def without_mark(answer: str, state: AgentState) -> str:
    """Take off the mark by which the model admits that it does not know, unless it may be a quotation."""
    if NOT_KNOWN_MARK not in answer or NOT_KNOWN_MARK in _known_text(state):
        return answer
    return re.sub(rf"{re.escape(NOT_KNOWN_MARK)}\.?", "", answer).strip()


def is_asked_for(write: Call, state: AgentState) -> bool:
    """Return whether the question has a word of the tool's name that is in no reading tool's name."""
    reads = " ".join(name for name in state.tools_by_name if not state.is_write(name))
    return bool((_stems(write.tool) - _stems(reads)) & _stems(state.agent_input.question))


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
