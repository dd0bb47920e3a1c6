"""Split a payload by route into notifications. Secrets are masked before anything is cut."""

import time
from collections import Counter
from collections.abc import Sequence
from uuid import uuid4

from pydantic import Field

from bot.core.digests import digest
from bot.core.links import is_safe_link
from bot.core.messages import Message, Place
from bot.core.records import Record
from bot.core.secrets import Mask
from bot.features.alerts.payload import Alert, Payload, read_time
from bot.queue.lanes import Quota
from bot.settings.alerts import Alerts, Route
from tools.core.text import one_line, shorten
from tools.ops.packs.alertmanager import write_matchers

ALERT = "alert"  # This command posts a notification.
SENDER = "alert:webhook"
QUOTA = Quota(SENDER, per_minute=3000, waiting=200)
# With these limits a first message is one message on every platform, so that it can be edited.
MAX_ALERTS_SHOWN, ALERT_CHARACTERS, DETAILS_CHARACTERS, REST_CHARACTERS = 10, 1000, 2300, 600
MAX_SILENCES, SILENCE_CHARACTERS = 5, 800
SOURCE = "  source: "  # This starts a line that only the model gets. People get a link.
MAX_NAMES, NAME_CHARACTERS = 200, 100


class Notification(Record):
    """What is kept of a payload's alerts that take one route. Version 0.1.0 had the first five fields."""

    group: str
    firing: int  # 0 once it is resolved
    members: str  # changes when the set of firing alerts does
    title: str
    details: str
    names: tuple[str, ...] = ()
    severity: str = ""
    first_start: float = 0  # These three are the sender's times, or 0.
    last_start: float = 0
    last_end: float = 0
    links: dict[str, str] = Field(default_factory=dict)
    matchers: tuple[str, ...] = ()  # Silence adds one silence for each.
    route: str = ""  # It is empty if no route with a `match` took the alerts.
    skill: str = ""
    investigate: bool = True
    # These two are not stored with the rest. The text has every alert, whole.
    channel_id: str = Field("", exclude=True)
    text: str = Field("", exclude=True)


def read_notifications(body: bytes, settings: Alerts, mask: Mask) -> list[Notification]:
    """Parse a webhook's body, or raise pydantic's ValidationError."""
    payload = Payload.model_validate_json(body)
    routed: dict[str, tuple[Route, list[Alert]]] = {}
    for alert in payload.alerts:
        alert.labels = (payload.common_labels or {}) | alert.labels
        alert.status = "resolved" if payload.status == "resolved" else alert.status
        route = settings.route_of(alert.labels)
        key = digest(sorted(route.match.items())) if route.match else ""
        routed.setdefault(key, (route, []))[1].append(alert)
    notifications: list[Notification] = []
    for key, (route, alerts) in routed.items():
        # The sender does not say which labels the alerts had that it left out, so they are counted once.
        whole = _summarise(payload, _in_order(alerts), 0 if notifications else payload.truncated, mask)
        routing = {"route": key, "skill": route.skill, "investigate": route.investigate}
        where = {"group": digest((whole.group, key)) if key else whole.group}
        where["channel_id"] = route.channel or settings.channel
        notifications.append(whole.model_copy(update=routing | where))
    return notifications


def _in_order(alerts: Sequence[Alert]) -> list[Alert]:
    """Put firing alerts first, and one of each name before a second of any."""
    seen, ranks = Counter[tuple[str, str]](), []
    for alert in alerts:
        seen[alert.status, alert.name] += 1
        ranks.append((alert.status, seen[alert.status, alert.name]))
    return [alert for _, alert in sorted(zip(ranks, alerts, strict=True), key=lambda pair: pair[0])]


def _summarise(payload: Payload, alerts: Sequence[Alert], truncated: int, mask: Mask) -> Notification:
    firing = [alert for alert in alerts if alert.status == "firing"]
    labels = payload.group_labels or payload.common_labels or {}
    names = list(dict.fromkeys(alert.name for alert in alerts))
    others = " ".join(f"{name}={value}" for name, value in labels.items() if name != "alertname")
    every_name = dict.fromkeys(it.name for it in sorted(payload.alerts, key=lambda it: it.status))
    starts = [start for alert in alerts if (start := read_time(alert.started))]
    described = (it.describe() + (f"\n{SOURCE}{it.source}" if it.source else "") for it in alerts)
    left_out = [f"The sender left out {truncated:,} more."] if truncated > 0 else []
    severities = dict.fromkeys(alert.labels.get("severity", "") for alert in firing)
    return Notification(
        group=digest(payload.group_key or (", ".join(every_name), sorted(labels.items()))),
        firing=len(firing) + (max(truncated, 0) if firing else 0),
        members=digest(sorted(sorted(alert.labels.items()) for alert in firing)),
        title=one_line(mask(f"{', '.join(names)} {others}"), 200),
        details=_details(alerts, max(truncated, 0), mask),
        names=tuple(one_line(mask(name), NAME_CHARACTERS) for name in names[:MAX_NAMES]),
        severity=one_line(mask(" ".join(severities)), 40),
        first_start=min(starts, default=0),
        last_start=max(starts, default=0),
        last_end=max(read_time(alert.ended) for alert in alerts),
        links=_links(alerts[0], mask),
        matchers=_matchers(firing, mask),
        text=mask("\n".join([*described, *left_out])),
    )


def _details(alerts: Sequence[Alert], truncated: int, mask: Mask) -> str:
    """Show the alerts that fit, and count the others by name."""
    shown, room = list[str](), DETAILS_CHARACTERS - REST_CHARACTERS
    for alert in alerts[:MAX_ALERTS_SHOWN]:
        text = shorten(mask(alert.describe()), ALERT_CHARACTERS)
        if (room := room - len(text) - 1) < 0:
            break
        shown.append(text)
    rest = Counter(alert.name for alert in alerts[len(shown) :])
    if more := rest.total() + truncated:
        counts = ", ".join(f"{name} ({count})" for name, count in reversed(rest.most_common()))
        shown.append(one_line(mask(f"…and {more} more: {counts}".removesuffix(": ")), REST_CHARACTERS))
    return "\n".join(shown)


def _links(alert: Alert, mask: Mask) -> dict[str, str]:
    return {kind: url for kind, url in alert.links.items() if url and is_safe_link(url) and mask(url) == url}


def _matchers(firing: Sequence[Alert], mask: Mask) -> tuple[str, ...]:
    """Return the labels that the alerts of each name share, or nothing if they cannot be shown whole."""
    shared: dict[str, set[tuple[str, str]]] = {}
    for alert in firing:
        labels = {(name, value) for name, value in alert.own_labels.items() if value}
        shared[alert.name] = shared.get(alert.name, labels) & labels
    found = [dict(labels) for labels in shared.values()]
    if len(found) > MAX_SILENCES or not all("alertname" in labels for labels in found):
        return ()
    text = "".join(matchers := tuple(sorted(map(write_matchers, found))))
    return matchers if len(text) <= SILENCE_CHARACTERS and text.isprintable() and mask(text) == text else ()


def group_conversation(channel_id: str, group: str) -> str:
    """Return the conversation in whose lane a group's thread is changed, by one run at a time."""
    return f"{channel_id}:alert:{group}"


def alert_message(channel_id: str, conversation: str) -> Message:
    place = Place.of(channel_id)
    return Message(
        id=uuid4().hex,
        sender=SENDER,
        place=place,
        conversation=conversation,
        sent_at=time.time(),
        origin="alert",
    )
