"""Search the audit log. A viewer gets a call's arguments only where they could read its run."""

from contextlib import aclosing
from dataclasses import dataclass
from datetime import datetime

from bot.console.viewer import Viewer
from bot.core.messages import Place
from bot.core.roles import combine_roles
from bot.core.steps import Observation, Turn
from bot.core.wording import call_text
from bot.journal.view import JournalView
from ponderbot.types import Json

# Such an entry has another's call or run, under the person who was refused and the place where they tried.
ABOUT_ANOTHERS_CALL = "may not approve", "may not deny", "may not cancel"


@dataclass(frozen=True)
class AuditFilter:
    """A filter for audit entries. It cannot look at arguments, since a match would give them away."""

    person: str = ""  # It also matches whoever approved or denied the call.
    place: str = ""
    tool: str = ""
    outcome: str = ""

    def matches(self, entry: Json) -> bool:
        return (
            _matches_any(self.person, entry.get("person"), entry.get("by"))
            and _matches_any(self.place, entry.get("place"))
            and _matches_any(self.tool, entry.get("tool"))
            and _matches_any(self.outcome, entry.get("outcome"))
        )


def _matches_any(wanted: str, *values: str | None) -> bool:
    """Compare without regard to letter case, and let an id match without its platform's prefix."""
    ending = f":{wanted.strip().casefold()}"
    return not wanted or any(f":{value}".casefold().endswith(ending) for value in values if value)


@dataclass(frozen=True)
class AuditRow:
    """An entry as a page shows it. The hash is left out, since it could give a short argument away."""

    number: int
    at: float
    person: str
    place: str
    tool: str
    outcome: str
    by: str
    arguments: str | None  # None stands for those that are withheld.
    reason: str
    run: str


async def audit_page(viewer: Viewer, wanted: AuditFilter, before: int | None, limit: int) -> list[AuditRow]:
    """Return the entries below a number, the newest first. Only `ops` gets any."""
    rows: list[AuditRow] = []
    if not viewer.is_ops:
        return rows
    async with aclosing(viewer.app.audit.backwards(before, filter(None, vars(wanted).values()))) as entries:
        async for entry in entries:
            if wanted.matches(entry):
                rows.append(await _row(viewer, entry))
            if len(rows) == limit:
                break
    return rows


async def _row(viewer: Viewer, entry: Json) -> AuditRow:
    reason = str(entry.get("reason", ""))
    # No DM is among the places that somebody is in, so a place's id is enough to go by.
    is_open = reason not in ABOUT_ANOTHERS_CALL and await viewer.may_read(
        entry["person"], Place.of(entry["place"])
    )
    if is_open and (journal := await viewer.app.journals.read(entry.get("run", ""))):
        audience = await viewer.audience_in(journal.message.place)
        is_open = await audience.may_see(
            combine_roles(*journal.labels, *_roles_read_before(journal, entry["tool"]))
        )
    return AuditRow(
        number=entry["n"],
        at=datetime.fromisoformat(entry["at"]).timestamp(),
        person=entry["person"],
        place=entry["place"],
        tool=entry["tool"],
        outcome=entry["outcome"],
        by=entry.get("by", ""),
        arguments=call_text("", entry["arguments"]).strip() if is_open else None,
        reason=reason if is_open or entry["outcome"] == "refused" else "",  # A denial's reason is free text.
        run=entry.get("run", "") if is_open else "",
    )


def _roles_read_before(journal: JournalView, tool: str) -> set[str]:
    """Return the roles of the results that the model could have copied into a call of this tool."""
    read, before = set[str](), set[str]()
    for entry in journal.entries:
        if isinstance(entry, Observation):
            read.add(entry.role)
        elif isinstance(entry, Turn) and any(call.tool == tool for call in entry.calls):
            before |= read
    return before
