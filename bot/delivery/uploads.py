"""Get a reply's files onto the platform once each, and record those that cannot be sent."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

from bot.core.entries import FileReceipt, Sending, Sent, StagedFile
from bot.core.messages import Place
from bot.core.platform import Platform, PlatformError, Unavailable, Upload, WrongPlace
from bot.core.retry import retry
from bot.core.tasks import finish_briefly
from bot.delivery.attempts import attempting, is_in_doubt
from bot.delivery.late import recorded_if_lease_lost
from bot.delivery.rate_limiter import RateLimiter
from bot.delivery.slots import CLOCK_SKEW, slot_states
from bot.journal.writer import RunJournal
from ponderbot.definition import ToolError

log = logging.getLogger(__name__)
# These take about 40 seconds. A firewall may block only uploads, and must not hold up the conversation.
TRIES = 8


@dataclass(frozen=True)
class FileSender:
    platform: Platform
    limiter: RateLimiter
    journal: RunJournal

    async def send(self, slot: str, name: str, read: Callable[[], Awaitable[bytes]]) -> FileReceipt:
        """Send a file unless its slot is settled, and return what became of it.

        `read` raises ToolError if the bytes cannot be had.
        """
        if isinstance(state := slot_states(self.journal).get(slot), Sent):
            return state.file or FileReceipt(name=name)
        try:
            file = Upload(name, await read())
            return await retry(lambda: self._send_when_allowed(slot, file), TRIES)
        except (PlatformError, ToolError) as error:
            log.warning("A file was not sent to %s: %s", self.journal.message.place.channel_id, error)
            receipt = FileReceipt(name=name, failure=str(error))
            await self.journal.append(Sent(slot=slot, message="", form="rich", file=receipt))
            return receipt

    async def _send_when_allowed(self, slot: str, file: Upload) -> FileReceipt:
        """Make one try. Waiting out a rate limit, or being sent to another place, does not count as one."""
        place, is_refused = self.journal.message.place, False
        while True:
            try:
                async with self.limiter.limited(self.platform.rates(place, "upload")):
                    receipt = None if is_refused else await self._finish_earlier(slot, file)
                    return receipt or await self._upload(slot, place, file)
            except WrongPlace as error:
                place, is_refused = error.better, True
            except Unavailable as error:
                if not error.retry_after:
                    raise

    async def _finish_earlier(self, slot: str, file: Upload) -> FileReceipt | None:
        """Finish an upload whose end nobody saw, if the platform can."""
        state = slot_states(self.journal).get(slot)
        if not (isinstance(state, Sending) and (staged := state.staged)):
            return None
        if await self.platform.finish_file(staged.place, file.name, staged.id, state.at - CLOCK_SKEW):
            return await self._record(slot, staged.place, file, "")
        return None

    async def _upload(self, slot: str, place: Place, file: Upload) -> FileReceipt:
        staged = await self.platform.stage_file(file)

        async def post() -> FileReceipt:
            record = StagedFile(id=staged, place=place) if staged else None
            upload = replace(file, may_repeat=is_in_doubt(self.journal, slot))
            async with attempting(self.journal, Sending(slot=slot, form="rich", staged=record)):
                message = await self.platform.post_file(place, upload, staged, self.journal.message.sender)
            return await self._record(slot, place, file, message)

        return await finish_briefly(post())

    async def _record(self, slot: str, place: Place, file: Upload, message: str) -> FileReceipt:
        is_diverted = place.channel != self.journal.message.place.channel
        receipt = FileReceipt(name=file.name, size=len(file.data), in_private=is_diverted)
        sent = Sent(slot=slot, message=message, form="rich", file=receipt)
        async with recorded_if_lease_lost(self.journal.lease, place, sent):
            await self.journal.append(sent)
        return receipt
