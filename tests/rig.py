"""A whole deployment for a test: the product, a real Redis, and stand-ins for the platforms and the model.

`start` runs the product in the test's own process; `spawn` and `cli` run the real command.
"""

import asyncio
import contextlib
import json
import os
import signal
import sys
from pathlib import Path

from redis.asyncio import Redis

from adapters.cli.deployment import deployed
from adapters.platforms import load_settings
from bot.store import keys
from tests.standins.base import until
from tests.standins.model import Model, say
from tests.standins.redis_server import RedisServer
from tests.standins.slack import Slack
from tests.standins.telegram import Telegram

ALICE, BOB, CAROL, STRANGER = 11, 12, 13, 99  # the first two hold the role ops
PONDER = str(Path(sys.executable).with_name("ponder"))
KEY = "sk-stand-in-0123456789abcdef"

# Tables that a test gets unless it writes its own. None of these tools goes online.
DEFAULTS = {
    "[access]": 'allow = ["slack:*", "telegram:11", "telegram:12", "telegram:13"]',
    "[roles]": 'ops = ["slack:U00000011", "slack:U00000012", "telegram:11", "telegram:12", "terminal:ada"]',
    "[limits]": "runs_per_user_per_minute = 100000",
    "[tools]": 'enabled = ["calculator", "python", "remember", "revise_fact", "read_file"]',
}
LEDGER = """
echo "$1 $3" >> ledger.txt
if [ "$2" = held ]; then until [ -e released ]; do sleep 0.02; done; else sleep "$2"; fi
echo "wrote $3"
"""


def ledger_command(name, *, approval="none", seconds=0, more=""):
    """A declared write that adds `NAME TEXT` to the ledger. With "held" seconds it awaits `Rig.release`."""
    return f"""
[commands.{name}]
description = "Write to the ledger"
run = ["sh", "ledger.sh", "{name}", "{seconds}", "{{text}}"]
params.text = {{ pattern = ".+" }}
approval = "{approval}"
{more}
"""


