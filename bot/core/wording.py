"""Describe calls and approvals in words, the same way on a card, in a reply and in a trace."""

import json
import unicodedata
from datetime import UTC, datetime

from bot.core.i18n import _, phrase
from bot.core.suspensions import ApprovalDecided
from ponderbot.types import Json


def call_text(tool: str, arguments: Json) -> str:
    """Write the exact call, and spell out any character that could hide or reorder text."""
    text = " ".join([tool, *(f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in arguments.items())])
    return spelled_out(text)


def spelled_out(text: str) -> str:
    if text.isprintable():
        return text
    hidden = ("Cc", "Cf", "Zl", "Zp")
    return "".join(f"\\u{ord(c):04x}" if unicodedata.category(c) in hidden else c for c in text)


def verdict_text(decided: ApprovalDecided) -> str:
    who = person_text(decided.name, decided.by)
    if decided.reason:
        return phrase("Denied by {who}, with the reason “{reason}”", who=who, reason=decided.reason)
    return {
        "approved": phrase("Approved by {who}", who=who),
        "denied": phrase("Denied by {who}", who=who),
        "expired": phrase("Expired with no decision"),
        "withdrawn": phrase("Withdrawn by {who}", who=who),
        "undeliverable": phrase("The approval card could not be posted"),
    }[decided.verdict]


def localized_time(moment: float) -> str:
    return _("{time:%Y-%m-%d %H:%M} UTC", time=datetime.fromtimestamp(moment, UTC))


def time_text(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M} UTC"


def person_text(name: str, person: str) -> str:
    return f"{name} ({person})" if name and name != person else person


def unknown_outcome(why: object) -> str:
    return phrase(
        "Outcome unknown: {why} It may or may not have taken effect, and it will not be tried again.", why=why
    )
