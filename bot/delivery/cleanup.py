"""Remove the messages that should not stay: a round's progress, and what a worker sent too late.

A deletion is tried once, at once. If it must wait or fails, a task takes it over, so that it holds up no
later answer and needs no journal.
"""

import logging
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from bot.core.entries import Sending, Sent
from bot.core.i18n import localize, phrase
from bot.core.messages import Place
from bot.core.platform import Platform, PlatformError
from bot.core.records import Stored
from bot.core.reply import Reply
from bot.core.retry import retry
from bot.delivery.editing import MessageEditor
from bot.delivery.late import late_messages
from bot.delivery.rate_limiter import RateLimiter
from bot.delivery.slots import CLOCK_SKEW, mark, progress_slot, sent_message, slot_of, slot_states
from bot.journal.view import JournalView
from bot.journal.writer import RunJournal
from bot.queue.engine import Queue

log = logging.getLogger(__name__)
DELETE_TASK = "delete"
OUT_OF_DATE = phrase("This message is out of date.")


class StaleMessage(Stored):
    """A message to remove. If its id is unknown, it is looked up by its mark."""

    place: Place
    id: str = ""
    mark: str = ""
    since: float = 0
    replies: tuple[str, ...] = ()  # The mark may lead to one of these, which must stay.
    original: str = ""  # If this is set, the message to remove is a copy of that one.


@dataclass(frozen=True)
class MessageCleaner:
    platforms: Mapping[str, Platform]
    limiter: RateLimiter
    queue: Queue
    editor: MessageEditor

    async def remove_progress(self, journal: RunJournal) -> None:
        """Remove a run's progress messages, now that its reply is out."""
        for slot, stale in list(_progress_messages(journal)):
            await self._remove(stale)
            await journal.append(Sent(slot=slot, message="", form="progress"))

    async def abandon_progress(self, journal: JournalView) -> None:
        """Remove the progress messages of a run that may never be taken by a worker again."""
        for _, stale in _progress_messages(journal):
            await self._remove_later(stale)

    async def reconcile(self, journal: RunJournal) -> None:
        """Record or remove what a worker sent after it had lost the run."""
        if not journal.last(Sending):
            return
        async for late, place, strike_off in late_messages(self.queue.store, journal.run):
            state = slot_states(journal).get(slot_of(late))
            if not (late.message or late.file):  # Its response was lost. A later post would look for it.
                if isinstance(state, Sent) and state.message:
                    await self._remove_copy(journal, place, state)
                await journal.lease.write(strike_off)
            elif isinstance(state, Sent) and state.message != late.message:
                await self._remove(StaleMessage(place=place, id=late.message))
                await journal.lease.write(strike_off)
            else:  # If it put progress over the reply, the reply is now sent again.
                await journal.append(late, strike_off)
                await self._remove_copy(journal, place, late)

    async def _remove_copy(self, journal: RunJournal, place: Place, kept: Sent) -> None:
        """Look for the post of a second worker, whose id may have been lost with it or with the response."""
        tries = [it for it in journal.all(Sending) if it.slot == kept.slot]
        if len(tries) > 1 and kept.form != "progress" and not kept.file:
            marked, since = mark(journal, kept.slot), tries[0].at - CLOCK_SKEW
            await self._remove_later(
                StaleMessage(place=place, mark=marked, since=since, original=kept.message)
            )

    async def delete_task(self, stored: str) -> None:
        """Delete a message however long that takes. If the platform refuses, take its buttons away."""
        stale = StaleMessage.model_validate_json(stored)
        place = stale.place
        if not (platform := self.platforms.get(place.platform)):
            return log.error("This worker has no token for %s, so a message there stays", place.channel_id)
        find = partial(platform.find_copy, original=stale.original) if stale.original else platform.find
        found = None if stale.id else await retry(lambda: find(place, stale.mark, stale.since))
        if not (message := stale.id or found) or message in stale.replies:
            return None

        async def delete() -> None:
            async with self.limiter.limited(platform.rates(place, "delete")):
                await platform.delete(place, message)

        try:
            await retry(delete)
        except PlatformError as refusal:
            log.warning("A message in %s was not deleted (%s); editing it instead", place.channel_id, refusal)
            await self.editor.rewrite(place, message, Reply(localize(OUT_OF_DATE)))

    async def _remove(self, stale: StaleMessage) -> None:
        platform = self.platforms[stale.place.platform]
        rates = platform.rates(stale.place, "delete")
        if stale.id and await self.limiter.try_acquire(rates):
            with suppress(PlatformError):
                async with self.limiter.honoring_retry_after(rates):
                    return await platform.delete(stale.place, stale.id)
        return await self._remove_later(stale)

    async def _remove_later(self, stale: StaleMessage) -> None:
        stale = stale.model_copy(update={"place": stale.place.model_copy(update={"handle": None})})
        key = f"{DELETE_TASK} {stale.place.channel_id} {stale.id or stale.mark}"
        await self.queue.add(DELETE_TASK, key, stale.dump())


def _progress_messages(journal: JournalView) -> Iterator[tuple[str, StaleMessage]]:
    known, place = slot_states(journal), journal.message.place
    for slot in map(progress_slot, range(journal.round + 1)):
        if isinstance(state := known.get(slot), Sending):
            marked, since = f"{journal.run}-{state.slot}", state.at - CLOCK_SKEW
            replies = tuple(sent.message for sent in journal.all(Sent) if sent.form != "progress")
            yield slot, StaleMessage(place=place, mark=marked, since=since, replies=replies)
        elif state and (message := sent_message(journal, slot)):
            yield slot, StaleMessage(place=place, id=message)
