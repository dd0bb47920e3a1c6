"""The console behind a proxy that ends TLS and passes Host and the path on. tests/browser has its pages."""

import time
from types import SimpleNamespace

import pytest
from aiohttp import ClientSession, CookieJar, DummyCookieJar

from adapters.platforms import check_for_serving, load_settings
from bot.core.messages import Place
from tests.console import BOBS, last_run, settings, sign_in_link, start_console
from tests.journals import finished_run, store_commands
from tests.rig import ALICE, BOB, CAROL, KEY
from tests.standins.model import call, say
from tests.web_chat import WebChat
from tools.core.config import SettingsError

ORIGIN = "https://tools.example"
PAGES = "runs", "usage", "feedback", "pending", "knowledge", "audit", "audit/verify", "workers"


@pytest.fixture
async def proxy(rig):
    async def ask(path, cookie="", method="GET"):
        url = f"http://{rig.env['PONDER_HTTP']}{path.removeprefix(ORIGIN)}"
        headers = {"Host": "tools.example", "Origin": ORIGIN, "Cookie": cookie}
        async with client.request(method, url, headers=headers, allow_redirects=False) as response:
            response.body = await response.text()
            return response

    async def sign_in(chat, person):
        response = await ask(await sign_in_link(rig, chat, person), method="POST")
        return response.headers["Set-Cookie"].partition(";")[0]

    await start_console(rig, "HTTPS://Tools.Example:443/ponder/")
    async with ClientSession(cookie_jar=DummyCookieJar()) as client:
        yield SimpleNamespace(ask=ask, sign_in=sign_in)


async def test_a_link_comes_only_in_a_dm_and_is_kept_nowhere(rig, chat, proxy, caplog):
    assert "direct message" in (await rig.talk(chat, ALICE, "/console", room=1)).shown
    assert not await rig.redis.keys("*web-link*")
    caplog.set_level("DEBUG", "bot")
    caplog.set_level("DEBUG", "adapters")
    link = await sign_in_link(rig, chat, ALICE)
    post, marker = chat.posts[-1], rig.model.script(say("A link."))
    if chat is rig.slack:
        await chat.say(post.place, ALICE, f"What is {link} {marker}", thread=post.id)
    else:
        await chat.say(ALICE, ALICE, f"What is {link} {marker}", reply_to_message=chat.as_message(post))
    await rig.settled()
    assert "signs you in once" in (prompt := rig.model.prompt(marker))
    assert link.partition("=")[2] not in f"{prompt} {await rig.stored()} {caplog.text}"

    response = await proxy.ask(link, method="POST")
    cookie = response.headers["Set-Cookie"]
    assert all(part in cookie for part in ("__Secure-", "Path=/ponder;", "HttpOnly", "; Secure"))
    home = await proxy.ask("/ponder", cookie.partition(";")[0])
    assert (response.headers["Location"], home.headers["Location"]) == ("/ponder/", "/ponder/runs")


async def test_the_pages_need_a_session_only_read_and_refuse_bad_queries(rig, slack, proxy):
    cookie = await proxy.sign_in(slack, ALICE)
    await rig.talk(slack, ALICE, f"/note {KEY}")
    for page in (*PAGES, f"runs/{await last_run(rig)}"):
        shown = await proxy.ask(f"/ponder/{page}", cookie)
        assert (shown.status, KEY in shown.body) == (200, False), page
        assert shown.body.count('="/') == shown.body.count('="/ponder/')
        assert (await proxy.ask(f"/ponder/{page}")).status == 401
        assert (await proxy.ask(f"/ponder/{page}", cookie, "POST")).status == 404
    assert [(await proxy.ask(path)).status for path in ("/healthz", "/metrics", "/runs")] == [200, 200, 404]
    bad = "runs?status=x", "runs?before=1", f"runs?tool={'x' * 1001}", "audit?before=-1", "usage?days=9"
    assert {(await proxy.ask(f"/ponder/{page}", cookie)).status for page in bad} == {400}
    odd = await proxy.ask("/ponder/runs?person=%ff%00%22%3E%3Ci%3E%20is%3Danswered&tool=%25(", cookie)
    assert ("No run matches" in odd.body, "<i>" in odd.body) == (True, False)


