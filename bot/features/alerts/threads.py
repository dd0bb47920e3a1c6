"""Keep one thread for each alert group: the alert, the agent's findings, what changed, and the resolution."""

from collections.abc import Sequence
from dataclasses import dataclass

from bot.core.digests import digest
from bot.core.messages import QuotedMessage
from bot.delivery.slots import message_id
from bot.features.alerts.announcements import first_message, update
from bot.features.alerts.notifications import (
    ALERT,
    MAX_NAMES,
    QUOTA,
    Notification,
    alert_message,
    group_conversation,
)
from bot.features.alerts.storage import AlertStorage, AlertThread, Incident, text_command
from bot.features.alerts.storms import Storms
from bot.intake.admission import Intake
from bot.intake.commands import ASK
from bot.journal.storage import Journals
from bot.runs.outcome import Outcome, answered
from bot.runs.run import Run

QUESTION = (
    "This alert is firing. Investigate with your tools, following the runbook if there is one. "
    "Report briefly: what you found, the likely cause, and what the person on call should do next."
)


async def enqueue(intake: Intake, notifications: Sequence[Notification]) -> bool:
    """Queue the notifications. Return False if there are too many, and the sender should try again."""
    results = []
    for it in notifications:
        message = alert_message(it.channel_id, group_conversation(it.channel_id, it.group))
        results.append(
            await intake.enqueue(message, ALERT, it.model_dump_json(), QUOTA, also=[text_command(it)])
        )
    return all(result == "accepted" for result in results)


@dataclass(frozen=True)
class AlertThreads:
    storage: AlertStorage
    storms: Storms
    intake: Intake
    journals: Journals
    flap_seconds: float

    async def post(self, run: Run, arguments: str) -> Outcome | str:
        notification = Notification.model_validate_json(arguments)
        thread = await self.storage.thread(notification.group)
        if thread and self._continues(run, thread, notification):
            return await self._update(run, thread, notification)
        if not message_id(run.journal, "root") and not await self.storms.admit(run, notification):
            return answered("", [self.storms.list_command(run, notification)])
        return await self._open(run, notification)

    async def rewrite(self, run: Run, thread: AlertThread, notification: Notification) -> None:
        """Bring the thread's first message up to date."""
        ack = await self.journals.read(thread.ack) if thread.ack else None
        reply = first_message(run, notification, thread, ack.message.name if ack else "")
        await run.sender.rewrite(run.message.place, thread.root, reply)

    def _continues(self, run: Run, thread: AlertThread, notification: Notification) -> bool:
        """Say whether a notification belongs in this thread: its firing goes on, or soon fires again."""
        if thread.channel_id != run.message.place.channel_id:
            return False
        if not _fires_anew(thread, notification):
            return True
        is_soon = run.message.sent_at - thread.changed_at < self.flap_seconds
        return is_soon and thread.names.issuperset(notification.names) and bool(thread.firings)

    async def _open(self, run: Run, notification: Notification) -> Outcome | str:
        place = run.message.place
        blank = AlertThread(root="", channel_id=place.channel_id, members="", notifications=0, firings=0)
        thread = _advanced(blank, notification, run.message.sent_at, is_new=bool(notification.firing))
        await run.sender.deliver("root", place, first_message(run, notification, thread))
        if not (root := message_id(run.journal, "root")):
            return ""
        thread = thread.model_copy(update={"root": root})
        incident = _incident(run, thread, notification)
        link = self.storage.link_command(incident.conversation, incident)
        if notification.firing and notification.investigate:
            alert = QuotedMessage(
                id=root, author="alert", text=f"{notification.title}\n{notification.details}"
            )
            under = run.platform.thread_under(place, root)[0]
            where = {"id": f"{root} findings", "place": under, "conversation": incident.conversation}
            question = run.message.model_copy(update=where | {"text": QUESTION, "quoted": alert})
            await self.intake.enqueue(question, ASK, QUESTION, also=[link])
        noted = self.storage.note_commands(incident, run.id, run.message.sent_at)
        return answered("", [self.storage.save_command(notification.group, thread), link, *noted])

    async def _update(self, run: Run, before: AlertThread, notification: Notification) -> Outcome:
        place, is_flap = run.message.place, _fires_anew(before, notification)
        thread = _advanced(before, notification, run.message.sent_at, is_new=is_flap)
        incident = _incident(run, thread, notification)
        links = [incident.conversation]
        if is_flap or notification.members != before.members:
            under = run.platform.thread_under(place, thread.root)[0]
            await run.sender.deliver("update", under, update(run, notification, thread, is_flap=is_flap))
            if posted := message_id(run.journal, "update"):  # In a group, people reply to any message.
                links.append(run.platform.thread_under(under, posted)[1])
        await self.rewrite(run, thread, notification)
        linking = (self.storage.link_command(link, incident) for link in dict.fromkeys(links))
        return answered("", [self.storage.save_command(notification.group, thread), *linking])


def _fires_anew(thread: AlertThread, notification: Notification) -> bool:
    """Tell whether this starts a new firing: the last was resolved, or all of these began later."""
    # The second test is needed because the end of a silenced alert is never sent.
    known = thread.latest.last_start if thread.latest else 0
    return bool(notification.firing) and (thread.resolved or notification.first_start > known > 0)


def _advanced(thread: AlertThread, notification: Notification, now: float, *, is_new: bool) -> AlertThread:
    """Return the thread as it is after this notification."""
    changes: dict[str, object] = {
        "members": notification.members,
        "notifications": thread.notifications + 1,
        "resolved": not notification.firing,
        "names": frozenset([*dict.fromkeys([*notification.names, *thread.names])][:MAX_NAMES]),
        "latest": notification,
    }
    if notification.firing or not thread.resolved:
        changes["changed_at"] = now
    if is_new:
        changes |= {"fired_at": notification.first_start or now, "resolved_at": 0, "ack": ""}
        changes["firings"] = thread.firings + 1
    elif not (notification.firing or thread.resolved):
        changes["fired_at"] = thread.fired_at or notification.first_start
        changes["resolved_at"] = notification.last_end or now
    return thread.model_copy(update=changes)


def _incident(run: Run, thread: AlertThread, notification: Notification) -> Incident:
    return Incident(
        conversation=run.platform.thread_under(run.message.place, thread.root)[1],
        group=notification.group,
        subject=digest((thread.channel_id, sorted(notification.names) or notification.title)),
        skill=notification.skill,
    )
