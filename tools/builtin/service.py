"""Call the JSON services behind the tools, with limits, and with errors that hold no key."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ponderbot.definition import ToolError
from ponderbot.types import Json
from tools.core.http_client import UnusableProxy, http_client, read_up_to, user_agent

if TYPE_CHECKING:
    import httpx

MAX_BYTES = 5_000_000
DO_NOT_GUESS = ". Tell the user that you could not look it up. Do not guess."


class ServiceError(ToolError):
    """A service's failure. The model is told not to guess, and `ponder doctor` shows the remedy."""

    def __init__(self, problem: str, remedy: str, *, shows_remedy: bool = False) -> None:
        super().__init__((f"{problem}. {remedy}" if shows_remedy else problem) + DO_NOT_GUESS)
        self.advice = f"{problem}. {remedy}."


class ConnectionPool(AsyncExitStack):
    """The connection pool that all services share. The first call opens it."""

    seconds: float = 15
    _client: "httpx.AsyncClient | None" = None

    @property
    def client(self) -> "httpx.AsyncClient":
        if self._client is None:
            # No redirects: they would carry a key's header to another host.
            self._client = http_client(timeout=None, headers={"User-Agent": user_agent()})
            self.push_async_callback(self._client.aclose)
        return self._client


@dataclass(frozen=True)
class Service:
    connections: ConnectionPool
    name: str
    address_setting: str
    access_remedy: str  # what to do when the service refuses a key or a quota
    shows_remedy: bool = False  # whether the model and the trace get it too, besides `ponder doctor`

    def failure(self, problem: str, remedy: str = "") -> ServiceError:
        return ServiceError(
            f"{self.name} {problem}", remedy or f"Check the network and {self.address_setting}"
        )

    def _refusal(self, problem: str) -> ServiceError:
        return ServiceError(f"{self.name} {problem}", self.access_remedy, shows_remedy=self.shows_remedy)

    @asynccontextmanager
    async def reply(
        self,
        url: str,
        *,
        params: Mapping[str, str | float] | None = None,
        body: Json | None = None,
        headers: Mapping[str, str] | None = None,
        also_accept: int = 200,
    ) -> AsyncIterator[Any]:
        """Yield the JSON of a GET, or of a POST of `body`. A wrong shape is caught inside the block."""
        import httpx

        client, method = self.connections.client, "POST" if body else "GET"
        try:
            async with (
                asyncio.timeout(self.connections.seconds),
                client.stream(method, url, params=params, json=body, headers=headers) as reply,
            ):
                data = await read_up_to(MAX_BYTES, reply.aiter_bytes())
        except TimeoutError:
            raise self.failure(f"did not answer within {self.connections.seconds:g} s") from None
        except UnusableProxy as error:
            raise self.failure(f"could not be reached: {str(error).rstrip('.')}", "Correct it") from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            # Only its type, since its text may quote a URL or a header.
            raise self.failure(f"could not be reached ({type(error).__name__})") from None
        if len(data) > MAX_BYTES:
            raise self.failure("sent a reply that is too large")
        status = reply.status_code
        # Serper answers 400 when its credits are spent, and Open-Meteo to a wrong key.
        if status in (401, 402, 403, 432, 433) or (status == 400 and re.search(b"credits|API key", data)):
            raise self._refusal(f"refused access (HTTP {status})")
        if status == 429:
            raise self._refusal("has had too many requests for now (HTTP 429)")
        if status not in (200, also_accept):
            raise self.failure(f"failed (HTTP {status})")
        try:
            yield json.loads(data)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise self.failure("sent a reply that cannot be read") from None