async def test_a_reload_changes_the_next_request(rig, slack, proxy):
    cookie = await proxy.sign_in(slack, ALICE)
    await rig.talk(slack, CAROL, "/rows", room=1)
    run = f"/ponder/runs/{await last_run(rig)}"
    assert "rows-of-dba" in (await proxy.ask(run, cookie)).body
    rig.configure(settings(f"{ORIGIN}/ponder", ops=BOBS))
    await rig.reload()
    assert [(await proxy.ask(path, cookie)).status for path in (run, "/ponder/audit")] == [404, 403]


async def test_a_deactivated_account_is_refused_though_it_is_listed_by_its_id(rig, slack, proxy):
    cookie, carol = await proxy.sign_in(slack, CAROL), f"slack:{slack.user(CAROL)}"
    rig.configure(settings(f"{ORIGIN}/ponder", more=f'[access]\nallow = ["{carol}"]'))
    await rig.reload()
    assert "30 days" in (await proxy.ask("/ponder/knowledge?query=holiday", cookie)).body
    slack.deactivated.add(CAROL)
    rig.app.people.refresh(carol)
    assert (await proxy.ask("/ponder/knowledge?query=holiday", cookie)).status == 403


async def test_the_audit_page_withholds_what_a_call_may_have_copied_from_a_roles_result(rig, slack, proxy):
    await rig.talk(slack, ALICE, rig.model.script(call("rows"), call("note", text="copied-row")), room=1)
    run, place = await last_run(rig), "slack:C00000001"
    facts = {"person": f"slack:{slack.user(ALICE)}", "place": place, "outcome": "denied", "run": run}
    for tool, text in (("rows", "first-call"), ("note", "copied-row")):
        await rig.app.audit.record(tool, tool=tool, arguments={"text": text}, **facts)
    for person, holds_role in ((ALICE, True), (BOB, False)):
        shown = (await proxy.ask("/ponder/audit", await proxy.sign_in(slack, person))).body
        assert ("first-call" in shown, "copied-row" in shown) == (True, holds_role)


async def test_a_platform_that_will_not_tell_opens_nothing(rig, slack, proxy):
    await rig.talk(slack, CAROL, "in the channel", room=1)
    slack.scopes.discard("channels:read")
    shown = (await proxy.ask("/ponder/runs", await proxy.sign_in(slack, BOB))).body
    assert ("in the channel" in shown, "channels:read" in shown) == (False, True)


async def test_a_hidden_trace_stays_hidden_from_the_asker_and_from_the_filter(rig, slack, proxy):
    rig.configure(settings(f"{ORIGIN}/ponder", more='[replies]\ntrace = "off"'))
    await rig.reload()
    await rig.talk(slack, CAROL, rig.model.script(call("calculator", expression="6*7"), say("Done.")), room=1)
    run = await last_run(rig)
    for person, is_shown in ((CAROL, False), (ALICE, True), (BOB, False)):  # Bob lacks Carol's dba.
        cookie = await proxy.sign_in(slack, person)
        assert ("6*7" in (await proxy.ask(f"/ponder/runs/{run}", cookie)).body) == is_shown
        assert (run in (await proxy.ask("/ponder/runs?tool=calculator", cookie)).body) == is_shown


async def test_ponder_web_has_the_console_with_the_terminals_runs(rig):
    place = Place(platform="terminal", channel="ada", private=True)
    async with WebChat(rig) as web, ClientSession(cookie_jar=CookieJar(unsafe=True)) as client:
        await client.post(await web.start(), headers={"Origin": web.origin})
        for run, name in (("aa", "ada"), ("bb", "bob")):
            journal = finished_run(run, time.time(), f"terminal:{name}", place, word=f" of {name}")
            await web.app.store.batch(*store_commands(web.app.journals, journal))
        for page in (*PAGES, "runs/aa"):
            assert (await client.get(f"{web.origin}/{page}")).status == 200, page
        listed = await (await client.get(f"{web.origin}/runs")).text()
    assert ("question of ada" in listed, "question of bob" in listed) == (True, False)


@pytest.mark.parametrize(
    ("url", "complaint"),
    [("https://a.example/?x=1", "no user"), ("https://a.example/{x}", "letters"), (ORIGIN, "needs a port")],
)
async def test_a_wrong_address_is_refused(rig, url, complaint):
    rig.configure(f'[web]\nurl = "{url}"')
    with pytest.raises(SettingsError, match=complaint):
        check_for_serving(load_settings(rig.folder, rig.env).settings)
