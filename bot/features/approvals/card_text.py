"""Write a card: who asks for what and why, and then who decides or what was decided."""

from bot.core.i18n import _, localize
from bot.core.markdown import code, code_block, escape_markdown
from bot.core.reply import Button, Reply
from bot.core.secrets import Mask
from bot.core.suspensions import ApprovalDecided, ApprovalRequested
from bot.core.wording import call_text, localized_time, person_text, verdict_text
from bot.journal.view import JournalView
from tools.core.text import paragraphs, shorten

CONTENT_CHARACTERS = 2700  # The model's reason gets what the calls leave of these, so a card is one message.


def open_card(journal: JournalView, request: ApprovalRequested, mask: Mask, *, can_type_deny: bool) -> Reply:
    heading = _("**Proposed fix**") if request.is_proposal else _("**Approval needed**")
    order = _("They run in this order, until one does not succeed.") if request.more else ""
    terms = " ".join(filter(None, [order, localize(request.why), _deciders(request)]))
    hint = _("To deny it with a reason, reply `!deny REASON`.") if can_type_deny else ""
    value = f"{journal.run}-{request.round}"
    buttons = [Button(_("Approve"), "approve", value, "primary"), Button(_("Deny"), "deny", value, "danger")]
    return Reply(paragraphs(heading, _content(journal, request, mask), terms, hint), buttons=buttons)


def settled_card(
    journal: JournalView, request: ApprovalRequested, decided: ApprovalDecided, mask: Mask
) -> Reply:
    verdict = outcome_text(request, decided)
    return Reply(paragraphs(f"**{escape_markdown(verdict)}**", _content(journal, request, mask)))


def outcome_text(request: ApprovalRequested, decided: ApprovalDecided) -> str:
    if request.is_proposal and decided.verdict == "approved":
        return _("Taken by {who} as their own request", who=person_text(decided.name, decided.by))
    return localize(verdict_text(decided))


def calls_text(request: ApprovalRequested, mask: Mask) -> str:
    return "\n".join(mask(call_text(call.tool, call.arguments)) for call in request.calls)


def _content(journal: JournalView, request: ApprovalRequested, mask: Mask) -> str:
    asker = escape_markdown(person_text(request.name, journal.message.sender))
    who = _("The model proposes to run:") if request.is_proposal else _("{asker} asks to run:", asker=asker)
    calls = calls_text(request, mask)
    if not request.reason:
        return paragraphs(who, code_block(calls))
    reason = escape_markdown(shorten(request.reason, max(CONTENT_CHARACTERS - len(calls), 100)))
    return paragraphs(who, code_block(calls), _("The model's reason, in its own words:"), f"> {reason}")


def _deciders(request: ApprovalRequested) -> str:
    role, time = code(request.role), localized_time(request.expires)
    if request.is_proposal:
        takers = _(
            "Nothing has run. Somebody with the role {role} can approve it by {time}, "
            "which makes it their own request.",
            role=role,
            time=time,
        )
        second = _("A second person must then approve it too.")
        if request.more:  # Some of them may need nobody else, and run at the press.
            second = _("Each call that needs a second person's approval then waits for it.")
        return f"{takers} {second}" if request.approval == "second-person" else takers
    if request.approval == "confirm":
        return _("They must confirm it, by {time}.", time=time)
    return _("Another {role} person decides, by {time}.", role=role, time=time)
