"""Ask a person's question again, as a new run that takes the place of the earlier one."""

from dataclasses import dataclass

from bot.core.entries import Continuing
from bot.core.messages import Message, Place
from bot.intake.admission import Intake, run_id
from bot.intake.commands import ASK
from bot.intake.edits import last_question
from bot.journal.storage import Journals
from bot.journal.view import JournalView
from bot.runs.run import Run


def retry_id(run: str) -> str:
    """Return the id of the run that a command queues, or the button under a failed run."""
    return run_id(run, "again")


def renewed_place(asked: Message, run: Run) -> Place:
    """Return a question's place with a later run's way back to it, since its own may have expired."""
    return asked.place.model_copy(update={"handle": asked.place.handle and run.message.place.handle})


@dataclass(frozen=True)
class Retries:
    journals: Journals
    intake: Intake

    async def last_question(self, run: Run) -> JournalView | None:
        """Return the asker's latest question in this conversation that came before `run`."""
        return await last_question(self.journals, self.intake.commands, run.message, run.journal.received.at)

    async def ask_again(self, run: Run, earlier: JournalView) -> str:
        """Queue the earlier question again. Return why that was refused, or nothing.

        The new run finds out for itself what the earlier one did, so that one may still be going.
        """
        first = earlier
        while (it := first.last(Continuing)) and (before := await self.journals.read(it.run)):
            first = before
        asked, text = first.message, first.received.arguments
        place = renewed_place(asked, run)
        anew = {"place": place, "sent_at": run.message.sent_at, "retries": earlier.run, "burst": None}
        message = asked.model_copy(update=anew)
        if run.message.click:  # Unlike a message, a click has not been counted against the limits.
            return await self.intake.ask_again(message, retry_id(earlier.run), text)
        await self.intake.enqueue(message, ASK, text, run=retry_id(run.id))
        return ""
