"""Cut a sequence into batches, so that no step holds up Redis or the event loop for long."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def batched(
    items: Iterable[T], count: int, size: float = math.inf, size_of: Callable[[T], int] = lambda item: 0
) -> Iterator[list[T]]:
    """Yield the items in lists. A list ends when it has `count` items, or their sizes reach `size`."""
    batch: list[T] = []
    total = 0
    for item in items:
        batch.append(item)
        total += size_of(item)
        if len(batch) >= count or total >= size:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch
