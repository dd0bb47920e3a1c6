"""The queue runs each lane's work as tasks of docket, a library that no other module imports."""

import asyncio
import logging
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from functools import partial
from typing import Any
from uuid import uuid4

from docket import Docket, Worker

from bot.core import metrics
from bot.core.entries import Crashed
from bot.core.steps import stamped
from bot.queue.lanes import LEASE_SECONDS, Lanes, Lease, LeaseLost, PushResult, Quota
from bot.store import keys
from bot.store.capacity import OverdraftRedis, waiting_for_disk
from bot.store.connection import DAY, RedisCommand, Store
from bot.store.locks import Locks
from bot.store.pool import SCHEME_PREFIX
from bot.store.scripts import PipelinedRedis

log = logging.getLogger(__name__)

MAX_RUNS = 20_000  # This is for each worker. It is high so that a command never waits behind slow runs.
SWEEP_SECONDS = 2
REMEMBER_EVENTS_SECONDS = 2 * DAY  # Both platforms stop resending an event after one day.

QueueTask = Callable[..., Awaitable[None]]

# docket never removes a worker's stream consumer. Redis recreates that of a live worker when it next reads.
DROP_CONSUMERS_WITHOUT_A_TASK = """
for _, consumer in ipairs(redis.pcall('XINFO', 'CONSUMERS', ARGV[1], ARGV[2])) do
  local _, name, _, tasks = unpack(consumer)
  if tasks == 0 then redis.pcall('XGROUP', 'DELCONSUMER', ARGV[1], ARGV[2], name) end
end
"""


class _Client(OverdraftRedis, PipelinedRedis):  # type: ignore[misc]  # redis-py's own bases disagree.
    async def execute_command(self, *args: Any, **options: Any) -> Any:
        """After an error a docket worker would take no task, not even a /pause, until its runs had ended."""
        return await waiting_for_disk(partial(super().execute_command, *args, **options))


class _Docket(Docket):
    """A docket that goes on when Redis is full. Its keys are few, and without them no run would end."""

    _overdraft: _Client | None = None

    @asynccontextmanager
    async def redis(self) -> AsyncGenerator[Any]:
        client: Any
        async with super().redis() as client:
            self._overdraft = self._overdraft or _Client(connection_pool=client.connection_pool)
            yield self._overdraft

    async def __aexit__(self, *failure: Any) -> None:
        try:
            await super().__aexit__(*failure)
        finally:
            if self._overdraft:
                await self._overdraft.pipe.close()


async def _placeholder_task(*ids: str) -> None:
    """docket needs a function under a task's name, even in a process that only adds the task."""


