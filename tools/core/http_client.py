"""Build Ponder's HTTP clients, and decide which proxy each request takes.

There are three libraries because the dependencies need all three: python-telegram-bot takes httpx,
the SDKs of MCP and Hugging Face take httpx2, and Slack's takes aiohttp.

The libraries' own readings of the proxy variables differ, and fail on usual values, so none is used.
The variables are never changed: child processes get them as the user set them.
"""

import asyncio
import os
import re
from collections.abc import AsyncIterable, Callable, Iterator, Mapping
from contextlib import AsyncExitStack, suppress
from fnmatch import fnmatchcase
from ipaddress import ip_address, ip_network
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import SplitResult, quote, unquote, urlsplit

from ponderbot import __version__
from tools.core.config import SettingsError

if TYPE_CHECKING:  # The functions import these, since most commands need none of them.
    import aiohttp
    import httpx
    import httpx2

PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy")
# A SOCKS proxy always resolves the names, since a machine behind one often cannot.
SCHEMES = {"http": "http", "https": "https", "socks": "socks5", "socks5": "socks5", "socks5h": "socks5"}
DEFAULT_PORTS = {"http": 80, "https": 443, "socks5": 1080}
SOCKS_HANDSHAKE_SECONDS = 10
LOOPBACK = ("localhost", "127.0.0.0/8", "::1")
PROXY = re.compile(r"(?:(?P<scheme>\w+)://)?(?:(?P<user>[^:]*)(?::(?P<password>.*))?@)?(?P<server>.*)", re.S)


class UnusableProxy(SettingsError):
    """A proxy variable that cannot be used. The text names the variable, and never quotes its value."""


def proxy_for(url: str, *, or_http_proxy: bool = False) -> str | None:
    """Return the http, https or socks5 address of the proxy for a URL, or None. Raises UnusableProxy."""
    from urllib.request import getproxies

    target, proxies = urlsplit(url), getproxies()
    exceptions = (*LOOPBACK, *re.split(r"[\s,;\"']+", proxies.get("no", "").lower()))
    if any(_is_exempt(entry, target) for entry in exceptions if entry):
        return None
    for kind in (target.scheme, "http", "all") if or_http_proxy else (target.scheme, "all"):
        if value := proxies.get(kind, "").strip():
            name = f"{kind}_proxy"
            return _normalize_proxy(value, name if name in os.environ else name.upper())
    return None


def user_agent(contact: str = "") -> str:
    return f"ponderbot/{__version__}" + (f" ({contact})" if contact else "")


def is_socks(proxy: str | None) -> bool:
    return proxy is not None and proxy.startswith("socks")


def proxy_passwords(variables: Mapping[str, str]) -> Iterator[str]:
    for name, value in variables.items():
        if name.lower() in PROXY_VARIABLES and (password := _split_proxy(value)["password"]):
            yield from (password, unquote(password))


def http_client(*, verify: Any = True, **options: Any) -> "httpx.AsyncClient":
    """Build an httpx client. Its requests can raise UnusableProxy."""
    import httpx

    return httpx.AsyncClient(transport=http_transport(verify=verify), **options)


def http_transport(**options: Any) -> "httpx.AsyncBaseTransport":
    """Build the transport for a library that makes its own httpx client."""
    import httpx

    router = _ProxyRouter(lambda proxy: httpx.AsyncHTTPTransport(proxy=proxy, **options), httpx.ProxyError)
    return cast("httpx.AsyncBaseTransport", router)


def httpx2_client(**options: Any) -> "httpx2.AsyncClient":
    """Build a client for the SDKs that take httpx2. It has no cap on connections."""
    import httpx2

    limits = httpx2.Limits(max_connections=None, keepalive_expiry=4)
    router = _ProxyRouter(
        lambda proxy: httpx2.AsyncHTTPTransport(proxy=proxy, limits=limits), httpx2.ProxyError
    )
    return httpx2.AsyncClient(transport=cast("httpx2.AsyncBaseTransport", router), **options)


def blocking_httpx2_client(proxy: str | None, **options: Any) -> "httpx2.Client":
    import httpx2

    return httpx2.Client(transport=httpx2.HTTPTransport(proxy=proxy), **options)


def aiohttp_session(proxy: str | None, pool: Mapping[str, Any], **options: Any) -> "aiohttp.ClientSession":
    """Build a session whose requests all take one proxy, or none. `pool` has its connector's options."""
    import aiohttp

    if not (proxy and is_socks(proxy)):
        return aiohttp.ClientSession(connector=aiohttp.TCPConnector(**pool), proxy=proxy, **options)
    from aiohttp_socks import ProxyConnector

    return aiohttp.ClientSession(connector=ProxyConnector.from_url(proxy, rdns=True, **pool), **options)


