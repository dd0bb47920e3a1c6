"""Finds a protocol's keywords under their Markdown, and takes a model's private thinking out."""

import re
from dataclasses import dataclass

from bot.agent.reading.arguments import plain

CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`", re.DOTALL)
QUOTED = r'(?<!\\)"(?:[^"\\\n]|\\.)*+"'
THINKING = "think|thinking|reasoning"
OPENS_THINKING = re.compile(rf"<({THINKING})>", re.IGNORECASE)
LEADING_THINKING = re.compile(rf"\A(?:\s*+<({THINKING})>.*?(?:</\1>|\Z))++", re.DOTALL | re.IGNORECASE)
THINKING_TAG = re.compile(
    rf"{CODE.pattern}|{QUOTED}|(?P<open>^<think>)|(?P<close>(?<! )</(?:{THINKING})>|</(?:{THINKING})>(?! ))",
    re.DOTALL | re.IGNORECASE | re.MULTILINE,
)
ANY_WORD = r"(?i:thought|action[ _-]?input|action|input|arguments|observation|(?:final[ _-]?)?answer)"
KEYWORD = re.compile(
    # In the middle of a line only the exact spelling counts: "the next action: ..." is prose.
    rf"(?:^[ \t>#•+-]{{0,12}}(?:\* |\d{{1,2}}[.)] )?(?P<opens>[*_`]{{0,3}})(?P<word>{ANY_WORD})"
    r"|(?<=[ \t.。])(?P<opens_inline>\*{0,2})(?P<inline>Action Input|Action|Observation|Final Answer))"
    r"(?: ?\d{1,2})?(?P<closes>[*_`]{0,3})[ \t]{0,3}(?:[:：]|(?(word)$|(?!)))",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Mark:
    word: str  # in lower case, without spaces
    start: int
    end: int
    until: int  # where the next one starts
    emphasis: str  # opened before the keyword and not closed before its colon

    def own(self, text: str) -> str:
        """What follows the keyword, up to the next."""
        return self._closed(text[self.end : self.until])

    def rest(self, text: str) -> str:
        return self._closed(text[self.end :])

    def _closed(self, text: str) -> str:
        if text.startswith(self.emphasis):
            return text.removeprefix(self.emphasis).strip()
        line, newline, others = text.strip().partition("\n")
        return (line.rstrip().removesuffix(self.emphasis) + newline + others).strip()


def marks_in(text: str) -> list[Mark]:
    found = list(KEYWORD.finditer(text))
    ends = [*(match.start() for match in found[1:]), len(text)]
    return [
        Mark(
            plain(match["word"] or match["inline"]),
            *match.span(),
            until,
            "" if match["closes"] else match["opens"] or match["opens_inline"] or "",
        )
        for match, until in zip(found, ends, strict=False)
    ]


def without_thinking(text: str) -> str:
    text = text.replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff\u200b")
    if "<" not in text:
        return text.strip()
    # With no opening tag anywhere, a closing one ends a block that the chat template opened.
    opened = bool(OPENS_THINKING.search(text))
    text = LEADING_THINKING.sub("", text)
    kept: list[str] = []
    start: int | None = 0  # None inside a block
    for tag in THINKING_TAG.finditer(text):
        if tag["open"] and start is not None:
            kept.append(text[start : tag.start()])
            start = None
        elif tag["close"] and (start is None or not opened):
            start, opened = tag.end(), True
    return ("".join(kept) + ("" if start is None else text[start:])).strip()
