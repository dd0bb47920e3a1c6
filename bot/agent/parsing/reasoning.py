"""Separate a model's reasoning from the rest of its reply, for servers that leave both in the text."""

import re
from typing import NamedTuple

from bot.agent.parsing.harmony import split_channels
from bot.agent.parsing.markup import CALL_TAG
from bot.agent.parsing.mentions import SENTENCE_AFTER, is_mentioned, mask_quoted

# Each row has the patterns that open and close a block of reasoning.
TAGS = [
    # DeepSeek, Qwen, GLM, Kimi K2, MiniMax, Hunyuan, Nemotron, Phi, OLMo and Granite 3.3 write <think>.
    # Seed, ERNIE and MiniMax M3 add a namespace, as in <seed:think>.
    (r"<(?:\w{1,10}[:|])?think(?:[:_]\w{1,20})?>", r"</(?:\w{1,10}[:|])?think(?:[:_]\w{1,20})?>"),
    (r"<thinking>", r"</thinking>"),
    (r"<thought>", r"</thought>"),  # EXAONE Deep, and Gemma through Google's API
    (r"<reasoning>", r"</reasoning>"),  # Reka, and gpt-oss on Bedrock
    (r"<\|channel>(?:thought)?", r"<channel\|>"),  # Gemma 4
    (r"<unused94>(?:thought)?", r"<unused95>"),  # MedGemma
    (r"\[THINK\]", r"\[/THINK\]"),  # Mistral
    (r"◁think▷", r"◁/think▷"),  # Kimi VL and Kimi Dev
    (r"<\|open\|>think<\|sep\|>", r"<\|close\|>think<\|sep\|>"),  # Kimi K3
    (r"<\|START_THINKING\|>", r"<\|END_THINKING\|>"),  # Cohere
    (r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),  # OpenThinker and Sky-T1
    (r"<\|inner_prefix\|>", r"<\|inner_suffix\|>"),  # Apertus
    (r"Here are my reasoning steps:", r"\[BEGIN FINAL RESPONSE\]"),  # Apriel
    (r"Here(?: is|'s) my thought process:", r"Here(?: is|'s) my response:"),  # Granite 3.2
]
BLOCKS = [(re.compile(rf"\s*+({start})", re.I), re.compile(end, re.I)) for start, end in TAGS]
# A chat template can open a block in the prompt, unless the block ends with plain words.
ANY_TAG = re.compile("|".join(f"{start}|({end})" for start, end in TAGS if not end[0].isalpha()), re.I)
THINK_START, THINK_END = (re.compile(tag, re.I) for tag in TAGS[0])
CALL_START = re.compile(rf"{CALL_TAG.pattern}|(?im:^\W{{0,12}}(?:action[ _-]?input\b|\{{))")
# Some families also wrap the answer. Ordinary XML counts as a wrapper only after reasoning.
WRAPPER = re.compile(r"<\|(?:START_RESPONSE|START_TEXT|begin_of_solution)\|>|<\|open\|>response<\|sep\|>")
XML_WRAPPER = re.compile(r"<(answer|response|output)>", re.I)
WRAPPER_END = re.compile(
    r"<\|(?:END_RESPONSE|END_TEXT|end_of_solution)\|>|<\|close\|>response<\|sep\|>"
    r"|\[END FINAL RESPONSE\](?:\s{0,4}<\|end\|>)?\Z"
)


class SplitReply(NamedTuple):
    text: str
    reasoning: str = ""