class Queue:
    def __init__(self, store: Store, name: str = keys.SHARED_QUEUE) -> None:
        self.store, self.lanes, self.is_shared = store, Lanes(store, name), name == keys.SHARED_QUEUE
        tasks, url = keys.live(f"queue:{name}:jobs"), SCHEME_PREFIX + store.url
        self._docket = _Docket(tasks, url, execution_ttl=timedelta(0))

    async def push(
        self,
        lane: str,
        run: str,
        event: str,
        commands: Sequence[RedisCommand],
        quota: Quota | None = None,
        remember_seconds: int = REMEMBER_EVENTS_SECONDS,
    ) -> PushResult:
        """Put a run at the end of a lane and run the commands, unless this event has been seen."""
        result, ticket = await self.lanes.push(lane, run, event, remember_seconds, commands, quota)
        await self._start(lane, ticket)
        return result

    async def add(self, task: str, key: str, *ids: str) -> None:
        """Have a worker do a task soon. Nothing happens if one with this key is waiting or running."""
        self._docket.tasks.setdefault(task, _placeholder_task)
        await self._docket.add(task, key=key)(*ids)

    def register(self, tasks: dict[str, QueueTask]) -> None:
        for name, task in tasks.items():
            self._docket.register(task, [name])

    async def _start(self, lane: str, ticket: str) -> None:
        if ticket:
            await self.add("turn", ticket, lane, ticket)

    @asynccontextmanager
    async def working(
        self,
        handle: Callable[[Lease], Awaitable[None]],
        chores: QueueTask,
        drain_seconds: Callable[[], float],
    ) -> AsyncIterator[asyncio.Task[None]]:
        """Run a worker during the block. At its end, drain for `drain_seconds` and hand back what is left."""

        async def turn(lane: str, ticket: str) -> None:
            await self._handle_next_run(lane, ticket, handle)

        async def sweep() -> None:
            await self._restart_lanes()
            await chores()

        self.register({"turn": turn, "sweep": sweep})  # Version 0.1.0 may have left a `sweep` task.
        group = self._docket.stream_key, self._docket.worker_group_name
        await self.store.script(DROP_CONSUMERS_WITHOUT_A_TASK, *group)
        async with Worker(
            self._docket,
            name=uuid4().hex,
            concurrency=MAX_RUNS,
            message_batch=100,
            redelivery_timeout=timedelta(seconds=LEASE_SECONDS),
            reconnection_delay=timedelta(seconds=0.5),
        ) as worker:
            work = asyncio.create_task(worker.run_forever())
            sweeping = asyncio.create_task(self._keep_sweeping(sweep))
            try:
                yield work
            finally:
                sweeping.cancel()
                # The first cancellation starts the drain, and the second hands the remaining runs back.
                # Further ones interrupt a wait for Redis.
                seconds = drain_seconds()
                while work.cancel():
                    await asyncio.wait([work], timeout=seconds)
                    seconds = 1.5

    async def _keep_sweeping(self, sweep: QueueTask) -> None:
        """Sweep while this worker has the lock. Redis times that, so one wrong clock holds up no other."""
        locks = Locks(self.store)
        while True:
            try:
                if not self.is_shared or await locks.hold("sweep", 1.5 * SWEEP_SECONDS):
                    await sweep()
            except Exception:
                log.exception("A sweep failed, and the next will follow")
            await asyncio.sleep(SWEEP_SECONDS)

    async def _handle_next_run(
        self, lane: str, ticket: str, handle: Callable[[Lease], Awaitable[None]]
    ) -> None:
        token = uuid4().hex
        state, value, *claimed = await self.lanes.apply_after_burst(
            "begin", lane, token, ticket, keys.journal(""), stamped(Crashed()).dump()
        )
        if state == "run":
            lease = Lease(self.lanes, lane, token, value, *claimed)
            try:
                await handle(lease)
            except LeaseLost:
                log.warning("Another worker has taken over run %s", lease.run)
                return
            except asyncio.CancelledError:
                await lease.release()
                raise
            _, value = await self.lanes.apply("finish", lane, token)
        await self._start(lane, value)
        if state == "taken over":
            metrics.TAKEOVERS.inc()
            # This stops a paused owner when it wakes. docket's own cancel leaks a key if we die halfway.
            await self.store.do("PUBLISH", self._docket.cancel_channel(ticket), ticket)

    async def _restart_lanes(self) -> None:
        """Restart the lanes whose process died between issuing a ticket and adding its task."""
        for lane, ticket in await self.lanes.tickets_without_a_task(self._docket.runs_key("")):
            await self._start(lane, ticket)


@asynccontextmanager
async def open_queue(store: Store, name: str = keys.SHARED_QUEUE) -> AsyncIterator[Queue]:
    queue = Queue(store, name)
    async with queue._docket:
        yield queue


@asynccontextmanager
async def open_private_queue(store: Store) -> AsyncIterator[Queue]:
    """Open a queue for this process alone, and delete its keys afterwards.

    If the process is killed, the next private queue deletes them once they are a day old.
    """
    name, owners = uuid4().hex, keys.live("queues")

    async def keep_alive() -> None:
        while True:
            await store.script("redis.call('ZADD', ARGV[1], now(), ARGV[2])", owners, name)
            abandoned = "return redis.call('ZRANGEBYSCORE', ARGV[1], 0, now() - ARGV[2])"
            for other in await store.script(abandoned, owners, DAY):
                await remove(other)
            await asyncio.sleep(DAY / 24)

    async def remove(queue: str) -> None:
        found = await store.keys_starting(keys.queue(queue))
        await store.batch(*(("DEL", key) for key in found), ("ZREM", owners, queue))

    keeper = asyncio.create_task(keep_alive())
    try:
        async with open_queue(store, name) as queue:
            yield queue
    finally:
        keeper.cancel()
        with suppress(TimeoutError):
            await asyncio.wait_for(remove(name), 5)
