"""The text of a web page that somebody named."""

import asyncio
import contextlib
import html
import re
import warnings
from collections.abc import Collection
from typing import TYPE_CHECKING
from urllib.parse import unquote

from tools.context import ToolContext
from tools.definition import Tool, ToolError, tool
from tools.documents import Unreadable, read_document
from tools.lookup import in_one_line, part_of
from tools.settings import ReadUrlSettings
from tools.text import decode

if TYPE_CHECKING:
    from tools.public_web import Page, PublicWeb

PUNCTUATION = ".,;:!?'\")]}>*_`。，、；：！？）」』】”’"
PROSE = re.compile(r"[|\]，。、；！？）]|(?<=[!-~])[^!-~]")  # Chinese puts no space after a link


def read_url_tool(settings: ReadUrlSettings, web: "PublicWeb | None" = None) -> Tool:
    @tool
    async def read_url(context: ToolContext, url: str, part: int = 1) -> str:
        """Read a link from the user or a search."""
        from tools.public_web import PublicWeb

        page = await (web or PublicWeb()).download(
            _supplied(url, context.urls), int(settings.megabytes * 1e6)
        )
        title, text = await asyncio.to_thread(_extract, page)
        if not text.strip():
            raise ToolError("The page has no readable text; it may need JavaScript or a login. Do not guess.")
        if page.is_cut:
            text += f"\n[Only the first {settings.megabytes:g} MB of the page were read.]"
        result = part_of(f"{title}\n{text}".strip(), part or 1)
        context.cite(title or page.url, page.url)
        return result

    return read_url


def _supplied(asked: str, urls: Collection[str]) -> str:
    """The supplied URL that is meant. The model's spelling is never sent, since it could carry data out."""
    known = {_identity(form): form for url in urls for form in _forms(url)}
    for form in _forms(asked.strip().lstrip("<\"'`(")):
        if found := known.get(_identity(form)):
            return found if re.match("https?://", found, re.IGNORECASE) else f"https://{found}"
    raise ToolError(
        "Only a link that the user or a tool result gave can be read. Copy it exactly, or search."
    )


def _forms(url: str) -> list[str]:
    """A sentence's punctuation clings to a link, but some links do end in a full stop or a bracket."""
    shortest = max(len(url.rstrip(PUNCTUATION)), len(url) - 5)
    ends = [*range(len(url), shortest - 1, -1), *(found.start() for found in PROSE.finditer(url, 0, 2000))]
    return [url[:end] for end in ends[:12]]


def _identity(url: str) -> str:
    url = re.sub("^https?://", "", url.replace("&amp;", "&").partition("#")[0], flags=re.IGNORECASE)
    host, _, rest = url.partition("/")
    return f"{host.lower().removeprefix('www.')}/{unquote(rest).rstrip('/')}"


def _extract(page: "Page") -> tuple[str, str]:
    """The title and the text."""
    if page.data.startswith(b"%PDF-"):
        return "", _pdf_text(page)
    if re.match("(image|audio|video|font)/", page.media_type) or b"\0\0\0" in page.data[:2000]:
        raise ToolError(f"The link leads to a file ({in_one_line(page.media_type, 60)}) that is not text.")
    text = _decoded(page)
    if "html" not in page.media_type:
        return "", text
    warnings.filterwarnings("ignore", "SOCKS support in urllib3")  # about a downloader that is not used
    import trafilatura

    title = re.search(r"<title[^<>]*>([^<]*)", text, re.IGNORECASE)
    article = trafilatura.extract(text, output_format="markdown", include_comments=False, fast=True)
    return in_one_line(html.unescape(title[1]), 150) if title else "", article or trafilatura.html2txt(text)


def _decoded(page: "Page") -> str:
    declared = re.search(rb"<meta[^<>]+charset=[\"']?([\w-]+)", page.data[:2048], re.IGNORECASE)
    charset = page.charset or (declared[1].decode() if declared else "")
    # Latin-1 is what servers say when they do not know, and it decodes anything.
    if charset.lower() not in ("", "utf-8", "iso-8859-1"):
        with contextlib.suppress(LookupError, ValueError):
            return page.data.decode(charset)
    return decode(page.data)


def _pdf_text(page: "Page") -> str:
    if page.is_cut:
        raise ToolError("The PDF is larger than the limit for a page.")
    try:
        return read_document("page.pdf", "application/pdf", page.data)
    except Unreadable as error:
        raise ToolError(str(error)) from None
