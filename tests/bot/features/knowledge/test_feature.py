import asyncio
import json
import re
import time

import pytest

from bot.core.messages import Message, Place
from bot.features.indexing.ledger import STATES, SyncLedger
from tests.rig import ALICE, BOB, CAROL, ledger_command
from tests.standins.model import Step, call, say

SOURCES = """
[knowledge.handbook]
path = "handbook"
link = "https://wiki.example/"
[knowledge.payroll]
path = "payroll"
role = "ops"
"""
FILES = {
    "handbook/leave.md": "# Parental leave\n\nEach parent gets nineteen weeks of paid leave.\n",
    "handbook/expenses.md": "# Expenses\n\nA hotel may cost 140 euros. Leave the receipt at the desk.\n",
    "payroll/bands.md": "# Salary bands\n\nThe salary of a staff engineer is topaz-ninety.\n",
}
SALARY, LEAVE = call("search_knowledge", query="salary"), call("search_knowledge", query="leave")
NO_OPS = '[roles]\nops = ["slack:U00000012"]\n'


async def start(rig, settings=""):
    for name, text in FILES.items():
        (rig.folder / name).parent.mkdir(exist_ok=True)
        (rig.folder / name).write_text(text)
    await rig.start(settings + SOURCES)
    while len(await SyncLedger(rig.app.library).synced()) < 2:
        await asyncio.sleep(0.02)


def results(rig, marker):
    return [it["content"] for it in rig.model.requests[marker][-1]["messages"] if it["role"] == "tool"]


async def test_the_reply_names_the_documents_that_were_used(rig, chat):
    await start(rig)
    marker = rig.model.script(LEAVE, SALARY, say("Nineteen weeks, paid. It is topaz-ninety."))
    post = await rig.talk(chat, ALICE, marker)
    assert "handbook/expenses.md" in results(rig, marker)[0]
    assert all(result.startswith("<data") for result in results(rig, marker))
    sources = post.shown.partition("Sources:")[2]
    assert ("Parental leave" in sources, "payroll/bands.md" in sources) == (True, True)
    assert ("Expenses" in sources, "https://wiki.example/leave.md" in json.dumps(post.raw)) == (False, True)


async def test_a_closed_document_looks_like_a_missing_one(rig, slack):
    await start(rig)
    ids = "payroll/bands.md", "payroll/bonus.md", "bands", "bonus"
    marker = rig.model.script(Step(calls=[("read_document", {"id": id}) for id in ids]), SALARY, say("No."))
    await rig.talk(slack, CAROL, marker)
    *read, searched = results(rig, marker)
    assert len({result.replace(id, "") for id, result in zip(ids, read, strict=True)}) == 1
    assert "say that you found nothing" in searched
    assert ("sources: handbook." in rig.model.prompt(marker), "payroll" in rig.model.prompt(marker)) == (
        True,
        False,
    )


async def test_a_first_sync_that_has_not_ended_is_told(rig, slack):
    await start(rig)
    await rig.redis.hdel(STATES, "handbook", "payroll")
    shown = (await rig.talk(slack, CAROL, "/run search_knowledge leave")).shown
    assert ("nineteen" in shown, "first indexing of handbook has not" in shown) == (True, True)


async def test_a_missing_scope_closes_an_open_source_and_says_why(rig, slack):
    slack.scopes.remove("channels:read")
    await start(rig)
    prompt = await rig.prompt_for(slack, ALICE, room=1)
    assert ("channels:read" in prompt, "search_knowledge" in prompt, "handbook" in prompt) == (
        True,
        False,
        False,
    )
    assert "channels:read" in (await rig.talk(slack, ALICE, "/run search_knowledge leave", room=1)).shown


async def test_without_sources_slack_is_asked_only_the_channels_name_and_no_tool_is_offered(rig, slack):
    await rig.start()
    assert "search_knowledge" not in await rig.prompt_for(slack, ALICE, room=1)
    called = re.findall(r"\w+\.\w+", str(slack.calls))
    assert (called.count("conversations.info"), called.count("conversations.members")) == (1, 0)


async def test_a_channels_tools_and_the_users_own_tool_win(rig, slack):
    own = ledger_command("search_knowledge", more='effect = "read"')
    await start(rig, f'{own}[channels."slack:C00000002"]\ntools = ["calculator"]\n')
    prompt = await rig.prompt_for(slack, ALICE)
    assert ("Write to the ledger" in prompt, "read_document" in prompt, "these sources" in prompt) == (
        True,
        True,
        False,
    )
    assert "read_document" not in await rig.prompt_for(slack, ALICE, room=2)


