"""Find the run that a button belongs to."""

from bot.core.i18n import phrase
from bot.journal.storage import Journals
from bot.journal.view import JournalView
from bot.runs.run import Run

RUN_GONE = phrase("That run is no longer on record.")


async def clicked_run(journals: Journals, click: Run, run: str) -> JournalView | None:
    """Return a button's run if it is of the click's own channel, since a click's data can be forged."""
    journal = await journals.read(run)
    return journal if journal and is_here(click, journal) else None


def is_here(run: Run, other: JournalView) -> bool:
    return other.message.place.channel_id == run.message.place.channel_id
