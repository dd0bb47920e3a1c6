import asyncio
import signal
from dataclasses import replace

import pytest

from bot.features.jobs import monitor
from bot.jobs import supervisor as supervising
from bot.jobs.launching import launch as launch_supervisor
from bot.store.connection import open_store
from tests.faults.harness import eventually, fill_memory, launch, leftovers, take_over
from tests.rig import ALICE, BOB, CAROL
from tests.standins.base import until
from tests.standins.jobs import SECRET, deploy_command, has_ended
from tests.standins.model import call, say
from tests.standins.redis_server import free_port

PATIENCE = 90
LOCKED = 'background = true\nlock = "deploy"'


async def all_gone(rig):
    async def probe():
        return not await rig.redis.keys("ponder:live:job:*")

    await eventually(probe, PATIENCE)
    await rig.settled()


async def test_a_job_shows_its_output_frees_its_conversation_and_outlives_its_worker(rig, slack, deploys):
    limit = "[agent]\nmax_seconds = 20\n"
    await rig.start(limit + deploy_command())
    marker = rig.model.script(
        call("deploy", tag="long"), call("calculator", expression="6*7"), say("It is {seen}.")
    )
    await slack.dm(ALICE, marker)
    supervisor = await deploys.started("long")
    card = await slack.post_showing("draining with [masked]", PATIENCE)
    assert "Running for 0:" in card.shown
    assert (await rig.talk(slack, ALICE, rig.model.script(say("Not long now.")))).shown == "Not long now."
    assert "/jobs" in (await rig.talk(slack, ALICE, "/stop")).shown
    await rig.talk(slack, ALICE, "/reset")
    assert 'tag="long"`: Running' in (await rig.talk(slack, ALICE, "/jobs")).shown
    assert "long" not in (listed := (await rig.talk(slack, BOB, "/jobs")).shown)
    assert "`deploy`: Running" in listed
    assert (await rig.talk(slack, CAROL, "/jobs")).shown == "No job is running here."
    assert await rig.app.suspensions.count_approvals() == 0
    assert SECRET not in str(await rig.stored())

    (job,) = await rig.app.jobs.open()
    await rig.stop()
    supervisor.send_signal(signal.SIGTERM)
    deploys.finish("long")
    await until(lambda: has_ended(supervisor), "the supervisor to end", PATIENCE)
    assert await deploys.outcomes() == ["started", "done"]

    key = f"ponder:live:job:{job.id}"
    await rig.redis.hset(key, "ended", job.started + 600.5)  # This is far past the run's time limit.
    await rig.start(limit)  # The command is gone from the settings.
    reply = await slack.post_showing("It is 42.", PATIENCE)
    await all_gone(rig)
    assert reply.pings
    assert ("Done in 10:" in card.shown, card.buttons) == (True, {})
    lines = ["draining with [masked]", *map(str, range(1, 3001)), "finished for slack:U00000011"]
    assert [file.data.decode().splitlines() for file in slack.sent_files] == [lines]
    assert (rig.ledger(), await deploys.outcomes()) == (["start long", "end long"], ["started", "done"])
    assert all(key.startswith("ponder:files:") for key in await leftovers(rig))


async def test_cancel_ends_the_whole_group_and_the_model_cannot_start_it_again(rig, telegram, deploys):
    await rig.start(deploy_command())
    marker = rig.model.script(call("deploy", tag="one"), call("deploy", tag="one"), say("So: {seen}"))
    await telegram.mention(ALICE, marker)
    await deploys.started("one")
    card = await telegram.post_with_button("cancel", PATIENCE)
    assert "role ops" in await rig.press(telegram, CAROL, card, "cancel")
    assert "Cancelling" in await rig.press(telegram, BOB, card, "cancel")
    reply = await telegram.post_showing("So:", PATIENCE)
    await all_gone(rig)
    assert "made already" in reply.shown
    name = telegram.person(BOB)["first_name"]
    assert (f"Cancelled by {name} (telegram:12)" in card.shown, card.buttons) == (True, {})
    assert rig.ledger() == ["start one", "cleaned one"]
    assert b"draining" in telegram.sent_files[0].data
    audit = [(entry["outcome"], entry.get("by")) for entry in await rig.audit()]
    assert audit == [("started", None), ("refused", None), ("cancelled", "telegram:12"), ("refused", None)]


