"""Download from public addresses only, so that a link cannot reach into Ponder's own network."""

import socket
from collections.abc import Callable
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult

from ponderbot.definition import ToolError
from tools.builtin.service import ServiceError
from tools.builtin.wikipedia import is_wikimedia, refusal_remedy
from tools.core.http_client import aiohttp_session, read_up_to, user_agent

MAX_REDIRECTS = 5
NAT64 = ip_network("64:ff9b::/96")
# Global in name only: Azure's host agent, and ranges that older Pythons take for global.
NOT_PUBLIC = [
    ip_network(network) for network in ("168.63.129.16/32", "192.0.0.0/24", "fec0::/10", "2002::/16")
]
REMEDY = "Check that this machine reaches the web without a proxy, or take read_url out of tools.enabled"


def is_public(address: str) -> bool:
    try:
        ip = ip_address(address)
    except ValueError:
        return False
    if isinstance(ip, IPv6Address) and (ip.ipv4_mapped or ip in NAT64):
        ip = IPv4Address(ip.packed[-4:])
    return ip.is_global and not (ip.is_multicast or ip.is_reserved or any(ip in net for net in NOT_PUBLIC))


@dataclass(frozen=True)
class Page:
    url: str
    media_type: str
    charset: str | None
    data: bytes
    is_cut: bool


@dataclass(frozen=True)
class PublicWeb(AbstractResolver):
    """A downloader that is also its client's resolver, so it checks the very addresses connected to."""

    resolver: AbstractResolver | None = None
    allows: Callable[[str], bool] = is_public
    seconds: float = 20

    async def download(self, url: str, max_bytes: int, contact: str = "") -> Page:
        async def set_user_agent(
            request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
        ) -> aiohttp.ClientResponse:
            """Give the contact to Wikimedia's sites alone, also after a redirect."""
            request.headers["User-Agent"] = user_agent(contact if is_wikimedia(request.url.host) else "")
            return await send(request)

        try:
            async with (
                aiohttp_session(
                    proxy=None,  # A proxy would resolve the names, past the check.
                    pool={"resolver": self, "use_dns_cache": False},
                    middlewares=[self._check_request, set_user_agent],
                    timeout=aiohttp.ClientTimeout(total=self.seconds),
                    max_field_size=65536,  # some sites send very long security policies
                ) as session,
                session.get(url, max_redirects=MAX_REDIRECTS + 1, raise_for_status=True) as reply,
            ):
                # aiohttp inflates only as much as is read, so this bounds decompression too.
                data = await read_up_to(max_bytes, reply.content.iter_chunked(65536))
                is_cut = len(data) > max_bytes
                return Page(str(reply.url), reply.content_type, reply.charset, data[:max_bytes], is_cut)
        except aiohttp.TooManyRedirects:
            problem = f"redirects more than {MAX_REDIRECTS} times"
        except aiohttp.ClientResponseError as error:
            problem = f"could not be read (HTTP {error.status})"
            if error.status in (403, 429) and is_wikimedia(error.request_info.url.host):
                problem += f". {refusal_remedy(contact)}"
        except TimeoutError:
            problem = f"did not arrive within {self.seconds:g} s"
        except (aiohttp.ClientError, ValueError) as error:
            problem = f"could not be reached ({type(error).__name__})"
        raise ServiceError(f"The page {problem}", REMEDY)

    def _check(self, address: str) -> None:
        if not self.allows(address):
            raise ToolError("That link leads to a private address. Only public pages can be read.")

    async def _check_request(
        self, request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
    ) -> aiohttp.ClientResponse:
        """Check a host written as an address, which skips the resolver. Redirects are checked too."""
        host = request.url.raw_host or ""
        if ":" in host or host.replace(".", "").isdigit():
            self._check(host)
        return await send(request)

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        results = await (self.resolver or aiohttp.ThreadedResolver()).resolve(host, port, family)
        for result in results:
            self._check(result["host"])
        return results

    async def close(self) -> None:
        """Do nothing, since the resolver holds nothing open."""
