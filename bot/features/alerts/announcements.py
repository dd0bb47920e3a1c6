"""Write the messages of an alert's thread."""

from bot.core.digests import digest
from bot.core.i18n import _, ngettext
from bot.core.links import WEB_URL
from bot.core.markdown import code, code_block, escape_markdown, link
from bot.core.reply import Button, Reply
from bot.core.wording import localized_time
from bot.features.alerts.notifications import DETAILS_CHARACTERS, Notification
from bot.features.alerts.storage import AlertThread
from bot.runs.run import Run
from ponderbot.definition import Tool
from tools.core.text import format_duration, one_line, paragraphs, shorten
from tools.ops.packs.alertmanager import SILENCE

ACK_ACTION, SILENCE_ACTION = "ack", "silence"
SILENCE_HOURS = 1, 4, 24


def silence_tool(run: Run) -> Tool | None:
    tool = run.tools_here.get(SILENCE)
    return tool if tool and tool.group == "alertmanager" else None


def silence_buttons(notification: Notification) -> dict[int, Button]:
    """Return them by their hours. Each is bound to the labels that its message shows."""
    bound = f"{notification.group}:{digest(notification.matchers)}"
    return {
        hours: Button(_("Silence {hours} h", hours=hours), SILENCE_ACTION, f"{bound}:{hours}")
        for hours in SILENCE_HOURS
        if notification.matchers
    }


def first_message(run: Run, notification: Notification, thread: AlertThread, acked_by: str = "") -> Reply:
    """Write a thread's first message. It states its times, since an edit keeps the time of posting."""
    sentences, buttons, reach = [_times(thread)], [], ""
    if thread.firings > 1:
        sentences.append(ngettext("Fired {count} time.", "Fired {count} times.", thread.firings))
    if thread.notifications > 1:
        sentences.append(ngettext("Notified {count} time.", "Notified {count} times.", thread.notifications))
    if thread.ack:
        name = escape_markdown(one_line(acked_by, 80))
        sentences.append(_("Acknowledged by {name}.", name=name) if name else _("Acknowledged."))
    elif notification.firing:
        buttons.append(Button(_("Ack"), ACK_ACTION, notification.group, "primary"))
    if notification.matchers and silence_tool(run):
        buttons += silence_buttons(notification).values()
        reach = _("Silence mutes {matchers}", matchers="; ".join(map(code, notification.matchers)))
    text = _alert(run, notification), _links(notification.links), " ".join(sentences).strip(), reach
    return Reply(paragraphs(*text), buttons=buttons)


def update(run: Run, notification: Notification, thread: AlertThread, *, is_flap: bool) -> Reply:
    note = _("It is firing again, so I reopened this thread.") if is_flap else ""
    return Reply(paragraphs(_alert(run, notification), _times(thread) if thread.resolved else note))


def _alert(run: Run, notification: Notification) -> str:
    """Write the alert. It is masked and cut here too, since version 0.1.0 queued it with neither."""
    state = _("🔥 Firing ({count})", count=notification.firing) if notification.firing else _("✅ Resolved")
    details = code_block(shorten(run.mask(notification.details), DETAILS_CHARACTERS))
    return f"**{state}:** {escape_markdown(run.mask(notification.title))}\n\n{details}"


def _times(thread: AlertThread) -> str:
    sentences = []
    if thread.fired_at:
        sentences.append(_("Fired at {time}.", time=localized_time(thread.fired_at)))
    if thread.resolved_at:
        sentences.append(_("Resolved at {time}.", time=localized_time(thread.resolved_at)))
    if thread.resolved_at > thread.fired_at > 0:
        sentences.append(_("It lasted {time}.", time=format_duration(thread.resolved_at - thread.fired_at)))
    return " ".join(sentences)


def _links(links: dict[str, str]) -> str:
    """Write each link with its host, since whoever can label a metric may have written the address."""
    labels = {
        "runbook": _("Runbook"),
        "source": _("Source"),
        "dashboard": _("Dashboard"),
        "panel": _("Panel"),
        "silence": _("Silence"),
    }
    found = ((label, WEB_URL.fullmatch(links.get(kind, ""))) for kind, label in labels.items())
    return " · ".join(f"{link(label, url[0])} {code(url[1])}" for label, url in found if url)