async def test_those_who_wait_for_a_lock_are_told_and_pass_the_gate_when_their_turn_comes(
    rig, slack, deploys
):
    await rig.start(deploy_command(more=LOCKED))
    await slack.dm(ALICE, "/deploy one")
    await deploys.started("one")
    withdrawn = await rig.talk(slack, BOB, "/deploy withdrawn")
    assert "Waiting for the lock deploy" in withdrawn.shown
    await rig.talk(slack, BOB, "/stop")
    cancelled = await rig.talk(slack, BOB, "/deploy cancelled")
    await rig.press(slack, BOB, cancelled, "cancel")
    await slack.post_showing("before it started", PATIENCE)
    await rig.talk(slack, BOB, "/deploy paused")
    await rig.talk(slack, ALICE, "/pause")
    deploys.finish("one", 3)
    reply = await slack.post_showing("Exit status 3", PATIENCE)
    assert (reply.pings, "/deploy one" in reply.shown) == (True, True)
    await slack.post_showing("Writes are paused, by", PATIENCE)
    await all_gone(rig)
    assert rig.ledger() == ["start one", "end one"]
    assert "Not started" in withdrawn.shown
    assert not any(post.buttons for post in slack.posts)


async def test_a_foreground_lock_outlives_the_worker_and_its_outcome_is_true(rig, slack, deploys):
    rig.configure("[limits]\ndrain_seconds = 0.1\n" + deploy_command(more='lock = "deploy"'))
    server = await launch(rig, "serve")
    await slack.dm(ALICE, "/deploy one")
    await deploys.started("one")
    server.terminate()
    assert await server.wait() == 0
    await rig.start()
    await slack.dm(BOB, "/deploy two")
    await slack.post_showing("Waiting for the lock", PATIENCE)
    deploys.finish("two")
    deploys.finish("one")
    await slack.post_showing("finished for slack:U00000011", PATIENCE)
    await until(lambda: "end two" in rig.ledger(), "the second", PATIENCE)
    await all_gone(rig)
    assert rig.ledger() == ["start one", "end one", "start two", "end two"]
    assert await deploys.outcomes() == ["started", "done", "started", "done"]


async def test_only_a_lost_supervisor_makes_an_outcome_unknown(rig, slack, deploys, monkeypatch):
    await rig.start(deploy_command(more=LOCKED))
    await slack.dm(ALICE, "/deploy one")
    supervisor = await deploys.started("one")
    await slack.post_showing("draining", PATIENCE)
    supervisor.kill()
    monkeypatch.setattr(monitor, "LOST_SECONDS", 0.5)
    reply = await slack.post_showing("may or may not", PATIENCE)
    await all_gone(rig)
    assert "draining" in reply.shown
    assert await deploys.outcomes() == ["started", "unknown"]


@pytest.mark.parametrize("is_changed", [False, True])
async def test_a_successor_starts_a_job_that_has_no_supervisor(rig, slack, deploys, monkeypatch, is_changed):
    async def lost_first(assignment):
        launches.append(assignment)
        if launches[1:]:
            await launch_supervisor(assignment)
        else:
            await released.wait()

    launches, released = [], asyncio.Event()
    monkeypatch.setattr("bot.gate.jobs.launch", lost_first)
    await rig.start(deploy_command())
    deploys.finish("one")
    await slack.dm(ALICE, "/deploy one")
    await until(lambda: launches, "the first launch")
    if is_changed:
        await rig.reload(deploy_command().replace("deploy.sh", "./deploy.sh"))
        monkeypatch.setattr(monitor, "LOST_SECONDS", 0.5)
    await take_over(rig)
    await slack.post_showing("never started" if is_changed else "finished for", PATIENCE)
    released.set()
    assert launches[0].start_by == launches[-1].start_by
    assert (len(launches), rig.ledger().count("start one")) == ((1, 0) if is_changed else (2, 1))


