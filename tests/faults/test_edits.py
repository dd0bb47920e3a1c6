"""An edit that must wait holds up nothing, costs one call, and is never overtaken."""

import math

from bot.core.messages import Place
from bot.core.reply import Reply
from tests.faults.harness import QUEUE, edits_waiting, eventually
from tests.rig import ALICE, ledger_command
from tests.standins.base import until
from tests.standins.model import call, say

DM = Place(platform="slack", channel="D00000011")


async def use_up_edits(rig):
    await rig.app.limiter.pause(rig.app.platforms["slack"].rates(DM, "edit"), 600)


async def allow_edits(rig):
    """Another worker takes the waiting edits over, and finds room for them."""
    await rig.stop()
    await rig.redis.delete("ponder:live:pace:slack:edit:pause")
    await rig.start()
    await rig.settled()


async def runs_have_ended(rig):
    async def ended():
        return not await rig.redis.exists(QUEUE + "tickets")

    await eventually(ended)


async def test_an_approved_write_does_not_wait_for_its_card_which_costs_one_edit(rig, slack):
    await rig.start("[limits]\ndrain_seconds = 0.01\n" + ledger_command("note", approval="confirm"))
    card = await rig.talk(slack, ALICE, rig.model.script(call("note", text="hello"), say("Noted.")))
    await use_up_edits(rig)
    await slack.press(ALICE, card, slack.button(card, "approve"))
    await slack.post_showing("Noted.")
    await runs_have_ended(rig)
    assert (rig.ledger(), card.edits, len(await edits_waiting(rig))) == (["note hello"], 0, 1)
    await allow_edits(rig)
    assert (card.edits, card.buttons, "Approved" in card.shown) == (1, {}, True)


async def test_an_answer_reaches_the_model_while_the_platform_takes_no_edit(rig, chat):
    await rig.start('[tools]\nenabled = ["ask_user"]')
    chat.limited[chat.EDIT] = math.inf
    asking = call("ask_user", question="Which?", choices=["red", "blue"])
    card = await rig.talk(chat, ALICE, rig.model.script(asking, say("So be it.")))
    await chat.press(ALICE, card, chat.button(card, "blue"))
    await until(lambda: len(rig.model.received) == 2, "the answer to reach the model")
    assert card.buttons
    chat.limited.clear()
    await rig.settled()
    assert (card.buttons, "→ blue" in card.shown) == ({}, True)


async def test_only_the_latest_of_the_waiting_edits_is_made(rig, slack):
    await rig.start("[limits]\ndrain_seconds = 0.01")
    post = await rig.talk(slack, ALICE, "Hello")
    await use_up_edits(rig)
    for text in ("Firing", "Acknowledged", "Resolved"):
        await rig.app.editor.rewrite(DM, post.id, Reply(text))
    await allow_edits(rig)
    assert (post.shown, post.edits) == ("Resolved", 1)


async def test_an_edit_does_not_overtake_an_earlier_one_that_is_on_its_way(rig, slack):
    await rig.start()
    post = await rig.talk(slack, ALICE, "Hello")
    slack.faults[slack.EDIT].append("500")
    slack.delay(slack.EDIT).set()
    arrival = slack.delay(slack.EDIT)
    await rig.app.editor.rewrite(DM, post.id, Reply("Firing"))
    await until(lambda: not slack.delays[slack.EDIT], "the second try")
    await rig.app.editor.rewrite(DM, post.id, Reply("Resolved"))
    arrival.set()
    await rig.settled()
    assert (post.shown, post.edits) == ("Resolved", 2)


async def test_a_waiting_edit_of_a_deleted_message_is_dropped(rig, slack, caplog):
    await rig.start()
    slack.faults[slack.EDIT].append("500")
    await rig.app.editor.rewrite(DM, "1.000001", Reply("Resolved"))
    await rig.settled()
    assert caplog.text.count("stays as it is") == 1
