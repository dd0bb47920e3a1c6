"""Listed addresses as a source. The operator named them, so they may be private ones."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import PurePosixPath
from urllib.parse import unquote

import httpx

from bot.core.batches import batched
from bot.core.secrets import Mask
from bot.features.indexing.source import (
    Content,
    Listing,
    Skipped,
    SourceError,
    clean_path,
    count_of,
    too_large,
)
from bot.settings.files import MEGABYTE
from ponderbot import ToolError
from tools.builtin.public_web import MAX_REDIRECTS, Page, PublicWeb
from tools.core.charsets import decode_declared
from tools.core.http_client import UnusableProxy, user_agent

PAGE_SECONDS = 60
AT_ONCE = 4
GONE = (404, 410)
SIGN_IN = re.compile(r"\b(log|sign)[_-]?[io]n\b|\b(sso|saml2?|oauth2?|authorize)\b|userlogin", re.IGNORECASE)
CONDITIONS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
DETECTED_CHARSETS = ("", "utf-8", "iso-8859-1")  # Servers declare these by default, whatever a page has.
ENDINGS = {
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "text/csv": ".csv",
    "message/rfc822": ".eml",
}


class _Down(Exception):
    """The page cannot be had just now. The text is a sentence that says why."""


class Pages:
    def __init__(
        self,
        client: httpx.AsyncClient,
        urls: Sequence[str],
        headers: Mapping[str, str],
        megabytes: float,
        mask: Mask,
    ) -> None:
        self._client, self._headers, self._megabytes, self._mask = client, headers, megabytes, mask
        self._max_bytes, self._elsewhere = int(megabytes * MEGABYTE), PublicWeb()
        try:
            self._urls = {clean_path(_path_of(url), mask): url for url in map(httpx.URL, urls)}
        except (httpx.InvalidURL, ValueError):
            raise SourceError("One of its urls is not a valid address.") from None
        self._known: Mapping[str, str] = {}

    async def list(self, known: Mapping[str, str], cursor: str) -> Listing:
        self._known = known
        return Listing(dict.fromkeys(self._urls, ""))

    async def fetch(self, paths: Sequence[str]) -> AsyncIterator[Content | Skipped]:
        for batch in batched(paths, AT_ONCE):
            for item in filter(None, await asyncio.gather(*map(self._fetch, batch))):
                yield item

    async def check(self) -> str:
        """Try the first address on each host."""
        firsts = {url.netloc: path for path, url in reversed(self._urls.items())}
        async for item in self.fetch([*firsts.values()]):
            if isinstance(item, Skipped):
                raise SourceError(f"{item.path}: {item.reason}")
        return f"{count_of(len(self._urls), 'page')}; the first on each host answers"

    async def _fetch(self, path: str) -> Content | Skipped | None:
        try:
            async with asyncio.timeout(PAGE_SECONDS):
                return await self._download(path)
        except (TimeoutError, httpx.TimeoutException):
            reason = f"It did not arrive within {PAGE_SECONDS} seconds."
        except (_Down, UnusableProxy) as error:
            reason = str(error)
        except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:  # Their texts can quote a header.
            is_tls = "CERTIFICATE_VERIFY_FAILED" in str(error)
            cause = "its certificate is not trusted; set SSL_CERT_FILE" if is_tls else type(error).__name__
            reason = f"It could not be reached ({cause})."
        return Skipped(path, "", reason, is_temporary=True)

    async def _download(self, path: str) -> Content | Skipped | None:
        listed = url = self._urls[path]
        conditions = json.loads(self._known.get(path) or "{}")
        for _ in range(MAX_REDIRECTS + 1):
            if url.host not in {it.host for it in self._urls.values()}:
                return await self._content(path, "", await self._download_elsewhere(url))
            headers = httpx.Headers({"User-Agent": user_agent(), **conditions})
            if _may_get_secrets(url, listed):
                headers.update(self._headers)
                url = url.copy_with(userinfo=listed.userinfo)
            async with self._client.stream("GET", url, headers=headers, timeout=PAGE_SECONDS) as reply:
                if not reply.has_redirect_location:
                    return await self._receive(path, reply)
            url = url.join(reply.headers["Location"]).copy_with(userinfo=b"")
            if SIGN_IN.search(_path_of(url)) and not SIGN_IN.search(path):
                raise _Down("It leads to a page for signing in. Check the source's headers.")
        raise _Down(f"It redirects more than {MAX_REDIRECTS} times.")

    async def _download_elsewhere(self, url: httpx.URL) -> Page:
        """Download from a host that the operator did not name. It must be public, and gets no header."""
        try:
            return await self._elsewhere.download(str(url), self._max_bytes)
        except ToolError as error:
            raise _Down(f"It redirects to {url.host}: {str(error).rstrip('.')}. List that address.") from None

    async def _receive(self, path: str, reply: httpx.Response) -> Content | Skipped | None:
        if reply.status_code == 304 and self._known.get(path):
            return None
        if reply.status_code in GONE:
            return Skipped(path, "", f"It is gone (HTTP {reply.status_code}).")
        if reply.status_code != 200:
            advice = " Check the source's headers." if reply.status_code in (401, 403) else ""
            raise _Down(f"It answered HTTP {reply.status_code}.{advice}")
        data = bytearray()
        async for chunk in reply.aiter_bytes():
            data += chunk
            if len(data) > self._max_bytes:
                break
        validators = {ask: reply.headers.get(name, "") for name, ask in CONDITIONS.items()}
        stamp = json.dumps({ask: value for ask, value in validators.items() if value and value.isascii()})
        media_type = reply.headers.get("Content-Type", "").partition(";")[0].strip().lower()
        page = Page(
            str(reply.url), media_type, reply.charset_encoding, bytes(data), len(data) > self._max_bytes
        )
        return await self._content(path, stamp, page)

    async def _content(self, path: str, stamp: str, page: Page) -> Content | Skipped:
        if page.is_cut:
            return Skipped(path, stamp, too_large(self._megabytes))
        url, data = self._urls[path], page.data
        if page.media_type.startswith("text/") and (page.charset or "").lower() not in DETECTED_CHARSETS:
            text = await asyncio.to_thread(decode_declared, data, page.charset)
            data = text.encode("utf-8-sig", "replace")
        name, ending = PurePosixPath(url.path).name or url.host, ENDINGS.get(page.media_type, "")
        link = str(url.copy_with(userinfo=b""))
        name += "" if name.lower().endswith(ending) else ending
        return Content(path, stamp, data, name, link if self._mask(link) == link else None)


def _path_of(url: httpx.URL) -> str:
    return url.netloc.decode() + unquote(url.raw_path.decode()).rstrip("/")


def _may_get_secrets(url: httpx.URL, listed: httpx.URL) -> bool:
    """Tell whether an address has the listed one's origin, or is its usual upgrade to TLS."""
    is_upgrade = (url.scheme, url.port, listed.port) == ("https", None, None)
    return url.host == listed.host and (is_upgrade or (url.scheme, url.port) == (listed.scheme, listed.port))
