"""Keep a record of what a worker sent after it had lost the run, for the worker that has it now."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from bot.core.entries import Sent
from bot.core.messages import Place
from bot.core.records import parse_record
from bot.queue.lanes import Lease, LeaseLost
from bot.store import keys
from bot.store.connection import DAY, RedisCommand, Store, in_pairs


@asynccontextmanager
async def recorded_if_lease_lost(lease: Lease, place: Place, sent: Sent) -> AsyncIterator[None]:
    try:
        yield
    except LeaseLost:
        key = keys.late_messages(lease.run)
        await lease.requeue(("HSET", key, sent.dump(), place.model_dump_json()), ("EXPIRE", key, DAY))
        raise


async def check_lease(lease: Lease, place: Place, sent: Sent) -> None:
    """If the run is another worker's by now, record the message for it and raise LeaseLost."""
    async with recorded_if_lease_lost(lease, place, sent):
        await lease.write()


async def late_messages(store: Store, run: str) -> AsyncIterator[tuple[Sent, Place, RedisCommand]]:
    """Yield each late message of a run with its place, and with the command that deletes its record."""
    found = await store.do("HGETALL", key := keys.late_messages(run))
    for line, where in in_pairs(found):
        if (sent := parse_record(Sent, line)) and (place := parse_record(Place, where)):
            yield sent, place, ("HDEL", key, line)
