"""Decide what each message of a reply holds. A platform then only has to format each one."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from bot.core.i18n import _
from bot.core.reply import Button, Reply
from bot.rendering.blocks import Block, TextSpan, plain_text, table_to_records
from bot.rendering.markdown import parse
from bot.rendering.split import BREAK_POINT, Size, Splitter, fits
from bot.rendering.trace import Trace, step_title, trace_variants
from tools.core.text import fix_surrogates, one_line

MAX_DRAFT = 1500  # A progress message shows this many characters from the end of the answer.
FENCE = re.compile(r"^ *(?:```|~~~)", re.MULTILINE)


@dataclass(frozen=True)
class MessageLimits:
    """The size of one message on a platform, and how that platform measures its parts."""

    limit: Size
    measure: Callable[[Block], Size]
    measure_trace: Callable[[Trace], Size]
    holds_table: Callable[[Block], bool]


@dataclass(frozen=True)
class MessageLayout:
    blocks: Sequence[Block]
    trace: Trace | None = None
    buttons: Sequence[Button] = ()
    plain_buttons: Sequence[Button] = ()  # for the plain form, which always abridges the trace

    @property
    def plain(self) -> str:
        return (plain_text(self.blocks) + (f"\n\n{self.trace.outline}" if self.trace else "")).strip("\n")


def lay_out(reply: Reply, limits: MessageLimits) -> list[MessageLayout]:
    splitter = Splitter(limits.limit, limits.measure)
    for block in _progress_blocks(reply) if reply.progress else _answer_blocks(reply.text):
        too_wide = block.kind == "table" and not limits.holds_table(block)
        splitter.add(table_to_records(block) if too_wide else [block])
    trace = _fit_trace(reply, limits, splitter)
    plain_buttons = [*reply.buttons, reply.full_trace] if trace and reply.full_trace else reply.buttons
    buttons = plain_buttons if trace and trace.abridged else reply.buttons
    *earlier, last = splitter.pages
    # A piece of a long code block can be all empty lines, which no platform takes as a message.
    pages = [
        MessageLayout(blocks) for blocks in earlier if not reply.progress and _is_visible(plain_text(blocks))
    ]
    if trace or buttons or _is_visible(plain_text(last)) or not pages:
        blocks = last if trace or _is_visible(plain_text(last)) else _answer_blocks("")
        pages.append(MessageLayout(blocks, trace, buttons, plain_buttons))
    return pages


def split_text(text: str, max_length: int, length: Callable[[str], int] = len) -> Iterator[str]:
    """Split plain text into pieces of at most this length, after a line or a word where possible."""
    piece, used = "", 0
    for chunk in [text] if length(text) <= max_length else BREAK_POINT.findall(text):
        if used + length(chunk) > max_length:
            if piece.strip():
                yield piece
            piece, used = "", 0
        piece, used = piece + chunk, used + length(chunk)
    if piece.strip():
        yield piece


def _fit_trace(reply: Reply, limits: MessageLimits, splitter: Splitter) -> Trace | None:
    reasoning = "" if reply.progress else reply.reasoning.strip()
    if not (reply.steps or reasoning):
        return None
    nearly_full = not fits(tuple(limit // 5 for limit in limits.limit), splitter.room)
    for trace in trace_variants(reply.steps, reasoning):
        size = limits.measure_trace(trace)
        if nearly_full and not reply.progress and not fits(size, splitter.room):
            splitter.new_page()  # A message of its own is better than a trace cut to nothing.
            nearly_full = False
        if fits(size, splitter.room):
            return trace
    return None


def _answer_blocks(markdown: str) -> list[Block]:
    blocks = parse(markdown)
    if any(block.kind in ("table", "rule") or block.markers or _is_visible(block.text) for block in blocks):
        return blocks
    literal = one_line(fix_surrogates(markdown), 100)
    return [Block("text", [TextSpan(literal if _is_visible(literal) else _("(empty)"))])]


def _is_visible(text: str) -> bool:
    """Tell whether a text shows anything. A platform may drop marks and controls, and refuse the rest."""
    return any(not it.isspace() and unicodedata.category(it) not in ("Cc", "Cf", "Mn") for it in text)


def _progress_blocks(reply: Reply) -> list[Block]:
    blocks = parse(_draft_tail(reply.text))
    for step in [step for step in reply.steps if step.outcome == "waiting"][:3]:
        blocks.append(Block("text", [TextSpan("⏳ "), TextSpan(step_title(step), ("code",))]))
    thinking = TextSpan(fix_surrogates(" ".join([_("Thinking…"), reply.reasoning])).strip(), ("italic",))
    return blocks if plain_text(blocks).strip() else [Block("text", [thinking])]


def _draft_tail(draft: str) -> str:
    if len(draft) <= MAX_DRAFT:
        return draft
    start = draft.find("\n", -MAX_DRAFT, -MAX_DRAFT // 2) + 1 or len(draft) - MAX_DRAFT
    in_code = len(FENCE.findall(draft, 0, start)) % 2
    return ("…\n```\n" if in_code else "…\n") + draft[start:]
