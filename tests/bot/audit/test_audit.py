import asyncio
import json

import pytest

from bot.audit.log import AuditLog, BrokenChain
from bot.store import keys
from bot.store.connection import open_store
from tests.rig import ALICE, BOB, CAROL, ledger_command
from tests.standins.model import call, say

RESTART = ledger_command("restart", approval="second-person")


@pytest.fixture
async def store(rig):
    async with open_store(rig.server.url) as store:
        yield store


async def fill(log, names):
    for name in names:
        await log.record(
            name, person="slack:U1", place="slack:C1", tool="t", arguments={"n": name}, outcome="done"
        )


async def test_calls_refusals_and_decisions_are_recorded_without_prompts_or_output(rig, slack):
    await rig.start(RESTART)
    await rig.talk(slack, CAROL, "/restart db", room=1)
    marker = rig.model.script(
        call("restart", "A thought.", text="web"), call("calculator", expression="1"), say("ok")
    )
    card = await rig.talk(slack, ALICE, f"A remark. {marker}", room=1)
    for person in (CAROL, BOB):
        await rig.press(slack, person, card, "approve")
    entries = await rig.audit()
    assert [
        (e["person"][-2:], e["arguments"]["text"], e["outcome"], e.get("by", "")[-2:]) for e in entries
    ] == [
        ("13", "db", "refused", ""),
        ("11", "web", "waiting", ""),
        ("13", "web", "refused", ""),
        ("11", "web", "approved", "12"),
        ("11", "web", "started", ""),
        ("11", "web", "done", ""),
    ]
    assert {entry["place"] for entry in entries} == {"slack:C00000001"}
    assert [words for words in ("remark", "thought", "wrote") if words in str(entries)] == []


async def test_a_write_does_not_run_if_its_entry_cannot_be_written(rig, slack):
    await rig.start(ledger_command("note"))
    await rig.redis.set(keys.AUDIT, "no list")
    assert "audit log cannot be written" in (await rig.talk(slack, ALICE, "/note x")).shown
    assert rig.ledger() == []


@pytest.mark.parametrize(
    ("tamper", "complaint"),
    [
        (lambda lines: [lines[0], lines[1].replace('"b"', '"z"'), lines[2]], "Entry 2 was changed"),
        (lambda lines: [lines[0], "no JSON", lines[2]], "Entry 2 was changed"),
        (lambda lines: [lines[0], lines[2]], "Entry 2 is missing"),
        (lambda lines: [lines[1], lines[0], lines[2]], "Entry 1 is missing or out of place"),
        (lambda lines: lines[1:], "Entry 1 is missing"),
        (lambda lines: lines[:2], "ends at entry 2"),
    ],
)
async def test_tampering_fails_verification(store, tamper, complaint):
    await fill(log := AuditLog(store, 100), "abc")
    assert (await log.verify())[0] == 3
    lines = await store.do("LRANGE", keys.AUDIT, 0, -1)
    await store.batch(("DEL", keys.AUDIT), ("RPUSH", keys.AUDIT, *tamper(lines)))
    with pytest.raises(BrokenChain, match=complaint):
        await log.verify()


async def test_trimming_leaves_a_checkpoint_that_verifies(store):
    await fill(log := AuditLog(store, 3), "abcdefg")
    assert ([entry["n"] async for entry in log.entries()], (await log.verify())[0]) == ([5, 6, 7], 3)
    await store.do("LPOP", keys.AUDIT)
    with pytest.raises(BrokenChain):
        await log.verify()


async def test_workers_share_one_chain_and_a_repeat_is_recorded_once(store):
    names = [str(number) for number in range(30)]
    await asyncio.gather(*(fill(AuditLog(store, 100), names[start:]) for start in (0, 10, 20)))
    assert (await AuditLog(store, 100).verify())[0] == 30


async def test_entries_that_wait_together_are_written_together_and_once(store, monkeypatch):
    log, script, trips = AuditLog(store, 1000), store.script, []
    await fill(log, ["0"])
    monkeypatch.setattr(store, "script", lambda *call: trips.append(call) or script(*call))
    await asyncio.gather(*(fill(log, [str(number % 50)]) for number in range(100)))
    assert len(trips) <= 4
    assert [entry["arguments"]["n"] async for entry in log.entries()] == [str(n) for n in range(50)]
    assert (await log.verify())[0] == 50


async def test_the_command_line_filters_and_verifies(rig, store):
    log = AuditLog(store, 100)
    await fill(log, "ab")
    await log.record(
        "c", person="slack:U2", place="slack:C1", tool="t", arguments={}, outcome="denied", by="slack:U3"
    )
    status, out, _ = await rig.cli("audit", "--json", "--person", "slack:U3", "--since", "1h")
    assert (status, [entry["n"] for entry in json.loads(out)]) == (0, [3])
    assert (await rig.cli("audit", "verify"))[0] == 0
    await store.do("LSET", keys.AUDIT, 0, "{}")
    status, _, err = await rig.cli("audit", "verify")
    assert (status, "Entry 1 was changed" in err) == (1, True)


async def test_damage_is_named_and_is_no_crash(store):
    await fill(log := AuditLog(store, 2), "abc")
    await store.batch(("LSET", keys.AUDIT, 0, '{"n": 2}'), ("SET", keys.AUDIT_CHECKPOINT, "no JSON"))
    with pytest.raises(BrokenChain, match="checkpoint is damaged"):
        await log.verify()
    with pytest.raises(BrokenChain, match="entry is damaged"):
        await anext(log.entries())
