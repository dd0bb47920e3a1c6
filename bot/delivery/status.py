"""Show that the bot is working without sending a message: Slack's status line, or Telegram's typing."""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import suppress

from bot.core.entries import Crashed
from bot.core.platform import Platform, PlatformError, Unavailable
from bot.delivery.rate_limiter import RateLimiter
from bot.journal.writer import RunJournal

log = logging.getLogger(__name__)
TIMEOUT = 2  # The reply waits for a status that is on its way, but no longer than this.


class Status:
    def __init__(self, platform: Platform, limiter: RateLimiter, journal: RunJournal) -> None:
        self._platform, self._limiter, self._journal = platform, limiter, journal
        self._place = journal.message.place
        self._activity, self._renew_at = "", 0.0
        self.is_available = platform.has_status(self._place)
        self.is_shown = False  # It lasts until the next post in the asker's place.

    async def show(self, read_activity: Callable[[], str]) -> None:
        """Set the status if it has changed or is about to lapse. After a refusal it is not tried again."""
        rates = self._platform.rates(self._place, "status")
        if self._limiter.is_spent(rates, update=self.is_shown):
            return
        if (activity := read_activity()) == self._activity and time.monotonic() < self._renew_at:
            return
        if not await self._limiter.try_acquire(rates, update=self.is_shown):
            return
        await self._journal.lease.write()  # A worker that has lost the run stops here.
        try:
            async with self._limiter.honoring_retry_after(rates), asyncio.timeout(TIMEOUT):
                await self._platform.show_status(self._place, activity)
        except (PlatformError, TimeoutError) as error:
            log.info("The status was not shown: %r", error)
            self.is_available = isinstance(error, Unavailable | TimeoutError)
            self.is_shown |= self.is_available  # It may have taken effect, and must then be cleared.
        else:
            self.is_shown = True
            self._activity, self._renew_at = activity, time.monotonic() + self._platform.status_renewal

    async def clear(self) -> None:
        """End a status that no post has ended. A worker that was lost may have left one too."""
        if self.is_shown or (self.is_available and self._journal.last(Crashed)):
            with suppress(PlatformError, TimeoutError):
                async with asyncio.timeout(TIMEOUT):
                    await self._platform.clear_status(self._place)
