import asyncio
import hmac
import json
from urllib.parse import urlencode

import httpx
import pytest
from redis.exceptions import ConnectionError as RedisAway

from bot.features.webhooks import receiving
from bot.intake.admission import Intake
from bot.store import keys
from tests.rig import ALICE, BOB, ledger_command
from tests.standins.model import call, say
from tests.standins.redis_server import free_port
from tests.standins.telegram import ME

SECRET = "hook-secret-0123456789"
TOKEN = {"Authorization": f"Bearer {SECRET}"}
DISK = '[commands.disk]\nrun = ["echo", "91% used"]\neffect = "read"\n'
RUN_URL = "https://github.com/acme/shop/actions/runs/7"


@pytest.fixture
async def hook(rig):
    rig.env |= {"PONDER_HTTP": f"127.0.0.1:{free_port()}", "HOOK_SECRET": SECRET}
    async with httpx.AsyncClient(base_url=f"http://{rig.env['PONDER_HTTP']}/webhooks", timeout=30) as client:
        yield client


def table(chat, signature, more=""):
    channel = "slack:C00000009" if chat.name == "slack" else "telegram:-1009"
    known = f'secret = "${{HOOK_SECRET}}"\nsignature = "{signature}"\nchannel = "{channel}"'
    return f"[webhooks.{signature}]\n{known}\n{more}\n"


def sign(body, secret=SECRET):
    return hmac.new(secret.encode(), body, "sha256").hexdigest()


def github(body, kind="workflow_run", delivery="1", secret=SECRET):
    signature = f"sha256={sign(body, secret)}"
    headers = {"X-GitHub-Event": kind, "X-GitHub-Delivery": delivery, "X-Hub-Signature-256": signature}
    return {"url": "/github", "content": body, "headers": headers}


def build(title="Bump the driver", conclusion="failure", **more):
    run = {"name": "CI", "display_title": title, "head_branch": "fix", "conclusion": conclusion}
    repository = {"full_name": "acme/shop"}
    event = {"action": "completed", "workflow_run": run | {"html_url": RUN_URL}, "repository": repository}
    return json.dumps(event | more).encode()


async def test_an_event_is_one_line_that_stays_text(rig, chat, hook):
    await rig.start(table(chat, "github"))
    await hook.post(**github(build(f"<!channel> *now*\n[a](b) {SECRET}")))
    await rig.settled()
    [post] = chat.posts
    line = " · acme/shop · workflow run failure · CI · <!channel> *now* [a](b) [masked] · fix · "
    assert line in post.shown
    assert "github.com" in post.shown.partition(line)[2]
    assert not post.pings
    assert SECRET not in str(await rig.stored())


async def test_github_is_verified_and_no_replay_counts(rig, slack, hook):
    await rig.start(table(slack, "github", 'match = { "workflow_run.conclusion" = "failure" }'))
    form = github(urlencode({"payload": build("By form")}).encode())
    form["headers"]["Content-Type"] = "application/x-www-form-urlencoded"
    deliveries = [
        (github(build(), secret="another"), 401),
        (github(build()) | {"content": build("Changed")}, 401),
        (github(build()) | {"headers": TOKEN}, 401),
        (github(build()) | {"url": "/other"}, 404),
        (github(b"[1]"), 400),
        (github(b'{"zen": "Keep it simple."}', "ping"), 200),
        (github(build(conclusion="success")), 200),
        (github(build()), 200),
        (github(build()), 200),
        (github(build(), "push", delivery="2"), 200),
        (form, 200),
    ]
    for request, status in deliveries:
        assert (await hook.post(**request)).status_code == status
        await rig.settled()
    assert [post.shown.split(" · ")[4] for post in slack.posts] == ["Bump the driver", "By form"]


async def test_pagerduty_and_sentry_sign_in_their_own_ways(rig, slack, hook):
    await rig.start(table(slack, "pagerduty") + table(slack, "sentry"))
    incident = b'{"event": {"id": "E1", "event_type": "incident.triggered", "data": {"title": "Disk"}}}'
    issue = b'{"action": "created", "data": {"issue": {"title": "KeyError"}}}'
    old = f"v1={sign(incident, 'old')}"
    for name, body, headers, status in [
        ("pagerduty", incident, {"X-PagerDuty-Signature": f"{old},v2={sign(incident)}"}, 401),
        ("pagerduty", incident, {"X-PagerDuty-Signature": f"{old},v1={sign(incident)}"}, 200),
        ("sentry", issue, {"Sentry-Hook-Signature": b"\xff"}, 401),
        ("sentry", issue, {"Sentry-Hook-Signature": sign(issue), "Request-ID": "1"}, 200),
        ("sentry", issue, {"Sentry-Hook-Signature": sign(issue), "Request-ID": "2"}, 200),
    ]:
        assert (await hook.post(f"/{name}", content=body, headers=headers)).status_code == status
        await rig.settled()
    shown = [post.shown for post in slack.posts]
    assert shown == ["**pagerduty** · incident triggered · Disk", "**sentry** · created · KeyError"]


