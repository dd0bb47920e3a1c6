"""A run that has seen many crashes is set aside only if it is the cause."""

import asyncio
import sys
from unittest.mock import AsyncMock

import pytest

from adapters.cli import trial
from adapters.slack.platform import SlackPlatform
from bot.app.quarantine import ALONE_CRASHES, TRIAL_CRASHES, CrashQuarantine
from bot.core import caching
from bot.core.entries import Crashed
from bot.core.platform import Rate, Unavailable
from bot.core.retry import retry
from bot.queue.lanes import LeaseLost
from tests.faults.harness import QUEUE, eventually, journals, on_record, take_over
from tests.rig import ALICE, BOB, ledger_command
from tests.standins.base import until
from tests.standins.model import call, say


async def crash_often(rig, chat, *steps):
    """Leave a question that has been on many lost workers, with another behind it."""
    await rig.start("[limits]\ndrain_seconds = 0.01")
    rig.model.by_count = True
    await chat.dm(ALICE, rig.model.script(say("Never.", 600), *steps))
    last = await chat.dm(ALICE, rig.model.script(say("The next.")))
    await until(lambda: rig.model.busy and last in chat.acknowledged, "the model call")
    await rig.stop()
    run = await rig.redis.lindex("ponder:runs", -1)
    await rig.redis.rpush(f"ponder:run:{run}", *[Crashed().dump()] * (2 * TRIAL_CRASHES))


async def test_a_child_answers_a_harmless_message_under_the_settings_in_force(
    rig, slack, monkeypatch, caplog
):
    monkeypatch.chdir(rig.folder)
    await crash_often(rig, slack, call("calculator", expression="6*7"), say("It is {seen}."))
    rig.configure(ledger_command("note"))
    config = rig.read()
    monkeypatch.setattr(rig, "read", lambda: config)
    await rig.start("[tools]\nenabled = []")
    await rig.settled(120)
    assert [post.shown for post in slack.replies()] == ["It is 42.", "The next."]
    assert "tried in a child process: finished" in caplog.text


async def test_a_child_hands_back_a_run_whose_platform_is_down(rig, slack, caplog):
    await crash_often(rig, slack, say("The answer."))
    slack.faults[slack.POST] += ["500"] * 1000
    await rig.start()
    await until(lambda: "tried in a child process: handed back" in caplog.text, "the child's end", 120)
    slack.faults.clear()
    await rig.settled()
    assert [post.shown for post in slack.replies()] == ["The answer.", "The next."]


async def test_a_child_that_cannot_start_proves_nothing(rig, slack, monkeypatch, caplog):
    monkeypatch.setattr(sys, "executable", "false")
    await crash_often(rig, slack, say("The answer."))
    await rig.start()
    await rig.settled()
    assert [post.shown for post in slack.replies()] == ["The answer.", "The next."]
    assert "tried in a child process: not started" in caplog.text


@pytest.mark.parametrize(
    ("program", "limit", "verdict"),
    [
        ("printf .!", None, "finished"),
        ("printf '.?'", None, "handed back"),
        ("printf .", None, "died"),
        ("printf .; exec sleep 600", ("LEASE_SECONDS", 0.2), "died"),
        ("while printf .; do sleep 0.05; done", ("_total_memory", lambda: 1000), "died"),
        ("exit 2", None, "not started"),
    ],
    ids=["ends", "hands back", "dies", "stalls", "takes the memory", "does not start"],
)
async def test_what_counts_as_a_childs_death(monkeypatch, program, limit, verdict):
    if limit:
        monkeypatch.setattr(trial, *limit)
    child = await asyncio.create_subprocess_exec("sh", "-c", program, stdout=asyncio.subprocess.PIPE)
    try:
        assert await trial._watch(child) == verdict
    finally:
        await trial._end(child)


async def test_crashes_are_not_held_against_a_reply_that_waits_for_its_platform(rig, slack):
    async def is_idle():
        return await rig.redis.hget(QUEUE + "claim:slack:D00000011", "idle") == "1"

    await rig.start()
    slack.faults[slack.POST] += ["500"] * 1000
    await slack.dm(ALICE, rig.model.script(say("At last.")))
    await on_record(rig, "ended")
    for _ in range(3):
        await take_over(rig)
        await on_record(rig, "sending", (await journals(rig))[0].count("sending") + 1)
        await eventually(is_idle)
    slack.faults.clear()
    await slack.post_showing("At last.", 60)
    assert (await journals(rig))[0].count("crashed") == 1


async def test_a_reply_that_kills_each_worker_inside_its_post_is_dropped(rig, slack, monkeypatch, caplog):
    async def post(self, place, part, mark):
        if "Deadly." not in str(part):
            return await plain_post(self, place, part, mark)
        await take_over(rig)
        raise LeaseLost

    async def try_in_child(lease, config):
        return "died"

    plain_post = SlackPlatform.post
    monkeypatch.setattr(SlackPlatform, "post", post)
    monkeypatch.setattr("adapters.cli.deployment.try_in_child", try_in_child)
    monkeypatch.setattr(SlackPlatform, "rates", lambda *_: [])
    await rig.start()
    await slack.dm(ALICE, rig.model.script(say("Deadly.")))
    await on_record(rig, "ended")
    await slack.dm(ALICE, rig.model.script(say("The next.")))
    await slack.post_showing("The next.", 60)
    assert (await journals(rig))[0].count("crashed") == TRIAL_CRASHES
    assert "could not even be sent without a crash" in caplog.text


async def test_a_retried_run_keeps_its_slot_until_it_waits_for_its_platform(rig, monkeypatch):
    monkeypatch.setattr(caching, "SLOW_SECONDS", 0)
    await rig.start()
    await rig.app.limiter.pause(rates := [Rate("posts", 1, 1)], 600)
    quarantine, admitted, is_known = CrashQuarantine(), [], asyncio.Event()

    async def run(name, work):
        async with quarantine.admitting(AsyncMock(crashes=ALONE_CRASHES)):
            admitted.append(name)
            await work()

    works = {
        "limited": lambda: rig.app.limiter.wait(rates),
        "down": lambda: retry(AsyncMock(side_effect=Unavailable("down"))),
        "looking up": lambda: caching.SharedCache(1, 600).get("person", is_known.wait),
        "busy": asyncio.Event().wait,
        "last": asyncio.Event().wait,
    }
    runs = {name: asyncio.create_task(run(name, work)) for name, work in works.items()}
    await until(lambda: "busy" in admitted, "the busy run's turn")
    for name in ("limited", "down", "looking up"):  # Their end frees no second slot.
        runs[name].cancel()
        await asyncio.wait([runs[name]])
    assert admitted == ["limited", "down", "looking up", "busy"]
    runs["busy"].cancel()
    await until(lambda: "last" in admitted, "the last run's turn")
    runs["last"].cancel()
    is_known.set()


async def test_a_retried_run_gives_up_its_slot_after_one_step(rig, slack):
    await rig.start("[limits]\ndrain_seconds = 0.01")
    rig.model.by_count = True
    for person in (ALICE, BOB):
        steps = say("Never.", 600), call("calculator", expression="6*7"), say("Never.", 600)
        await slack.dm(person, rig.model.script(*steps))
    await until(lambda: len(rig.model.received) == 2, "both model calls")
    await rig.stop()
    for run in await rig.redis.keys("ponder:run:*"):
        await rig.redis.rpush(run, *[Crashed().dump()] * ALONE_CRASHES)
    await rig.start()
    await on_record(rig, "observation", 2)
