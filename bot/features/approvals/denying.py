"""`/deny REASON`: find the card that somebody means, and deny it with their reason."""

from bot.core.i18n import _
from bot.core.markdown import code, escape_markdown
from bot.core.messages import Click, Message
from bot.core.suspensions import ApprovalRequested, CardChosen
from bot.delivery.slots import message_id
from bot.features.approvals.card_text import calls_text
from bot.features.approvals.cards import card_name
from bot.features.approvals.deciding import Decisions, objection
from bot.journal.view import JournalView
from bot.runs.run import Run
from tools.core.text import paragraphs, shorten

Card = tuple[JournalView, ApprovalRequested]
TAG_CHARACTERS = 6


async def deny(decisions: Decisions, run: Run, text: str) -> str:
    message, place = run.message, run.message.place
    if chosen := run.journal.last(CardChosen):  # The worker was lost, perhaps after the decision.
        return await _deny_chosen(decisions, run, chosen)
    everywhere = await decisions.suspensions.approvals()
    here = [(journal, it) for journal, it in everywhere if it.place.channel_id == place.channel_id]
    tag, *rest = text.split(None, 1) or [""]
    if cards := [card for card in here if _tag(card) == tag]:
        text = "".join(rest)
    else:
        cards = [card for card in here if _is_meant(message, card)]
        cards = [card for card in cards if _may_deny(run, *card)] or cards[:1]
    if not cards:
        return (
            _("I found no open card to deny. Write this in reply to the card.") if message.addressed else ""
        )
    if len(cards) > 1:
        lines = (f"- {code(_tag(it))}: {code(shorten(calls_text(it[1], run.mask), 200))}" for it in cards)
        return paragraphs(_("Several cards are open here. Say which: `!deny ID REASON`"), "\n".join(lines))
    journal, request = cards[0]
    await run.journal.append(
        chosen := CardChosen(run=journal.run, round=request.round, reason=run.mask(text))
    )
    return await _deny_chosen(decisions, run, chosen)


async def _deny_chosen(decisions: Decisions, run: Run, chosen: CardChosen) -> str:
    click = Click(action="deny", value=f"{chosen.run}-{chosen.round}", message="", text=chosen.reason)
    refusal = await decisions.press(run, click, approve=False)
    return escape_markdown(refusal) or _("I have denied it.")


def _may_deny(run: Run, journal: JournalView, request: ApprovalRequested) -> bool:
    return not objection(run.asker, journal.message.sender, request, approve=False)


def _tag(card: Card) -> str:
    return card[0].run[:TAG_CHARACTERS]


def _is_meant(message: Message, card: Card) -> bool:
    """Tell whether a message can mean this card."""
    # A reply to the bot means the card that it quotes, and a message in a thread means that thread's cards.
    journal, request = card
    posted = message_id(journal, card_name(journal, request))
    if message.quoted and message.quoted.by_ponder:
        return message.quoted.id == posted
    return message.place.thread in (request.place.thread, posted) or not message.in_thread
