"""Tie background tasks to a block, and wait briefly for a task that is about to end."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager
from typing import TypeVar

T = TypeVar("T")
BRIEF_WAIT_SECONDS = 1


@asynccontextmanager
async def in_background(*tasks: asyncio.Task[object]) -> AsyncIterator[None]:
    """End the tasks when the block is left."""
    try:
        yield
    finally:
        for task in tasks:
            while task.cancel():  # redis-py can swallow a cancellation on Python 3.11.
                await asyncio.wait([task], timeout=0.5)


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
