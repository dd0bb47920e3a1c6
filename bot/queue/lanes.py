"""Keep the runs of a conversation in order, which docket cannot do. The rules are in lanes.lua."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any, Literal
from uuid import uuid4

from bot.core.joining import MAX_GAP_SECONDS, MAX_PARTS
from bot.core.messages import Burst
from bot.store import keys
from bot.store.capacity import waiting_for_disk
from bot.store.connection import DAY, RedisCommand, Store, flatten

LUA = files("bot.queue").joinpath("lanes.lua").read_text()
LEASE_SECONDS = 10
LOOK_AGAIN_MS = 500  # A burst's next message may shorten the wait.

TICKETS_WITHOUT_A_TASK = """
local lost, tickets = {}, redis.call('HGETALL', ARGV[1])
for at = 1, #tickets, 2 do
  local lane, ticket = tickets[at], tickets[at + 1]
  if redis.call('EXISTS', ARGV[2] .. ticket) == 0 then lost[#lost + 1] = {lane, ticket} end
end
return lost
"""

PushResult = Literal["accepted", "full", "too fast"]


class LeaseLost(Exception):
    """Another worker has the run now."""


@dataclass(frozen=True)
class Quota:
    """The limits on how fast a person may send, and on how many runs may wait in the lane."""

    sender: str
    per_minute: int
    waiting: int


class Lanes:
    def __init__(self, store: Store, queue: str) -> None:
        self.store = store
        self.prefix = keys.queue(queue)

    async def apply(self, op: str, lane: str, token: str, *arguments: str | int | float) -> Any:
        return await self.store.script(LUA, op, self.prefix, lane, token, *arguments)

    async def apply_after_burst(self, op: str, lane: str, token: str, *arguments: str) -> Any:
        """Apply an operation that must wait while messages may still join a run."""
        while (reply := await self.apply(op, lane, token, *arguments))[0] == "wait":
            await asyncio.sleep(min(reply[1] + 1, LOOK_AGAIN_MS) / 1000)
        return reply

    def burst_commands(self, lane: str, run: str, burst: Burst) -> list[RedisCommand]:
        """Return the commands that hold a new run back, so that further messages can join it."""
        key, (takes, sent_at, ms) = f"{self.prefix}burst:{lane}", _window(burst)
        return [("HSET", key, "run", run, "takes", takes, "sent_at", sent_at), ("PEXPIRE", key, ms)]

    async def join(self, lane: str, event: str, seconds: int, entry: str, burst: Burst) -> bool:
        """Add an entry to the run that is held back, if it takes it. Say whether the event is settled."""
        arguments = keys.seen(event), seconds, keys.journal(""), entry, MAX_PARTS, MAX_GAP_SECONDS
        return bool(await self.apply("join", lane, "", *arguments, burst.kind, *_window(burst)))

    async def push(
        self,
        lane: str,
        run: str,
        event: str,
        seconds: int,
        commands: Sequence[RedisCommand],
        quota: Quota | None,
    ) -> tuple[PushResult, str]:
        """Add a run and run the commands, once for each event. Return the result and the lane's ticket."""
        recent = keys.live(f"recent:{quota.sender}") if quota else ""
        limits = (quota.waiting, recent, quota.per_minute) if quota else (0, "", 0)
        arguments = (run, keys.seen(event), seconds, *limits, *flatten(commands))
        result, ticket = await self.apply("push", lane, uuid4().hex, *arguments)
        return result, ticket

    async def tickets_without_a_task(self, task_prefix: str) -> list[list[str]]:
        """Return each lane, with its ticket, for which no task's key exists."""
        return list(await self.store.script(TICKETS_WITHOUT_A_TASK, self.prefix + "tickets", task_prefix))

    async def head(self, lane: str) -> str | None:
        run: str | None = await self.store.do("LINDEX", f"{self.prefix}inbox:{lane}", 0)
        return run

    async def has_seen(self, event: str) -> bool:
        return bool(await self.store.do("EXISTS", keys.seen(event)))

    async def forget_refusal(self, event: str) -> None:
        """Let an event that was refused be pushed again. One that was accepted stays a duplicate."""
        script = "if redis.call('GET', ARGV[1]) ~= 'accepted' then redis.call('DEL', ARGV[1]) end"
        await self.store.script(script, keys.seen(event))

    async def holds(self, run: str) -> bool:
        return await self.store.do("ZSCORE", self.prefix + "arrivals", run) is not None

    async def held_among(self, runs_key: str) -> list[str]:
        """Return the runs of a sorted set that are waiting or running, in the order of its scores."""
        return list(await self.store.do("ZINTER", 2, runs_key, self.prefix + "arrivals", "WEIGHTS", 1, 0))

    async def backlog(self) -> tuple[int, float]:
        """Return how many runs are waiting or running, and the age of the oldest in seconds."""
        arrivals = self.prefix + "arrivals"
        count, oldest = await self.store.batch(("ZCARD", arrivals), ("ZRANGE", arrivals, 0, 0, "WITHSCORES"))
        return count, max(0, time.time() - float(oldest[1])) if oldest else 0


def _window(burst: Burst) -> tuple[str, float, int]:
    return f" {' '.join(burst.takes)} ", burst.sent_at, int(burst.seconds * 1000)


@dataclass
class Lease:
    """A worker's hold on the run at the head of a lane."""

    lanes: Lanes
    lane: str
    token: str
    run: str
    journal: list[str]  # These are the entries that it had when the run was claimed.
    waiting: int = 0  # This many runs were behind it at its last write.
    _writes: int = 0
    _write_lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def release(self) -> None:
        """Leave the run to another worker, without its counting as a crash."""
        await self.lanes.apply("release", self.lane, self.token)

    async def requeue(self, *commands: RedisCommand) -> None:
        """Queue the run again, even if the lease is lost. It starts by the next sweep at the latest."""
        await self.lanes.push(self.lane, self.run, uuid4().hex, DAY, commands, None)

    async def waiting_runs(self) -> list[str]:
        """Return the runs behind this one, once no message can join them any more."""
        return list((await self.lanes.apply_after_burst("waiting", self.lane, self.token))[1])

    def remove_commands(self, run: str) -> list[RedisCommand]:
        """Return the commands that take a waiting run out of the lane."""
        prefix = self.lanes.prefix
        return [("LREM", f"{prefix}inbox:{self.lane}", -1, run), ("ZREM", prefix + "arrivals", run)]

    async def catch_up(self) -> None:
        """Read the journal anew, and go on from the writes that another process made under this lease."""
        writes, self.journal = await self.lanes.store.batch(
            ("HGET", self._claim, "writes"), ("LRANGE", keys.journal(self.run), 0, -1)
        )
        self._writes = int(writes or 0)

    @property
    def _claim(self) -> str:
        return f"{self.lanes.prefix}claim:{self.lane}"

    async def set_idle(self, idle: bool) -> None:
        """Mark the run as idle or busy. A worker's crash is not counted against an idle run."""
        await self.write(("HSET", self._claim, "idle", int(idle)))

    async def write(self, *commands: RedisCommand) -> bool:
        """Run commands, or raise LeaseLost. Write nothing and return False if the journal was erased."""
        async with self._write_lock:
            self._writes += 1
            arguments = (self._writes, keys.journal(self.run), *flatten(commands))
            began = time.monotonic()
            state, waiting = await self._write_when_possible(arguments)
            if time.monotonic() - began > LEASE_SECONDS / 2:  # After a pause, that answer may be out of date.
                state, _ = await self._write_when_possible(arguments)
        if state == "stale":
            raise LeaseLost
        self.waiting = waiting
        return bool(state == "written")

    async def _write_when_possible(self, arguments: RedisCommand) -> Any:
        """Wait out a full disk like an outage, so that the step that has just ended is not lost."""
        return await waiting_for_disk(lambda: self.lanes.apply("write", self.lane, self.token, *arguments))
