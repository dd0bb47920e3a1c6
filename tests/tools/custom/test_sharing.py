"""Only a function that can reach nothing of one loop or thread may run on a loop of its own."""

import sys
from types import ModuleType

import pytest

from tools.custom.sharing import shares_nothing

HEADER = "import asyncio, functools, logging, sqlite3, time, aiohttp, kept\n"
WRAP = """
def limited(function):
    turn = asyncio.Semaphore(1)
    @functools.wraps(function)
    async def wrapper():
        async with turn:
            return await function()
    return wrapper
@limited"""


@pytest.fixture
def judge(monkeypatch):
    kept = ModuleType("kept")
    exec("import asyncio\nURL, lock = 'u', asyncio.Lock()\ndef get(): return lock", vars(kept))
    monkeypatch.setitem(sys.modules, "kept", kept)

    def judge(before, body):
        exec(f"{HEADER}{before}\nasync def use():\n    {body}", scope := {"__name__": "mine"})
        return shares_nothing(scope["use"])

    return judge


@pytest.mark.parametrize(
    ("before", "body"),
    [
        ("", "time.sleep(1); await asyncio.sleep(1)"),
        ("from time import sleep", "print([sleep(n) for n in range(3)])"),
        ("", "import urllib.request; urllib.request.urlopen(kept.URL)"),
        ("", "async with aiohttp.ClientSession() as session: await session.get('u')"),
        ("HEADERS = {'a': ['b']}; log = logging.getLogger()", "log.info(HEADERS)"),
        ("def helper(n=None): return helper(time.time())", "helper()"),
        ("lock = asyncio.Lock()", "return 7"),
    ],
)
def test_what_shares_nothing(judge, before, body):
    assert judge(before, body)


@pytest.mark.parametrize(
    ("before", "body"),
    [
        ("lock = asyncio.Lock()", "async with lock: pass"),
        ("lock = asyncio.Lock()", "return [lock for _ in 'ab']"),
        ("database = sqlite3.connect(':memory:'); database.close()", "database.execute('')"),
        ("client = None", "await client.get()"),
        ("", "await made_later.get()"),
        ("count = 0", "global count; count += 1"),
        ("CLIENTS = {}", "CLIENTS.setdefault(1, aiohttp.ClientSession())"),
        ("STATE = {'client': None}", "STATE['client'] = aiohttp.ClientSession()"),
        ("STATE = {'client': False}", "STATE['client'] = aiohttp.ClientSession()"),
        ("TOKEN = {'until': 0}", "TOKEN.update(until=time.time())"),
        ("", "from .http import session"),
        ("state = {'calls': 0}", "state['calls'] += 1"),
        ("@functools.cache\ndef client(): return aiohttp.ClientSession()", "client()"),
        ("def client(made=[]): return made", "client()"),
        ("def client(): client.made = aiohttp.ClientSession()", "client()"),
        ("class Pool: clients = []", "Pool.clients"),
        ("put = [].append", "put(1)"),
        (WRAP, "pass"),
        ("", "kept.lock"),
        ("", "kept.get()"),
        ("", "print(kept)"),
        ("", "import kept as late; late.URL"),
        ("", "globals()['client']"),
        ("", "asyncio.create_task(asyncio.sleep(9))"),
    ],
)
def test_what_may_share_something(judge, before, body):
    assert not judge(before, body)
