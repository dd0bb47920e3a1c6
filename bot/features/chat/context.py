"""Read what the asker can see as they ask: the thread, the messages that they quote, and the files."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from zoneinfo import ZoneInfo

from bot.conversations.budgets import Budgets
from bot.conversations.fitting import share, total_tokens
from bot.conversations.storage import Conversation
from bot.conversations.transcripts import thread_note, with_time
from bot.core.agent_io import Excerpt, Exchange, Image
from bot.core.files import StoredFile
from bot.core.i18n import phrase
from bot.core.messages import File, QuotedMessage
from bot.core.secrets import Mask
from bot.features.chat import pictures, threads
from bot.features.chat.excerpts import file_excerpts
from bot.features.chat.links import read_links
from bot.features.chat.mentions import name_writer
from bot.features.chat.parents import QUOTED, Parents
from bot.features.chat.quotes import quote_excerpts
from bot.features.chat.replies import with_replies
from bot.features.chat.surroundings import SurroundingsReader
from bot.journal.storage import Journals
from bot.runs.attachment_files import is_from_earlier_run
from bot.runs.attachments import AttachmentReader
from bot.runs.run import Run

THREAD_FILES = 3
NOT_READ = "what the asker will be told about attached files that were not read, or not in full"
MAX_NAMED_FILES = 20


@dataclass(frozen=True)
class Context:
    text: str = ""  # the asker's own words, typed or spoken
    history: Sequence[Exchange] = ()  # It includes the exchange behind the answer that the asker replies to.
    thread: Sequence[Excerpt] = ()  # Messages from the platform are read anew for each question.
    excerpts: Sequence[Excerpt] = ()  # These are of the quotes and files, and they stay in the history.
    attached: Sequence[str] = ()
    images: Sequence[Image] = ()
    pictures: Sequence[File] = ()  # the files of the images
    untrusted: bool = False
    notes: Sequence[str] = ()  # These tell the asker what could not be read.


@dataclass(frozen=True)
class ContextReader:
    journals: Journals
    attachments: AttachmentReader
    parents: Parents
    surroundings: SurroundingsReader

    async def read(
        self, run: Run, text: str, conversation: Conversation, budgets: Budgets, zone: ZoneInfo
    ) -> Context:
        message, linked = await read_links(run)
        message = await with_replies(message, run, self.journals)
        mask, tokens, now = run.mask, budgets.context, datetime.fromtimestamp(message.sent_at, zone)
        # Version 0.1.0 queued an album with its items beside the journal.
        album = await self.journals.album(run.id) if message.album else []
        others = [item for item in album if item.id != message.id]
        with_names = await name_writer(run.platform, message)
        captions = (item.text for item in others if item.sender == message.sender)
        quotes = [
            quote.model_copy(update={"text": mask(with_names(quote.text))})
            for quote in dict.fromkeys(quote for item in (message, *others) for quote in item.quotes)
        ]
        about = message.about
        thread, notes = await threads.read(run)
        history, parent_files = await self.parents.add_to_history(run, conversation, thread, budgets)
        if not about:
            thread = threads.unseen(thread, history, conversation.summary.reset, message)
        elif thread.messages:
            quotes = []  # The chosen message is among them.

        text = "\n".join(filter(None, [text, *captions]))
        files = [file for item in (message, *others) for file in item.files]
        quoted_files = [file for quote in quotes for file in quote.files]
        nearby = [*parent_files, *(file for post in thread.messages for file in post.files)]
        nearby = _new_files(run.id, nearby, history, await run.files.list(), tokens) if nearby else []
        earlier = [*quoted_files, *nearby[-THREAD_FILES:]]
        found = await self.attachments.read(run, files, earlier, may_ask=not text or len(message.parts) > 1)
        notes += found.notes([*files, *quoted_files])
        text = _with_spoken(text, run)
        has_content = (
            found.names or quotes or thread.messages or (message.in_thread and history and not files)
        )
        # Without the words of a voice note, the model could only guess at the question.
        if not text and (not has_content or (any(file.own_voice for file in files) and not found.names)):
            return Context(notes=notes)
        if message.unread_links:
            notes.append(_unread_links(message.unread_links, run.audience.doubts))

        quoted, cut = await quote_excerpts(run, quotes, tokens // 2 if thread.messages else tokens)
        notes += cut
        nearby_talk = await self.surroundings.read(run, history, now, tokens // 4)
        transcript = [*nearby_talk.excerpts, *_link_excerpts(linked, mask, now, tokens // 2)]
        if thread.messages:
            left = tokens - total_tokens(each.text for each in (*quoted, *transcript))
            can_page = "read_channel" in run.built_in_tools
            written, note = threads.transcript(thread, max(left, tokens // 4), now, can_page=can_page)
            transcript.append(Excerpt("the thread so far", written))
            notes += [note] if note else []
        elif about:
            transcript.append(threads.UNREAD)
        attached = await file_excerpts(run.files, found.texts, tokens, run.built_in_tools)
        if problems := found.notes():
            attached.append(Excerpt(NOT_READ, "\n".join(problems)))
        from_others = any(post.author != message.sender for post in (*thread.messages, *quotes, *linked))
        return Context(
            text=mask(with_names(text)),
            history=history,
            thread=_masked(transcript, mask),
            excerpts=_masked([*quoted, *attached], mask),
            attached=found.names[:MAX_NAMED_FILES],
            images=list(found.images.values()),
            pictures=found.pictures,
            untrusted=bool(about or found.names or problems or from_others or nearby_talk.untrusted),
            notes=notes,
        )


def _unread_links(count: int, doubts: Iterable[str]) -> str:
    return phrase(
        "I could not read {count} of the messages that you linked to: no preview came, and I cannot open "
        "the link from here{why}. Try forwarding.",
        count=count,
        why="".join(f" ({doubt})" for doubt in sorted(doubts)),
    )


def _with_spoken(typed: str, run: Run) -> str:
    """Add what the asker said to what they typed. Whichever began the question comes first."""
    began_typed = next(iter(run.message.parts.values()), "")
    both = (typed, run.journal.spoken_question)
    return "\n".join(filter(None, both if began_typed else reversed(both)))


def _new_files(
    run: str, files: list[File], history: Sequence[Exchange], kept: Sequence[StoredFile], tokens: int
) -> list[File]:
    """Leave out the files that are kept, the pictures that the history shows, and those that were refused."""
    refused = [file for exchange in history if exchange.images_dropped for file in exchange.pictures]
    known = {file.id for file in (*refused, *pictures.recent(history, tokens))}
    return [file for file in files if file.id not in known and not is_from_earlier_run(file, kept, run)]


def _link_excerpts(posts: Sequence[QuotedMessage], mask: Mask, now: datetime, tokens: int) -> list[Excerpt]:
    cut = zip(posts, share([mask(post.text) for post in posts], tokens), strict=True) if posts else ()
    return [Excerpt(QUOTED, with_time(post, text, now) + thread_note(post)) for post, text in cut]


def _masked(excerpts: Sequence[Excerpt], mask: Mask) -> list[Excerpt]:
    return [replace(each, origin=mask(each.origin), text=mask(each.text)) for each in excerpts]
