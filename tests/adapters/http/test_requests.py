import gzip

import httpx

from tests.standins.redis_server import free_port

SECRET = "hook-secret-0123456789"
TOKEN = {"Authorization": f"Bearer {SECRET}"}
WEBHOOK = f'[webhooks.bearer]\nsecret = "{SECRET}"\nsignature = "bearer"\nchannel = "slack:C00000009"\n'


async def test_bodies_that_are_too_large_or_broken_are_refused(rig, slack):
    rig.env["PONDER_HTTP"] = address = f"127.0.0.1:{free_port()}"
    await rig.start(WEBHOOK)
    large, zipped = b"x" * (3 << 20), {"Content-Encoding": "gzip"}

    async def chunks():
        yield large

    cases = [
        (large, {}, 413),
        (chunks(), {}, 413),
        (gzip.compress(large), zipped, 413),
        (gzip.compress(b"Fine")[:-3], zipped, 400),
        (b"Fine", {"Content-Encoding": "compress"}, 415),
        (b"[" * 100_000, {}, 400),
        (b"{", {"Content-Type": "application/json"}, 400),
        (b"", {}, 400),
        (gzip.compress(b"Fine"), zipped, 200),
    ]
    async with httpx.AsyncClient(base_url=f"http://{address}", headers=TOKEN, timeout=30) as client:
        for body, headers, status in cases:
            assert (
                await client.post("/webhooks/bearer", content=body, headers=headers)
            ).status_code == status
    await rig.settled()
    assert [post.shown for post in slack.posts] == ["**bearer** · Fine"]
