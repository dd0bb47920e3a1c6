"""The event loops on which users' modules are imported and their coroutines run, each in a thread of its own.

Tools that keep something between calls share one, because a client or a lock works only on the loop where it
was first used. Any other call has a loop to itself, so it can neither block another nor be blocked.
"""

import asyncio
import logging
import threading
import time
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from typing import Any, Generic, TypeVar

from tools.core.stalls import StallMonitor
from tools.custom.interrupter import Interrupter
from tools.custom.threads import DaemonThreads

log = logging.getLogger(__name__)
T = TypeVar("T")
STUCK_SECONDS = 10.0
CLEANUP_SECONDS = 1  # A cancelled call is given this long for its `finally` blocks.
LOOK_SECONDS = 0.1
MAX_IDLE_LOOPS = 4
MAX_LENT_LOOPS = 64  # Each costs two threads and three file descriptors.


class NotStarted(Exception):
    """The loop was blocked, so the work did not begin, and never will."""


class _Call(Generic[T]):
    """Work that one thread waits for and another carries out."""

    def __init__(self, deadline: float) -> None:
        self.deadline = deadline
        self.future = Future[T]()  # It can be cancelled only until the work begins.
        self.task: asyncio.Task[None] | None = None

    def cancel_task(self) -> None:
        if self.task:
            self.task.cancel()


class ToolLoop:
    def __init__(self) -> None:
        # uvloop refuses to start a subprocess while another loop is starting one, so this is asyncio's own.
        self._loop = asyncio.SelectorEventLoop()
        self._loop.set_default_executor(DaemonThreads())
        self._calls: set[_Call[Any]] = set()  # These have begun, and have not ended.
        self._monitor: StallMonitor | None = None
        self._interrupter, self.is_abandoned = Interrupter(), False
        threading.Thread(target=self._run_until_abandoned, name="custom tools' loop", daemon=True).start()

    @property
    def is_stuck(self) -> bool:
        """Whether it has been blocked for long, and every call on it is past its time limit."""
        is_blocked = self._monitor is not None and self._monitor.stalled_seconds >= STUCK_SECONDS
        return is_blocked and all(call.deadline < time.monotonic() for call in self._calls.copy())

    @property
    def unfinished(self) -> list[Future[Any]]:
        return [call.future for call in self._calls.copy() if not call.future.done()]

    async def run(self, name: str, work: Callable[[], Awaitable[T]], deadline: float) -> T:
        """Await work on this loop. Raise NotStarted if it is stuck, or stays blocked until the deadline."""
        call = _Call[T](deadline)
        self._send(self._begin, name, call, work)
        ended = asyncio.wrap_future(call.future)
        try:
            while not (call.future.running() or call.future.done()):
                await asyncio.wait([ended], timeout=LOOK_SECONDS)
                is_late = time.monotonic() + 2 * LOOK_SECONDS > deadline
                if (is_late or self.is_stuck or self.is_abandoned) and call.future.cancel():
                    raise NotStarted
            await asyncio.wait([ended])
            return ended.result()
        except asyncio.CancelledError:
            if not call.future.cancel():
                self._send(call.cancel_task)
                await asyncio.wait([ended], timeout=CLEANUP_SECONDS)
            raise
        finally:
            ended.cancel()

    def abandon(self, *, may_interrupt: bool = True) -> None:
        """Have the loop end its tasks and stop, if it ever runs again."""
        self.is_abandoned = True
        self._send(self._loop.stop)
        if may_interrupt:
            self._interrupter.watch(self._loop.is_closed)

    def _send(self, callback: Callable[..., object], *arguments: object) -> None:
        with suppress(RuntimeError):  # It was abandoned, and has closed.
            self._loop.call_soon_threadsafe(callback, *arguments)

    def _begin(self, name: str, call: _Call[T], work: Callable[[], Awaitable[T]]) -> None:
        async def carry_out() -> None:
            if self.is_abandoned or not call.future.set_running_or_notify_cancel():
                return
            self._calls.add(call)
            try:
                call.future.set_result(await work())
            except BaseException as error:
                call.future.set_exception(error)
            finally:
                self._calls.discard(call)

        call.task = self._loop.create_task(carry_out(), name=name)

    def _run_until_abandoned(self) -> None:
        asyncio.set_event_loop(self._loop)
        self._monitor = StallMonitor("The custom tools' event loop", self._loop)
        with self._monitor, self._interrupter:
            while not self.is_abandoned:  # A tool may stop the loop, and SystemExit in any task does.
                with suppress(SystemExit, KeyboardInterrupt):
                    self._loop.run_forever()
        for task in asyncio.all_tasks(self._loop):
            task.cancel()
        self._loop.call_later(CLEANUP_SECONDS if asyncio.all_tasks(self._loop) else 0, self._loop.stop)
        self._loop.run_forever()
        self._loop.close()


_current: ToolLoop | None = None
_idle: list[ToolLoop] = []
_lent: set[ToolLoop] = set()


def tool_loop() -> ToolLoop:
    """Return the process's loop, which outlives a reload as installed modules do. A stuck one is replaced."""
    global _current
    if _current and _current.is_stuck:
        log.error("The custom tools' event loop is stuck, so they are loaded again on a new one")
        _current.abandon()
        _current = None
    _current = _current or ToolLoop()
    return _current


def has_loop_to_lend() -> bool:
    return len(_lent) < MAX_LENT_LOOPS


@contextmanager
def private_loop(*, may_interrupt: bool) -> Iterator[ToolLoop]:
    """Lend a loop for one call. One that the call still blocks afterwards is not used again."""
    _lent.add(loop := _idle.pop() if _idle else ToolLoop())
    try:
        yield loop
    finally:
        _lent.remove(loop)
        if loop.unfinished or len(_idle) >= MAX_IDLE_LOOPS:
            loop.abandon(may_interrupt=may_interrupt)
        else:
            _idle.append(loop)
