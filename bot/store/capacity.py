"""Decide what a Redis at its `maxmemory` still stores: it takes no new work, and finishes what it has.

So a write that Redis refuses for lack of memory is made again as a script that may pass the limit, except
inside `needing_room`, which stands wherever new work comes in.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from redis.asyncio import Redis
from redis.exceptions import NoScriptError, OutOfMemoryError, ResponseError

from bot.core.redis_errors import is_disk_full

# Redis refuses a script only before its first write, so a refused script is safe to run again with this.
ALLOW_OOM = "#!lua flags=allow-oom\n"
DISK_RETRY_SECONDS = 0.5

needs_room: ContextVar[bool] = ContextVar("needs_room", default=False)


@contextmanager
def needing_room() -> Iterator[None]:
    """Let the store raise OutOfMemoryError during the block, if Redis is full."""
    token = needs_room.set(True)
    try:
        yield
    finally:
        needs_room.reset(token)


async def waiting_for_disk(command: Callable[[], Awaitable[Any]]) -> Any:
    """Wait out a full disk like an outage."""
    while True:
        try:
            return await command()
        except ResponseError as error:
            if not is_disk_full(error):
                raise
        await asyncio.sleep(DISK_RETRY_SECONDS)


class OverdraftRedis(Redis):
    """A client whose commands and scripts may pass `maxmemory`. It is for a library that writes by itself."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._sources: dict[str, str] = {}

    async def execute_command(self, *args: Any, **options: Any) -> Any:
        name, *arguments = args
        try:
            reply = await super().execute_command(*args, **options)  # type: ignore[no-untyped-call]
        except OutOfMemoryError:
            if name != "EVALSHA":
                return await self.eval(
                    f"{ALLOW_OOM}return redis.call(unpack(ARGV))", 0, *name.split(), *arguments
                )
            if not (source := self._sources.get(arguments[0])):
                raise NoScriptError from None  # The caller then loads the script, which shows us its source.
            return await self.eval(ALLOW_OOM + source, *arguments[1:])
        if name == "SCRIPT LOAD":
            self._sources[reply] = arguments[0]
        return reply
