"""Post an approval's card, and leave it showing the decision."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, replace

from bot.audit.log import AuditLog
from bot.core.i18n import _, using_language
from bot.core.messages import platform_of
from bot.core.reply import MAX_MENTIONS, Mention, Reply
from bot.core.suspensions import ApprovalDecided, ApprovalRequested
from bot.delivery.slots import card_copies, reply_name
from bot.features.approvals.card_text import open_card, settled_card
from bot.journal.suspensions import Suspensions
from bot.journal.view import JournalView
from bot.runs.run import Run
from bot.settings.access import Role

DENY = "deny"


@dataclass(frozen=True)
class Cards:
    """Posts and settles the cards, as the SuspensionHandler of approvals."""

    audit: AuditLog
    suspensions: Suspensions
    roles: Mapping[str, Role]

    async def announce(self, run: Run, request: ApprovalRequested) -> None:
        is_shadowed = any(tool.ops and tool.name.lower() == DENY for tool in run.all_tools.values())
        can_type_deny = run.platform.capabilities.has_other_people and not is_shadowed
        with using_language(request.language):
            card = open_card(run.journal, request, run.mask, can_type_deny=can_type_deny)
        card = replace(card, mentions=await self._deciders(run, request))
        if not await run.sender.deliver(card_name(run.journal, request), request.place, card):
            await self.suspensions.resume(run.journal, request.given_up("undeliverable"))
        elif request.place != run.message.place:
            text = _(
                "This needs a second person's approval. "
                "I have asked in the approvals channel, and will answer here."
            )
            await run.sender.deliver(reply_name(request.round), run.message.place, Reply(text))

    async def settle(
        self, run: Run, journal: JournalView, request: ApprovalRequested, clicked: str | None = None
    ) -> None:
        """Audit a decision and show it. The run that decides does this, and the resumed run makes sure."""
        if not (decided := journal.last(ApprovalDecided, round=request.round)):
            return
        await self._audit(journal, request, decided)
        with using_language(request.language):
            card = settled_card(journal, request, decided, run.mask)
        copies = card_copies(journal, card_name(journal, request), clicked)
        await self.suspensions.settle_cards(
            journal.run,
            request.round,
            copies,
            lambda message: run.sender.rewrite(request.place, message, card),
        )

    async def _deciders(self, run: Run, request: ApprovalRequested) -> list[Mention]:
        """Return whom the settings list for the deciding role. Groups come first, because of the cap."""
        role = self.roles.get(request.role)
        if not role or (request.approval == "confirm" and not request.is_proposal):
            return []
        if role.channels and request.place.channel_id not in role.channels:
            return []
        groups = run.platform.capabilities.group_prefix or ()
        listed = sorted(role.members, key=lambda member: not member.startswith(groups))
        platform, channel = request.place.platform, request.place.channel_id
        others = [it for it in listed if platform_of(it) == platform and not it.endswith(":*")]
        others = [it for it in others if it != run.message.sender][:MAX_MENTIONS]
        names = await asyncio.gather(*(run.platform.mention_name(channel, it) for it in others))
        return [Mention(member, name) for member, name in zip(others, names, strict=True)]

    async def _audit(
        self, journal: JournalView, request: ApprovalRequested, decided: ApprovalDecided
    ) -> None:
        name = f"{journal.run}-{request.round}"
        is_taken = request.is_proposal and decided.verdict == "approved"
        for number, call in enumerate(request.calls):
            if call.ops:
                await self.audit.record(
                    f"{name}-{number}" if number else name,
                    person=journal.message.sender,
                    place=journal.message.place.channel_id,
                    tool=call.tool,
                    arguments=call.arguments,
                    outcome="taken" if is_taken else decided.verdict,
                    by=decided.by,
                    run=journal.run,
                    **({"reason": decided.reason} if decided.reason else {}),
                )


def card_name(journal: JournalView, request: ApprovalRequested) -> str:
    """Return the name under which the card is sent. In the asker's own place, it is the round's reply."""
    return reply_name(request.round) if request.place == journal.message.place else f"card{request.round}"
