"""Give back the memory that only reading the settings needed."""

import ctypes
import gc
import sys
from contextlib import suppress


def release_memory() -> None:
    """Free garbage and chardet's 25 MB of models, which any file loads. It loads them again when needed."""
    if models := sys.modules.get("chardet.models"):
        for loader in vars(models).values():
            with suppress(AttributeError):
                loader.cache_clear()
    gc.collect()
    with suppress(AttributeError):  # Only glibc has this, and without it keeps what was freed.
        ctypes.CDLL(None).malloc_trim(0)
