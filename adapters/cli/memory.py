"""Give back the memory that a lasting process no longer needs."""

import asyncio
import ctypes
import gc
import sys
from contextlib import suppress

COLLECT_SECONDS = 30


def release_memory() -> None:
    """Free garbage and chardet's 25 MB of models, which any file loads. It loads them again when needed."""
    if models := sys.modules.get("chardet.models"):
        for loader in vars(models).values():
            with suppress(AttributeError):
                loader.cache_clear()
    gc.collect()
    with suppress(AttributeError):  # Only glibc has this, and without it keeps what was freed.
        ctypes.CDLL(None).malloc_trim(0)


async def keep_collecting() -> None:
    """Free recent cycles by the clock. A failure can leave large ones, too few for the threshold."""
    while True:
        await asyncio.sleep(COLLECT_SECONDS)
        gc.collect(generation=1)
