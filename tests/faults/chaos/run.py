"""Keep a deployment running while people talk and blows fall, and gather what is to be counted."""

import asyncio
import itertools
import json
import time
from collections import Counter
from contextlib import AsyncExitStack

from aiohttp import web

from bot.features.schedules.storage import DUE_TIMES
from bot.jobs.storage import LIST as OPEN_JOBS
from bot.store.connection import Store
from tests.faults.chaos.blows import Blows
from tests.faults.chaos.people import MESSAGES_A_SECOND, People
from tests.faults.chaos.services import ChaoticModel, ChaoticSlack, ChaoticTelegram
from tests.faults.chaos.tally import RECORD_SECONDS, Tally
from tests.faults.chaos.upkeep import PATIENCE_SECONDS, Knowledge, Reloads
from tests.faults.harness import JOBS, QUEUE, leftovers
from tests.rig import Rig
from tests.standins.base import until

WORKERS = 3
LASTING = ("ponder:knowledge:", "ponder:files:")  # These have checks of their own.
ENTRIES = {"decided": "approvals", "crashed": "take-overs", "joined": "messages that steered"}


class Chaos:
    def __init__(self, folder, seed, record_seconds=RECORD_SECONDS, silence_seconds=15):
        self.seed, self.rig, self.silence_seconds = seed, Rig(folder), silence_seconds
        self.rig.slack, self.rig.telegram = ChaoticSlack(self), ChaoticTelegram(self)
        self.rig.model = ChaoticModel(self)
        self.asked, self.injected, self.observed = Counter(), Counter(), Counter()
        self.tally = Tally(record_seconds=record_seconds)
        self.people, self.blows = People(self), Blows(self)
        self.knowledge, self.reloads = Knowledge(self), Reloads(self)
        self.exits, self.by_port = [], {}
        self.workers, self.serve = [None] * WORKERS, [None]

    async def run(self, messages):
        rig, seconds = self.rig, messages / MESSAGES_A_SECOND
        async with rig, AsyncExitStack() as stack, asyncio.TaskGroup() as background:
            self.store = Store(rig.server.url)  # Unlike the rig's client, it waits out Redis's restarts.
            stack.push_async_callback(self.store.close)
            self.reloads.write()
            kept = [
                self.supervise(self.serve, 0, "serve", "--no-worker"),
                *(self.supervise(self.workers, n, "worker") for n in range(WORKERS)),
                self.knowledge.watch(),
                self.reloads.watch(),
                self.people.answer_cards(),
                self.show_progress(),
            ]
            keepers = list(map(background.create_task, kept))
            await rig.connected(PATIENCE_SECONDS)
            await until(lambda: rig.log().count("Ponder is working") >= WORKERS, "workers", PATIENCE_SECONDS)
            await self.knowledge.catch_up()
            began = time.monotonic()
            async with asyncio.TaskGroup() as self.going:
                self.going.create_task(self.people.talk(messages))
                for meanwhile in (self.blows.strike, self.knowledge.edit, self.reloads.repeat):
                    self.going.create_task(meanwhile(seconds))
            await self.settle()
            await self.knowledge.catch_up()
            self.observed["seconds"] = round(time.monotonic() - began)
            for keeper in keepers:
                keeper.cancel()
            await self.count()
        return self

    async def supervise(self, processes, number, *arguments):
        """Restart a process whenever it ends. Each has ports of its own, by which the stand-ins know it."""
        rig = self.rig
        while True:
            sites = [web.TCPSite(it.runner, "127.0.0.1", 0) for it in (rig.telegram, rig.model)]
            for site in sites:
                await site.start()
            telegram, model = (f"http://127.0.0.1:{site.port}" for site in sites)
            urls = {"SLACK_API_URL": f"{rig.slack.url}/{sites[0].port}/api/", "TELEGRAM_API_URL": telegram}
            rig.env = rig.env | urls | {"OPENAI_BASE_URL": f"{model}/v1"}
            process = processes[number] = await rig.spawn(*arguments)
            process.struck = process.killed = None
            process.is_listed, process.reloads = False, []
            self.by_port |= {site.port: process for site in sites}
            status = await process.wait()
            if not process.struck and status != 2:  # which it gives if it starts while Redis is away
                self.exits.append(status)

    async def settle(self):
        """Wait until nothing is left to do, or nothing has happened for a long time."""
        rig, state, since = self.rig, None, 0
        while True:
            stored = await self.store.batch(
                ("HGETALL", QUEUE + "tickets"),
                ("ZCARD", QUEUE + "approvals"),
                ("LLEN", OPEN_JOBS),
                ("EXISTS", *DUE_TIMES),
            )
            tasks = [] if any(stored) else await self.waiting_tasks()
            if state != (state := (*stored, tasks, len(rig.slack.sending), len(rig.telegram.updates))):
                since = time.monotonic()
            if time.monotonic() - since > (PATIENCE_SECONDS if any(state) else 1):
                return
            await asyncio.sleep(0.5)

    async def waiting_tasks(self):
        """Return the edits and deletions that wait for their platform. This reads every key."""
        keys = await self.store.do("KEYS", JOBS + "runs:*")
        return sorted(key for key in keys if key.startswith((JOBS + "runs:edit ", JOBS + "runs:delete ")))

    async def show_progress(self):
        for minute in itertools.count(1):
            await asyncio.sleep(60)
            sent, lanes = len(self.people.questions), await self.store.do("HLEN", QUEUE + "tickets")
            tasks = len(await self.waiting_tasks())
            print(
                f"{minute} min: {sent} messages sent, {lanes} busy lanes, {tasks} waiting tasks", flush=True
            )

    async def count(self):
        rig, recorded = self.rig, set()
        for key in await rig.redis.keys("ponder:run:*"):
            entries = [json.loads(line) for line in await rig.redis.lrange(key, 0, -1)]
            self.observed.update(ENTRIES[it["kind"]] for it in entries if it["kind"] in ENTRIES)
            self.observed["writes of unknown outcome"] += sum(
                it.get("outcome") == "unknown" for it in entries
            )
            recorded |= {it["message"] for it in entries if it["kind"] == "sent"}
        self.messages = [*rig.slack.seen(recorded), *rig.telegram.seen(recorded)]
        self.tally.count(self.people.questions, self.messages, rig.ledger())
        self.observed["writes"] = len(rig.ledger())
        self.observed["runs tried in a child process"] = rig.log().count("tried in a child process")
        others = {
            "leaked keys": [key for key in await leftovers(rig) if not key.startswith(LASTING)],
            "stored files that would never be removed": list(
                set(await rig.redis.hkeys("ponder:files:entries"))
                - set(await rig.redis.zrange("ponder:files:due", 0, -1))
            ),
            "processes that ended by themselves": self.exits,
            "tasks that failed unheeded": rig.log().count("Task exception was never retrieved")
            * ["see the log"],
            "faults of the knowledge sync": self.knowledge.faults,
            "faults of a reload": self.reloads.faults,
        }
        self.problems = self.tally.faults | {name: cases for name, cases in others.items() if cases}
        self.counts = self.tally.counts | {name: len(cases) for name, cases in others.items()}

    def report(self):
        groups = [{"messages": len(self.people.questions)}, self.asked, self.injected, self.observed]
        rows = [*(row for group in groups for row in sorted(group.items())), *self.counts.items()]
        return "\n".join(f"{count:6}  {name}" for name, count in rows)
