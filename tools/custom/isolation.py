"""Run users' tools away from the worker's event loop and threads, so that a bad one costs only its call."""

import asyncio
import contextvars
import inspect
import logging
import threading
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, cast

from ponderbot.context import ToolContext
from ponderbot.definition import FunctionTool, Tool, ToolError, result_text
from ponderbot.types import Json
from tools.core.config import SettingsError
from tools.core.errors import describe_error
from tools.core.stalls import TOOL_PREFIX
from tools.custom.context import ThreadSafeContext
from tools.custom.imports import importing_anew
from tools.custom.interrupter import Interrupter
from tools.custom.loader import load_custom
from tools.custom.loop import NotStarted, ToolLoop, has_loop_to_lend, private_loop, tool_loop
from tools.custom.sharing import shares_nothing
from tools.custom.signals import setting_signals_on
from tools.custom.threads import DaemonThreads

log = logging.getLogger(__name__)
MAX_HUNG_CALLS = 100  # A tool may leave this many threads behind.
IMPORT_SECONDS = 20  # A reload waits this long for the tools' loop.
BLOCKED = "a call is blocking the event loop of the custom tools"

_threads = DaemonThreads()


class CustomTools:
    """The tools of `tools.custom`, and the loop on which their modules were imported."""

    def __init__(self, sources: Sequence[str], folder: Path) -> None:
        self._sources, self._folder = sources, folder
        self._loop: ToolLoop | None = None
        self._found: dict[str, list[Tool]] = {}
        self._apart: set[str] = set()  # These tools need not run on the shared loop.
        self._hung: set[tuple[str, Future[Any]]] = set()

    async def load(self) -> dict[str, list[Tool]]:
        """Return each source's tools, in the form in which the worker may call them."""
        if not self._sources:
            return {}
        try:
            await self._import(time.monotonic() + IMPORT_SECONDS)
        except NotStarted:
            raise SettingsError(f"tools.custom cannot be loaded just now, because {BLOCKED}.") from None
        found = self._found
        isolated = {id(tool): self._isolated(tool) for tools in found.values() for tool in tools}
        return {source: [isolated[id(tool)] for tool in tools] for source, tools in found.items()}

    async def _import(self, deadline: float) -> None:
        """Import on the tools' loop, where a module may make a client or a connection for its tools."""
        main_loop = asyncio.get_running_loop()

        async def load_all() -> None:
            if self._loop is not loop:  # Several calls may have found the earlier loop stuck.
                with setting_signals_on(main_loop), importing_anew() if self._loop else nullcontext():
                    self._found = {source: load_custom(source, self._folder) for source in self._sources}
                found = (it for tools in self._found.values() for it in tools if isinstance(it, FunctionTool))
                self._apart, self._loop = {it.name for it in found if shares_nothing(it.function)}, loop

        while True:
            loop = tool_loop()
            with _unless_replaced(loop):
                return await loop.run("import", load_all, deadline)

    def _isolated(self, tool: Tool) -> Tool:
        return replace(tool, run=partial(self._run, tool), validate=partial(_validate, tool))

    async def _run(self, tool: Tool, arguments: Json, context: ToolContext) -> str:
        context, deadline = cast(ToolContext, ThreadSafeContext(context)), time.monotonic() + tool.seconds
        if not isinstance(tool, FunctionTool) or inspect.iscoroutinefunction(tool.function):
            return await self._on_loop(tool, lambda: self._current(tool).run(arguments, context), deadline)

        def call() -> str | Awaitable[Any]:
            result = cast(FunctionTool, self._current(tool)).invoke(arguments, context)
            return result if inspect.isawaitable(result) else result_text(result, context)

        if isinstance(result := await self._in_thread(tool, call), str):
            return result

        async def finish() -> str:  # It is a coroutine function behind a plain decorator.
            return result_text(await result, context)

        return await self._on_loop(tool, finish, deadline)

    def _refuse_if_many_hang(self, tool: Tool) -> None:
        self._hung = {(name, future) for name, future in self._hung if not future.done()}
        if (hung := sum(name == tool.name for name, _ in self._hung)) >= MAX_HUNG_CALLS:
            raise ToolError(f"{tool.name} was not started, because {hung} earlier calls of it still hang.")

    async def _in_thread(self, tool: Tool, call: Callable[[], Any]) -> Any:
        self._refuse_if_many_hang(tool)
        interrupter, variables = Interrupter(), contextvars.copy_context()

        def in_thread() -> Any:
            threading.current_thread().name = TOOL_PREFIX + tool.name
            with _odd_errors_as_failures(tool), interrupter:
                return call()

        future = _threads.submit(variables.run, in_thread)
        try:
            return await asyncio.wrap_future(future)
        finally:
            if not future.done():
                self._hung.add((tool.name, future))
                log.warning("The tool %s is still running in its thread after its call", tool.name)
                if tool.effect == "read":  # A write is never ended half way.
                    interrupter.watch(future.done)

    async def _on_loop(self, tool: Tool, work: Callable[[], Awaitable[str]], deadline: float) -> str:
        async def call() -> str:
            with _odd_errors_as_failures(tool):
                return await work()

        try:
            if tool.name in self._apart and has_loop_to_lend():
                return await self._on_private_loop(tool, call, deadline)
            while True:
                if (loop := tool_loop()) is not self._loop:
                    await self._import(deadline)
                with _unless_replaced(loop):
                    return await loop.run(TOOL_PREFIX + tool.name, call, deadline)
        except NotStarted:
            why = BLOCKED
        except SettingsError as error:
            why = f"it had to be loaded again: {str(error).rstrip('.')}"
        raise ToolError(f"{tool.name} was not started, because {why}.")

    async def _on_private_loop(self, tool: Tool, call: Callable[[], Awaitable[str]], deadline: float) -> str:
        self._refuse_if_many_hang(tool)
        with private_loop(may_interrupt=tool.effect == "read") as loop:
            try:
                return await loop.run(TOOL_PREFIX + tool.name, call, deadline)
            finally:
                self._hung |= {(tool.name, future) for future in loop.unfinished}

    def _current(self, tool: Tool) -> Tool:
        """Return the tool from the latest import. It must still be the one that the gate let through."""
        found = next((it for tools in self._found.values() for it in tools if it.name == tool.name), None)
        if not found or _checked_parts(found) != _checked_parts(tool):
            raise ToolError(f"{tool.name} has changed in its file, and cannot run until `ponder reload`.")
        return found


