from types import SimpleNamespace

from bot.core.messages import Place
from bot.delivery.rate_limiter import RateLimiter
from bot.delivery.status import Status
from bot.store.connection import open_store


async def test_no_status_is_worked_out_while_its_budget_is_known_to_be_spent(rig, slack):
    await rig.start()
    platform, place = rig.app.platforms["slack"], Place(platform="slack", channel="C1", thread="1.0")
    reads = []
    async with open_store(rig.server.url) as store:
        limiter = RateLimiter(store)
        limiter._short = {}  # A refusal then never lapses.
        await limiter.pause(platform.rates(place, "status"), 600)
        status = Status(platform, limiter, SimpleNamespace(message=SimpleNamespace(place=place)))
        for _ in range(3):
            await status.show(lambda: reads.append("read") or "calculator")
    assert (reads, slack.statuses) == (["read"], [])
