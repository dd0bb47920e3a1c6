"""Reload one process's settings, when `ponder reload` or a signal asks for it, and record the result."""

import asyncio
import logging
import os
import socket
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from uuid import uuid4

from redis.exceptions import RedisError

from adapters.cli.memory import release_memory
from bot.app.generations import Generations
from bot.core.logs import collecting_warnings
from bot.core.tasks import in_background
from bot.settings.changes import changed_keys, hold_back
from bot.settings.load import Config
from bot.store.processes import Processes, ProcessState, ReloadRequest, ReloadResult
from tools.core.config import SettingsError
from tools.core.text import fix_surrogates, one_line

log = logging.getLogger(__name__)
POLL_SECONDS = 1
MAX_SENTENCE = 2000


class Reloader:
    """Reloads one process. `apply` makes it use what `read` returns, or raises and changes nothing."""

    def __init__(
        self,
        command: str,
        config: Config,
        generations: Generations,
        read: Callable[[], Config],
        apply: Callable[[Config], Awaitable[None]],
    ) -> None:
        self._config, self._generations, self._read, self._apply = config, generations, read, apply
        self._id, self._started, self._lock = uuid4().hex, time.monotonic(), asyncio.Lock()
        self._state = ProcessState(name=f"{command} on {socket.gethostname()} (pid {os.getpid()})")
        self._requests: asyncio.Queue[ReloadRequest] = asyncio.Queue()

    async def reload(self, by: str) -> ReloadResult:
        async with self._lock:
            result = await self._try_reload()
            release_memory()  # An App is full of cycles, and the collector seldom looks at old objects.
        level = logging.ERROR if result.mistake else logging.WARNING if result.needs_restart else logging.INFO
        log.log(level, "%s", result.describe())
        await self._generations.app.audit.record(
            uuid4().hex,
            person=by,
            place=self._state.name,
            tool="ponder reload",
            arguments={"changed": list(result.changed), "needs_restart": list(result.needs_restart)},
            outcome="failed" if result.mistake else "done",
            **({"reason": result.mistake} if result.mistake else {}),
        )
        return result

    async def _try_reload(self) -> ReloadResult:
        running, mistake, held = self._config, "", list[str]()
        with collecting_warnings() as warnings:
            try:
                config, held = hold_back(running, self._read())
                await self._apply(config)
                self._config = config
            except SettingsError as error:
                mistake = str(error)
            except Exception as error:
                log.exception("The reload failed")
                mistake = f"{type(error).__name__}: {error}"
        return ReloadResult(
            mistake=self._shown(mistake),
            changed=tuple(map(self._shown, changed_keys(running.settings, self._config.settings))),
            needs_restart=tuple(held),
            warnings=tuple(map(self._shown, warnings)),
        )

    def _shown(self, text: str) -> str:
        return one_line(self._config.mask(fix_surrogates(text)), MAX_SENTENCE)

    @asynccontextmanager
    async def taking_requests(self) -> AsyncIterator[None]:
        """Be listed as a process, and answer `ponder reload`, until the block is left."""
        processes = Processes(self._generations.app.store)
        loops = self._poll(processes), self._answer()
        try:
            async with in_background(*map(asyncio.create_task, loops)):
                yield
        finally:
            with suppress(TimeoutError, RedisError):  # Otherwise the entry lapses by itself.
                await asyncio.wait_for(processes.leave(self._id), 0.5)

    async def _poll(self, processes: Processes) -> None:
        seen = None
        while True:
            with suppress(RedisError):  # The next report makes up for it.
                now, request = await processes.report(self._id, self._state)
                # A request that came while this process was starting may be for an edit that it missed.
                if request and request != seen and now - request.at < time.monotonic() - self._started:
                    # This is reported first, since a slow import can silence the process during a reload.
                    self._state = self._state.model_copy(update={"took_up": request.at})
                    await processes.report(self._id, self._state)
                    self._requests.put_nowait(request)
                seen = request
            await asyncio.sleep(POLL_SECONDS)

    async def _answer(self) -> None:
        while True:
            request = await self._requests.get()
            result = await self.reload(request.by)
            self._state = self._state.model_copy(update={"reloaded_for": request.at, "result": result})
