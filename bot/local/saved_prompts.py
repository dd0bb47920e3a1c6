"""Keeps what llama.cpp has read of a prompt's fixed start on disk, so that no later command reads it again.

The server has one slot. It reuses as much of the slot as agrees with a request, token by token.
A file's name has five parts, so that the nearest file can be found by a prefix: the server's identity, the
prompt's first two messages, its fixed start, that start with the date and the situation, and a checksum.
"""

import asyncio
import hashlib
import json
import logging
import os
import zlib
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import asynccontextmanager
from pathlib import Path
from uuid import uuid4

import httpx

from bot.llm.errors import ModelError
from bot.llm.wire import Request
from bot.local.llama_server import LlamaServer
from bot.local.progress import SetupProgress
from ponderbot.types import Json

log = logging.getLogger(__name__)
MAX_BYTES = 1_000_000_000


class SavedPrompts:
    """The PromptCache of a server that Ponder started."""

    def __init__(self, server: LlamaServer, http: httpx.AsyncClient, progress: SetupProgress) -> None:
        self._server, self._http, self._progress = server, http, progress
        self._folder, self._prefix = server.saved_prompts, server.identity[:16]
        self._lock = asyncio.Lock()
        self._in_slot = ""  # This is the name of the start that the slot holds.

    async def prepare(self, start: Request, dated: Request) -> None:
        if not any(self._folder.glob(f"{self._fixed_name(start)}-*.bin")):
            async with self.holding(start, dated):
                pass

    @asynccontextmanager
    async def holding(self, start: Request | None, dated: Request | None = None) -> AsyncIterator[None]:
        async with self._lock:
            self._check_running()
            if start:
                try:
                    await self._load(start, dated)
                except (httpx.HTTPError, OSError) as error:  # The request itself can still do the reading.
                    log.warning("The start of the prompt could not be kept: %s", type(error).__name__)
            else:
                self._in_slot = ""
            try:
                yield
            except ModelError:
                self._check_running()
                raise

    def _check_running(self) -> None:
        if self._server.child.process.returncode is not None:
            cause = self._server.child.cause_of_end()
            raise ModelError(f"The local model has stopped ({cause}): run the command again.")

    def _fixed_name(self, start: Request) -> str:
        return f"{self._prefix}-{_digest(start.messages[:2])}-{_digest(_body(start))}"

    async def _load(self, start: Request, dated: Request | None) -> None:
        fixed = self._fixed_name(start)
        family = fixed.rpartition("-")[0]
        name = f"{fixed}-{_digest(_body(dated or start))}"
        if await self._restore(name if dated else fixed):
            return
        if await self._restore(fixed):  # Only a few words differ, so nobody needs to see progress.
            count = await self._read(dated or start, lambda share: None)
        else:
            await self._restore(family)  # It has the same examples, which are most of the tokens.
            with self._progress.stage("Reading the instructions (once)") as advance:
                count = await self._read(dated or start, advance)
        self._in_slot = name
        await self._save(name, count, replaces=[*self._folder.glob(f"{fixed}-*")])

    async def _restore(self, prefix: str) -> bool:
        """Have the slot hold the latest start whose name begins so, and return whether there is one."""
        if self._in_slot.startswith(prefix):
            return True
        if path := await asyncio.to_thread(_find_intact, self._folder, prefix):
            self._in_slot = ""
            if (await self._http.post("/slots/0?action=restore", json={"filename": path.name})).is_success:
                self._in_slot = path.stem
                return True
        return False

    async def _read(self, start: Request, advance: Callable[[float], None]) -> int:
        """Make the server read the prompt, and return its number of tokens."""
        self._in_slot = ""
        text = (await self._post("/apply-template", _body(start)))["prompt"]
        tokens = (await self._post("/tokenize", {"content": text, "add_special": True}))["tokens"]
        request = {"prompt": tokens, "n_predict": 0, "stream": True, "return_progress": True}
        async with self._http.stream("POST", "/completion", json=request) as response:
            async for line in response.raise_for_status().aiter_lines():
                event = json.loads(line.removeprefix("data:")) if line.startswith("data:") else {}
                if counts := event.get("prompt_progress"):
                    advance(counts["processed"] / counts["total"])
        return len(tokens)

    async def _save(self, name: str, count: int, replaces: Iterable[Path]) -> None:
        unfinished = self._folder / f"{uuid4().hex}.part"
        try:
            saved = await self._post("/slots/0?action=save", {"filename": unfinished.name})
            if saved["n_saved"] == count:
                checksum = await asyncio.to_thread(_checksum, unfinished)
                for path in replaces:
                    path.unlink(missing_ok=True)
                unfinished.replace(self._folder / f"{name}-{checksum}.bin")
        finally:
            unfinished.unlink(missing_ok=True)
        _prune(self._folder)

    async def _post(self, path: str, body: Json) -> Json:
        reply: Json = (await self._http.post(path, json=body)).raise_for_status().json()
        return reply


def _body(start: Request) -> Json:
    tools = [{"type": "function", "function": tool} for tool in start.tools]
    return {"messages": start.messages} | ({"tools": tools} if tools else {})


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:24]


def _find_intact(folder: Path, name: str) -> Path | None:
    """Return a file that still has the checksum in its name. A damaged one would crash the server."""
    for path in _by_last_use(folder.glob(f"{name}-*.bin")):
        if path.stem.endswith(_checksum(path)):
            os.utime(path)
            return path
        path.unlink(missing_ok=True)
    return None


def _checksum(path: Path) -> str:
    value = 0
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            value = zlib.crc32(chunk, value)
    return f"{value:08x}"


def _prune(folder: Path) -> None:
    total = 0
    for path in _by_last_use(folder.iterdir()):
        if (total := total + path.stat().st_size) > MAX_BYTES:
            path.unlink(missing_ok=True)


def _by_last_use(paths: Iterable[Path]) -> list[Path]:
    return sorted(paths, key=lambda path: path.stat().st_mtime_ns, reverse=True)
