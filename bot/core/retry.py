"""Retry calls to a platform."""

import asyncio
import itertools
import logging
import math
import random
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import TypeVar

from bot.core.platform import Unavailable

log = logging.getLogger(__name__)
T = TypeVar("T")
MAX_PAUSE_SECONDS = 15

# This is called when a wait with no set end begins: for a platform that is down, or for its rate limit.
on_platform_wait: ContextVar[Callable[[], object]] = ContextVar("on_platform_wait", default=lambda: None)


async def retry(
    call: Callable[[], Awaitable[T]],
    tries: int | None = None,
    *,
    first_pause: float = 0.5,
    max_retry_after: float = math.inf,
    log_level: int = logging.WARNING,
) -> T:
    """Repeat the call while it raises Unavailable, for ever unless `tries` is given."""
    for number in itertools.count(1):
        try:
            return await call()
        except Unavailable as error:
            if number == tries:
                raise
            if tries is None:
                on_platform_wait.get()()
            backoff = min(first_pause * 2 ** min(number - 1, 10), MAX_PAUSE_SECONDS) * random.uniform(0.7, 1)
            pause = min(error.retry_after, max_retry_after) if error.retry_after else backoff
            log.log(log_level, "The platform is unavailable (%s); trying again in %.1f s", error, pause)
            await asyncio.sleep(pause)
    raise AssertionError
