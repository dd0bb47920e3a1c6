"""The process that runs one job. It belongs to no worker, and reports straight to Redis.

It is the program's parent, so it learns the true exit status, and nobody else ever signals a process id.
"""

import asyncio
import os
import pickle
import signal
import sys
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from uuid import uuid4

from redis.exceptions import RedisError

from bot.audit.log import AuditLog
from bot.core.i18n import phrase
from bot.core.wording import unknown_outcome
from bot.jobs.job import START_SECONDS, JobOutcome
from bot.jobs.launching import Assignment
from bot.jobs.output import LiveOutput
from bot.jobs.storage import Jobs, job_id
from bot.local.server import embedded_redis
from bot.store.connection import DAY, open_store
from ponderbot.definition import ToolError
from tools.core.config import SettingsError
from tools.ops.commands import run_into
from tools.ops.errors import OutcomeUnknown
from tools.ops.process import call_variables

REPORT_SECONDS = 1
RECONNECT_SECONDS = 30  # An embedded server may have come back at another address.
GIVE_UP_SECONDS = 7 * DAY  # An outcome waits this long for Redis.
TOO_LATE = phrase("It was not started, because it was allowed over {seconds:g} s ago.", seconds=START_SECONDS)


class Supervisor:
    def __init__(self, assignment: Assignment) -> None:
        self._assignment, self._token = assignment, uuid4().hex
        self._id = job_id(assignment.request.run, assignment.request.call)
        self._output = LiveOutput(assignment.command.output_characters, assignment.mask)
        self._work: asyncio.Task[tuple[JobOutcome, str]] | None = None
        self._cancelled_by, self._seconds = "", 0.0

    async def run(self) -> None:
        """See the job through, however often Redis goes away meanwhile."""
        deadline = time.monotonic() + self._assignment.command.timeout_seconds + GIVE_UP_SECONDS
        while time.monotonic() < deadline:
            with suppress(TimeoutError, RedisError, SettingsError, OSError):
                async with self._connect() as jobs:
                    return await self._see_through(jobs)
            if not self._work and time.time() > self._assignment.start_by:
                return None  # Workers soon find that it has not started.
            await asyncio.sleep(REPORT_SECONDS)
        return None

    @asynccontextmanager
    async def _connect(self) -> AsyncIterator[Jobs]:
        """Open the store. As a user of an embedded server, this keeps it running, or starts it again."""
        assignment = self._assignment
        async with AsyncExitStack() as stack:
            url = assignment.redis_url or await stack.enter_async_context(embedded_redis(assignment.data_dir))
            store = await stack.enter_async_context(open_store(url))
            yield Jobs(store, AuditLog(store, assignment.audit_keep, assignment.mask))

    async def _see_through(self, jobs: Jobs) -> None:
        if not self._work:
            if await self._report(jobs) is None:
                return  # Another supervisor has it, or it has been called off.
            self._work = asyncio.create_task(self._run_command())
        while not (await asyncio.wait([self._work], timeout=REPORT_SECONDS))[0]:
            if (by := await self._report(jobs)) and not self._cancelled_by:
                self._cancelled_by = by
                self._work.cancel()
        outcome, output = self._work.result()
        await self._report(jobs)
        by = self._cancelled_by if outcome == "cancelled" else ""
        async with asyncio.timeout(2 * RECONNECT_SECONDS):
            await jobs.end(self._assignment.request, outcome, output, by, self._seconds)

    async def _report(self, jobs: Jobs) -> str | None:
        async with asyncio.timeout(RECONNECT_SECONDS):
            return await jobs.report(self._id, self._token, self._output.last_lines())

    async def _run_command(self) -> tuple[JobOutcome, str]:
        assignment, began = self._assignment, time.monotonic()
        if time.time() > assignment.start_by:
            return "failed", TOO_LATE
        call_variables.set(assignment.variables)
        try:
            return "done", await run_into(
                self._output, assignment.command, assignment.values, assignment.folder
            )
        except asyncio.CancelledError:
            return "cancelled", await self._output.text()
        except OutcomeUnknown as error:
            return "unknown", unknown_outcome(error)
        except ToolError as error:
            return "failed", assignment.mask(str(error))
        finally:
            self._seconds = time.monotonic() - began


def main() -> None:
    assignment: Assignment = pickle.load(sys.stdin.buffer)
    if os.fork():
        os._exit(0)  # The worker waits for this half, and the other is nobody's child.
    for stream in (0, 1, 2):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)  # The program would inherit SIG_IGN.
    asyncio.run(Supervisor(assignment).run())


if __name__ == "__main__":
    main()
