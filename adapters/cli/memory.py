"""Give back the memory that a lasting process no longer needs."""

import asyncio
import ctypes
import gc
import sys
from contextlib import suppress

COLLECT_SECONDS = 30
MAX_NEW_OBJECTS = 200_000  # With a tenth of this, a busy worker spent 6% of its time on collecting.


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
    """Collect by the clock, and seldom by count. Only a run that fails leaves cycles, which may be large."""
    gc.set_threshold(MAX_NEW_OBJECTS)
    while True:
        await asyncio.sleep(COLLECT_SECONDS)
        gc.collect(generation=1)
