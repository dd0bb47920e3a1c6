"""The buttons and commands of approval cards. The gate decides when a card is needed."""

from functools import partial

from bot.core.i18n import _, phrase
from bot.core.markdown import code, escape_markdown
from bot.core.suspensions import ApprovalRequested
from bot.core.wording import localized_time
from bot.features.approvals.card_text import calls_text
from bot.features.approvals.cards import DENY
from bot.features.approvals.deciding import Decisions
from bot.features.approvals.denying import deny
from bot.features.approvals.proposals import PROPOSAL, Proposals, wait_for_decision
from bot.journal.suspensions import Suspensions
from bot.runs.feature import Command, Feature
from bot.runs.run import Run
from tools.core.text import paragraphs, shorten


def approvals_feature(decisions: Decisions, proposals: Proposals) -> Feature:
    list_cards = partial(list_open, decisions.suspensions)
    return Feature(
        commands=[
            Command("approvals", phrase("List the open approval cards"), places="chat", handler=list_cards),
            Command(
                DENY,
                phrase("Deny an approval card, and say why"),
                "REASON",
                needs_mention=False,
                is_heard_in_any_thread=True,
                destructive=True,
                in_prompt=False,
                places="chat",
                handler=partial(deny, decisions),
            ),
            Command(PROPOSAL, order="typed", access="anybody", handler=wait_for_decision),
        ],
        actions={
            "approve": partial(decisions.press, approve=True),
            "deny": partial(decisions.press, approve=False),
        },
        actions_check_access=True,  # The audit log gets a stranger's click.
        suspensions={ApprovalRequested: decisions.cards},
        context=proposals.context,
        after_reply=proposals.post,
    )


async def list_open(suspensions: Suspensions, run: Run, arguments: str) -> str:
    """List the cards in this place. A DM also lists the sender's own, from anywhere."""
    here, lines, elsewhere = run.message.place, [], 0
    for journal, request in await suspensions.approvals():
        terms = escape_markdown(_terms(request))
        is_own = here.private and journal.message.sender == run.asker.id
        if request.place.channel_id == here.channel_id or is_own:
            calls = "; ".join(calls_text(request, run.mask).splitlines())
            lines.append(f"- {code(shorten(calls, 200))} {terms}")
        elif request.ops and not request.place.private and request.role in run.asker.roles:
            if here.private:
                tools = ", ".join(dict.fromkeys(call.tool for call in request.calls))
                lines.append(f"- {code(tools)} {terms}")
            else:
                elsewhere += 1
    heading = _("Waiting for approval:") if lines else _("No approval card is open here.")
    more = _("{count} more in other channels: ask me in a direct message to see where.", count=elsewhere)
    return paragraphs(heading, "\n".join(lines), more if elsewhere else "")


def _terms(request: ApprovalRequested) -> str:
    name, place, time = request.name, request.place.channel_id, localized_time(request.expires)
    if request.is_proposal:
        return _("proposed in {place} (until {time})", place=place, time=time)
    if request.approval == "confirm":
        return _("for {name} in {place} (confirm, until {time})", name=name, place=place, time=time)
    return _("for {name} in {place} (second-person, until {time})", name=name, place=place, time=time)
