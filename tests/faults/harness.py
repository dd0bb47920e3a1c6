"""What the fault tests add to the rig."""

import asyncio
import json
from collections import defaultdict, deque

import aiohttp

from adapters.cli.deployment import deployed
from adapters.platforms import load_settings
from bot.core.entries import Crashed
from bot.queue.lanes import LEASE_SECONDS
from bot.store import keys
from tests.standins.redis_server import free_port
from tests.standins.slack import Slack
from tests.standins.telegram import Telegram

QUEUE, JOBS = "ponder:queue:main:", "ponder:live:queue:main:jobs:"


class Delayable:
    def __init__(self):
        super().__init__()
        self.delays = defaultdict(deque)

    def delay(self, method):
        """The next call of this method stays on its way until the event is set."""
        self.delays[method].append(arrival := asyncio.Event())
        return arrival

    async def api(self, request):
        await (request.read() if request.content_type == "application/json" else request.post())
        if delays := self.delays[request.match_info["method"]]:
            await delays.popleft().wait()
        return await super().api(request)


class SlowSlack(Delayable, Slack):
    POST, EDIT, DELETE = "chat.postMessage", "chat.update", "chat.delete"


class SlowTelegram(Delayable, Telegram):
    POST, EDIT, DELETE = "sendMessage", "editMessageText", "deleteMessage"


def another_worker(rig):
    """In this process."""
    return deployed(load_settings(rig.folder, rig.env), listen=False, work=True)


async def launch(rig, *arguments, port=None):
    """A real process, once it is ready. Its port is at `.url`."""
    address = rig.env["PONDER_HTTP"] = f"127.0.0.1:{port or free_port()}"
    process = await rig.spawn(*arguments)
    rig.env.pop("PONDER_HTTP", None)
    process.url = f"http://{address}"

    async def ready():
        assert process.returncode is None, rig.log()
        return (await get(process.url + "/readyz"))[0] == 200

    await eventually(ready, 90)
    return process


async def get(url):
    try:
        async with aiohttp.request("GET", url) as response:
            return response.status, await response.text()
    except aiohttp.ClientConnectionError:
        return None, ""


async def eventually(probe, seconds=30):
    async with asyncio.timeout(seconds):
        while not (found := await probe()):
            await asyncio.sleep(0.05)
    return found


async def journals(rig):
    """The kinds of entry in each journal, oldest run first."""
    runs = await rig.redis.lrange("ponder:runs", 0, -1)
    lines = [await rig.redis.lrange(f"ponder:run:{run}", 0, -1) for run in reversed(runs)]
    return [[json.loads(line)["kind"] for line in journal] for journal in lines]


async def on_record(rig, kind, count=1):
    async def found():
        return sum(kinds.count(kind) for kinds in await journals(rig)) >= count

    await eventually(found)


async def take_over(rig, name="successor"):
    """As after a lease, except that the former owner misses its cancellation."""
    ((lane, ticket),) = (await rig.redis.hgetall(QUEUE + "tickets")).items()
    queue, crashed = rig.app.queue, Crashed().dump()
    _, renewed = await queue.lanes.apply("begin", lane, name, ticket, keys.journal(""), crashed)
    await queue.add("turn", renewed, lane, renewed)


async def deletions_waiting(rig):
    return await rig.redis.keys(JOBS + "runs:delete *")


async def edits_waiting(rig):
    return await rig.redis.keys(JOBS + "runs:edit *")


async def fill_memory(rig):
    await rig.redis.setrange("ballast", 8 << 20, "x")
    await rig.redis.config_set("maxmemory", (await rig.redis.info())["used_memory"] - (4 << 20))


async def age_leases(redis):
    """As if a lease's time had passed with no renewal."""
    stream = JOBS + "stream"
    (group,) = (group["name"] for group in await redis.xinfo_groups(stream))
    for job in await redis.xpending_range(stream, group, "-", "+", 1000):
        ids, idle = [job["message_id"]], 1000 * LEASE_SECONDS + 1
        await redis.xclaim(stream, group, job["consumer"], 0, ids, idle=idle, justid=True)
    await redis.delete(JOBS + "leases:redelivery-sweep")


async def leftovers(rig):
    """The keys that would stay for good, beyond those that every installation has."""
    lasting = ("ponder:format", "ponder:runs", "ponder:audit:")
    of_docket = ("stream", "queue", "sweep", "runs:sweep", "progress:sweep", "workers", "task-workers:")
    expected = (*lasting, *(JOBS + name for name in of_docket))
    others = [key for key in await rig.redis.keys() if not key.startswith(expected)]
    return [key for key in others if await rig.redis.ttl(key) == -1]