async def test_a_lost_role_closes_the_full_trace_and_a_waiting_run(rig, slack):
    deploy = ledger_command("deploy", approval="confirm", more='role = "everyone"')
    await start(rig, deploy)
    thinking = Step("Done.", reasoning="Hm. " * 1000 + "It is topaz.")
    post = await rig.talk(slack, ALICE, rig.model.script(call("read_document", id="bands"), thinking))
    await rig.press(slack, ALICE, post, "Full trace")
    card = await rig.talk(slack, ALICE, rig.model.script(SALARY, call("deploy", text="x"), say("{seen}")))
    await rig.start(NO_OPS + deploy + SOURCES)
    requests = len(rig.model.received)
    await rig.press(slack, ALICE, post, "Full trace")
    assert [("topaz" in view, "bands" in view) for view in map(str, slack.views)] == [
        (True, True),
        (False, False),
    ]
    await rig.press(slack, ALICE, card, "approve")
    last = slack.posts[-1]
    assert ("no longer be shown" in last.shown, re.findall("topaz|bands", json.dumps(last.raw))) == (True, [])
    assert (len(rig.model.received), rig.ledger()) == (requests, [])


async def test_a_card_in_another_channel_cannot_carry_a_closed_passage(rig, slack):
    restart = ledger_command("restart", approval="second-person")
    await start(rig, f'{restart}[approvals]\nchannel = "slack:C00000007"\n')
    await rig.talk(slack, ALICE, rig.model.script(SALARY, say("It is topaz-ninety.")))
    refused = await rig.talk(slack, ALICE, rig.model.script(call("restart", text="topaz"), say("{seen}")))
    assert "/run restart" in refused.shown
    await rig.talk(slack, BOB, rig.model.script(LEAVE, call("restart", text="nineteen"), say("Done.")))
    await rig.talk(slack, ALICE, "/restart web")
    cards = [post.shown for post in slack.posts if post.place == "C00000007"]
    assert [re.findall("topaz|nineteen|web", card) for card in cards] == [["nineteen"], ["web"]]


async def test_continue_and_a_reply_to_an_answer_are_judged_as_of_now(rig, slack, monkeypatch):
    monkeypatch.setattr("adapters.slack.channels.CHANNEL_SECONDS", 0)
    slack.guests = {15}
    await start(rig, '[agent]\nmax_steps = 1\nat_limit = "findings"\n')
    stopped = await rig.talk(slack, ALICE, rig.model.script(LEAVE, SALARY), room=1)
    await slack.slash(ALICE, rig.model.script(call("read_document", id="expenses"), say("Done.")))
    await rig.settled()
    answer, requests = slack.posts[-1], len(rig.model.received)
    assert ("nineteen" in stopped.shown, "140 euros" in answer.folded) == (True, True)
    slack.channel(1, "general", members=(ALICE, BOB, 15))
    await rig.prompt_for(slack, BOB, room=1, thread=answer.id)
    await rig.press(slack, ALICE, stopped, "Continue")
    prompts = json.dumps(rig.model.received[requests:])
    assert ("Continue with this" in prompts, re.findall("nineteen|140 euros", prompts)) == (True, [])


@pytest.mark.parametrize("origin", ["schedule", "alert"])
async def test_an_unattended_run_goes_by_its_place(rig, slack, origin):
    await start(rig)
    both = call("search_knowledge", query="salary leave")
    marker = rig.model.script(both, say("Done."))
    sender = "slack:U00000011" if origin == "schedule" else "alert:test"
    place = Place(platform="slack", channel="C00000001")
    message = Message(
        id="1",
        sender=sender,
        place=place,
        conversation="slack:C00000001:1",
        text=marker,
        sent_at=time.time(),
        origin=origin,
    )
    await rig.app.intake.enqueue(message, "ask", marker)
    await rig.settled()
    assert re.findall("nineteen|topaz", results(rig, marker)[0]) == ["nineteen"]


async def test_a_small_model_gets_a_search_before_its_first_step(rig, slack):
    rig.env["PONDER_PROTOCOL"], rig.model.speaks, rig.model.context_tokens = "guided", "guided", 4096
    await start(rig)
    marker = rig.model.script(say("Nineteen weeks."))
    post = await rig.talk(slack, CAROL, f"How long is parental leave? {marker}")
    assert ("nineteen" in rig.model.prompt(marker), len(rig.model.requests[marker])) == (True, 1)
    assert ("search_knowledge" in post.folded, "Parental leave" in post.shown) == (True, True)

    marker = rig.model.script(call("calculator", expression="140*3"), say("420"))
    post = await rig.talk(slack, BOB, f"Please work out three times 140 {marker}")
    answering = rig.model.prompt(marker, -1)
    assert ("140*3 = 420" in answering, "hotel may" in answering, "Sources" in post.shown) == (
        True,
        False,
        False,
    )
