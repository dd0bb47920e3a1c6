"""Keep the jobs in Redis, where workers and supervisors on any machine meet.

A lock has no key. It belongs to the earliest job that names it and has not ended.
"""

import asyncio
import zlib
from dataclasses import dataclass
from typing import cast

from bot.audit.log import AuditLog
from bot.core.digests import digest_of
from bot.core.records import parse_record
from bot.jobs.job import Job, JobOutcome, JobOutput, JobRequest
from bot.store import keys
from bot.store.capacity import OverdraftRedis
from bot.store.connection import DAY, RedisCommand, Store, flatten, in_pairs
from tools.core.text import fix_surrogates

LIST, LISTENING, PREFIX = keys.live("jobs"), keys.live("jobs:listening"), keys.live("job:")
KEEP_SECONDS = 30 * DAY  # A job is kept this long after the last sign of it, if no worker removes it.
NOBODY = "nobody"  # This takes a supervisor's place, so that none can start the job.

ADD = """
local list, key, id, request, keep = unpack(ARGV)
if redis.call('HSETNX', key, 'request', request) == 0 then return end
redis.call('HSET', key, 'seen', now())
redis.call('EXPIRE', key, keep)
redis.call('LREM', list, 0, id)
redis.call('RPUSH', list, id)
"""
# A supervisor cannot report while Redis is away, so silence counts only while workers keep looking.
READ = """
local list, listening, prefix = unpack(ARGV)
local time, found = now(), {}
for _, id in ipairs(redis.call('LRANGE', list, 0, -1)) do
  local fields = redis.call('HGETALL', prefix .. id)
  if #fields == 0 then redis.call('LREM', list, 0, id) else found[#found + 1] = {id, fields} end
end
if #found == 0 then return {'0', '0', found} end
local since = redis.call('GET', listening) or time
redis.call('SET', listening, since, 'EX', 10)
return {tostring(time), tostring(since), found}
"""
# The first supervisor to ask gets the job. It is told who has cancelled it, and any other is told nothing.
REPORT = """
local key, supervisor, last_lines, keep = unpack(ARGV)
if redis.call('EXISTS', key) == 0 then return false end
if supervisor == 'nobody' or redis.call('HEXISTS', key, 'cancelled_by') == 0 then
  redis.call('HSETNX', key, 'supervisor', supervisor)
end
if redis.call('HGET', key, 'supervisor') ~= supervisor then return false end
if supervisor ~= 'nobody' then redis.call('HSETNX', key, 'started', now()) end
redis.call('HSET', key, 'seen', now(), 'last_lines', last_lines)
redis.call('EXPIRE', key, keep)
return redis.call('HGET', key, 'cancelled_by') or ''
"""
END = """
local key, outcome, seconds = unpack(ARGV)
if redis.call('EXISTS', key) == 0 then return redis.call('UNLINK', key .. ':output') end
local ended = tonumber(seconds) > 0 and redis.call('HGET', key, 'started') + seconds or now()
if redis.call('HSETNX', key, 'outcome', outcome) == 1 then redis.call('HSET', key, 'ended', ended) end
"""
IF_IT_EXISTS = "if redis.call('EXISTS', ARGV[1]) == 1 then run_commands(2) end"
TOUCH = "if redis.call('EXISTS', ARGV[1]) == 1 then redis.call('HSET', ARGV[1], 'seen', now()) end"


def job_id(run: str, call: str) -> str:
    return digest_of(f"{run} {call}".encode())[:10]


