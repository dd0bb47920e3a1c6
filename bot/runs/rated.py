"""Describe rated runs to somebody who reviews them, without the words that this person may not read."""

from collections.abc import AsyncIterator

from bot.access.audience import Audience
from bot.core.entries import AccessLost
from bot.core.records import Record
from bot.core.roles import combine_roles
from bot.core.secrets import Mask
from bot.journal.ratings import Rating, RatingFilter, Ratings
from bot.journal.storage import Journals
from bot.journal.view import JournalView


class RatedRun(Record):
    run: str
    asked_at: float
    place: str
    asker: str
    ratings: tuple[Rating, ...]
    withheld: str | None = None  # It says why there is no text: `private` or `restricted`.
    question: str | None = None
    answer: str | None = None


async def describe_rated(
    journal: JournalView, ratings: list[Rating], reviewers: Audience, mask: Mask
) -> RatedRun:
    message = journal.message
    if message.place.private:
        texts = {"withheld": "private"}
    elif journal.last(AccessLost) or not await reviewers.may_see(combine_roles(*journal.labels)):
        texts = {"withheld": "restricted"}
    else:
        answer = journal.result.answer if journal.result else ""
        texts = {"question": mask(journal.question_text), "answer": mask(answer)}
    return RatedRun(
        run=journal.run,
        asked_at=journal.received.at,
        place=message.place.channel_id,
        asker=message.sender,
        ratings=tuple(ratings),
        **texts,
    )


async def rated_runs(
    ratings: Ratings, journals: Journals, which: RatingFilter, reviewers: Audience, mask: Mask
) -> AsyncIterator[RatedRun]:
    """Yield all runs with this rating, the latest first."""
    async for run, given in ratings.latest(which):
        if journal := await journals.read(run):
            yield await describe_rated(journal, given, reviewers, mask)
