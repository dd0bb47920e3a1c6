"""What the asker can see as they ask: the thread, the message that they reply to, the files."""

import asyncio
import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass

from bot import keys
from bot.agent.task import Excerpt, Image
from bot.memory import attachments
from bot.memory.fitting import clip, share
from bot.memory.recall import Recalled
from bot.messages import Message, Said
from bot.platform import PlatformError
from bot.runs.retrying import patiently
from bot.runs.run import Run
from bot.text import estimate_tokens

log = logging.getLogger(__name__)

ALBUM_QUIET_SECONDS = 1.5  # an album has no end marker
THREAD_FILES = 3
CUT = "\n(Only the start is shown. read_file has all of it, and so has `files` in python.)"


@dataclass(frozen=True)
class Context:
    text: str  # the asker's own words
    attached: Sequence[str]
    excerpts: Sequence[Excerpt]
    images: Sequence[Image]
    outside: bool
    notes: Sequence[str]  # for the asker: what could not be read


async def gather(run: Run, text: str, recalled: Recalled) -> Context:
    message, tokens = run.message, run.bot.settings.memory.context_tokens
    others = await _rest_of_album(run) if message.album else []
    captions = (run.bot.mask(item.text) for item in others if item.sender == message.sender)
    text = "\n".join(filter(None, [text, *captions]))
    files = [file for item in (message, *others) for file in item.files]
    notes: list[str] = []
    try:
        thread = await _unseen_thread(run, recalled, tokens) if message.in_thread else []
    except PlatformError as error:
        log.warning("Could not read a thread in %s: %s", message.place.room, error)
        thread, notes = [], [f"I could not read the rest of this thread: {error}"]
    quoted = list({item.quoted.id: item.quoted for item in (message, *others) if item.quoted}.values())
    files += [file for said in quoted for file in said.files]
    nearby = [file for said in thread for file in said.files if file.name not in recalled.file_names]
    found = await attachments.take_in(run, [*files, *nearby[-THREAD_FILES:]], recalled.file_names)
    notes += found.notes(files)

    excerpts = [Excerpt("the thread so far", _transcript(thread, tokens))] if thread else []
    origin = "the alert" if message.origin == "alert" else "the message that this replies to"
    excerpts += [Excerpt(origin, _transcript(quoted, tokens))] if quoted else []
    for (name, whole), start in zip(
        found.texts.items(), share(list(found.texts.values()), tokens), strict=True
    ):
        excerpts.append(Excerpt(f"the attached file {name}", whole if start == whole else start + CUT))
    return Context(
        text=text,
        attached=[*found.texts, *found.images],
        excerpts=[Excerpt(run.bot.mask(each.origin), run.bot.mask(each.text)) for each in excerpts],
        images=list(found.images.values()),
        outside=bool(found.texts or found.images)
        or any(s.author != message.sender for s in (*thread, *quoted)),
        notes=notes,
    )


async def _rest_of_album(run: Run) -> list[Message]:
    count = -1
    while len(lines := await run.bot.store.do("ZRANGE", keys.album(run.id), 0, -1)) > count:
        count = len(lines)
        if time.time() - run.journal.received.at < 30:
            await asyncio.sleep(ALBUM_QUIET_SECONDS)
    return [item for item in map(Message.model_validate_json, lines) if item.id != run.message.id]


async def _unseen_thread(run: Run, recalled: Recalled, tokens: int) -> list[Said]:
    """Less what the history has or had: earlier questions, the bot's replies, what was reset."""
    thread = await patiently(lambda: run.platform.read_thread(run.message, 3 * tokens), tries=3)
    if recalled.summary.reset in (ids := [said.id for said in thread]):
        alert = [root for root in thread[:1] if not root.author.startswith(f"{run.platform.name}:")]
        thread = [
            *alert,
            *(said for said in thread[ids.index(recalled.summary.reset) + 1 :] if not said.by_ponder),
        ]
    asked = {exchange.message for exchange in recalled.history}
    return [said for n, said in enumerate(thread) if said.id not in asked and not (said.by_ponder and n)]


def _transcript(messages: Sequence[Said], tokens: int) -> str:
    """The first message, which is often the alert, and as many of the latest as fit."""

    def line(said: Said) -> str:
        files = "".join(f" [file: {file.name}]" for file in said.files)
        # Indented, so that no line of a message can pass for somebody else's.
        return f"{said.name or said.author}: {said.text}{files}".replace("\n", "\n  ")

    each = tokens // min(len(messages), 3)
    first, *rest = (clip(line(said), each) for said in messages)
    tokens -= estimate_tokens(first)
    latest: list[str] = []
    while rest and (tokens := tokens - estimate_tokens(rest[-1])) >= 0:
        latest.insert(0, rest.pop())
    return "\n".join([first, *([f"({len(rest)} messages left out)"] if rest else []), *latest])
