"""Keep some disk space for the embedded Redis, so that pausing and erasing work when the disk is full.

A Redis that cannot write to its disk refuses every write, even a deletion, and tries the disk again each
second. So the reserve is then deleted. While there is none, Redis's `maxmemory` is one byte, which keeps new
work from using the space up: see `bot/store/capacity.py`.
"""

import asyncio
import logging
import os
import shutil
from contextlib import suppress
from pathlib import Path

from redis.exceptions import RedisError

from bot.core.redis_errors import REFUSALS
from bot.local.locks import locked
from bot.local.server import MB, RESERVE_FILE
from bot.store.connection import Store
from bot.store.health import why_unwritable

log = logging.getLogger(__name__)
RESERVE_MEGABYTES = 16
CHECK_SECONDS = 2
NO_NEW_WORK = "1"  # This is the value of `maxmemory`.


async def keep_reserve(folder: Path, store: Store) -> None:
    while True:
        with suppress(RedisError, OSError):
            await _check(folder, store)
        await asyncio.sleep(CHECK_SECONDS)


async def _check(folder: Path, store: Store) -> None:
    reserve, is_full = folder / RESERVE_FILE, await why_unwritable(store) == REFUSALS["MISCONF"]
    async with locked(folder / "door.lock"):
        if is_full:
            reserve.unlink(missing_ok=True)
        has_reserve = not is_full and (_is_whole(reserve) or await asyncio.to_thread(_make, reserve))
    is_limited = (await store.redis.config_get("maxmemory"))["maxmemory"] == NO_NEW_WORK
    if has_reserve and is_limited:
        await store.redis.config_set("maxmemory", 0)
    elif not (has_reserve or is_limited):
        await store.redis.config_set("maxmemory", NO_NEW_WORK)
        log.error("The disk of %s is full: free %d MB there", folder, 2 * RESERVE_MEGABYTES)


def _is_whole(reserve: Path) -> bool:
    return reserve.exists() and reserve.stat().st_size == RESERVE_MEGABYTES * MB


def _make(reserve: Path) -> bool:
    """Make the reserve if as much again stays free. That is written too, since a quota shows no other way."""
    with suppress(OSError):
        disk = shutil.disk_usage(reserve.parent)
        if disk.free >= 2 * RESERVE_MEGABYTES * MB or not disk.total:  # Some file systems give no sizes.
            with reserve.open("wb") as file:
                file.writelines([os.urandom(MB)] * 2 * RESERVE_MEGABYTES)  # Zeros might be compressed.
                file.truncate(RESERVE_MEGABYTES * MB)
            return True
    reserve.unlink(missing_ok=True)
    return False