@dataclass(frozen=True)
class Jobs:
    store: Store
    audit: AuditLog

    async def open(self) -> list[Job]:
        """Return the jobs that are running or waiting for a lock, oldest first."""
        return [job for job in await self.all() if not job.outcome]

    async def all(self) -> list[Job]:
        """Return the open jobs, and those whose end has not been told yet."""
        now, since, rows = await self.store.script(READ, LIST, LISTENING, PREFIX)
        jobs, holders = [], dict[str, str]()
        for id_, row in rows:
            fields = dict(in_pairs(row))
            if not (request := parse_record(JobRequest, fields.pop("request", None))):
                continue
            holder = (
                holders.setdefault(request.lock, id_) if request.lock and "outcome" not in fields else id_
            )
            silence = float(now) - max(float(fields["seen"]), float(since))
            waits_for = "" if holder == id_ else holder
            jobs.append(Job(id=id_, request=request, silent_seconds=silence, waits_for=waits_for, **fields))
        return jobs

    async def get(self, id_: str) -> Job | None:
        return next((job for job in await self.all() if job.id == id_), None)

    async def add(self, request: JobRequest) -> None:
        """Put a job at the end of the line, unless it is there already."""
        id_ = job_id(request.run, request.call)
        await self.store.script(ADD, LIST, PREFIX + id_, id_, request.dump(), KEEP_SECONDS)

    def launched_command(self, id_: str) -> RedisCommand:
        return "HSET", PREFIX + id_, "launched", 1

    async def note(self, id_: str, **fields: str | float) -> None:
        """Set some of a job's fields."""
        await self._change(id_, *(("HSET", PREFIX + id_, name, value) for name, value in fields.items()))

    async def touch(self, id_: str) -> None:
        """Note a sign of life for a job that has no supervisor yet, so that it does not count as lost."""
        await self.store.script(TOUCH, PREFIX + id_)

    async def report(self, id_: str, supervisor: str, last_lines: str = "") -> str | None:
        """Claim a job, or note that it lives. Return who cancelled it, or None if another has claimed it."""
        answer: str | None = await self.store.script(
            REPORT, PREFIX + id_, supervisor, last_lines, KEEP_SECONDS
        )
        return answer

    async def cancel(self, job: Job, by: str, name: str = "") -> None:
        """End a job that has not started, or else ask its supervisor to."""
        key = PREFIX + job.id
        await self._change(
            job.id, ("HSETNX", key, "cancelled_by", by), ("HSETNX", key, "cancelled_by_name", name)
        )
        await self.end_unstarted(job, "cancelled", by=by)

    async def end_unstarted(self, job: Job, outcome: JobOutcome, output: str = "", by: str = "") -> bool:
        """Make sure that a job never starts. Return False if it is too late for that."""
        if await self.report(job.id, NOBODY) is None:
            return False
        if by or job.launched:  # Otherwise the audit log has no start of it, and needs no end.
            await self._audit(job.request, outcome, by)
        await self._finish(job.id, outcome, output)
        return True

    async def end(
        self, request: JobRequest, outcome: JobOutcome, output: str, by: str = "", seconds: float = 0
    ) -> None:
        """Audit how a job ended, keep its output and free its lock. This may be repeated.

        A supervisor gives the seconds that the job ran, since it may have had to wait for Redis afterwards.
        """
        await self._audit(request, outcome, by)
        await self._finish(job_id(request.run, request.call), outcome, output, seconds)

    async def output(self, id_: str) -> str:
        packed = cast(bytes | None, await self.store.binary.get(f"{PREFIX}{id_}:output"))
        return await asyncio.to_thread(_unpack, packed) if packed else ""

    async def remove(self, id_: str) -> None:
        await self.store.batch(("UNLINK", PREFIX + id_, f"{PREFIX}{id_}:output"), ("LREM", LIST, 0, id_))

    async def _audit(self, request: JobRequest, outcome: JobOutcome, by: str) -> None:
        await self.audit.record(
            f"{request.run}-{request.call}-{outcome}",
            person=request.asker,
            place=request.place.channel_id,
            tool=request.tool,
            arguments=request.arguments,
            outcome=outcome,
            run=request.run,
            **({"by": by} if by else {}),
        )

    async def _finish(self, id_: str, outcome: JobOutcome, output: str, seconds: float = 0) -> None:
        packed = await asyncio.to_thread(_pack, output)
        redis = OverdraftRedis(connection_pool=self.store.binary.connection_pool)
        await redis.set(f"{PREFIX}{id_}:output", packed, ex=KEEP_SECONDS, nx=True)
        await self.store.script(END, PREFIX + id_, outcome, seconds)

    async def _change(self, id_: str, *commands: RedisCommand) -> None:
        await self.store.script(IF_IT_EXISTS, PREFIX + id_, *flatten(commands))


def _pack(output: str) -> bytes:
    return zlib.compress(JobOutput(text=fix_surrogates(output)).dump().encode())


def _unpack(packed: bytes) -> str:
    return JobOutput.model_validate_json(zlib.decompress(packed)).text
