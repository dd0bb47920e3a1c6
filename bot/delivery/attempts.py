"""Record each try to post, so that any worker knows whether the next one may be a repeat."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from bot.core.entries import NotSent, Sending
from bot.core.platform import PlatformError, Unavailable
from bot.delivery.slots import slot_states
from bot.journal.writer import RunJournal


def is_in_doubt(journal: RunJournal, slot: str) -> bool:
    """Tell whether a post in this slot may have arrived, although nobody saw it do so."""
    return isinstance(slot_states(journal).get(slot), Sending)


@asynccontextmanager
async def attempting(journal: RunJournal, sending: Sending) -> AsyncIterator[None]:
    """Record a try, and its failure if that proves that nothing was shown."""
    await journal.append(sending)
    try:
        yield
    except PlatformError as error:
        is_unsent = not isinstance(error, Unavailable) or error.unsent
        if is_unsent and not sending.staged:  # A staged file stays on record, so that it can be finished.
            await journal.append(NotSent(slot=sending.slot))
        raise
