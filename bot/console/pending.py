"""List the open approvals, jobs and schedules that a viewer may see."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from bot.console.viewer import Viewer
from bot.core.messages import Place
from bot.core.roles import combine_roles
from bot.core.wording import call_text
from bot.features.schedules.storage import Schedules
from bot.features.schedules.wording import describe


@dataclass(frozen=True, kw_only=True)
class Item:
    person: str
    name: str
    place: Place
    text: str  # It is empty if a role or a label withholds it.
    state: str
    since: float
    until: float | None = None
    note: str = ""
    run: str = ""


@dataclass(frozen=True)
class Listing:
    items: Sequence[Item]
    total: int | None  # Only `ops` learns how many there are in all.


def _listing(viewer: Viewer, items: Sequence[Item], total: int) -> Listing:
    return Listing(items, total if viewer.is_ops else None)


async def approvals(viewer: Viewer) -> Listing:
    """List the open cards. Who sees one depends on the place of its run, and not on where it was posted."""
    app, items = viewer.app, []
    for journal, request in (found := await app.suspensions.approvals()):
        message = journal.message
        if await viewer.may_read(message.sender, message.place):
            is_open = (await viewer.sight(journal)).has_content
            calls = "\n".join(call_text(it.tool, app.mask.within(it.arguments)) for it in request.calls)
            item = Item(
                person=message.sender,
                name=request.name,
                place=message.place,
                text=calls if is_open else "",
                state="proposed" if request.is_proposal else request.approval,
                since=request.at,
                until=request.expires,
                run="" if request.is_proposal else journal.run,
            )
            items.append(item)
    return _listing(viewer, items, len(found))


async def jobs(viewer: Viewer) -> Listing:
    app, items = viewer.app, []
    for job in (found := await app.jobs.open()):
        request = job.request
        if await viewer.may_read(request.asker, request.place):
            journal = await app.journals.read(request.run)
            is_open = journal and (await viewer.sight(journal)).has_content
            holds_role = await (await viewer.audience_in(request.place)).may_see(request.role)
            item = Item(
                person=request.asker,
                name=request.name,
                place=request.place,
                text=call_text(request.tool, app.mask.within(request.arguments)) if is_open else "",
                state=job.state,
                since=job.started or request.asked,
                note=app.mask(job.last_lines) if is_open and holds_role else "",
                run=request.run if journal else "",
            )
            items.append(item)
    return _listing(viewer, items, len(found))


async def schedules(viewer: Viewer) -> Listing:
    usable, _ = await Schedules(viewer.app.store).read()
    items, now = [], time.time()
    for schedule in usable:
        message = schedule.message
        if await viewer.may_read(schedule.owner, message.place):
            is_open = await (await viewer.audience_in(message.place)).may_see(combine_roles(*schedule.labels))
            kind = "reminder" if schedule.is_reminder else "watch" if schedule.until else "task"
            item = Item(
                person=schedule.owner,
                name=message.name,
                place=message.place,
                text=describe(schedule, viewer.app.mask, is_open=is_open),
                state="paused" if schedule.paused else kind,
                since=message.sent_at,
                until=None if schedule.paused else schedule.next_time(now),
            )
            items.append(item)
    return _listing(viewer, sorted(items, key=lambda it: it.until or float("inf")), len(usable))
