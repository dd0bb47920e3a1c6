"""Keep a Socket Mode connection open."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable

from slack_bolt.adapter.socket_mode.aiohttp import AsyncSocketModeHandler
from slack_bolt.async_app import AsyncApp
from slack_sdk.socket_mode.aiohttp import SocketModeClient
from slack_sdk.socket_mode.request import SocketModeRequest

from adapters.slack.session import open_session
from bot.core.platform import PlatformError, Unavailable
from ponderbot.types import Json
from tools.core.config import SettingsError

log = logging.getLogger(__name__)

PING_SECONDS = 10
CONNECT_SECONDS = 15
GRACE_SECONDS = 2.0  # The library gets this long to replace a socket, as Slack asks every few hours.
MAX_PAUSE_SECONDS = 30

EventHandler = Callable[[Json], Awaitable[None]]


class SocketHandler(AsyncSocketModeHandler):
    on_event: EventHandler

    async def handle(self, client: SocketModeClient, req: SocketModeRequest) -> None:  # type: ignore[override]
        if req.type == "events_api":  # This spares Bolt's work. After an error, nothing is acknowledged.
            await self.on_event(req.payload.get("event") or {})
            await client.send_socket_mode_response({"envelope_id": req.envelope_id})
        else:
            await super().handle(client, req)


class SocketConnection:
    """A connection that replaces a client that stays down, since the library retries a dead URL for ever."""

    def __init__(self, app: AsyncApp, app_token: str, on_event: EventHandler) -> None:
        self.app, self.app_token, self.on_event = app, app_token, on_event
        self.client: SocketModeClient | None = None

    def is_alive(self) -> bool:
        client = self.client
        if not client or not client.current_session or client.current_session.closed:
            return False
        return time.time() - (client.last_ping_pong_time or 0) < 4 * PING_SECONDS

    async def run(self) -> None:
        pause, accepted = 0.5, False
        while True:
            try:
                address = (await self.app.client.apps_connections_open(app_token=self.app_token))["url"]
                accepted = True
                await self._serve(address)
                pause = 0.5
                log.warning("Slack: the socket was lost; connecting again")
            except Exception as error:
                if not accepted and isinstance(error, PlatformError) and not isinstance(error, Unavailable):
                    raise SettingsError(
                        f"SLACK_APP_TOKEN must be an xapp- token with the scope connections:write: {error}."
                    ) from None
                log.warning("Slack: no socket yet: %r", error)
                await asyncio.sleep(getattr(error, "retry_after", None) or pause)
                pause = min(pause * 2, MAX_PAUSE_SECONDS)

    async def _serve(self, address: str) -> None:
        handler = SocketHandler(self.app, self.app_token, ping_interval=PING_SECONDS)
        handler.on_event, handler.client.wss_uri, self.client = self.on_event, address, handler.client
        try:
            await handler.client.aiohttp_client_session.close()
            handler.client.aiohttp_client_session, handler.client.proxy = open_session(
                self.app.client.base_url
            )
            async with asyncio.timeout(CONNECT_SECONDS):
                await handler.client.connect()  # type: ignore[no-untyped-call]
            log.info("Slack: connected by Socket Mode")
            last_alive = time.monotonic()
            while self.is_alive() or time.monotonic() - last_alive < GRACE_SECONDS:
                last_alive = time.monotonic() if self.is_alive() else last_alive
                await asyncio.sleep(GRACE_SECONDS / 4)
        finally:
            self.client = None
            await handler.client.close()  # type: ignore[no-untyped-call]
