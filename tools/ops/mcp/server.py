"""One MCP server: keep its list of tools up to date, make calls, and replace it when it hangs or dies."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from mcp import Client, MCPError, types

from ponderbot.definition import Effect, ToolError
from ponderbot.types import Json
from tools.ops.errors import interruption_error
from tools.ops.mcp.connection import Connection, describe_error
from tools.ops.mcp.resources import has_resources, list_all, list_if_served
from tools.ops.mcp.transport import Connector

log = logging.getLogger(__name__)
T = TypeVar("T")

RELIST_SECONDS = 60
MIN_PAUSE_SECONDS = 1  # A server that keeps announcing changes is not listed more often than this.
MAX_RETRY_SECONDS = 15
_KILL_SECONDS = 10
_REJECTION_CODES = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND)


@dataclass(frozen=True)
class Listing:
    tools: dict[str, types.Tool]
    has_resources: bool


class Server:
    def __init__(self, name: str, connector: Connector) -> None:
        self.name, self.settings, self.mask = name, connector.settings, connector.mask
        self.listing: Listing | None = None  # It is kept while the server is away.
        self.problem = ""  # This says why the last listing failed.
        self.on_change: Callable[[], None] = lambda: None
        # Finding the server hung, connecting again and listing its tools each have the time limit.
        self._prepare_seconds = 3 * self.settings.timeout_seconds + _KILL_SECONDS
        self._call_seconds = max(self.settings.max_seconds, self.settings.timeout_seconds)
        self.max_seconds = self._prepare_seconds + self._call_seconds
        self._connector = connector
        self._connection: Connection | None = None
        self._lock, self._stale = asyncio.Lock(), asyncio.Event()
        self._calls = 0
        self._is_closed = False
        self._is_suspect = False  # A call has gone unanswered since the last listing.

    async def refresh(self) -> None:
        """List the tools, or note the problem. A server that is busy with a call may not answer meanwhile."""
        with suppress(ToolError):
            await self._checked_client(may_skip=True)

    async def watch(self) -> None:
        """List the tools again when the server announces a change, now and then, and until it is up."""
        pause = MIN_PAUSE_SECONDS
        while True:
            await asyncio.sleep(pause)
            if not self.problem:
                with suppress(TimeoutError):
                    async with asyncio.timeout(RELIST_SECONDS):
                        await self._stale.wait()
            await self.refresh()
            pause = min(2 * pause, MAX_RETRY_SECONDS) if self.problem else MIN_PAUSE_SECONDS

    async def close(self) -> None:
        self._is_closed = True
        await self._disconnect()

    async def call(
        self, tool: types.Tool, arguments: Json, effect: Effect, report: Callable[[str], None]
    ) -> types.CallToolResult:
        """Call a tool. Each report of progress starts the time limit anew."""
        client = await self._prepare(effect)
        listed = self.listing and self.listing.tools.get(tool.name)
        if effect == "write" and not (listed and listed.input_schema == tool.input_schema):
            raise ToolError("The MCP server has redefined or removed this tool, so it was not run.")
        silence, ended = asyncio.timeout(self.settings.timeout_seconds), False

        async def on_progress(progress: float, total: float | None, message: str | None) -> None:
            if not (ended or silence.expired()):
                silence.reschedule(asyncio.get_running_loop().time() + self.settings.timeout_seconds)
                amount = f"{progress / total:.0%}" if total else ""
                report(self.mask(f"{amount} {message or ''}".strip()) or f"{progress:g}")

        try:
            sending = client.call_tool(tool.name, arguments, self._call_seconds, on_progress)
            return await self._send(sending, effect, silence)
        finally:
            ended = True

    async def read(self, request: Callable[[Client], Awaitable[T]]) -> T:
        """Make a request that changes nothing."""
        client = await self._prepare("read")
        return await self._send(request(client), "read", asyncio.timeout(self.settings.timeout_seconds))

    async def _prepare(self, effect: Effect) -> Client:
        """Return a client that has just answered, so that a call to a dead server is not taken as lost."""
        try:
            async with asyncio.timeout(self._prepare_seconds):
                return await self._checked_client(may_skip=effect == "read")
        except TimeoutError:
            raise ToolError("The MCP server does not answer, so the call was not sent.") from None

    async def _send(self, sending: Awaitable[T], effect: Effect, limit: asyncio.Timeout) -> T:
        self._calls += 1
        try:
            async with limit:
                return await sending
        except Exception as error:
            why = await describe_error(error, self._connector)
            if isinstance(error, MCPError) and error.code in _REJECTION_CODES:
                raise ToolError(f"The MCP server refused: {why}") from None
            self._is_suspect = True
            raise interruption_error(effect, f"The MCP call did not finish: {why}") from None
        finally:
            self._calls -= 1

    async def _checked_client(self, may_skip: bool) -> Client:
        async with self._lock:
            if self._connection and (client := self._connection.client):
                if may_skip and self._calls and not self._is_suspect:
                    return client
                try:
                    await self._list(client, is_new=False)
                    return client
                except ToolError as error:
                    if self._calls:  # Ending the server would cut those off.
                        raise ToolError(f"{error}\nIt is busy, so the call was not sent.") from None
                    log.warning("Connecting to mcp.%s anew. %s", self.name, error)
            return await self._reconnect()

    async def _reconnect(self) -> Client:
        await self._disconnect()
        if self._is_closed:
            raise ToolError("The connection to the MCP server has been closed, so the call was not sent.")
        self._connection = Connection(self._connector, self._stale.set)
        try:
            client = await self._connection.opened()
            await self._list(client, is_new=True)
        except ToolError as error:
            if not self.problem:
                log.warning("mcp.%s is down, and will be tried again. %s", self.name, error)
            self.problem = str(error)
            await self._disconnect()
            raise
        if self.problem:
            log.info("mcp.%s is up", self.name)
        self.problem = ""
        return client

    async def _disconnect(self) -> None:
        if self._connection:
            await self._connection.close()

    async def _list(self, client: Client, is_new: bool) -> None:
        self._stale.clear()
        # A server that has only resources may not know the method.
        list_tools = list_all if client.server_capabilities.tools else list_if_served
        try:
            async with asyncio.timeout(self.settings.timeout_seconds):
                tools = await list_tools(client.list_tools, lambda page: page.tools)
        except Exception as error:
            why = await describe_error(error, self._connector)
            raise ToolError(f"The MCP server did not list its tools: {why}") from None
        self._is_suspect = False
        resources = self.listing.has_resources if self.listing and not is_new else await has_resources(client)
        if (listing := Listing({tool.name: tool for tool in tools}, resources)) != self.listing:
            self.listing = listing
            self.on_change()
