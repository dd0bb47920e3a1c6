"""Keeps a small model from guessing its way into a write."""

import re
from collections.abc import Iterator
from typing import Any

from bot.agent import instructions
from bot.agent.quoting import describe_call
from bot.agent.state import AgentState
from bot.agent.strategies.guided.formats import format_call
from bot.agent.strategies.guided.grounding import is_asked_for, known_text
from bot.core.steps import Call, Turn
from tools.core.text import shorten

PUNCTUATION = ".,;:!?\"'()。，！？"


def check_write(write: Call, state: AgentState) -> Turn:
    """Return a turn that makes the call, or one that holds it back. A guessed value is sent back once."""
    guessed = guessed_words(write, state)
    if guessed and not any(turn.doubted for turn in state.turns):
        unread = shorten(format_call(write.tool, write.arguments), 1000)
        correction = instructions.GUESSED_VALUES.format(shorten(", ".join(guessed), 200))
        return Turn(unread=unread, correction=correction, doubted=True)
    if guessed or not _is_intended(write, state):
        return Turn(skipped=(describe_call(write),))
    return Turn(calls=(write,))


def guessed_words(call: Call, state: AgentState) -> list[str]:
    """Return the words of a call's arguments that stand neither in what people said nor in a result."""
    known = known_text(state)
    properties = state.tools_by_name[call.tool].parameters.get("properties") or {}
    chosen = {key: it for key, it in call.arguments.items() if it != properties.get(key, {}).get("default")}
    return [word for word in dict.fromkeys(_words(chosen)) if not _stands_in(word.casefold(), known)]


def _is_intended(write: Call, state: AgentState) -> bool:
    """Return whether a write is the first choice or was asked for. A small model adds steps idly."""
    calls = (call for turn in state.turns if turn.guided for call in turn.calls)
    is_first = all(state.is_search(call.tool) for call in calls)
    return is_first or (all(step.ok for step in state.steps) and is_asked_for(write.tool, state))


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
