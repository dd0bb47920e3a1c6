"""Find a person's last question, and apply an edit to it."""

import math

from bot.core.joining import as_part, join
from bot.core.messages import Message
from bot.intake.commands import CommandSpec, CommandTable
from bot.journal.storage import Journals
from bot.journal.view import JournalView

LATEST_RUNS = 100


async def last_question(
    journals: Journals, commands: CommandTable[CommandSpec], message: Message, before: float = math.inf
) -> JournalView | None:
    """Return the latest question that a message's sender asked in its conversation before a time."""
    for journal in reversed(await journals.latest_of(message.sender, LATEST_RUNS)):
        asked = journal.message
        is_question = commands[journal.received.command].uses_model and asked.origin == "person"
        is_question &= not journal.is_silent
        if is_question and journal.received.at < before and asked.conversation == message.conversation:
            return journal
    return None


def edited_question(last: JournalView, edit: Message, words: str) -> Message | None:
    """Return a question with one message's new words, or None if the edit changes no words of it."""
    question = last.question
    if last.message.continues or question.parts.get(edit.id, words) == words:
        return None
    if (edit.edited_at or 0) < (question.edited_at or 0):  # It was delivered again, after a later edit.
        return None
    part = as_part(edit, words)
    whole = join([question, part]) if len(question.parts) > 1 else part
    return whole.model_copy(
        update={"retries": last.run, "sent_at": edit.edited_at, "edited_at": edit.edited_at}
    )
