"""Get a run's messages onto the platform once each, whatever fails in between.

Each message has a slot in the journal and bears the slot as its mark. A progress message takes the slot
of the reply's first part, which is why it is edited into the reply.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager

from bot import keys, metrics
from bot.messages import Place
from bot.platform import BadContent, Part, Platform, PlatformError, Rate, Unavailable
from bot.queue.lanes import LeaseLost
from bot.replies.reply import Reply
from bot.runs.entries import Form, Sending, Sent
from bot.runs.journal import RunJournal, Transcript
from bot.runs.pacing import Pacer
from bot.runs.retrying import linger, patiently
from bot.store import DAY

log = logging.getLogger(__name__)
CLOCK_SKEW = 60
LONG = 5000  # characters; laying out more can take long enough to hold up the other runs


def reply_name(round_: int) -> str:
    return f"reply{round_}"


def first_slot(name: str) -> str:
    return f"{name}-0"


def _state(journal: Transcript, slot: str) -> Sending | Sent | None:
    entries = (e for e in reversed(journal.entries) if isinstance(e, Sending | Sent) and e.slot == slot)
    return next(entries, None)


def message_id(journal: Transcript, name: str) -> str | None:
    """Of the first part of the reply that was delivered under this name."""
    state = _state(journal, first_slot(name))
    return state.message if isinstance(state, Sent) else None


class Courier:
    def __init__(self, platform: Platform, pacer: Pacer, journal: RunJournal) -> None:
        self._platform, self._pacer, self._journal = platform, pacer, journal
        self._unsent: set[str] = set()  # slots whose last post is known to have failed
        self._late = keys.live(f"late:{journal.run}")

    async def deliver(self, name: str, place: Place, reply: Reply) -> bool:
        """Send what has not been sent of a reply. False: the platform will never take it."""
        render = self._platform.render
        parts = await asyncio.to_thread(render, reply) if len(reply.text) > LONG else render(reply)
        try:
            for number, part in enumerate(parts):
                await self._deliver_part(f"{name}-{number}", place, part)
        except PlatformError as error:
            _give_up(place, error)
            return False
        return True

    async def attach(self, name: str, place: Place, file_name: str, text: str) -> bool:
        if not _state(self._journal, name):
            try:
                await self._pacer.wait(self._platform.rates(place, "post"))
                await patiently(lambda: self._platform.upload(place, file_name, text), tries=3)
            except PlatformError as error:
                log.warning("Could not upload a file to %s: %s", place.room, error)
                return False
            await self._journal.append(Sent(slot=name, message="", form="rich"))
        return True

    async def rewrite(self, place: Place, message: str, reply: Reply) -> None:
        """Edit a one-part message of any run."""
        part = self._platform.render(reply)[0]
        try:
            try:
                await patiently(lambda: self._edit(place, message, part))
            except BadContent:
                await patiently(lambda: self._edit(place, message, (part.plain or [part])[0]))
        except PlatformError as error:
            _give_up(place, error)

    async def show_progress(self, name: str, place: Place, reply: Callable[[], Reply]) -> bool:
        """Post or update a progress message if the budget allows. A failure is not retried."""
        slot, message = first_slot(name), message_id(self._journal, name)
        if self._unsure(slot):
            return False
        edits = self._platform.rates(place, "edit")
        rates = edits if message else self._platform.rates(place, "post")
        if not await self._pacer.spare(rates, edits, self._mark(slot), first=not message):
            return False
        part = self._platform.render(reply())[0]
        try:
            async with self._heeding(rates):
                if message:
                    await self._update(slot, place, message, part)
                else:
                    await self._post(slot, place, part, "progress")
        except PlatformError as error:
            log.info("Progress was not shown: %s", error)
            if not message:
                await self._pacer.release(edits, self._mark(slot))
            return False
        return True

    async def tidy_up(self) -> None:
        """After a worker that lost the run while a call of its own was on its way."""
        journal = self._journal
        found = await journal.claim.lanes.store.do("HGETALL", self._late) if journal.last(Sending) else []
        for line, where in zip(found[::2], found[1::2], strict=True):
            late, tidied = Sent.model_validate_json(line), ("HDEL", self._late, line)
            state = _state(journal, late.slot)
            if isinstance(state, Sent) and state.message != late.message:
                await self._delete(Place.model_validate_json(where), late.message)
                await journal.claim.write(tidied)
            else:
                await journal.append(late, tidied)  # if it shows progress, it is edited into the reply again

    async def _deliver_part(self, slot: str, place: Place, part: Part, form: Form = "rich") -> None:
        state = _state(self._journal, slot)
        done = state.form if isinstance(state, Sent) else "progress"
        if done == form:
            return None
        if done == "progress":
            try:
                return await patiently(lambda: self._send(slot, place, part, form))
            except BadContent as error:
                if not part.plain:
                    raise
                log.warning("The formatted reply was refused (%s); sending it as plain text", error)
        for number, plain in enumerate(part.plain):
            await self._deliver_part(f"{slot}-{number}" if number else slot, place, plain, "plain")

    async def _send(self, slot: str, place: Place, part: Part, form: Form) -> None:
        state = _state(self._journal, slot)
        message = state.message if isinstance(state, Sent) else None
        if state and self._unsure(slot):
            message = await self._platform.find(place, self._mark(slot), state.at - CLOCK_SKEW)
        if message:
            try:
                await self._edit(place, message, part, self._mark(slot))
                return await self._journal.append(Sent(slot=slot, message=message, form=form))
            except (BadContent, Unavailable):
                raise
            except PlatformError as error:
                log.info("The progress message cannot be edited (%s); posting the reply anew", error)
        rates = self._platform.rates(place, "post")
        await self._pacer.wait(rates)
        async with self._heeding(rates):
            await self._post(slot, place, part, form)

    async def _post(self, slot: str, place: Place, part: Part, form: Form) -> None:
        """Not broken off by a cancellation, after which nobody would know the message's id."""
        posting = asyncio.create_task(self._post_on_record(slot, place, part, form))
        try:
            await asyncio.wait([posting])
        finally:
            await linger(posting)
        posting.result()

    async def _post_on_record(self, slot: str, place: Place, part: Part, form: Form) -> None:
        self._unsent.discard(slot)
        await self._journal.append(Sending(slot=slot))
        try:
            message = await self._platform.post(place, part, self._mark(slot))
        except PlatformError as error:
            if not isinstance(error, Unavailable) or error.unsent:
                self._unsent.add(slot)
            raise
        async with self._owning_up(place, sent := Sent(slot=slot, message=message, form=form)):
            await self._journal.append(sent)

    async def _update(self, slot: str, place: Place, message: str, part: Part) -> None:
        """A worker that has lost the run must not leave progress where the answer is."""
        await self._journal.claim.write()
        try:
            await self._platform.edit(place, message, part)
        finally:
            async with self._owning_up(place, Sent(slot=slot, message=message, form="progress")):
                await self._journal.claim.write()

    @asynccontextmanager
    async def _owning_up(self, place: Place, sent: Sent) -> AsyncIterator[None]:
        """If the lease turns out to be lost, leave word for `tidy_up`."""
        try:
            yield
        except LeaseLost:
            word = ("HSET", self._late, sent.dump(), place.model_dump_json())
            await self._journal.claim.requeue(word, ("EXPIRE", self._late, DAY))
            raise

    async def _delete(self, place: Place, message: str) -> None:
        try:
            await patiently(lambda: self._platform.delete(place, message))
        except PlatformError as error:
            log.warning("A repeated message in %s was not deleted: %s", place.room, error)

    async def _edit(self, place: Place, message: str, part: Part, mark: str = "") -> None:
        rates = self._platform.rates(place, "edit")
        await self._pacer.wait(rates, mark)
        async with self._heeding(rates):
            await self._platform.edit(place, message, part)

    @asynccontextmanager
    async def _heeding(self, rates: Sequence[Rate]) -> AsyncIterator[None]:
        try:
            yield
        except Unavailable as error:
            if error.retry_after:
                await self._pacer.pause(rates, error.retry_after)
            raise

    def _unsure(self, slot: str) -> bool:
        return isinstance(_state(self._journal, slot), Sending) and slot not in self._unsent

    def _mark(self, slot: str) -> str:
        return f"{self._journal.run}-{slot}"


def _give_up(place: Place, error: PlatformError) -> None:
    metrics.FAILURES.labels("delivery").inc()
    log.error("Gave up on a message to %s: %s", place.room, error)
