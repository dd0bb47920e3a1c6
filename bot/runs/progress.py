"""Show that a run is going: first a status, which notifies nobody, then a message with Stop."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

from redis.exceptions import RedisError

from bot.core.agent_io import ReadDraft, no_draft
from bot.core.i18n import _, localize, phrase
from bot.core.markdown import escape_markdown
from bot.core.reply import Button, Reply
from bot.queue.lanes import LeaseLost
from bot.queue.slots import ModelSlots
from bot.rendering.trace import latest_line, step_title
from bot.runs.run import Run

log = logging.getLogger(__name__)
STATUS_DELAY, STATUS_INTERVAL = 1.0, 1.5
WAITING = phrase("Waiting for the model, which is busy with earlier questions…")


class Progress:
    """Shows how far a run has come. It is the agent's RunHooks, and the running tools report to it."""

    def __init__(self, run: Run, slots: ModelSlots) -> None:
        self._run, self._slots = run, slots
        self._read_draft: ReadDraft = no_draft
        self._waiting = self._told_of_the_wait = False
        self._over = asyncio.Event()
        self._latest_reports: dict[str, str] = {}  # These are by the tool's name.

    def draft(self, read: ReadDraft) -> None:
        self._read_draft = read

    def report(self, tool: str, text: str) -> None:
        self._latest_reports[tool] = text

    @asynccontextmanager
    async def model_slot(self) -> AsyncIterator[None]:
        self._waiting = True
        async with self._slots.hold(self._run.rank):
            self._waiting = False
            yield

    @asynccontextmanager
    async def showing(self) -> AsyncIterator[None]:
        task = asyncio.create_task(self._keep_showing())
        try:
            yield
        finally:
            self._over.set()
            self._read_draft = no_draft  # The draft refers back to this, which would keep the run in memory.
            try:
                await task  # A call in flight must land first, or what it shows would follow the reply.
            except (LeaseLost, RedisError):
                raise
            except Exception:
                log.exception("Progress failed, which does not change the reply")

    async def _keep_showing(self) -> None:
        if (firing := self._run.message.firing) and firing.is_watch:
            return
        platform, sender, began, shown = self._run.platform, self._run.sender, time.monotonic(), None
        seconds = STATUS_DELAY if sender.status.is_available else platform.progress_delay
        while not await self._ends_within(seconds):
            age = time.monotonic() - began
            if sender.status.is_available and not sender.progress_message:
                await sender.status.show(self._activity)
            delay = platform.progress_delay_with_status if sender.status.is_shown else platform.progress_delay
            if age < delay:
                seconds = min(STATUS_INTERVAL, delay - age)
                continue
            seconds = platform.progress_interval
            draft = self._read_draft()
            state = draft, self._waiting, self._run.journal.steps, self._reports()
            if state == shown:
                continue
            if await sender.show_progress(partial(self._unless_over, draft)):
                shown = state
            elif self._waiting and not (self._told_of_the_wait or sender.progress_message):
                note = localize(WAITING)
                self._told_of_the_wait = not sender.status.is_shown and await sender.try_ephemeral(note)

    async def _ends_within(self, seconds: float) -> bool:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._over.wait()
        return self._over.is_set()

    def _activity(self) -> str:
        if self._waiting:
            return localize(WAITING)
        reply = self._reply(*self._read_draft())
        running = [step_title(step) for step in reply.steps if step.outcome == "waiting"]
        return ", ".join(self._reports() or running) or reply.reasoning

    def _reports(self) -> list[str]:
        """Return what the running tools last said of their progress, unless the trace is switched off."""
        reports = self._latest_reports if self._run.trace_level != "off" else {}
        running = dict.fromkeys(call.tool for call in self._run.journal.open_calls)
        return [f"{tool}: {reports[tool]}" for tool in running if reports.get(tool)]

    def _unless_over(self, draft: tuple[str, str]) -> Reply | None:
        return None if self._over.is_set() else self._reply(*draft)

    def _reply(self, draft: str, reasoning: str) -> Reply:
        run, reports = self._run, "\n\n".join(map(escape_markdown, self._reports()))
        reply = Reply(
            localize(WAITING) if self._waiting else reports or run.mask.partial(draft),
            buttons=[Button(_("Stop"), "stop", run.id, "danger")],
            progress=True,
            reasoning=latest_line(run.mask.partial(reasoning)),
        )
        return run.with_trace(reply)
