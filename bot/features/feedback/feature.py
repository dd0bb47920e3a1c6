"""Record a rating that came by a button or a reaction."""

from contextlib import suppress
from dataclasses import dataclass

from bot.core.entries import Sent
from bot.core.i18n import _
from bot.core.messages import Click
from bot.core.reply import RATE
from bot.journal.listing import person_list
from bot.journal.ratings import Rating, Ratings, RatingValue, can_be_rated
from bot.journal.storage import Journals
from bot.journal.view import JournalView
from bot.runs.clicks import RUN_GONE, clicked_run, is_here
from bot.runs.feature import Feature
from bot.runs.run import Run

VALUES: dict[str, RatingValue | None] = {"good": "good", "bad": "bad", "none": None}
RUNS_SEARCHED = 1000  # A reaction counts if it is to one of this many of a person's latest runs.


@dataclass(frozen=True)
class Feedback:
    ratings: Ratings
    journals: Journals
    is_enabled: bool

    def feature(self) -> Feature:
        actions = {RATE: self.rate} if self.is_enabled else {}
        return Feature(actions=actions, erase=self.ratings.erase, export=self.ratings.export)

    async def rate(self, run: Run, click: Click) -> str:
        """Record a rating. A button's value is `RATING:RUN`; a reaction has the rating and its message."""
        value, _separator, target = click.value.partition(":")
        if target:
            journal = await clicked_run(self.journals, run, target)
        else:
            journal = await self._run_that_sent(run, click.message)
        if journal and can_be_rated(journal) and value in VALUES:
            rating = Rating(person=run.asker.id, value=VALUES[value], at=run.journal.received.at)
            if await self.ratings.rate(journal, rating, run.id):
                return _("Noted: a bad answer.") if value == "bad" else _("Noted: a good answer.")
        return RUN_GONE

    async def _run_that_sent(self, run: Run, message: str) -> JournalView | None:
        """Search the sender's own runs, so that no answer has to be indexed in case it gets a reaction."""
        lists = self.journals.lists
        async for batch in lists.read_batches(await lists.latest(person_list(run.asker.id), RUNS_SEARCHED)):
            for candidate, lines in batch.items():
                if any(f'"{message}"' in line for line in lines):
                    with suppress(ValueError):  # A damaged journal harms no other.
                        journal = JournalView(candidate, lines)
                        if is_here(run, journal) and journal.last(Sent, message=message):
                            return journal
        return None
