"""Show a job in one message, from its wait for a lock to its end."""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from bot.core.i18n import _, using_language
from bot.core.markdown import code, code_block, escape_markdown
from bot.core.platform import Platform, PlatformError
from bot.core.reply import Button, Reply
from bot.core.suspensions import JobSuspended
from bot.core.wording import call_text
from bot.delivery.editing import MessageEditor
from bot.delivery.rate_limiter import RateLimiter
from bot.delivery.slots import message_id
from bot.jobs.job import Job
from bot.jobs.storage import Jobs, job_id
from bot.journal.view import JournalView
from bot.runs.run import Run
from tools.core.text import paragraphs, shorten

MIN_EDIT_SECONDS, MAX_EDIT_SECONDS = 3, 15  # Edits slow down between these as a job grows older.


@dataclass(frozen=True)
class JobCards:
    """The SuspensionHandler of jobs. After the first post, only the monitor changes a card."""

    jobs: Jobs
    platforms: Mapping[str, Platform]
    limiter: RateLimiter
    editor: MessageEditor

    async def announce(self, run: Run, suspended: JobSuspended) -> None:
        if (job := await self.jobs.get(job_id(run.id, suspended.call))) and not job.card:
            name = f"job{job.id}"
            await run.sender.deliver(name, run.message.place, card(job))
            await self.jobs.note(job.id, card=message_id(run.journal, name) or "")

    async def settle(self, run: Run, journal: JournalView, suspended: JobSuspended) -> None:
        """Do nothing, since the monitor shows how a job ended."""

    async def refresh(self, job: Job) -> None:
        """Edit the card if it is out of date. Only its last edit is never left out."""
        place, now = job.request.place, time.time()
        if not job.card or not (platform := self.platforms.get(place.platform)):
            return
        pause = min(max(job.seconds(now) / 10, MIN_EDIT_SECONDS), MAX_EDIT_SECONDS)
        if job.shown == job.state and (job.state != "running" or now < job.shown_at + pause):
            return
        rates = platform.rates(place, "edit")
        with suppress(PlatformError):  # Somebody may have deleted the card.
            if job.outcome:
                await self.editor.rewrite(place, job.card, card(job))
            elif await self.limiter.try_acquire(rates, update=True):
                async with self.limiter.honoring_retry_after(rates):
                    await platform.edit(place, job.card, platform.render(card(job))[0])
            else:
                return
        await self.jobs.note(job.id, shown=job.state, shown_at=now)


def card(job: Job) -> Reply:
    request = job.request
    with using_language(request.language):
        call = code(shorten(call_text(request.tool, request.arguments), 300))
        owner = _("Job {id}, for {name}", id=job.id, name=request.name)
        lines = code_block(job.last_lines) if job.last_lines else ""
        text = paragraphs(f"{call}: **{escape_markdown(status_text(job))}**", lines, escape_markdown(owner))
        buttons = [] if job.outcome else [Button(_("Cancel"), "cancel", job.id, "danger")]
    return Reply(text, buttons=buttons, progress=True, aside=True)


def status_text(job: Job) -> str:
    """Say what a job is doing, and for how long it has run."""
    minutes, seconds = divmod(int(job.seconds(time.time())), 60)
    clock = f"{minutes // 60}:{minutes % 60:02}:{seconds:02}" if minutes >= 60 else f"{minutes}:{seconds:02}"
    if job.outcome and not job.started and not job.cancelled_by:
        return _("Not started")
    match job.state:
        case "waiting":
            return _("Waiting for the lock {lock}", lock=shorten(job.request.lock, 100))
        case "starting":
            return _("Starting")
        case "running":
            return _("Running for {time}", time=clock)
        case "cancelling":
            return _("Cancelling")
        case "done":
            return _("Done in {time}", time=clock)
        case "failed":
            return _("Failed after {time}", time=clock)
        case "cancelled":
            return _("Cancelled by {person}", person=job.canceller)
    return _("Outcome unknown")
