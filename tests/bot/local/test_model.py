"""`--local` on a real llama.cpp, with a tiny model whose words mean nothing."""

import asyncio
import os
import sys
from contextlib import asynccontextmanager

import httpx
import psutil
import pytest

from bot.agent.agent import open_agent
from bot.llm.errors import ModelError
from bot.llm.wire import Request
from bot.local import saved_prompts
from bot.local.model import local_model
from bot.settings.agent import AgentSettings
from bot.settings.model import ModelSettings
from tests.rig import PONDER
from tests.standins.base import until
from tests.standins.run import ProfileCache
from tools.core.config import SettingsError

READING = "Reading the instructions (once)"
RULES = "Be brief. " * 40
SECRET = "my salary is 81000"


def messages(rules, question):
    return [{"role": "system", "content": rules}, {"role": "user", "content": question}]


@asynccontextmanager
async def started(shown, **settings):
    """Yields a function that asks a question, and returns how many tokens the server had to read for it."""
    shown.stages.clear()
    async with local_model(ModelSettings(**settings), None, shown) as (local, prompts):

        async def ask(rules=RULES, *, has_start=True):
            key = {"Authorization": f"Bearer {local.api_key.get_secret_value()}"}
            body = {"messages": messages(rules, SECRET), "max_tokens": 1, "grammar": "root ::= [a-z]"}
            start = Request(messages(rules, "")) if has_start else None
            async with prompts.holding(start), httpx.AsyncClient(headers=key) as http:
                reply = await http.post(f"{local.base_url}/chat/completions", json=body)
            return reply.json()["timings"]["prompt_n"]

        yield ask


def saved(folder):
    return sorted((folder / "prompts").iterdir())


def servers(parent=None):
    children = psutil.Process(parent).children(recursive=True)
    return [it for it in children if it.status() != "zombie" and "bot.local.llama_child" in it.cmdline()]


async def test_the_server_is_private_reports_its_window_and_is_stopped(installed, shown):
    settings = ModelSettings(api_key="sk-1", fallbacks=["hosted"], context_tokens=2048, temperature=0.5)
    async with local_model(settings, None, shown) as (local, prompts), httpx.AsyncClient() as http:
        assert (local.fallbacks, local.temperature, local.protocol) == ((), 0.5, "auto")
        assert local.api_key.get_secret_value() != "sk-1"
        [server] = servers()
        assert {it.laddr.ip for it in server.net_connections()} == {"127.0.0.1"}
        assert local.api_key.get_secret_value() not in str([server.cmdline(), server.environ()])
        url = local.base_url.removesuffix("/v1")
        for method, path in ("POST", "/v1/chat/completions"), ("GET", "/slots"), ("POST", "/slots/0"):
            assert (await http.request(method, url + path)).status_code == 401
        async with open_agent(local, AgentSettings(), ProfileCache(), prompts) as agent:
            assert await agent.context_tokens() == 2048
            assert await agent._clients[0].protocol() == "guided"
    assert not server.is_running()


async def test_the_start_is_read_once_and_no_question_is_saved(installed, shown, monkeypatch):
    async with started(shown) as ask:
        assert await ask() < 80
        assert shown.stages[READING][-1] == 1
        assert await ask("Summarise. " * 40, has_start=False) > 400
        assert await ask() < 80
        await ask(RULES + "Be kind.")  # The slot holds a question when this start is read.
    assert (installed / "prompts").stat().st_mode & 0o077 == 0
    as_tokens = b"".join(byte.to_bytes(4, "little") for byte in b"Be brief."), SECRET.encode("utf-32-le")
    assert [[it in path.read_bytes() for it in as_tokens] for path in saved(installed)] == [[True, False]] * 2

    async with started(shown) as ask:
        assert await ask() < 80
        assert READING not in shown.stages
        monkeypatch.setattr(saved_prompts, "MAX_BYTES", 2.5 * saved(installed)[0].stat().st_size)
        await ask(RULES + "Be calm.")
        assert len(saved(installed)) == 2
        shown.stages.clear()
        await ask()  # It was used later than the one that had to go.
        assert READING not in shown.stages


async def test_a_start_is_prepared_only_if_it_has_not_been_saved(installed, shown):
    start = Request(messages(RULES, ""))
    async with local_model(ModelSettings(), None, shown) as (_, prompts):
        await prompts.prepare(start, start)
    [kept] = saved(installed)
    last_used = kept.stat().st_mtime_ns
    async with local_model(ModelSettings(), None, shown) as (_, prompts):
        await prompts.prepare(start, start)
    assert [path.stat().st_mtime_ns for path in saved(installed)] == [last_used]


async def test_a_changed_start_is_read_from_the_saved_one_with_the_same_examples(installed, shown):
    async with local_model(ModelSettings(), None, shown) as (_, prompts):
        for example, tools in (("First. ", "a"), ("Next. ", "a"), ("First. ", "a and b")):
            shown.stages.clear()
            start = [*messages("Be brief.", example * 100), {"role": "assistant", "content": "Yes."}]
            async with prompts.holding(Request([*start, {"role": "user", "content": tools}])):
                pass
    assert shown.stages[READING][0] > 0.8


