"""Retry calls to a platform, and wait briefly for a call that is on its way."""

import asyncio
import itertools
import logging
import math
import random
from collections.abc import Awaitable, Callable, Coroutine
from contextvars import ContextVar
from typing import TypeVar

from bot.core.platform import Unavailable

log = logging.getLogger(__name__)
T = TypeVar("T")
MAX_PAUSE_SECONDS = 15
BRIEF_WAIT_SECONDS = 1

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


async def wait_briefly(task: asyncio.Task[object]) -> None:
    """Give a task a moment to record a message that is on its way, and then leave it running."""
    if not task.done():
        await asyncio.wait([task], timeout=BRIEF_WAIT_SECONDS)
    task.add_done_callback(consume_exception)


async def finish_briefly(call: Coroutine[object, object, T]) -> T:
    """Await a call in a task of its own, so that a cancellation gives it a moment and does not end it."""
    task = asyncio.create_task(call)
    try:
        await asyncio.wait([task])
    finally:
        await wait_briefly(task)
    return task.result()


def consume_exception(task: asyncio.Task[object]) -> None:
    """Mark a task's exception as seen, or asyncio would log a lost lease as an error."""
    if not task.cancelled():
        task.exception()
