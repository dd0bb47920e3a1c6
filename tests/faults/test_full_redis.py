"""A Redis that is out of memory or disk, one that evicts, and an embedded one that dies."""

import asyncio
import json
import os
import resource
import shutil
import signal
import sys
import time

import pytest

from bot.app import disk_reserve
from bot.local.server import embedded_redis
from bot.store import health
from tests.faults.harness import eventually, fill_memory, get, journals
from tests.rig import ALICE, BOB, CAROL, ledger_command
from tests.standins.base import until
from tests.standins.model import call, held, say
from tests.standins.redis_server import free_port

MB = 2**20
DAVE = 14


@pytest.fixture
def limit_disk(rig):
    """Limit the size of Redis's files, so that its writes fail as on a full disk."""
    if sys.platform != "linux":
        pytest.skip("needs prlimit")
    rig.server.kill()
    script = rig.folder / "redis.sh"
    script.write_text(f'#!/bin/sh\ntrap "" XFSZ\nexec "{rig.server.program}" "$@"\n')
    script.chmod(0o700)
    rig.server.program = script
    rig.server.start()
    return lambda size: resource.prlimit(rig.server.process.pid, resource.RLIMIT_FSIZE, (size, -1))


@pytest.fixture
def patient_slack(monkeypatch):
    monkeypatch.setattr("tests.standins.slack_events.RETRIES", (1,) * 120)


@pytest.fixture
def port(rig, monkeypatch):
    monkeypatch.setattr(health, "CHECK_SECONDS", 0.05)
    rig.env["PONDER_HTTP"] = f"127.0.0.1:{free_port()}"
    return f"http://{rig.env['PONDER_HTTP']}"


async def test_a_full_redis_takes_no_message_until_there_is_room_and_says_so_once(rig, chat, port, caplog):
    await rig.start()
    await fill_memory(rig)
    status, parts = await get(f"{port}/readyz")
    assert (status, json.loads(parts)["redis"]) == (503, False)
    assert "ponder_redis_full 1.0" in (await get(f"{port}/metrics"))[1]
    sent = [await chat.dm(ALICE, rig.model.script(say(f"Answer {n}."))) for n in "12"]
    await chat.post_showing("My storage is full")
    assert not any(message in chat.acknowledged for message in sent)
    assert await journals(rig) == []
    await until(lambda: "No new message is taken" in caplog.text, "the log's line")
    await rig.redis.delete("ballast")
    await rig.settled()
    assert sorted(post.shown for post in chat.posts[1:]) == ["Answer 1.", "Answer 2."]
    assert (await get(f"{port}/readyz"))[0] == 200
    await until(lambda: "Redis takes writes again" in caplog.text, "the all-clear")
    assert caplog.text.count("No new message is taken") == 1


async def test_what_was_accepted_is_finished_and_pausing_and_erasing_work(rig, chat):
    await rig.start(ledger_command("note"))
    await rig.talk(chat, CAROL, "/remember I keep bees")
    full = asyncio.Event()
    await chat.dm(BOB, rig.model.script(held(call("note", text="once"), full.is_set), say("Noted it.")))
    await until(lambda: rig.model.requests, "the model call")
    await fill_memory(rig)
    await rig.redis.script_flush()
    full.set()
    await rig.settled()
    assert (len(chat.showing("Noted it.")), rig.ledger()) == (1, ["note once"])
    assert "paused" in (await rig.talk(chat, ALICE, "/pause")).shown
    assert (await rig.app.switch.paused_by()).endswith(str(ALICE))
    assert (await rig.audit())[-1]["tool"] == "/pause"
    assert "cleared" in (await rig.talk(chat, BOB, "/reset")).shown
    await rig.talk(chat, CAROL, "/forget all")
    stored = str(await rig.stored())
    assert ("bees" in stored, "crashed" in stored) == (False, False)


async def test_a_process_starts_and_commands_work_on_a_full_redis(rig, slack):
    await rig.start()
    await rig.talk(slack, ALICE, "/remember I keep bees")
    await rig.stop()
    await fill_memory(rig)
    export, pause, question = await asyncio.gather(rig.cli("export"), rig.cli("pause"), rig.cli("ask", "Hi"))
    assert (export[0], "I keep bees" in export[1], pause[0]) == (0, True, 0)
    assert question == (
        2,
        "",
        "Redis is full: raise its maxmemory or erase data, or make room on the embedded one's disk.\n",
    )
    await rig.start()
    assert "allowed" in (await rig.talk(slack, ALICE, "/resume")).shown


@pytest.mark.usefixtures("quick_sweeps")
async def test_a_schedule_waits_for_room(rig, slack, caplog):
    await rig.start()
    await rig.talk(slack, ALICE, "/remind in 20 minutes stretch")
    for key in await rig.redis.keys("ponder:schedules*due"):
        (schedule,) = await rig.redis.zrange(key, 0, -1)
        await fill_memory(rig)
        await rig.app.store.do("ZADD", key, time.time(), schedule)
    await until(lambda: "A chore failed" in caplog.text, "the refusal")
    await rig.redis.delete("ballast")
    await slack.post_showing("Reminder: stretch")


async def test_a_full_disk_fails_readiness_and_costs_no_step(rig, slack, port, limit_disk, caplog):
    await rig.start()
    late = held(say("Once."), lambda: "Redis cannot write to its disk" in caplog.text)
    await slack.dm(ALICE, marker := rig.model.script(late))
    await until(lambda: rig.model.busy, "the model call")
    limit_disk(1)
    await until(late.held_until, "the log's line")
    assert (await get(f"{port}/readyz"))[0] == 503
    export, pause = await asyncio.gather(rig.cli("export"), rig.cli("pause"))
    assert (export[0], marker in export[1]) == (0, True)
    assert pause == (2, "", "Redis cannot write to its disk: make room there.\n")
    await until(lambda: not rig.model.busy, "the model's answer")
    limit_disk(resource.RLIM_INFINITY)
    await rig.settled()
    assert ([post.shown for post in slack.posts], len(rig.model.requests[marker])) == (["Once."], 1)


