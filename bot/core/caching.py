"""Cache look-ups for a while."""

import asyncio
from collections.abc import Callable, Coroutine
from contextvars import Context
from typing import Generic, TypeVar

from cachetools import TTLCache

from bot.core.retry import on_platform_wait
from bot.core.tasks import consume_exception

T = TypeVar("T")
SLOW_SECONDS = 5  # A look-up that takes longer is waiting for its platform, and cannot tell its callers.


class SharedCache(Generic[T]):
    """A cache whose concurrent callers share one look-up, which outlives them. A failure is not kept."""

    def __init__(self, size: int, seconds: float) -> None:
        self._tasks: TTLCache[str, asyncio.Task[T]] = TTLCache(size, seconds)

    async def get(self, key: str, look_up: Callable[[], Coroutine[object, object, T]]) -> T:
        task = self._tasks.get(key)
        if task is None or (task.done() and (task.cancelled() or task.exception())):
            # In the caller's context, the task would keep parts of that run in memory until it expires.
            task = self._tasks[key] = asyncio.create_task(look_up(), context=Context())
            task.add_done_callback(consume_exception)
        if not task.done() and not (await asyncio.wait([task], timeout=SLOW_SECONDS))[0]:
            on_platform_wait.get()()
        return await asyncio.shield(task)

    def discard(self, key: str) -> None:
        self._tasks.pop(key, None)

    def clear(self) -> None:
        self._tasks.clear()
