import json

from bot.journal.ratings import Rating
from tests.rig import ALICE, BOB, KEY, STRANGER
from tests.standins.model import call, say


async def answered(rig, chat, question="Why?", *steps, person=ALICE, **where):
    marker = rig.model.script(*steps, say("Because."))
    return await rig.talk(chat, person, f"{question} {marker}", **where)


async def rate(rig, chat, person, post, rating):
    await chat.rate(person, post, rating)
    await rig.settled()


async def standing(rig, which="any"):
    rated = rig.app.ratings.latest(which)
    return [{it.person.partition(":")[2][-2:]: it.value for it in given} async for _, given in rated]


async def test_each_person_has_one_rating_and_can_change_it(rig, chat):
    await rig.start()
    post = await answered(rig, chat, room=1)
    await rate(rig, chat, ALICE, post, "good")
    await rate(rig, chat, BOB, post, "bad")
    assert await standing(rig, "bad") == [{"11": "good", "12": "bad"}]
    await rate(rig, chat, BOB, post, "good")
    assert await standing(rig, "bad") == []
    assert await standing(rig, "good") == [{"11": "good", "12": "good"}]
    assert not chat.refused
    assert all([await rig.redis.pttl(key) > 0 for key in await rig.redis.keys("ponder:*rat[ie][nd]*")])


async def test_a_reaction_in_a_dm_rates_its_own_answer_and_gets_no_reply(rig, telegram):
    await rig.start()
    first, _ = await answered(rig, telegram), await answered(rig, telegram)
    command = await rig.talk(telegram, ALICE, "/usage")
    assert not first.buttons
    calls = len([name for _, name in telegram.calls if name != "getUpdates"])
    await telegram.react(ALICE, command, "👎")
    await telegram.react(ALICE, first, "🤔")
    await rig.settled()
    assert await standing(rig) == []
    await telegram.react(ALICE, first, "👎")
    await rig.settled()
    (run,) = [run async for run, _ in rig.app.ratings.latest("bad")]
    assert run == (await rig.redis.lrange("ponder:runs", 0, -1))[-1]
    await telegram.react(ALICE, first)
    await rig.settled()
    assert await rig.app.ratings.counts() == {"any": 0, "good": 0, "bad": 0}
    assert len([name for _, name in telegram.calls if name != "getUpdates"]) == calls


async def test_only_the_models_answers_can_be_rated_and_only_where_they_stand(rig, telegram):
    await rig.start()
    typed = await rig.talk(telegram, ALICE, "/run calculator 1+1", room=1)
    here, elsewhere = await answered(rig, telegram, room=1), await answered(rig, telegram, room=2)
    assert not typed.buttons
    assert "not allowed" in await rig.press(telegram, STRANGER, here, "👎")
    assert "no longer on record" in await rig.press(telegram, BOB, elsewhere, here.buttons["👎"])
    assert await standing(rig) == []
    await rig.start("[replies]\nfeedback = false")
    assert not (await answered(rig, telegram, room=1)).buttons


async def test_forgetting_removes_ratings_given_and_received_and_export_has_only_those_given(rig, slack):
    await rig.start()
    hers, his = await answered(rig, slack, room=1), await answered(rig, slack, person=BOB, room=1)
    for post in (hers, his):
        await rate(rig, slack, ALICE, post, "bad")
        await rate(rig, slack, BOB, post, "good")
    exported = [it async for it in rig.app.features.export("slack:U00000011") if ":ratings:" in it.key]
    assert [list(item.value) for item in exported] == [["slack:U00000011"]] * 2
    await rig.talk(slack, ALICE, "/forget all")
    assert await standing(rig) == [{"12": "good"}]
    assert await rig.app.ratings.counts() == {"any": 1, "good": 1, "bad": 0}
    assert "U00000011" not in str([item for item in (await rig.stored()).items() if ":rat" in item[0]])


async def test_pages_miss_no_run_and_a_late_click_does_not_undo_a_newer_one(rig, slack, monkeypatch):
    await rig.start()
    for _ in range(3):
        await answered(rig, slack)
    ratings, journals = rig.app.ratings, await rig.recent_journals(3)
    for journal in journals:
        assert await ratings.rate(journal, Rating(person="p", value="bad", at=2), journal.run)
        assert await ratings.rate(journal, Rating(person="p", value="good", at=1), journal.run)
        assert not await ratings.rate(journal, Rating(person="p", value="good", at=3), "erased")
    monkeypatch.setattr("bot.journal.ratings.RUNS_PER_READ", 2)
    assert [run async for run, _ in ratings.latest("bad")] == [it.run for it in journals]


async def test_the_command_shows_no_private_or_restricted_text_and_feeds_eval(rig, slack):
    (rig.folder / "pay").mkdir()
    (rig.folder / "pay/bands.md").write_text("# Bands\n\nThe top band is zebra.")
    await rig.start('[knowledge.pay]\npath = "pay"\nrole = "ops"\nchannels = ["slack:C00000002"]')
    assert (await rig.cli("knowledge", "sync"))[0] == 0
    posts = [
        await answered(rig, slack, "My diagnosis?"),
        await answered(rig, slack, "Top band?", call("search_knowledge", query="band"), room=2),
        await answered(rig, slack, f"Is {KEY} public?", room=1),
    ]
    for post in posts:
        await rate(rig, slack, ALICE, post, "bad")
    _, out, _ = await rig.cli("feedback", "--json")
    assert [row["withheld"] for row in json.loads(out)] == [None, "restricted", "private"]
    assert (await rig.cli("feedback", "--eval", "bad.jsonl"))[0] == 0
    written = (rig.folder / "bad.jsonl").read_text()
    assert [word for word in ("diagnosis", "band", KEY, "public") if word in out + written] == ["public"]
    status, out, _ = await rig.cli("eval", "bad.jsonl", "--json")
    totals = json.loads(out)
    assert (status, totals["unscored"], totals["judged"], totals["accuracy"]) == (0, 1, 0, None)
