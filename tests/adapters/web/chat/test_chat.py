import asyncio
import io
from uuid import uuid4

import pytest
from aiohttp import ClientSession, CookieJar
from lxml import html

from adapters.web.chat import files
from bot.access.sessions import Session
from bot.core.messages import Place
from bot.core.platform import Upload
from tests.rig import KEY, ledger_command
from tests.standins.model import call, say
from tests.web_chat import WebChat

CHAT = "/chat/0123456789abcdef"


class Client(WebChat):
    async def sign_in(self, toml=""):
        await self.http.post(await self.start(toml))

    async def ask(self, text, **more):
        return await self.http.post(f"{CHAT}/messages", json={"id": uuid4().hex, "text": text, **more})

    async def page_with(self, words):
        async with asyncio.timeout(60):
            while words not in (text := await (await self.http.get(CHAT)).text()):
                await asyncio.sleep(0.1)
        return html.fromstring(text)

    async def press(self, label, **changes):
        (form,) = (await self.page_with(f">{label}<")).xpath("//form[button=$label]", label=label)
        post = form.xpath("ancestor::article/@id")[0].removeprefix("post-")
        press = {"post": post, "action": form.get("data-action"), "value": form.get("data-value")}
        return await self.http.post(f"{CHAT}/presses", json=press | changes)


@pytest.fixture
async def web(rig):
    async with Client(rig) as web:
        jar, headers = CookieJar(unsafe=True), {"Origin": web.origin}
        async with ClientSession(web.origin, cookie_jar=jar, headers=headers) as web.http:
            yield web


async def test_a_question_that_is_sent_twice_is_asked_once_and_can_be_forgotten(rig, web):
    await web.sign_in()
    question = {"id": uuid4().hex, "text": f"my-secret {KEY} {rig.model.script(say('Noted well.'))}"}
    for _ in range(2):
        assert (await web.http.post(f"{CHAT}/messages", json=question)).status == 200
    assert len((await web.page_with("Good answer")).find_class("is-question")) == 1
    upload = await (await web.http.post("/chat/files", data=f"my-secret {KEY}".encode())).json()
    assert await (await web.http.get(f"/chat/files/{upload['id']}")).text() == "my-secret [masked]"
    await web.ask(rig.model.script(say("Read well.")), files=[{"id": upload["id"], "name": f"{KEY}.txt"}])
    await web.page_with("Read well.")
    exported = str([item async for item in web.app.features.export("terminal:ada")])
    assert "web:0123456789abcdef:posts" in exported
    assert KEY not in str([value for key, value in (await rig.stored()).items() if ":ada:web" in key])
    kept = [*await rig.redis.keys("*:terminal:ada:web*"), *await rig.redis.keys("ponder:live:web-*")]
    assert min([await rig.redis.ttl(key) for key in kept]) > 0
    await web.ask("/forget all")
    await web.page_with("You are not signed in")
    assert not [value for key, value in (await rig.stored()).items() if "web" in key and "my-secret" in value]


async def test_it_has_the_terminals_rights_and_limits(rig, web):
    roles = '[roles.ops]\nmembers = ["terminal:ada"]\nchannels = ["terminal:ada"]\n# [roles]\n'
    commands = (
        ledger_command("note") + ledger_command("pair", approval="second-person") + ledger_command("other")
    )
    await web.sign_in(roles + commands + '[channels."terminal:ada"]\ntools = ["note", "pair"]')
    for text in ("/other a", "/pair b", "/note c"):
        await web.ask(text)
    assert not (await web.page_with("wrote c")).find_class("is-card")
    assert rig.ledger() == ["note c"]


async def test_a_job_shows_its_card_and_a_failure_can_be_retried(rig, web):
    await web.sign_in(ledger_command("deploy", more="background = true"))
    await web.ask(rig.model.script(call("deploy", text="it"), say("All out.")))
    await web.page_with("All out.")
    assert len((await web.page_with("Done in")).find_class("is-card")) == 1
    rig.model.failures += [400]
    await web.ask(rig.model.script(say("At last.")))
    assert (await web.press("Retry", value="another-run")).status == 409
    await web.press("Retry")
    await web.page_with("At last.")


async def test_it_speaks_the_browsers_language(rig, web):
    await web.sign_in(ledger_command("note", approval="confirm"))
    web.http.headers["Accept-Language"] = "xx, ru-RU;q=0.8"
    await web.ask("/note one")
    page = await web.page_with('data-action="approve"')
    assert "Новый разговор" in page.text_content()
    assert "Approve" not in page.text_content()


async def test_bad_requests_are_refused_with_the_reason(web):
    await web.sign_in()
    gone = {"id": uuid4().hex, "name": "a.txt"}
    for response, reason in [
        (await web.ask(" "), "Write something"),
        (await web.ask("x" * 40_001), "too long"),
        (await web.http.post(f"{CHAT}/messages", data=io.BytesIO(bytes(2_200_000))), "too long"),
        (await web.ask("x", files=[gone]), "a.txt is no longer kept"),
        (await web.ask("x", files=[gone] * 11), "at most 10 files"),
        (await web.http.post(f"{CHAT}/messages", data=b"\xff["), "could not read"),
        (await web.http.get(f"{CHAT}/changes?seen=٣"), "could not read"),
        (await web.http.post("/chat/files", data=b""), "It is empty"),
    ]:
        assert response.status in (400, 413)
        assert reason in await response.text()
    assert not (await web.page_with("Ask Ponder")).xpath("//article")


async def test_files_are_downloads_arrive_once_and_give_way(web, monkeypatch):
    await web.sign_in()
    platform, place = web.app.platforms["web"], Place(platform="web", channel="ada", thread=CHAT[6:])
    staged = await platform.stage_file(page := Upload("a.html", b"<script></script>"))
    await platform.post_file(place, page, staged, "terminal:ada")
    assert await platform.finish_file(place, page.name, staged, 0)
    (address,) = (await web.page_with("a.html")).xpath("//article//a/@href")
    response = await web.http.get(address)
    assert (response.content_type, await response.read()) == ("application/octet-stream", page.data)
    assert response.content_disposition.type == "attachment"
    monkeypatch.setattr(files, "MEGABYTES", 1)
    ids = [await platform.files.put(bytes(2**19)) for _ in range(2)]
    assert [await platform.files.size(it) for it in (staged, *ids)] == [0, 2**19, 2**19]


async def test_an_upload_may_be_as_large_as_an_attachment(web):
    await web.sign_in()
    assert (await web.http.post("/chat/files", data=io.BytesIO(b"\0" * 20_000_001))).status == 200


async def test_the_session_of_another_user_of_the_port_opens_nothing(web):
    await web.sign_in()
    assert (await web.http.get(CHAT)).status == 200
    other = Session(person="terminal:grace", place=Place(platform="web", channel="grace", private=True))
    await web.http.post(await web.app.sessions.new_link(web.origin, other))
    assert [(await web.http.get(CHAT)).status, (await web.ask("Hello")).status] == [401, 401]
