"""The rules of lanes.lua. The pool sends a command again if its reply was lost, so each is tried twice."""

import asyncio
from contextlib import asynccontextmanager

import pytest

from bot.core.entries import parse_entry
from bot.queue.engine import open_queue
from bot.queue.lanes import Lanes, Lease, LeaseLost, Quota
from bot.store import keys
from bot.store.connection import open_store
from tests.standins.base import until
from tests.standins.redis_server import RedisServer


@pytest.fixture
async def store(tmp_path):
    server = RedisServer(tmp_path).start()
    async with open_store(server.url) as store:
        yield store
    server.kill()


@pytest.fixture
def lanes(store):
    return Lanes(store, "main")


def journal_of(run):
    return [("RPUSH", keys.journal(run), "received")]


async def push(lanes, run, lane="lane", quota=None):
    return await lanes.push(lane, run, run, 60, journal_of(run), quota)


async def begin(lanes, ticket, token):
    return await lanes.apply("begin", "lane", token, ticket, keys.journal(""), "crashed")


async def claimed(lanes, ticket, token="one"):
    state, run, journal, _ = await begin(lanes, ticket, token)
    assert state == "run"
    return Lease(lanes, "lane", token, run, journal)


async def entries(lanes, run="a"):
    return await lanes.store.do("LRANGE", keys.journal(run), 0, -1)


async def test_a_run_that_is_queued_again_before_its_turn_ends_is_still_held(lanes):
    _, ticket = await push(lanes, "a")
    await claimed(lanes, ticket)
    await lanes.push("lane", "a", "resumed", 60, [], None)
    _, ticket = await lanes.apply("finish", "lane", "one")
    assert await lanes.holds("a")
    await claimed(lanes, ticket, "two")
    await lanes.apply("finish", "lane", "two")
    assert not await lanes.holds("a")


async def test_an_event_is_taken_once_even_after_its_run_has_ended(lanes):
    _, ticket = await push(lanes, "a")
    assert await push(lanes, "a") == ("accepted", ticket)
    await claimed(lanes, ticket)
    await lanes.apply("finish", "lane", "one")
    assert await push(lanes, "a") == ("accepted", "")
    assert await entries(lanes) == ["received"]
    assert await lanes.store.redis.keys(lanes.prefix + "*") == []


async def test_a_repeat_gets_the_same_verdict_and_costs_no_quota(lanes):
    quota = Quota("ada", per_minute=2, waiting=50)
    verdicts = [(await push(lanes, run, quota=quota))[0] for run in "aabcc"]
    assert verdicts == ["accepted"] * 3 + ["too fast"] * 2
    assert ((await lanes.backlog())[0], await entries(lanes, "c")) == (2, [])


async def test_beginning_twice_is_no_take_over(lanes):
    _, ticket = await push(lanes, "a")
    assert (
        await begin(lanes, ticket, "one")
        == await begin(lanes, ticket, "one")
        == ["run", "a", ["received"], 0]
    )


async def test_a_take_over_counts_once_and_shuts_the_former_owner_out(lanes):
    _, ticket = await push(lanes, "a")
    await push(lanes, "b")
    former = await claimed(lanes, ticket)
    state, renewed = await begin(lanes, ticket, "two")
    assert (state, await begin(lanes, ticket, "two")) == ("taken over", ["stale", renewed])
    successor = await claimed(lanes, renewed, "three")
    with pytest.raises(LeaseLost):
        await former.write(("RPUSH", keys.journal("a"), "late"))
    await former.release()
    await lanes.apply("finish", "lane", former.token)
    assert await successor.write(("RPUSH", keys.journal("a"), "step"))
    assert (await lanes.head("lane"), await entries(lanes)) == ("a", ["received", "crashed", "step"])


async def test_a_write_that_is_sent_again_is_made_once(lanes):
    await claimed(lanes, (await push(lanes, "a"))[1])
    for number in (1, 1, 2, 1, 2):
        command = (3, "RPUSH", keys.journal("a"), number)
        assert await lanes.apply("write", "lane", "one", number, keys.journal("a"), *command) == [
            "written",
            0,
        ]
    assert await entries(lanes) == ["received", "1", "2"]


async def test_a_write_does_not_bring_an_erased_journal_back(lanes):
    lease = await claimed(lanes, (await push(lanes, "a"))[1])
    await lanes.store.do("DEL", keys.journal("a"))
    assert not await lease.write(("RPUSH", keys.journal("a"), "step"))
    assert await entries(lanes) == []


async def test_finishing_twice_skips_no_run(lanes):
    _, ticket = await push(lanes, "a")
    await push(lanes, "b")
    await claimed(lanes, ticket)
    _, following = await lanes.apply("finish", "lane", "one")
    assert await lanes.apply("finish", "lane", "one") == ["stale", following]
    assert await begin(lanes, ticket, "late") == ["stale", following]
    assert (await claimed(lanes, following, "two")).run == "b"


async def test_a_release_is_no_crash_and_a_second_one_leaves_the_successor_alone(lanes):
    _, ticket = await push(lanes, "a")
    first = await claimed(lanes, ticket)
    await first.release()
    second = await claimed(lanes, ticket, "two")
    await first.release()
    assert (second.journal, await second.write()) == (["received"], True)


@asynccontextmanager
async def worker(store, handle):
    async def chores():
        pass

    async with open_queue(store) as queue, queue.working(handle, chores, lambda: 5):
        yield queue


async def test_two_workers_take_each_lane_in_order_and_one_run_at_a_time(store):
    events = {lane: [] for lane in "abcde"}

    async def handle(lease):
        events[lease.lane].append(lease.run)
        await asyncio.sleep(0.001)
        events[lease.lane].append("end")

    async with worker(store, handle) as queue, worker(store, handle):
        for number in range(20):
            for run in [f"{lane}{n}" for lane in events for n in (number, number // 2)]:
                await queue.push(run[0], run, run, journal_of(run))
        await until(lambda: all(len(seen) >= 40 for seen in events.values()), "every run")
    assert events == {lane: [e for n in range(20) for e in (f"{lane}{n}", "end")] for lane in events}


async def test_a_ticket_whose_job_was_never_added_or_has_failed_is_taken_up(store, lanes):
    journals = []

    async def handle(lease):
        journals.append(lease.journal)
        if len(journals) == 1:
            raise RuntimeError("a bug")

    await push(lanes, "a")
    async with worker(store, handle):
        await until(lambda: len(journals) == 2, "a second attempt")
    first, (received, crashed) = journals
    assert (first, received, parse_entry(crashed).kind) == (["received"], "received", "crashed")
    assert await lanes.head("lane") is None
