"""`ponder serve` and `ponder worker`: run a deployment's process until a signal stops it."""

import asyncio
import gc
import logging
import os
import resource
import signal
from contextlib import suppress
from functools import partial

from adapters.cli.deployment import Process, deployed
from adapters.cli.memory import keep_collecting, release_memory
from adapters.cli.wiring import adopt, start
from bot.core.tasks import in_background
from tools.core.stalls import StallMonitor

log = logging.getLogger(__name__)
GRACE_SECONDS = 5  # After the drain, handing over and closing may take this long.


async def serve(*, listen: bool, work: bool, debug: bool) -> int:
    hangup, log_level = asyncio.Event(), "debug" if debug else None
    asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, hangup.set)
    config = start(log_level)
    _raise_open_file_limit()
    async with (
        deployed(config, listen=listen, work=work, adopt=partial(adopt, log_level=log_level)) as process,
        in_background(asyncio.create_task(_reload_at(hangup, process))),
        in_background(asyncio.create_task(keep_collecting())),
    ):
        release_memory()
        gc.freeze()  # All that exists by now stays, so the collector need not scan it.
        with StallMonitor("The event loop"):
            ended, _ = await asyncio.wait(
                [_on_signal(process), *process.tasks], return_when=asyncio.FIRST_COMPLETED
            )
        for future in ended:
            future.result()
    return 0


async def _reload_at(hangup: asyncio.Event, process: Process) -> None:
    while await hangup.wait():
        hangup.clear()
        await process.reloader.reload("signal:SIGHUP")


def _on_signal(process: Process) -> asyncio.Future[None]:
    """Return a future that the first signal sets. A second signal or the deadline exits, losing no run."""
    loop = asyncio.get_running_loop()
    stopping = loop.create_future()

    def stop() -> None:
        if stopping.done():
            os._exit(1)
        log.info("Stopping: runs that do not end in time go to another worker")
        stopping.set_result(None)
        loop.call_later(process.app.settings.limits.drain_seconds + GRACE_SECONDS, stop)

    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stop)
    return stopping


def _raise_open_file_limit() -> None:
    """Allow more open files, since each model call in flight holds a socket."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    for wanted in (10_240, 65_536):  # macOS refuses more than the first, whatever its hard limit says
        with suppress(ValueError, OSError):
            limit = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, limit), hard))