async def test_a_supervisor_starts_nothing_over_a_minute_after_the_gate(rig, slack, deploys, monkeypatch):
    async def a_minute_later(assignment):
        await supervising.Supervisor(replace(assignment, start_by=assignment.start_by - 60)).run()

    monkeypatch.setattr("bot.gate.jobs.launch", a_minute_later)
    await rig.start(deploy_command())
    deploys.finish("one")
    await slack.dm(ALICE, "/deploy one")
    await slack.post_showing("allowed over 60 s ago", PATIENCE)
    await all_gone(rig)
    assert (rig.ledger(), await deploys.outcomes()) == ([], ["started", "failed"])


async def test_a_supervisor_that_starts_while_redis_is_away_waits_for_it(rig, slack, deploys, monkeypatch):
    def refused_once(url):
        tries.append(url)
        return open_store(url if tries[1:] else f"redis://127.0.0.1:{free_port()}")

    async def in_this_process(assignment):
        await supervising.Supervisor(assignment).run()

    tries = []
    monkeypatch.setattr(supervising, "open_store", refused_once)
    monkeypatch.setattr("bot.gate.jobs.launch", in_this_process)
    await rig.start(deploy_command())
    deploys.finish("one")
    await slack.dm(ALICE, "/deploy one")
    await slack.post_showing("finished for", PATIENCE)
    assert len(tries) == 2


async def test_how_a_job_ended_is_told_in_the_askers_language(rig, telegram, deploys, monkeypatch):
    telegram.languages[ALICE] = "ru"
    await rig.start(deploy_command())
    deploys.finish("one", 3)
    await telegram.dm(ALICE, "/deploy one")
    await telegram.post_showing("Код завершения 3.", PATIENCE)
    await telegram.dm(ALICE, "/deploy two")
    (await deploys.started("two")).kill()
    monkeypatch.setattr(monitor, "LOST_SECONDS", 0.5)
    await telegram.post_showing("не отвечает уже 0,5 с", PATIENCE)


async def test_a_job_outlives_redis_and_its_askers_erasure(rig, slack, deploys):
    await rig.start(deploy_command())
    await slack.dm(ALICE, "/deploy one")
    await deploys.started("one")
    card = await slack.post_with_button("cancel", PATIENCE)
    await rig.settled()
    await rig.talk(slack, ALICE, "/forget all")
    rig.server.kill()
    deploys.finish("one")
    await until(lambda: "end one" in rig.ledger(), "the job to end", PATIENCE)
    rig.server.start()
    await until(lambda: "Done in" in card.shown, "the card to say so", PATIENCE)
    await all_gone(rig)
    assert await deploys.outcomes() == ["started", "done"]
    assert "finished for" not in str(await rig.stored())


async def test_a_job_ends_and_is_reported_while_redis_is_full(rig, slack, deploys):
    await rig.start(deploy_command())
    await slack.dm(ALICE, "/deploy one")
    await deploys.started("one")
    card = await slack.post_with_button("cancel", PATIENCE)
    await fill_memory(rig)
    deploys.finish("one")
    await until(lambda: "Done in" in card.shown, "the card to say so", PATIENCE)
    await slack.post_showing("finished for", PATIENCE)
    await all_gone(rig)


async def test_the_terminal_waits_for_a_job_and_ctrl_c_cancels_it(rig, deploys):
    del rig.env["REDIS_URL"]
    rig.configure(deploy_command())
    process = await rig.spawn("run", "--user", "ada", "deploy", "one")
    supervisor = await deploys.started("one")
    await until(lambda: "Running for" in rig.log(), "the card", PATIENCE)
    process.send_signal(signal.SIGINT)
    assert await asyncio.wait_for(process.wait(), PATIENCE) == 1
    assert "Cancelled by terminal:ada while it ran" in rig.log()
    await until(lambda: has_ended(supervisor), "the supervisor to end", PATIENCE)
    assert not (rig.folder / "data/server.sock").exists()
