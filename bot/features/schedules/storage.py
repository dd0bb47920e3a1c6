"""Store schedules, and the times at which they are due."""

import time
from collections.abc import Iterable, Sequence
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from bot.features.schedules.record import Schedule
from bot.store import keys
from bot.store.connection import RedisCommand, Store, flatten, in_pairs
from bot.store.dump import Items, read_fields, read_items

RETRY_SECONDS = 600  # A schedule that cannot be used here waits this long for a worker that can use it.
# Each hash of records has a sorted set of due times. Version 0.1.0 knows only the first pair, and would
# take a reminder for a question and a single time for a damaged record, so those are in the second.
FIRST, SECOND = (keys.SCHEDULES, keys.SCHEDULES_DUE), (keys.SCHEDULES_V2, keys.SCHEDULES_V2_DUE)
RECORDS, DUE_TIMES = zip(FIRST, SECOND, strict=True)

# Redis tells the time, so a worker whose clock is wrong fires nothing early.
DUE = """
local time, found = now(), {}
for _, key in ipairs(ARGV) do found[#found + 1] = redis.call('ZRANGEBYSCORE', key, 0, time, 'WITHSCORES') end
return {tostring(time), found}
"""
# A schedule that was removed meanwhile must not come back, and a firing must not be recorded twice.
UNLESS_GONE_OR_MARKED = """
local line = redis.call('HGET', ARGV[1], ARGV[2])
if line and not line:find(ARGV[3], 1, true) then run_commands(4) end
"""


class Schedules:
    def __init__(self, store: Store) -> None:
        self._store = store

    async def read(self, *words: str) -> tuple[list[Schedule], dict[str, str]]:
        """Return the usable schedules, oldest first, and what is stored for the others, by their ids.

        Given words, such as an owner's id, it spares the work of parsing records that have none of them.
        """
        stored = {id_: line for id_, line in await self._stored() if any(it in line for it in words or [""])}
        usable = {id_: schedule for id_, line in stored.items() if (schedule := _parse(line))}
        broken = {id_: line for id_, line in sorted(stored.items()) if id_ not in usable}
        return sorted(usable.values(), key=lambda it: (it.message.sent_at, it.id)), broken

    async def of(self, person: str) -> list[Schedule]:
        return [schedule for schedule in (await self.read(person))[0] if schedule.owner == person]

    async def get(self, id_: str) -> Schedule | None:
        first, second = await self._store.batch(*(("HGET", key, id_) for key in RECORDS))
        return _parse(first or second or "")

    async def due(self) -> tuple[float, dict[str, str]]:
        """Return the time, and when each schedule that is due became so."""
        now, found = await self._store.script(DUE, *DUE_TIMES)
        return float(now), {id_: when for it in found for id_, when in in_pairs(it)}

    async def put_off(self, id_: str, now: float) -> None:
        await self._store.batch(*(("ZADD", key, "XX", now + RETRY_SECONDS, id_) for key in DUE_TIMES))

    async def record_firing(self, schedule: Schedule, also: Sequence[RedisCommand], *, is_over: bool) -> None:
        """Store what `schedule.last_run` has changed, and run the commands, once."""
        records, due = _keys_of(schedule)
        update: RedisCommand = ("HSET", records, schedule.id, schedule.dump())
        writes = delete_commands([schedule.id]) if is_over else [update]
        if schedule.paused:
            writes += [("ZREM", due, schedule.id), ("SADD", _untold_key(schedule.owner), schedule.id)]
        await self._change(schedule, f'"last_run":"{schedule.last_run}"', [*writes, *also])

    async def resume(self, schedule: Schedule) -> Schedule:
        """Let a paused schedule go on. One that has no time left to fire at is due at once."""
        now = time.time()
        resumed = schedule.model_copy(update={"paused": None, "error": "", "checks": 0, "failures": 0})
        told = ("SREM", _untold_key(schedule.owner), schedule.id)
        await self._change(
            schedule, resumed.dump(), [*add_commands(resumed, resumed.next_time(now) or now), told]
        )
        return resumed

    async def untold(self, person: str) -> list[Schedule]:
        """Return the paused schedules whose owner has not been told yet."""
        found = []
        for id_ in await self._store.do("SMEMBERS", _untold_key(person)):
            if schedule := await self.get(id_):
                found.append(schedule)
            else:
                await self._store.do("SREM", _untold_key(person), id_)
        return found

    async def mark_told(self, schedule: Schedule) -> None:
        await self._store.do("SREM", _untold_key(schedule.owner), schedule.id)

    async def erase(self, person: str, before: float) -> None:
        await self._store.batch(*delete_commands(await self._ids_of(person)), ("UNLINK", _untold_key(person)))

    async def export(self, person: str) -> Items:
        parts = read_fields(self._store, [*FIRST, *SECOND], await self._ids_of(person))
        for items in (parts, read_items(self._store, [_untold_key(person)])):
            async for item in items:
                yield item

    async def _change(self, schedule: Schedule, mark: str, commands: Sequence[RedisCommand]) -> None:
        records, _ = _keys_of(schedule)
        await self._store.script(UNLESS_GONE_OR_MARKED, records, schedule.id, mark, *flatten(commands))

    async def _ids_of(self, person: str) -> list[str]:
        return [id_ for id_, line in await self._stored() if is_owner(person, line)]

    async def _stored(self) -> list[tuple[str, str]]:
        first, second = await self._store.batch(*(("HGETALL", key) for key in RECORDS))
        return list(in_pairs(first + second))


def add_commands(schedule: Schedule, when: float) -> list[RedisCommand]:
    records, due = _keys_of(schedule)
    return [("HSET", records, schedule.id, schedule.dump()), ("ZADD", due, when, schedule.id)]


def advance_command(schedule: Schedule, now: float) -> RedisCommand:
    """Return what moves a schedule on. After its last time, the record stays until the run is settled."""
    _, due = _keys_of(schedule)
    when = schedule.next_time(now)
    return ("ZADD", due, "XX", when, schedule.id) if when else ("ZREM", due, schedule.id)


def delete_commands(ids: Iterable[str]) -> list[RedisCommand]:
    removals = [*(("HDEL", key) for key in RECORDS), *(("ZREM", key) for key in DUE_TIMES)]
    return [(*removal, id_) for id_ in ids for removal in removals]


def is_owner(person: str, line: str) -> bool:
    """Look at the stored text, so that a damaged schedule still has its owner."""
    return f'"sender":"{person}"' in line.replace('": "', '":"')


def _keys_of(schedule: Schedule) -> tuple[str, str]:
    return FIRST if schedule.suits_first_release else SECOND


def _untold_key(person: str) -> str:
    return keys.person(person, "paused-schedules")


def _parse(line: str) -> Schedule | None:
    try:
        schedule = Schedule.model_validate_json(line)
        ZoneInfo(schedule.time_zone)
        schedule.next_time(time.time())
    except (ValueError, ZoneInfoNotFoundError):
        return None
    return schedule
