"""Watch an event loop from a thread, and log what keeps it from running."""

import asyncio
import logging
import sys
import threading
import time
import traceback
from contextlib import suppress

log = logging.getLogger(__name__)

STALL_SECONDS = 2.0
LOOK_SECONDS = 0.5
QUIET_SECONDS = 30  # After a report, short stalls go unreported for this long.
FRAMES_SHOWN = 12
TOOL_PREFIX = "tool "  # A task or a thread that runs a user's tool has this before the tool's name.


class StallMonitor:
    """Watches an event loop for stalls during a `with` block. Make it in the loop's own thread."""

    def __init__(self, name: str, loop: asyncio.AbstractEventLoop | None = None) -> None:
        self._name, self._loop, self._thread = name, loop or asyncio.get_running_loop(), threading.get_ident()
        self._closed, self._quiet_until = threading.Event(), 0.0
        self._pinged_at: float | None = None  # It is set until the loop has answered.

    def __enter__(self) -> None:
        threading.Thread(target=self._watch, name="stall monitor", daemon=True).start()

    def __exit__(self, *failure: object) -> None:
        self._closed.set()

    @property
    def stalled_seconds(self) -> float:
        pinged_at = self._pinged_at
        return 0 if pinged_at is None else time.monotonic() - pinged_at

    def _watch(self) -> None:
        with suppress(RuntimeError):  # The loop has been closed.
            while not self._closed.is_set():
                self._ping()
                self._pause()

    def _ping(self) -> None:
        """Wait until the loop runs a callback, and report if that takes long."""
        answered, is_reported = threading.Event(), False
        self._pinged_at = began = time.monotonic()
        self._loop.call_soon_threadsafe(self._answer, answered)
        while not answered.wait(LOOK_SECONDS) and not self._closed.is_set():
            patience = STALL_SECONDS * (3 if began < self._quiet_until else 1)
            if not is_reported and self.stalled_seconds >= patience:
                is_reported = True
                self._report(self.stalled_seconds, _tools_in_threads())
        if is_reported:
            log.warning("%s ran again after %.1f s", self._name, time.monotonic() - began)

    def _answer(self, answered: threading.Event) -> None:
        self._pinged_at = None
        answered.set()

    def _pause(self) -> None:
        """Wait for the next look. A call that holds the GIL stalls this thread too, so it is seen late."""
        began, cpu, tools = time.monotonic(), time.process_time(), _tools_in_threads()
        self._closed.wait(LOOK_SECONDS)
        late = time.monotonic() - began - LOOK_SECONDS
        was_suspended = time.process_time() - cpu < late / 10
        if late >= STALL_SECONDS and not was_suspended and began >= self._quiet_until:
            self._report(late, tools | _tools_in_threads())

    def _report(self, seconds: float, tools: set[str]) -> None:
        self._quiet_until = time.monotonic() + QUIET_SECONDS
        task, frame = asyncio.current_task(self._loop), sys._current_frames().get(self._thread)
        stack = traceback.extract_stack(frame, FRAMES_SHOWN) if frame else []
        lines = [f"{it.filename}:{it.lineno} in {it.name}" for it in stack]
        if tools:
            lines.append(f"Running in threads meanwhile: {', '.join(sorted(tools))}")
        by = f" by the {task.get_name()}" if task and task.get_name().startswith(TOOL_PREFIX) else ""
        log.warning("%s has been stalled for %.1f s%s, at:\n%s", self._name, seconds, by, "\n".join(lines))


def _tools_in_threads() -> set[str]:
    return {it.name for it in threading.enumerate() if it.name.startswith(TOOL_PREFIX)}
