"""Save what a call attached, and save a result that is too long for a prompt."""

import asyncio
import logging
from collections.abc import Collection
from dataclasses import dataclass

from bot.core.files import StoredFile
from bot.core.steps import Call
from bot.gate.tool_context import CallContext
from ponderbot.definition import ToolError
from tools.core.text import fix_surrogates, shorten, shorten_middle

log = logging.getLogger(__name__)

SAVE_SECONDS = 60
MAX_UNSAVED_CHARACTERS = 1_000_000  # The journal keeps this much of a typed call's output if saving fails.
MIN_LIMIT_FOR_ADVICE = 600


@dataclass(frozen=True)
class KeptResult:
    text: str
    file: StoredFile | None = None  # If there is one, the text is only its start and its end.


async def keep_result(call: Call, context: CallContext, result: str) -> KeptResult:
    """Return the masked result as the journal keeps it. A failure to save is told in it, and never raised."""
    text = "\n".join(filter(None, [result, *notes])) if (notes := await _save_attached(context)) else result

    def masked() -> str:
        return context.run.mask(fix_surrogates(text))

    text = await asyncio.to_thread(masked) if len(text) > 100_000 else masked()
    if len(text) <= (limit := context.result_characters) or not context.tool.saves_long_result:
        return KeptResult(text)
    try:
        file = await _save_result(call, context, text)
    except Exception as error:
        why = context.run.mask(_cause(error))
        if context.is_typed:
            return KeptResult(shorten_middle(text, MAX_UNSAVED_CHARACTERS))
        return KeptResult(excerpt(text, f"[The rest could not be saved. {why}]", limit))
    usable = context.run.built_in_tools if limit >= MIN_LIMIT_FOR_ADVICE else ()
    return KeptResult(excerpt(text, _whereabouts(file, usable), limit), file)


def excerpt(text: str, notice: str, limit: int) -> str:
    """Return a text's start and end in whole lines, with its size and the notice between them."""
    room = max(limit - len(notice) - len(f"\n[{len(text)} of {len(text)} characters left out]\n\n"), 0)
    head, tail = text[: room - room // 4], text[len(text) - room // 4 :]
    if (end := head.rfind("\n")) > len(head) // 2:
        head = head[:end]
    if 0 <= (start := tail.find("\n")) < len(tail) // 2:
        tail = tail[start + 1 :]
    left_out = len(text) - len(head) - len(tail)
    return f"{head}\n[{left_out} of {len(text)} characters left out]\n{notice}\n{tail}"


def _whereabouts(file: StoredFile, tools: Collection[str]) -> str:
    ways = {"read_file": "search it with read_file and find", "python": f"use files['{file.name}'] in python"}
    advice = ", or ".join(way for name, way in ways.items() if name in tools)
    saved = f"All {file.lines:,} line(s) are saved as {file.name}."
    return f"[{saved} For what is left out, {advice}.]" if advice else f"[{saved}]"


async def _save_result(call: Call, context: CallContext, text: str) -> StoredFile:
    files, tool = context.run.files, context.tool
    may_repeat_link = tool.may_repeat_arguments and "://" in str(call.arguments)
    async with asyncio.timeout(SAVE_SECONDS):
        return await files.save(
            await files.next_name(tool.name, "txt"),
            text,
            role=context.files.role,
            untrusted=context.files.untrusted,
            trusted_links=tool.untrusted and context.trusted_links and not may_repeat_link,
        )


async def _save_attached(context: CallContext) -> list[str]:
    """Save and send what the tool attached, and return a line about each file for the model."""
    lines = []
    for name, data in list(context.attached):  # A tool that ran out of time may still be adding.
        try:
            async with asyncio.timeout(SAVE_SECONDS):
                file = await context.files.save(await context.reserve_name(name), data)
        except Exception as error:
            lines.append(f"[{shorten(context.run.mask(name), 100)} cannot be sent. {_cause(error)}]")
            continue
        context.files.send(file)
        if not context.is_typed:
            unseen = "" if file.is_text else " You cannot see what is in it."
            lines.append(f"[{file.name} ({file.size:,} bytes) will be sent with the reply.{unseen}]")
    return lines


def _cause(error: Exception) -> str:
    if isinstance(error, ToolError):
        return str(error)
    log.warning("A file could not be saved", exc_info=error)
    return "The file store failed."