def aiohttp_socks_errors() -> tuple[type[Exception], ...]:
    """Return what a session raises when its SOCKS proxy fails. These are not aiohttp's own errors."""
    from aiohttp_socks import ProxyConnectionError, ProxyError, ProxyTimeoutError

    return ProxyConnectionError, ProxyError, ProxyTimeoutError, EOFError


async def read_up_to(max_bytes: int, chunks: AsyncIterable[bytes]) -> bytes:
    """Read a body, and stop as soon as it has more than `max_bytes`, which its length then shows."""
    body = bytearray()
    async for chunk in chunks:
        body += chunk
        if len(body) > max_bytes:
            break
    return bytes(body)


class _ProxyRouter(AsyncExitStack):
    """A transport that keeps one pool for each proxy. A client that is given one ignores the variables."""

    def __init__(self, make_pool: Callable[[str | None], Any], proxy_error: type[Exception]) -> None:
        super().__init__()
        self._make_pool, self._proxy_error = make_pool, proxy_error
        self._pools: dict[str | None, Any] = {}
        self._routes: dict[str, str | None] = {}

    async def handle_async_request(self, request: Any) -> Any:
        origin = f"{request.url.scheme}://{request.url.netloc.decode()}"
        if origin not in self._routes:
            self._routes[origin] = proxy_for(origin)
        if (proxy := self._routes[origin]) not in self._pools:
            self._pools[proxy] = self._make_pool(proxy)
            self.push_async_callback(self._pools[proxy].aclose)
        if is_socks(proxy):
            return await self._send_by_socks(self._pools[proxy], request)
        return await self._pools[proxy].handle_async_request(request)

    async def _send_by_socks(self, pool: Any, request: Any) -> Any:
        """Limit the handshake and report its failure. httpx does neither, so a wrong port would hang it."""
        from socksio import SOCKSError

        deadline, extensions = asyncio.timeout(None), request.extensions
        cleanup = AsyncExitStack()  # It closes the socket of a handshake that failed.

        async def trace(event: str, details: Any) -> None:
            if event.endswith("setup_socks5_connection.started"):
                cleanup.push_async_callback(details["stream"].aclose)
                deadline.reschedule(asyncio.get_running_loop().time() + SOCKS_HANDSHAKE_SECONDS)
            elif event.endswith("setup_socks5_connection.complete"):
                cleanup.pop_all()
                deadline.reschedule(None)
            if outer_trace := extensions.get("trace"):
                await outer_trace(event, details)

        request.extensions = {**extensions, "trace": trace}
        try:
            async with cleanup, deadline:
                return await pool.handle_async_request(request)
        except (SOCKSError, TimeoutError):
            raise self._proxy_error("the proxy did not answer as a SOCKS5 proxy") from None
        finally:
            request.extensions = extensions  # A redirect inherits them.


def _split_proxy(value: str) -> dict[str, str]:
    """Split a proxy's address. Unlike `urlsplit`, this takes a password with a bare @, # or / in it."""
    found = PROXY.fullmatch(value.strip().strip("\"'"))
    assert found
    return found.groupdict("")


def _normalize_proxy(value: str, variable: str) -> str:
    parts = _split_proxy(value)
    with suppress(KeyError, ValueError):
        scheme, server = SCHEMES[parts["scheme"].lower() or "http"], urlsplit(f"//{parts['server']}")
        host, port = (server.hostname or "").encode("idna").decode(), server.port or DEFAULT_PORTS[scheme]
        if re.fullmatch(r"[\w.:-]+", host):
            user, password = (quote(unquote(parts[name]), safe="") for name in ("user", "password"))
            login = f"{user}:{password}@" if user or password else ""
            return f"{scheme}://{login}{f'[{host}]' if ':' in host else host}:{port}"
    raise UnusableProxy(
        f"{variable} must be the address of an HTTP or SOCKS5 proxy, "
        "such as http://proxy:3128 or socks5://proxy:1080."
    )


def _is_exempt(entry: str, target: SplitResult) -> bool:
    """Tell whether an entry of NO_PROXY covers a URL. One that cannot be read covers nothing."""
    scheme, _, entry = entry.rpartition("://")
    if scheme not in ("", "all", target.scheme):
        return False
    host, entry = (target.hostname or "").rstrip("."), entry.rstrip("/")
    if with_port := re.fullmatch(r"(\[.*\]|[^:]*):([0-9]{1,5})", entry):
        entry = with_port[1]
        if int(with_port[2]) != (target.port or DEFAULT_PORTS.get(target.scheme)):
            return False
    entry = re.sub(r"[\[\]]", "", entry).rstrip(".")
    with suppress(ValueError):
        return ip_address(host) in ip_network(entry, strict=False)
    return fnmatchcase(host, entry) or fnmatchcase(host, f"*.{entry.removeprefix('.')}")