async def test_the_date_is_read_once_a_day_and_takes_the_place_of_the_day_before(installed, shown):
    def start(day):
        return [*messages(RULES, "Example"), {"role": "user", "content": f"{day}. " * 30}]

    async def tokens_read(day):
        shown.stages.clear()
        async with local_model(ModelSettings(), None, shown) as (local, prompts), httpx.AsyncClient() as http:
            async with prompts.holding(Request(start("No day"))):
                pass
            key = {"Authorization": f"Bearer {local.api_key.get_secret_value()}"}
            body = {"messages": start(day), "max_tokens": 1, "grammar": "root ::= [a-z]"}
            async with prompts.holding(Request(start("No day")), Request(start(day))):
                reply = await http.post(f"{local.base_url}/chat/completions", json=body, headers=key)
        return reply.json()["timings"]["prompt_n"]

    assert await tokens_read("Monday") < 10
    [monday] = saved(installed)
    written = monday.stat().st_ino
    assert await tokens_read("Monday") < 10
    assert [path.stat().st_ino for path in saved(installed)] == [written]
    assert await tokens_read("Tuesday") < 10
    [tuesday] = saved(installed)
    assert (tuesday != monday, READING in shown.stages) == (True, False)


async def test_a_start_that_is_damaged_or_of_other_weights_is_read_again(installed, shown):
    async def reads():
        async with started(shown) as ask:
            assert await ask() < 80
        return READING in shown.stages

    assert await reads()
    os.truncate(saved(installed)[0], 50_000)
    assert await reads()
    next(installed.glob("*.gguf")).touch()
    assert await reads()


async def test_a_server_that_died_is_reported(installed, shown):
    async with local_model(ModelSettings(), None, shown) as (_, prompts):
        [server] = servers()
        server.kill()
        await until(lambda: not server.is_running(), "the server to end")
        await asyncio.sleep(0.05)
        with pytest.raises(ModelError, match=r"has stopped \(it was killed"):
            async with prompts.holding(None):
                pass


async def test_damaged_weights_are_named(installed, shown):
    os.truncate(weights := next(installed.glob("*.gguf")), 100_000)
    with pytest.raises(SettingsError, match=f"If {weights} is damaged"):
        async with started(shown):
            pass


async def test_a_mistake_that_is_found_while_the_model_loads_ends_both(installed, tmp_path):
    (tmp_path / "ponder.toml").write_text('[tools]\ncustom = ["broken.py"]')
    (tmp_path / "broken.py").write_text("import no_such_module")
    os.truncate(next(installed.glob("*.gguf")), 100_000)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
    ask = await asyncio.create_subprocess_exec(PONDER, "ask", "--local", "Hi", cwd=tmp_path, **pipes)
    _, err = await ask.communicate()
    loading, mistake = err.decode().splitlines()
    assert (ask.returncode, loading) == (2, "Loading SmolLM3-3B…")
    assert "no_such_module" in mistake


async def test_chat_reads_before_the_question_and_ask_reads_nothing_again(installed, tmp_path):
    (tmp_path / "ponder.toml").write_text(
        '[tools]\nenabled = ["calculator", "read_file"]\n'
        "[model]\nreply_tokens = 1\nextra_body = { logit_bias = [[97, 100]] }\n[agent]\nmax_corrections = 0"
    )
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
    one_core = [] if sys.platform != "linux" else ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    options = {"cwd": tmp_path, "env": os.environ | {"PONDER_DATA_DIR": str(tmp_path / "data")}, **pipes}
    chat = await asyncio.create_subprocess_exec(*one_core, PONDER, "chat", "--local", **options)
    try:
        await until(
            lambda: chat.returncode or len([*installed.glob("prompts/*.bin")]) == 3, "each stage's start", 60
        )
        starts = saved(installed)
        [server] = servers(chat.pid)
    finally:
        chat.kill()
        await chat.communicate()
    await until(lambda: not server.is_running() or server.status() == "zombie", "the server to end with it")

    ask = await asyncio.create_subprocess_exec(*one_core, PONDER, "ask", "--local", "--json", "Hi", **options)
    out, err = await ask.communicate()
    assert err.decode().splitlines()[0] == "Loading SmolLM3-3B…"
    assert READING not in err.decode()
    assert b'"input_tokens": 0' not in out
    assert starts == saved(installed)  # They had the date and the situation already.

    for start in saved(installed):
        start.unlink()
    ask = await asyncio.create_subprocess_exec(*one_core, PONDER, "ask", "--local", "Hi", **options)
    await ask.communicate()
    assert len(saved(installed)) == 3  # This run never gets to an answer, so it read them before it began.