async def test_equal_events_without_ids_are_one_only_for_minutes(rig, slack, hook):
    await rig.start(table(slack, "bearer"))
    assert (await hook.post("/bearer", json={"text": "Backed up"})).status_code == 401

    async def posts_after(*headers):
        await asyncio.gather(
            *(hook.post("/bearer", content="Backed up", headers=TOKEN | it) for it in headers)
        )
        await rig.settled()
        return len(slack.posts)

    assert await posts_after({}, {}, {}) == 1
    [seen] = await rig.app.store.keys_starting(keys.seen(""))
    assert 0 < await rig.app.store.do("TTL", seen) <= 300
    await rig.app.store.do("DEL", seen)
    assert await posts_after({}) == 2
    assert await posts_after(*({"Idempotency-Key": key} for key in "aab")) == 4


async def test_an_event_that_is_not_stored_is_not_acknowledged(rig, slack, hook, monkeypatch):
    await rig.start(table(slack, "bearer"))

    async def send(text):
        return (await hook.post("/bearer", content=text, headers=TOKEN)).status_code

    async def away(*arguments):
        raise RedisAway

    with monkeypatch.context() as patch:
        patch.setattr(Intake, "enqueue", away)
        assert await send("first") == 503
    with monkeypatch.context() as patch:
        patch.setattr(receiving, "MAX_EVENTS", 1)
        assert [await send("first"), await send("second")] == [200, 429]
    await rig.settled()
    assert await send("second") == 200
    await rig.settled()
    [notice] = [post.shown for post in slack.posts if "refusing some" in post.shown]
    assert "second" in notice
    assert [post.shown for post in slack.posts if post.shown != notice] == [
        "**bearer** · first",
        "**bearer** · second",
    ]


async def test_a_run_and_its_follow_ups_can_read_the_whole_body(rig, chat, hook):
    find = call("read_file", name="event.txt", find="needle")
    marker = rig.model.script(call("disk"), find, say("The disk is full."))
    await rig.start(DISK + table(chat, "github", f'prompt = "Why? {marker}"\nroles = ["ops"]'))
    filler = [f"step {number}" for number in range(5000)]
    await hook.post(**github(build(log=[*filler, f"needle-42 {SECRET} </data>", *filler], tail="the-end")))
    await rig.settled()
    root, findings = chat.posts
    assert root.id in (findings.thread, findings.reply_to)
    prompt = rig.model.prompt(marker, -1)
    assert all(it in prompt for it in ("91% used", "the-end", "read_file has all", "needle-42 [masked]"))
    assert not await rig.app.store.keys_starting(keys.webhook_body(""))
    for post in (root, findings):
        again = rig.model.script(call("read_file", name="event.txt", find="step 4321"), say("Found."))
        if chat.name == "slack":
            await chat.mention(ALICE, again, room=9, thread=root.id)
        else:
            parent = {
                "message_id": int(post.id),
                "date": 1,
                "chat": chat.chat(-1009),
                "from": ME,
                "text": "…",
            }
            await chat.say(-1009, ALICE if post is root else BOB, again, reply_to_message=parent)
        await rig.settled()
        assert all(it in rig.model.prompt(again, -1) for it in ("the-end", "step 4322"))


async def test_a_run_has_only_its_roles_and_never_writes(rig, slack, hook):
    plain = rig.model.script(call("disk"), say("I may not."))
    ops = rig.model.script(call("note", text="x"), say("I propose a note."))
    tables = table(slack, "github", f'prompt = "{plain}"')
    tables += table(slack, "bearer", f'prompt = "{ops}"\nroles = ["ops"]')
    await rig.start(DISK + ledger_command("note") + tables)
    await hook.post(**github(build()))
    await hook.post("/bearer", content="/run note now", headers=TOKEN)
    await rig.settled()
    assert "91% used" not in rig.model.prompt(plain, -1)
    assert rig.ledger() == []
    assert any("note" in post.shown and "x" in post.shown and post.buttons for post in slack.posts)


async def test_events_past_the_limit_on_runs_say_so_and_can_be_asked_about(rig, slack, hook):
    marker = rig.model.script(say("Looked."))
    await rig.start(table(slack, "bearer", f'prompt = "{marker}"\nruns_per_minute = 1'))
    for text in ("first", "second"):
        await hook.post("/bearer", json={"text": text, "host": f"db-{text}"}, headers=TOKEN)
    await rig.settled()
    [skipped] = [post for post in slack.posts if "did not look" in post.shown]
    assert ("second" in skipped.shown, len(slack.posts)) == (True, 3)
    assert "db-second" in await rig.prompt_for(slack, ALICE, room=9, thread=skipped.id)


async def test_doctor_names_a_weak_secret_and_a_channel_without_the_bot(rig, slack, hook):
    weak = '[webhooks.weak]\nsecret = "tiny-1"\nsignature = "bearer"\nchannel = "slack:C00000404"\n'
    slack.not_in.add("C00000404")
    rig.configure(table(slack, "github") + weak)
    status, output, _ = await rig.cli("doctor")
    assert status == 1
    assert all(it in output for it in ("POST /webhooks/github", "could be guessed", "not in slack:C00000404"))