def _checked_parts(tool: Tool) -> tuple[object, ...]:
    return type(tool), tool.definition, tool.parameters, tool.effect, tool.role, tool.approval, tool.approvers


@contextmanager
def _unless_replaced(loop: ToolLoop) -> Iterator[None]:
    """Let work that did not begin be tried again, if a new loop has taken this one's place."""
    try:
        yield
    except NotStarted:
        if tool_loop() is loop:
            raise


@contextmanager
def _odd_errors_as_failures(tool: Tool) -> Iterator[None]:
    """Turn the exceptions that mean something to asyncio or to the interpreter into plain failures."""
    try:
        yield
    except BaseException as error:
        is_ordinary = isinstance(error, Exception) and not isinstance(error, StopIteration)
        if is_ordinary or isinstance(error, asyncio.CancelledError):  # The gate tells that from a stop.
            raise
        log.warning("The tool %s raised an error", tool.name, exc_info=True)
        raise ToolError(describe_error(error)) from None


def _validate(tool: Tool, arguments: Json) -> Json:
    """Check arguments. A validator of the user's own may raise anything."""
    try:
        with _odd_errors_as_failures(tool):
            return tool.validate(arguments)
    except ToolError:
        raise
    except (Exception, asyncio.CancelledError) as error:
        raise ToolError(describe_error(error)) from None
