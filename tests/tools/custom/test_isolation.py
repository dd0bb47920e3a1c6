"""A user's tool that hangs, blocks or raises something odd costs only its own step."""

import asyncio
import json
import signal
import sys
import threading
from contextlib import suppress
from types import SimpleNamespace

import pytest

from ponderbot import ToolError
from tests.faults.harness import eventually
from tests.rig import ALICE, BOB
from tests.standins.base import until
from tests.standins.model import Step, call, say
from tests.standins.tool_context import Context, use
from tools.custom import interrupter, isolation, loop
from tools.custom.imports import importing_anew
from tools.custom.isolation import CustomTools

HEADER = "import asyncio\nfrom ponderbot import *\nfrom switches import entered, go_on\n"
SETTINGS = '[tools]\nenabled = ["python"]\ncustom = ["mine.py"]\n'
BLOCKS = """
lock = asyncio.Lock()
written = []

@tool(seconds=1.5)
async def block():
    async with lock:
        entered.set()
        go_on.wait(30)

@tool(seconds=20)
async def locked():
    async with lock:
        return "free"

@tool(effect="write", seconds=1.5)
async def write():
    written.append(1)

@tool
def plain():
    return len(written)
"""


@pytest.fixture(autouse=True)
async def switches(monkeypatch):
    """The tools import these, to say that they have begun and to block until the test lets them go."""
    module = SimpleNamespace(entered=threading.Event(), go_on=threading.Event(), __spec__=None)
    monkeypatch.setitem(sys.modules, "switches", module)
    monkeypatch.setattr("tools.core.stalls.LOOK_SECONDS", 0.02)
    monkeypatch.setattr(loop, "_current", None)
    yield module
    module.go_on.set()
    if loop._current:
        loop._current.abandon()


async def load(folder, source):
    (folder / "mine.py").write_text(HEADER + source)
    found = await CustomTools(["mine.py"], folder).load()
    return SimpleNamespace(**{tool.name: tool for tool in found["mine.py"]})


async def give_up_on(tool, switches):
    """Call a tool that blocks, and leave it as the gate does when its time is up."""
    calling = asyncio.create_task(use(tool))
    await until(switches.entered.is_set, "the call to begin")
    calling.cancel()
    await asyncio.wait([calling])


async def steps_of(rig, chat, *calls):
    reply = await rig.talk(chat, ALICE, rig.model.script(*calls, say("Finished.")))
    assert "Finished." in reply.shown
    return [(step.outcome, step.result) for step in (await rig.recent_journals(1))[0].steps]


async def test_each_odd_exception_is_one_failed_step(rig, slack):
    (rig.folder / "mine.py").write_text(
        HEADER
        + """
from typing import Annotated
from pydantic import AfterValidator

class Mute(Exception):
    def __str__(self):
        raise ValueError

@tool(outside=False)
def plain(error: str):
    raise eval(error)

@tool(outside=False)
async def waits(error: str):
    raise eval(error)

@tool(effect="write", approval="none", outside=False)
async def writes(error: str):
    raise eval(error)

@tool(outside=False)
async def exits_in_a_task():
    async def leave():
        raise SystemExit(3)
    await asyncio.create_task(leave())

@tool
def checked(number: Annotated[int, AfterValidator(lambda number: 1 // number)]): ...
"""
    )
    await rig.start(SETTINGS)
    texts = {
        "asyncio.CancelledError()": "CancelledError",
        "KeyboardInterrupt()": "KeyboardInterrupt",
        "GeneratorExit()": "GeneratorExit",
        "BaseException('odd')": "BaseException: odd",
        "TimeoutError('the depot is slow')": "TimeoutError: the depot is slow",
        "Mute()": "Mute: (its text cannot be read)",
    }
    calls = [(name, {"error": error}) for name in ("plain", "waits") for error in texts]
    calls += [("plain", {"error": "StopIteration()"}), ("exits_in_a_task", {})]
    calls += [("writes", {"error": "asyncio.CancelledError()"}), ("checked", {"number": 0})]
    *failed, refused = await steps_of(rig, slack, Step(calls=calls))
    expected = [*texts.values(), *texts.values(), "StopIteration", "SystemExit: 3", "CancelledError"]
    assert failed == [("failed", text) for text in expected]
    assert refused[0] == "refused"
    assert "ZeroDivisionError" in refused[1]


async def test_hung_calls_hold_up_no_other_tool(rig, slack):
    source = """
@tool(seconds=0.2)
def hang(number: int):
    go_on.wait(30)

@tool(seconds=2)
async def hang_in_a_thread(number: int):
    await asyncio.to_thread(go_on.wait, 30)

@tool(seconds=20)
async def quick():
    return await asyncio.to_thread(str, 7)
"""
    (rig.folder / "mine.py").write_text(HEADER + source)
    await rig.start(SETTINGS)
    hung = [Step(calls=[(name, {"number": n}) for n in range(32)]) for name in ("hang", "hang_in_a_thread")]
    steps = await steps_of(rig, slack, *hung, call("quick"), call("python", code="6 * 7"))
    assert all("did not end within its time limit" in text for _, text in steps[:64])
    assert steps[64:] == [("done", "7"), ("done", "42")]