def split_reasoning(text: str, *, partial: bool = False) -> SplitReply:
    """Take the reasoning out of a reply. A `partial` reply is one that has not ended."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").lstrip("\ufeff\u200b").strip()
    if not text:  # Most replies that call a tool have none.
        return SplitReply("")
    blocks: list[str] = []
    position = 0
    while block := _block_at(text, position, partial) or (None if blocks else _opened_by_template(text)):
        reasoning, position = block
        blocks.append(reasoning)
    text = text[position:].strip()
    if channels := split_channels(text, partial):
        return SplitReply(channels[0].strip(), join_reasoning(*blocks, channels[1]))
    text, later = _split_later_blocks(text, partial)
    return SplitReply(_unwrap_answer(text, bool(blocks)), join_reasoning(*blocks, *later))


def join_reasoning(*parts: str) -> str:
    """Join pieces of reasoning. Some servers send the same piece in a field and between tags."""
    return "\n\n".join(dict.fromkeys(filter(None, map(str.strip, parts))))


def _block_at(text: str, position: int, partial: bool) -> tuple[str, int] | None:
    """Return the reasoning that opens at the position, and where its block ends."""
    for opening, closing in BLOCKS:
        if not (start := opening.match(text, position)):
            continue
        # The reasoning may itself talk about its closing tag.
        ends = closing.finditer(text, start.end())
        first = next(ends, None)
        end = first
        if first and not position and _is_quoted(text, first):
            end = next((it for it in ends if not _is_quoted(text, it)), None)
        is_plain_words = start[1][0].isalpha()
        if not end and not partial and (is_plain_words or SENTENCE_AFTER.match(text, start.end())):
            return None
        if end := end or (None if partial else first):
            talked_about = SENTENCE_AFTER.match(text, start.end()) and SENTENCE_AFTER.match(text, end.end())
            return (
                None if talked_about and not is_plain_words else (text[start.end() : end.start()], end.end())
            )
        return text[start.end() :], len(text)
    return None


def _split_later_blocks(text: str, partial: bool) -> tuple[str, list[str]]:
    """Take out the <think> blocks that open at the start of a later line, and return them too.

    Once the text has talked about the tag or has begun a call, a block may be an example or a value.
    """
    kept, blocks, position = [], [], 0
    masked = mask_quoted(text) if THINK_START.search(text) else ""
    while start := THINK_START.search(text, position):
        before = text[position : start.start()]
        starts_line = before.endswith("\n") and masked[start.start()] == "<"
        if not starts_line or is_mentioned(text, *start.span()) or CALL_START.search(before):
            break
        end = next((it for it in THINK_END.finditer(text, start.end()) if not _is_quoted(text, it)), None)
        if not end and not partial:
            break
        kept.append(before)
        blocks.append(text[start.end() : end.start() if end else None])
        position = end.end() if end else len(text)
    parts = (part.strip("\n") for part in [*kept, text[position:]])
    return "\n\n".join(filter(None, parts)).strip(), blocks


def _is_quoted(text: str, tag: re.Match[str]) -> bool:
    before = text[tag.start() - 1]
    enclosed = before in "`\"'" and text.startswith(before, tag.end())
    return enclosed or (before == " " and bool(SENTENCE_AFTER.match(text, tag.end())))


def _opened_by_template(text: str) -> tuple[str, int] | None:
    """Return the reasoning before a closing tag that has no opening tag, and where it ends."""
    has_tag = any(sign in text for sign in "<[◁") and ANY_TAG.search(text)  # The pattern is slow on prose.
    for tag in ANY_TAG.finditer(mask_quoted(text)) if has_tag else ():
        if not tag.lastindex and not SENTENCE_AFTER.match(text, tag.end()):
            return None
        if tag.lastindex and not is_mentioned(text, *tag.span()):
            return text[: tag.start()], tag.end()
    return None


def _unwrap_answer(text: str, after_reasoning: bool) -> str:
    if after_reasoning and (xml := XML_WRAPPER.match(text)):
        inside, closed, rest = text[xml.end() :].rpartition(f"</{xml[1]}>")
        return text if closed and rest else (inside or rest).strip()
    if (start := WRAPPER.match(text)) and not SENTENCE_AFTER.match(text, start.end()):
        return WRAPPER_END.sub("", text[start.end() :], count=1).strip()
    end = WRAPPER_END.search(text) if after_reasoning else None
    return text[: end.start()].strip() if end and end[0].startswith("[") else text
