"""Try one run in a child process, to learn whether it is the run that kills workers.

The child writes under its worker's lease. It reads the worker's settings from its standard input, and sends a
byte every second from when it is ready. It hands back a run that must wait for its platform, since a worker
has only one such child at a time.
"""

import asyncio
import io
import logging
import os
import pickle
import signal
import sys
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from adapters.cli.wiring import adopt
from adapters.platforms import configured_platforms, settings_schema
from bot.app.connections import open_app
from bot.app.quarantine import Verdict
from bot.app.root import App
from bot.core.retry import on_platform_wait
from bot.core.tasks import in_background
from bot.queue.lanes import LEASE_SECONDS, Lease, LeaseLost
from bot.settings.load import Config
from tools.core.sandbox_child import die_with_parent

log = logging.getLogger(__name__)
ALIVE, FINISHED, HANDED_BACK = b".", b"!", b"?"
START_SECONDS, CLOSE_SECONDS, LOOK_SECONDS = 120, 5, 0.05
WITNESS_SECONDS = 1  # Whatever kills all of a machine's processes has reached the worker by then.
MEMORY_LIMIT = Path("/sys/fs/cgroup/memory.max")


def _built_classes() -> list[object]:
    """Return the settings' classes that each process builds for itself, and pickle cannot find by name."""
    model = settings_schema().model
    return [model, model.model_fields["access"].annotation]


class _ConfigPickler(pickle.Pickler):
    def persistent_id(self, value: object) -> int | None:
        return (
            _built_classes().index(value) if isinstance(value, type) and value in _built_classes() else None
        )


class _ConfigUnpickler(pickle.Unpickler):
    def persistent_load(self, index: int) -> object:
        return _built_classes()[index]


async def try_in_child(lease: Lease, config: Config) -> Verdict:
    _ConfigPickler(pickled := io.BytesIO()).dump(config)
    lifeline, held = os.pipe()
    async with AsyncExitStack() as stack:
        stack.callback(os.close, lifeline)
        stack.callback(os.close, held)  # This ends the child, as the worker's death would.
        try:
            child = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", __name__, lease.lane, lease.token, lease.run, str(lifeline)),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                pass_fds=[lifeline],
                env=config.environment,
                start_new_session=True,
            )
        except OSError as error:
            log.error("No process could be started to try run %s: %s", lease.run, error)
            return "not started"
        stack.push_async_callback(_end, child)
        assert child.stdin
        with suppress(OSError, RuntimeError):  # It has ended already.
            child.stdin.write(pickled.getvalue())
            child.stdin.close()
        verdict = await _watch(child)
    log.warning("Run %s has seen many crashes, so it was tried in a child process: %s", lease.run, verdict)
    if verdict == "died":
        await asyncio.sleep(WITNESS_SECONDS)
    return verdict


async def _watch(child: asyncio.subprocess.Process) -> Verdict:
    """A child that stalls for a lease's time, or takes half of all memory, counts as dead."""
    assert child.stdout
    first = b""
    with suppress(TimeoutError):
        first = await asyncio.wait_for(child.stdout.read(1), START_SECONDS)
    if not first:
        return "not started"
    # Silence is counted in looks, since the time of a pause that holds up both processes must not count.
    silent_looks, max_bytes = 0, _total_memory() // 2
    while silent_looks * LOOK_SECONDS < LEASE_SECONDS and _memory_of(child.pid) < max_bytes:
        silent_looks += 1
        with suppress(TimeoutError):
            async with asyncio.timeout(LOOK_SECONDS):
                heard = await child.stdout.read(4096)
            if not heard:
                break
            if FINISHED in heard or HANDED_BACK in heard:
                with suppress(TimeoutError):
                    await asyncio.wait_for(child.wait(), CLOSE_SECONDS)
                return "finished" if FINISHED in heard else "handed back"
            silent_looks = 0
    return "died"


def _total_memory() -> int:
    """Return the container's limit, past which the kernel may kill the worker too, or else the machine's."""
    import psutil  # Most workers never try a run apart.

    with suppress(OSError, ValueError):
        return min(int(MEMORY_LIMIT.read_text()), psutil.virtual_memory().total)
    return psutil.virtual_memory().total


def _memory_of(pid: int) -> int:
    import psutil

    with suppress(psutil.Error):
        return psutil.Process(pid).memory_info().rss
    return 0


async def _end(child: asyncio.subprocess.Process) -> None:
    with suppress(ProcessLookupError):
        child.kill()
    await child.wait()


async def _work(app: App, lease: Lease) -> None:
    task = asyncio.current_task()
    assert task
    on_platform_wait.set(task.cancel)
    with suppress(LeaseLost):
        await lease.catch_up()
        await lease.set_idle(False)
        await app.runner.run(lease, is_trial=True)


async def _go_on_with(config: Config, lane: str, token: str, run: str, pulse: int) -> None:
    async def beat() -> None:
        while True:
            await asyncio.sleep(1)
            os.write(pulse, ALIVE)

    adopt(config)
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        platforms = {spec.name: await enter(spec.connect()) for spec in configured_platforms(config.settings)}
        app = await enter(open_app(config, platforms, "optional"))
        os.write(pulse, ALIVE)
        await enter(in_background(asyncio.create_task(beat())))
        try:
            await asyncio.create_task(_work(app, Lease(app.queue.lanes, lane, token, run, [])))
        except asyncio.CancelledError:
            os.write(pulse, HANDED_BACK)
        else:
            os.write(pulse, FINISHED)


def main(lane: str, token: str, run: str, lifeline: str) -> None:
    die_with_parent(int(lifeline))
    signal.signal(signal.SIGTERM, lambda *_: None)  # The worker decides when its runs end.
    pulse = os.dup(1)
    os.dup2(2, 1)  # What a tool prints must not be taken for a sign of life.
    asyncio.run(_go_on_with(_ConfigUnpickler(sys.stdin.buffer).load(), lane, token, run, pulse))


if __name__ == "__main__":
    main(*sys.argv[1:])
