"""Follow a reply as it is written: show the answer so far, and notice when to stop the model."""

import re
from collections.abc import Iterable
from contextlib import suppress

from pydantic_core import from_json

from bot.agent.parsing.arguments import Tools, normalize
from bot.agent.parsing.keywords import KEYWORD, find_keywords, first_keyword
from bot.agent.parsing.markup import before_markup
from bot.agent.parsing.reader import parse_reply
from bot.agent.parsing.reasoning import join_reasoning, split_reasoning
from bot.core.agent_io import ShowDraft, no_draft
from bot.llm.wire import Delta, DeltaHandler
from tools.core.text import fix_surrogates

ANSWER_FIELD = re.compile(r'"(?:full_)?answer"\s*:\s*(?=")|"Final Answer",\s*"action_input"\s*:\s*(?=")')
PARTIAL_TAG = re.compile(r"(<[\w|｜▁/=:]*|<\|(open|close)\|>[\w<|]*|◁/?\w*|\[/?[A-Z_ ]*|[\ud800-\udbff])\Z")
CALL_START = re.compile(r"(`{1,3}(j|js|jso|json)?\s*)?(\Z|[{]|\[\s*(\{|\Z))")
# A reply that could still become one of these is not shown yet.
PREAMBLES = (
    *("thought", "action"),
    *("analysis", "commentaryto", "assistantanalysis", "assistantcommentaryto", "assistantfinal"),
    *("hereismythoughtprocess", "heresmythoughtprocess", "herearemyreasoningsteps"),
)


class Draft:
    def __init__(self, show: ShowDraft, tools: Tools, text_is_answer: bool) -> None:
        self._show, self._tools, self._text_is_answer = show, tools, text_is_answer
        self._deltas: list[Delta] = []
        self._length = self._reported_length = 0
        self._has_text = False

    def restart(self) -> DeltaHandler:
        """Take back what was shown, and return the handler for the next attempt."""
        if self._deltas:
            self._show(no_draft)
        self._deltas, self._length, self._reported_length, self._has_text = [], 0, 0, False
        return self._on_delta

    def _on_delta(self, delta: Delta) -> bool:
        self._deltas.append(delta)
        self._length += len(delta.text) + len(delta.reasoning)
        # Looking again only after 3% more keeps the whole cost linear.
        if self._length <= self._reported_length * 1.03 and (self._has_text or not delta.text):
            return False
        self._reported_length, self._has_text = self._length, self._has_text or bool(delta.text)
        self._show(self._read)
        return not self._text_is_answer and self._invents_result()

    def _read(self) -> tuple[str, str]:
        text, tagged = split_reasoning(_join_deltas(it.text for it in self._deltas), partial=True)
        reasoning = join_reasoning(_join_deltas(it.reasoning for it in self._deltas), tagged)
        return answer_so_far(text, self._text_is_answer), reasoning

    def _invents_result(self) -> bool:
        """Return whether the model has begun to write an Observation of its own call.

        Many servers refuse `stop`, and on others it can fire inside reasoning or an answer.
        """
        written = _join_deltas(it.text for it in self._deltas)
        if "observation" not in written.lower():
            return False
        text = split_reasoning(written, partial=True).text
        observation = first_keyword(find_keywords(text), "observation")
        # A chat template may have opened a thinking block, so only a reply that begins with a keyword is cut.
        return bool(observation and KEYWORD.match(text) and parse_reply(text, self._tools).calls)


def _join_deltas(pieces: Iterable[str]) -> str:
    """Join the pieces, without half a tag or half a surrogate pair at the end."""
    text = "".join(pieces)
    half = PARTIAL_TAG.search(text, max(0, len(text) - 40))
    return fix_surrogates(text[: half.start()] if half else text)


def answer_so_far(text: str, text_is_answer: bool) -> str:
    if CALL_START.match(text):
        return "" if text_is_answer else _answer_field(text)
    if not text_is_answer:
        first = first_keyword(find_keywords(text), "action", "finalanswer")
        if not first or first.word == "action":
            return ""
        return first.rest.lstrip("*") if len(text) - first.end < 3 else first.rest
    if (keyword := KEYWORD.match(text)) and normalize(keyword[0]) in ("thought", "action"):
        return ""
    if len(text) < 30 and any(preamble.startswith(normalize(text)) for preamble in PREAMBLES):
        return ""
    return before_markup(text)


def _answer_field(text: str) -> str:
    if field := ANSWER_FIELD.search(text):
        with suppress(ValueError):
            return str(from_json(text[field.end() :], allow_partial="trailing-strings"))
    return ""