@pytest.mark.parametrize("start", ["def", "async def"])
async def test_a_tool_with_too_many_hung_calls_is_refused_until_they_end(
    tmp_path, switches, monkeypatch, start
):
    async def is_taken():
        with suppress(ToolError):
            return await use(tools.hang)

    monkeypatch.setattr(loop, "CLEANUP_SECONDS", 0)
    monkeypatch.setattr(isolation, "MAX_HUNG_CALLS", 1)
    tools = await load(tmp_path, f"@tool\n{start} hang():\n    entered.set()\n    return go_on.wait(30)")
    await give_up_on(tools.hang, switches)
    with pytest.raises(ToolError, match="earlier calls of it still hang"):
        await use(tools.hang)
    switches.go_on.set()
    assert await eventually(is_taken) == "true"


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux has a CPU clock for another thread.")
@pytest.mark.parametrize(
    ("start", "waiting", "end"),
    [
        ("@tool\ndef", "pass", "interrupted"),
        ("@tool(seconds=1.5)\nasync def", "pass", "interrupted"),
        ("@tool\ndef", "go_on.wait()", "finished"),
        ("@tool(effect='write')\ndef", "pass", "finished"),
    ],
)
async def test_a_read_that_goes_on_computing_is_interrupted(
    tmp_path, switches, monkeypatch, start, waiting, end
):
    monkeypatch.setattr(interrupter, "SPARE_CPU_SECONDS", 0.02)
    monkeypatch.setattr(interrupter, "LOOK_SECONDS", 0.02)
    monkeypatch.setattr(loop, "CLEANUP_SECONDS", 0)
    monkeypatch.setattr(loop, "STUCK_SECONDS", 0.3)
    switches.ends = []
    source = f"""
from switches import ends

@tool
async def other():
    ends.clear

{start} spin():
    try:
        entered.set()
        while not go_on.is_set():
            {waiting}
        ends.append("finished")
    except BaseException:
        ends.append("interrupted")
"""
    tools = await load(tmp_path, source)
    await give_up_on(tools.spin, switches)
    assert await use(tools.other) == "null"
    if end == "finished":
        await asyncio.sleep(0.3)
        switches.go_on.set()
    assert await until(lambda: switches.ends, "the end of the function") == [end]


async def test_a_blocking_coroutine_holds_up_no_run_and_is_named(rig, slack, switches, caplog, monkeypatch):
    monkeypatch.setattr("tools.core.stalls.STALL_SECONDS", 0.3)
    source = "@tool\nasync def fetch():\n    entered.set()\n    go_on.wait(30)\n    return 'fetched'"
    (rig.folder / "mine.py").write_text(HEADER + source)
    monkeypatch.setattr("tools.core.stalls.QUIET_SECONDS", 0)
    await rig.start(SETTINGS)
    await slack.dm(ALICE, "/run fetch")
    await until(switches.entered.is_set, "the call to begin")
    await slack.dm(BOB, rig.model.script(say("Meanwhile.")))
    await slack.post_showing("Meanwhile.")
    await until(lambda: "by the tool fetch" in caplog.text, "the report")
    assert "mine.py:7 in fetch" in caplog.text
    assert not slack.showing("fetched")
    switches.go_on.set()
    await slack.post_showing("fetched")


async def test_a_blocking_coroutine_holds_up_no_other_call_begun_before_or_after_it(tmp_path, switches):
    source = """
lock = asyncio.Lock()

@tool
async def fetch(blocks: bool):
    await asyncio.sleep(0)
    if blocks:
        entered.set()
        go_on.wait()
    return "fetched"

@tool
async def locked():
    async with lock:
        while not entered.is_set():
            await asyncio.sleep(0.01)
        return "free"
"""
    tools = await load(tmp_path, source)
    earlier = asyncio.gather(use(tools.locked), use(tools.locked))
    blocked = asyncio.create_task(use(tools.fetch, blocks=True))
    async with asyncio.timeout(30):
        assert await earlier == ["free", "free"]
        assert (await use(tools.fetch, blocks=False), await use(tools.locked)) == ("fetched", "free")
    assert not blocked.done()
    switches.go_on.set()
    assert await blocked == "fetched"