async def test_the_queues_commands_wait_for_the_disk(rig, limit_disk):
    """After any error, docket's worker would take no /pause until all its runs had ended."""

    async def is_refused():
        return "cmdstat_setrange" in await rig.redis.info("commandstats")

    await rig.start()
    limit_disk(1)
    await eventually(lambda: health.why_unwritable(rig.app.store))
    async with rig.app.queue._docket.redis() as redis:
        writing = asyncio.create_task(redis.setrange("ballast", 0, "x"))
        await eventually(is_refused)
        limit_disk(resource.RLIM_INFINITY)
        assert await writing == 1


@pytest.mark.usefixtures("patient_slack")
async def test_a_sender_is_told_that_the_disk_is_full_and_again_for_a_pause(rig, chat, limit_disk):
    await rig.start()
    await rig.talk(chat, CAROL, "/help")
    limit_disk(1)
    await eventually(lambda: health.why_unwritable(rig.app.store))
    await chat.dm(ALICE, rig.model.script(say("Late.")))
    await chat.post_showing("disk is full")
    await chat.dm(ALICE, "/memory")
    await chat.dm(ALICE, "/pause")
    await until(lambda: len(chat.showing("disk is full")) > 1, "the second notice")
    limit_disk(resource.RLIM_INFINITY)
    await chat.post_showing("Late.", 60)
    await chat.post_showing("paused", 60)
    await rig.settled()
    assert len(chat.showing("disk is full")) == 2


@pytest.mark.skipif(sys.platform != "linux", reason="needs prlimit")
@pytest.mark.usefixtures("patient_slack")
async def test_the_embedded_servers_reserve_serves_pausing_and_erasing_alone(
    rig, slack, port, monkeypatch, caplog
):
    async def is_ready():
        return (await get(f"{port}/readyz"))[0] == 200

    monkeypatch.setattr(disk_reserve, "CHECK_SECONDS", 0.05)
    monkeypatch.setattr(disk_reserve, "RESERVE_MEGABYTES", 1)
    del rig.env["REDIS_URL"]
    reserve, usage = rig.folder / "data" / "reserve", shutil.disk_usage(rig.folder)
    await rig.start()
    await slack.dm(CAROL, "/remember I keep bees")
    await until(lambda: slack.posts and reserve.exists() and reserve.stat().st_size == MB, "the reserve")
    await eventually(lambda: is_idle(rig))
    await slack.dm(DAVE, rig.model.script(held(say("Slow."), lambda: slack.showing("paused"))))
    await until(lambda: rig.model.busy, "a run that lasts")

    # A limit on the size of Redis's files stands for the disk, and grows by what the reserve frees.
    server = (await rig.app.store.redis.info())["process_id"]
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=0))
    resource.prlimit(server, resource.RLIMIT_FSIZE, (1, -1))
    await until(lambda: "is full: free 2 MB there" in caplog.text, "the log's line")
    assert not reserve.exists()
    resource.prlimit(server, resource.RLIMIT_FSIZE, (MB, -1))

    await slack.dm(ALICE, "/pause")
    await slack.post_showing("paused", 60)
    assert (await rig.app.switch.paused_by()).endswith(str(ALICE))
    question = await slack.dm(BOB, rig.model.script(say("Late.")))
    await slack.post_showing("My storage is full")
    await slack.dm(CAROL, "/forget all")
    await slack.post_showing("erased")
    await slack.post_showing("Slow.")
    assert (question in slack.acknowledged, await is_ready()) == (False, False)

    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    await slack.post_showing("Late.", 60)
    assert (await is_ready(), reserve.stat().st_size) == (True, MB)


async def test_a_command_that_starts_the_server_on_a_full_disk_gets_the_reserve(tmp_path, monkeypatch):
    (reserve := tmp_path / "reserve").touch()
    async with embedded_redis(tmp_path):
        assert reserve.exists()
    full = shutil.disk_usage(tmp_path)._replace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: full)
    async with embedded_redis(tmp_path):
        assert not reserve.exists()


async def test_a_policy_that_evicts_is_named_and_so_is_what_it_drops(rig, slack, caplog, monkeypatch):
    monkeypatch.setattr(health, "REMINDER_SECONDS", 0.5)
    await rig.redis.config_set("maxmemory", 20 * MB, "maxmemory-policy", "volatile-lru")
    await rig.start()
    await until(lambda: "volatile-lru drops waiting messages" in caplog.text, "the warning")
    for number in range(25):
        await rig.redis.set(f"ballast {number}", "x" * MB, ex=60)
    await until(lambda: "Redis has evicted" in caplog.text, "the count")
    assert caplog.text.count("volatile-lru") == 1


async def test_an_embedded_server_that_dies_is_started_again(rig, slack, caplog):
    del rig.env["REDIS_URL"]
    await rig.start()
    await slack.dm(ALICE, "/remember I keep bees")
    await until(lambda: slack.posts, "the reply")
    await eventually(lambda: is_idle(rig))
    os.kill((await rig.app.store.redis.info())["process_id"], signal.SIGKILL)
    await slack.dm(ALICE, "/memory")
    await until(lambda: len(slack.posts) > 1, "the list")
    assert "I keep bees" in slack.posts[1].shown
    assert caplog.text.count("is being started again") == 1


async def is_idle(rig):
    return not (await rig.app.queue.lanes.backlog())[0]
