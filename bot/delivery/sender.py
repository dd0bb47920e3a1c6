"""Get a run's messages onto the platform once each, whatever fails in between.

A reply is always a new message, so that it notifies. `cleanup.py` removes the progress message afterwards.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import replace

from bot.core import metrics
from bot.core.entries import Form, Sending, Sent
from bot.core.i18n import localize
from bot.core.messages import Place
from bot.core.platform import MAY_REPEAT, BadContent, Platform, PlatformError, RenderedMessage, Unavailable
from bot.core.reply import Reply
from bot.core.retry import retry
from bot.core.tasks import finish_briefly
from bot.delivery.attempts import attempting, is_in_doubt
from bot.delivery.editing import MessageEditor
from bot.delivery.late import check_lease, recorded_if_lease_lost
from bot.delivery.rate_limiter import RateLimiter
from bot.delivery.slots import (
    CLOCK_SKEW,
    first_slot,
    mark,
    progress_slot,
    reply_name,
    sent_message,
    slot_states,
)
from bot.delivery.status import Status
from bot.delivery.uploads import FileSender
from bot.journal.writer import RunJournal

log = logging.getLogger(__name__)
LONG = 5000  # Laying out more characters than this can hold up the other runs.
PRIVATE_SLOT = "private"


class ReplySender:
    def __init__(
        self, platform: Platform, limiter: RateLimiter, editor: MessageEditor, journal: RunJournal
    ) -> None:
        self._platform, self._limiter, self._journal = platform, limiter, journal
        self.refusal = ""  # This is why the platform last refused a reply for good.
        self._is_suspect = False  # A crash has come before, and no call has found the platform down since.
        self.status = Status(platform, limiter, journal)
        self.files = FileSender(platform, limiter, journal)
        self.rewrite = editor.rewrite

    @property
    def progress_message(self) -> str | None:
        return sent_message(self._journal, progress_slot(self._journal.round))

    async def deliver(self, name: str, place: Place, reply: Reply) -> bool:
        """Send what has not been sent of a reply. Return False if the platform will never take it."""
        render = self._platform.render
        parts = await asyncio.to_thread(render, reply) if len(reply.text) > LONG else render(reply)
        self._is_suspect = bool(self._journal.crashes)
        try:
            # After one crash no further one is held against a reply that may wait for hours for its platform.
            async with self._marked(idle=True) if self._is_suspect else nullcontext():
                for number, part in enumerate(parts):
                    await self._deliver_part(f"{name}-{number}", place, part)
        except PlatformError as error:
            metrics.FAILURES.labels("delivery").inc()
            log.error("Gave up on a message to %s: %s", place.channel_id, error)
            self.refusal = str(error)
            return False
        return True

    async def send_private(self, title: str, text: str) -> str:
        """Show a text to the asker alone, once in a run. If that fails, return the reason."""
        journal = self._journal

        async def send() -> None:
            heading = f"{title} {localize(MAY_REPEAT)}" if is_in_doubt(journal, PRIVATE_SLOT) else title
            async with attempting(journal, Sending(slot=PRIVATE_SLOT)):
                await self._platform.send_private(journal.message, heading, text)
            await journal.append(Sent(slot=PRIVATE_SLOT, message="", form="plain"))

        try:
            if not journal.last(Sent, slot=PRIVATE_SLOT):
                await retry(send, tries=3)
        except PlatformError as error:
            return localize(str(error))
        return ""

    async def try_ephemeral(self, text: str) -> bool:
        """Send a note that needs no deletion, if the rate limit has room for it now."""
        message = self._journal.message
        if has_room := await self._limiter.try_acquire(self._platform.rates(message.place, "post")):
            with suppress(PlatformError):
                await self._platform.send_ephemeral(message, text)
        return has_room

    async def show_progress(self, reply: Callable[[], Reply | None]) -> bool:
        """Post or update this round's progress message if the budget allows. A failure is not retried."""
        slot, place = progress_slot(self._journal.round), self._journal.message.place
        message = sent_message(self._journal, slot)
        rates = self._platform.rates(place, "edit" if message else "progress")
        if is_in_doubt(self._journal, slot):
            return False
        if not await self._limiter.try_acquire(rates, update=bool(message)):
            return False
        if not (latest := reply()):
            return False
        part = self._platform.render(latest)[0]
        try:
            async with self._limiter.honoring_retry_after(rates):
                if message:
                    await self._update(slot, place, message, part)
                else:
                    await self._post(slot, place, part, "progress")
        except PlatformError as error:
            log.log(
                logging.WARNING if isinstance(error, BadContent) else logging.INFO,
                "Progress was not shown: %s",
                error,
            )
            return False
        return True

    @asynccontextmanager
    async def _marked(self, *, idle: bool) -> AsyncIterator[None]:
        """Mark the run as idle or busy during the block, and as the opposite afterwards."""
        await self._journal.lease.set_idle(idle)
        try:
            yield
        except Exception:  # After a cancellation the lease is given up, and Redis may be away.
            await self._journal.lease.set_idle(not idle)
            raise
        await self._journal.lease.set_idle(not idle)

    @asynccontextmanager
    async def _calling(self) -> AsyncIterator[None]:
        """Hold a crash inside a call to the platform against a suspect reply, which may be its cause."""
        try:
            async with self._marked(idle=False) if self._is_suspect else nullcontext():
                yield
        except Unavailable:
            self._is_suspect = False
            raise

    async def _deliver_part(
        self, slot: str, place: Place, part: RenderedMessage, form: Form = "rich"
    ) -> None:
        try:
            if await retry(lambda: self._send(slot, place, part, form)) == form:
                return
        except BadContent as error:
            if not part.plain:
                raise
            log.warning("The formatted reply was refused (%s); sending it as plain text", error)
        for number, plain in enumerate(part.plain):
            await self._deliver_part(f"{slot}-{number}" if number else slot, place, plain, "plain")

    async def _send(self, slot: str, place: Place, part: RenderedMessage, form: Form) -> Form:
        """Post a part unless it is out already, and return the form in which it went out."""
        state = slot_states(self._journal).get(slot)
        if isinstance(state, Sent):
            return state.form
        if state:
            since = state.at - CLOCK_SKEW
            async with self._calling():
                found = await self._platform.find(place, mark(self._journal, slot), since)
            if found:
                sent = Sent(slot=slot, message=found, form=state.form or form)
                async with recorded_if_lease_lost(self._journal.lease, place, sent):
                    await self._journal.append(sent)
                return sent.form
        try:
            async with self._limiter.limited(self._platform.rates(place, "post")), self._calling():
                await self._post(slot, place, replace(part, may_repeat=bool(state)), form)
        except (BadContent, Unavailable):
            raise
        except PlatformError as error:
            if not (progress := self._progress_before(slot)):
                raise
            log.warning("The reply was refused (%s); editing the progress message into it", error)
            async with self._limiter.limited(self._platform.rates(place, "edit")), self._calling():
                await self._platform.edit(place, progress, part)
            await self._journal.append(Sent(slot=slot, message=progress, form=form))
        return form

    def _progress_before(self, slot: str) -> str | None:
        """Return the progress message that could show this part, if it is the first of a round's reply."""
        ended = self._journal.round - 1
        return (
            sent_message(self._journal, progress_slot(ended))
            if slot == first_slot(reply_name(ended))
            else None
        )

    async def _post(self, slot: str, place: Place, part: RenderedMessage, form: Form) -> None:
        journal = self._journal

        async def post() -> None:
            try:
                async with attempting(journal, Sending(slot=slot, form=form)):
                    message = await self._platform.post(place, part, mark(journal, slot))
            except Unavailable:  # It may have landed. If the run is another worker's by now, that must look.
                await check_lease(journal.lease, place, Sent(slot=slot, message="", form=form))
                raise
            if place == journal.message.place:
                self.status.is_shown = False
            sent = Sent(slot=slot, message=message, form=form)
            async with recorded_if_lease_lost(journal.lease, place, sent):
                await journal.append(sent)

        await finish_briefly(post())  # After a cancellation, nobody would know the message's id.

    async def _update(self, slot: str, place: Place, message: str, part: RenderedMessage) -> None:
        """Edit the progress message between two checks of the lease, or a late edit could bring Stop back."""
        await self._journal.lease.write()
        try:
            await self._platform.edit(place, message, part)
        finally:
            await check_lease(self._journal.lease, place, Sent(slot=slot, message=message, form="progress"))