async def test_clients_locks_and_the_context_work_between_calls_and_files(rig, slack):
    (rig.folder / "kept.py").write_text(
        "import aiohttp, asyncio, sqlite3\n"
        "session, lock, database = aiohttp.ClientSession(), asyncio.Lock(), sqlite3.connect(':memory:')\n"
    )
    source = f"""
from kept import *

@tool
async def NAME(number: int, context: ToolContext):
    async with lock, session.get("{rig.model.url}/v1/models") as page:
        await page.read()
        context.cite("A page", "https://example.com/a")
        files = dict(await context.attachments())
        said = await context.complete("Hello")
        return [database.execute("select 7").fetchone()[0], context.asker, files, said]

@tool
async def close_NAME():
    await session.close()
"""
    for name in ("first", "second"):
        (rig.folder / f"{name}.py").write_text(HEADER + source.replace("NAME", name))
    await rig.start('[tools]\ncustom = ["first.py", "second.py"]\n')
    both = [Step(calls=[("first", {"number": n}), ("second", {"number": n})]) for n in (1, 2)]
    *steps, _ = await steps_of(rig, slack, *both, call("close_first"))
    assert [(outcome, json.loads(text)) for outcome, text in steps] == [
        ("done", [7, "slack:U00000011", {}, "OK"])
    ] * 4
    assert [source.url for source in (await rig.recent_journals(1))[0].sources] == ["https://example.com/a"]


async def test_a_cancelled_coroutine_cleans_up_before_the_call_returns(tmp_path, switches):
    source = """
@tool
async def wait():
    try:
        entered.set()
        await asyncio.sleep(30)
    finally:
        await asyncio.sleep(0.05)
        go_on.set()
"""
    await give_up_on((await load(tmp_path, source)).wait, switches)
    assert switches.go_on.is_set()


async def test_a_coroutine_behind_a_plain_decorator_runs_on_the_tools_loop(tmp_path):
    source = """
home = asyncio.get_running_loop()

async def check(context):
    return [asyncio.get_running_loop() is home, await context.complete("Hello")]

@tool
def wrapped(context: ToolContext):
    return check(context)
"""
    assert await use((await load(tmp_path, source)).wrapped, Context(completion="Hi")) == '[true,"Hi"]'


async def test_a_blocked_shared_loop_holds_up_no_tool_that_shares_nothing(tmp_path, switches, monkeypatch):
    monkeypatch.setattr(loop, "CLEANUP_SECONDS", 0)
    monkeypatch.setattr(loop, "STUCK_SECONDS", 600)
    tools = await load(tmp_path, BLOCKS + "@tool(seconds=20)\nasync def seven():\n    return 7")
    await give_up_on(tools.block, switches)
    assert await use(tools.seven) == "7"


async def test_a_call_that_waited_in_vain_for_the_loop_never_runs(tmp_path, switches, monkeypatch):
    monkeypatch.setattr(loop, "CLEANUP_SECONDS", 0)
    tools = await load(tmp_path, BLOCKS)
    await give_up_on(tools.block, switches)
    with pytest.raises(ToolError, match="write was not started, because a call is blocking"):
        await use(tools.write)
    assert await use(tools.plain) == "0"
    switches.go_on.set()
    assert (await use(tools.locked), await use(tools.plain)) == ("free", "0")


async def test_a_stuck_loop_is_replaced_and_a_changed_write_is_refused(tmp_path, switches, monkeypatch):
    monkeypatch.setattr(loop, "CLEANUP_SECONDS", 0)
    tools = await load(tmp_path, BLOCKS)
    await use(tools.write)
    await give_up_on(tools.block, switches)
    (tmp_path / "mine.py").write_text(HEADER + BLOCKS.replace("append(1)", "append(2)"))
    monkeypatch.setattr(loop, "STUCK_SECONDS", 0.5)
    assert await asyncio.gather(use(tools.locked), use(tools.locked)) == ["free", "free"]
    assert await use(tools.plain) == "0"
    with pytest.raises(ToolError, match="write has changed in its file"):
        await use(tools.write)


async def test_a_reload_keeps_the_loop_for_the_sake_of_installed_modules(tmp_path):
    source = "kept = []\n@tool\nasync def where():\n    return id(asyncio.get_running_loop()) + len(kept)"
    earlier = await load(tmp_path, source)
    with importing_anew():
        later = await load(tmp_path, source)
    assert await use(earlier.where) == await use(later.where) != str(id(asyncio.get_running_loop()))


async def test_a_module_may_set_a_signal_handler_but_not_take_one_of_ours(tmp_path):
    source = """
from signal import SIG_DFL, SIG_IGN, SIGTERM, SIGUSR1, signal

heard = []
signal(SIGUSR1, lambda *_: heard.append(1))
signal(SIGTERM, SIG_IGN)

@tool
def count():
    return len(heard)

@tool
async def late():
    signal(SIGUSR1, SIG_DFL)
"""
    plain, earlier, ours = signal.signal, signal.getsignal(signal.SIGUSR1), signal.getsignal(signal.SIGTERM)
    try:
        tools = await load(tmp_path, source)
        assert callable(signal.getsignal(signal.SIGUSR1))
        signal.raise_signal(signal.SIGUSR1)
        assert (await use(tools.count), signal.getsignal(signal.SIGTERM), signal.signal) == ("1", ours, plain)
        with pytest.raises(ValueError, match="main thread"):
            await use(tools.late)
    finally:
        plain(signal.SIGUSR1, earlier)


async def test_a_module_may_import_openai(tmp_path):
    tools = await load(tmp_path, "import openai\n@tool\ndef name():\n    return openai.OpenAI.__name__")
    assert await use(tools.name) == "OpenAI"
