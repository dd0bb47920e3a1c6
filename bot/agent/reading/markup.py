"""Calls in the markup that a model was trained on, which its server failed to take out of the text."""

import re

from bot.agent.reading.arguments import Tools, Unreadable, bind, loose_json, tool_named, typed, unfenced
from bot.agent.reading.keywords import CODE
from tools.definition import Json, Tool

CALL_TAG = re.compile(r"<(?:tool_call|function_calls|function=|invoke )|\[TOOL_CALLS\]|<\|python_tag\|>")
MENTION = re.compile(r"<\w+> \w+ \w")  # the tag as a word in a sentence
END_TAG = re.compile(r"</(?:tool_call|function_calls|function|invoke)>")
NAME = re.compile(
    r"""(?:<function=|<invoke name=|<tool_call>|\[TOOL_CALLS\])["']?([\w.-]{1,100})["']?(?:>|\[ARGS\])?"""
)
PARAMETER = re.compile(r"""<(?:parameter=|parameter name=|arg_key>)["']?([\w-]{1,100})[^>]{0,40}>""")
VALUE_END = re.compile(r"</(?:parameter|arg_value|function|invoke)>")


def start_of(text: str) -> int | None:
    """Where such markup begins, unless the text only talks about it."""
    if not CALL_TAG.search(text):
        return None
    first = CALL_TAG.search(CODE.sub(lambda code: " " * len(code[0]), text))
    if not first or MENTION.match(text, first.start()):
        return None
    *closed, after = END_TAG.split(text)
    words_before = text[: first.start()].rpartition("\n")[2].strip()
    return None if words_before and closed and after.partition("\n")[0].strip() else first.start()


def calls_in(markup: str, tools: Tools) -> list[tuple[str, Json]]:
    """Those whose tags name the tool."""
    _, *parts = NAME.split(markup)
    named = ((tool_named(name, tools), body) for name, body in zip(parts[::2], parts[1::2], strict=True))
    return [(name, _arguments(body.strip(), tools[name])) for name, body in named if name]


def blobs_in(markup: str) -> list[str]:
    return [unfenced(END_TAG.split(part.lstrip(">"), maxsplit=1)[0]) for part in CALL_TAG.split(markup)[1:]]


def _arguments(body: str, tool: Tool) -> Json:
    if body.startswith("{"):
        return bind(loose_json(body)[0], tool)
    if not (END_TAG.search(body) or body.endswith(">")):
        raise Unreadable("Its call is incomplete.")
    _, *parts = PARAMETER.split(body)
    values = (
        VALUE_END.split(part, maxsplit=1)[0].strip().removeprefix("<arg_value>") for part in parts[1::2]
    )
    return {name: typed(value, name, tool) for name, value in zip(parts[::2], values, strict=True)}