class Rig:
    def __init__(self, folder):
        self.folder = folder
        self.slack, self.telegram, self.model = Slack(), Telegram(), Model()
        self.server = RedisServer(folder)
        self.processes = []
        self.running = None

    async def __aenter__(self):
        for stand_in in (self.slack, self.telegram, self.model):
            await stand_in.start()
        self.server.start()
        self.redis = Redis.from_url(self.server.url, decode_responses=True)
        self.env = {
            **{name: os.environ[name] for name in ("PATH", "HOME", "LANG") if name in os.environ},
            **self.slack.env,
            **self.telegram.env,
            "OPENAI_BASE_URL": f"{self.model.url}/v1",
            "OPENAI_API_KEY": KEY,
            "PONDER_MODEL": "scripted",
            "PONDER_PROTOCOL": "native",
            "PONDER_DATA_DIR": str(self.folder / "data"),
            "REDIS_URL": self.server.url,
        }
        (self.folder / "ledger.sh").write_text(LEDGER)
        self.configure()
        return self

    async def __aexit__(self, *failure):
        self.release()
        await self.stop()
        for process in self.processes:
            await self.kill(process)
        await self.redis.aclose()
        self.server.kill()
        for stand_in in (self.slack, self.telegram, self.model):
            await stand_in.stop()

    def configure(self, toml=""):
        defaults = "".join(f"{table}\n{keys}\n" for table, keys in DEFAULTS.items() if table not in toml)
        (self.folder / "ponder.toml").write_text(defaults + toml)

    def only(self, chat):
        """Leave the other platform out."""
        other = self.telegram if chat is self.slack else self.slack
        self.env = {name: value for name, value in self.env.items() if name not in other.env}

    async def connected(self, seconds=60):
        chats = [chat for chat in (self.slack, self.telegram) if chat.env.keys() & self.env.keys()]
        await until(lambda: all(chat.connected for chat in chats), "the listeners", seconds)

    # In this process

    async def start(self, toml=None):
        """Or restart, with other settings."""
        await self.stop()
        if toml is not None:
            self.configure(toml)
        self.slack.connected = self.telegram.connected = False
        started, self.stopping = asyncio.get_running_loop().create_future(), asyncio.Event()

        async def run():  # docket must be entered and left in one task, and a fixture's teardown is another
            async with deployed(self.read(), listen=True, work=True, read=self.read) as process:
                self.process = process
                started.set_result(process.app)
                await self.stopping.wait()

        running = asyncio.create_task(run())
        await asyncio.wait([started, running], return_when=asyncio.FIRST_COMPLETED)
        self.app = running.result() if running.done() else started.result()
        self.running = running
        await self.connected()

    def read(self):
        return load_settings(self.folder, self.env)

    async def reload(self, toml=None):
        if toml is not None:
            self.configure(toml)
        result = await self.process.reloader.reload("terminal:ada")
        self.app = self.process.app
        return result

    async def stop(self):
        if running := self.running:
            self.running = None
            self.stopping.set()
            await running

    async def recent_journals(self, limit):
        """Return the journals of the latest questions and typed tools, the newest first."""
        runs = dict.fromkeys(await self.app.store.do("LRANGE", keys.RECENT_RUNS, 0, -1))
        return (await self.app.journals.read_all(runs))[:limit]

    async def job(self, name, *arguments):
        """Run a feature's job now."""
        await next(it.queue_tasks[name] for it in self.app.features.all if name in it.queue_tasks)(*arguments)

    # As a command

    async def spawn(self, *arguments):
        with (self.folder / "log.txt").open("ab") as log:
            process = await asyncio.create_subprocess_exec(
                PONDER,
                *arguments,
                cwd=self.folder,
                env=self.env,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        self.processes.append(process)
        return process

    async def kill(self, process):
        if process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        await process.wait()

    async def cli(self, *arguments, typed=""):
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            PONDER,
            *arguments,
            cwd=self.folder,
            env=self.env,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            start_new_session=True,
        )
        self.processes.append(process)
        out, err = await process.communicate(typed.encode())
        return process.returncode, out.decode(), err.decode()

    # What people do and see

    async def settled(self, seconds=60):
        """Until all that was sent is done. The rate windows are then emptied, as if time had passed."""
        async with asyncio.timeout(seconds):
            while (
                self.slack.sending
                or self.telegram.updates
                or await self.redis.exists("ponder:queue:main:tickets")
                or await self.redis.keys("ponder:live:edit:*")
            ):
                await asyncio.sleep(0.01)
        if windows := await self.redis.keys("ponder:live:pace:*"):
            await self.redis.delete(*windows)

    async def talk(self, chat, person, text, **where):
        """Say something, in a DM unless a room or thread is given. Returns the last reply."""
        before = len(chat.posts)
        await (chat.mention if where else chat.dm)(person, text, **where)
        await self.settled()
        return chat.posts[-1] if len(chat.posts) > before else None

    async def press(self, chat, person, post, label):
        """Returns what the person alone was told."""
        notices, posts = len(chat.notices), len(chat.posts)
        await chat.press(person, post, chat.button(post, label) if isinstance(label, str) else label)
        await self.settled()
        private = [post.shown for post in chat.posts[posts:] if post.only_for == chat.user(person)]
        return " ".join([*chat.notices[notices:], *private])

    async def prompt_for(self, chat, person, text="", **where):
        marker = self.model.script(say("Fine."))
        await self.talk(chat, person, f"{text} {marker}".strip(), **where)
        return self.model.prompt(marker)

    def ledger(self):
        path = self.folder / "ledger.txt"
        return path.read_text().splitlines() if path.exists() else []

    def release(self):
        """Let the held writes end."""
        (self.folder / "released").touch()

    def queued(self, count):
        """Return a condition: this many runs are running or waiting."""

        async def condition():
            return await self.redis.zcard("ponder:queue:main:arrivals") >= count

        return condition

    def log(self):
        return (self.folder / "log.txt").read_text(errors="replace")

    async def audit(self):
        return [json.loads(line) for line in await self.redis.lrange("ponder:audit:entries", 0, -1)]

    async def stored(self):
        """Every key with its content, as text."""
        reads = {"string": ["GET"], "list": ["LRANGE", 0, -1], "hash": ["HGETALL"], "set": ["SMEMBERS"]}
        reads |= {"zset": ["ZRANGE", 0, -1], "stream": ["XLEN"], "none": ["EXISTS"]}
        found = {}
        for key in await self.redis.keys():
            if ":jobs:" not in key:  # docket's, which hold pickled ids
                command, *range_ = reads[await self.redis.type(key)]
                try:
                    found[key] = str(await self.redis.execute_command(command, key, *range_))
                except UnicodeDecodeError:  # A file's chunks are compressed.
                    found[key] = str(
                        await self.redis.execute_command(command, key, *range_, NEVER_DECODE=True)
                    )
        return found
