"""The `read_url` tool, which reads a web page that a person or a tool result named."""

import asyncio
import re
from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING

from ponderbot.context import ToolContext
from ponderbot.definition import Tool, ToolError, tool
from tools.builtin.lookup import part_of
from tools.builtin.page_text import read_page
from tools.builtin.settings import ReadUrlSettings
from tools.core.links import MARKDOWN_TARGET, normalize_url, url_variants
from tools.core.sandbox import run_in_sandbox
from tools.core.text import one_line, paragraphs
from tools.documents.document import MAX_MEGABYTES
from tools.documents.reader import read_file

if TYPE_CHECKING:
    from tools.builtin.public_web import Page, PublicWeb

PARSING_SECONDS = 38  # With the download, this stays within the tool's minute.
ORDINARY_BYTES, ORDINARY_TAGS = 1_000_000, 6000
WIDE_CELL = re.compile(rb"(?i)span\W{1,9}\d\d")  # The parser makes a cell for each row or column spanned.


def read_url_tool(settings: ReadUrlSettings, web: "PublicWeb | None" = None, contact: str = "") -> Tool:
    @tool
    async def read_url(context: ToolContext, url: str, part: int = 1) -> str:
        """Read a link from the user, a search or a page."""
        from tools.builtin.public_web import PublicWeb

        page = await (web or PublicWeb()).download(
            _find_supplied_url(url, context.urls), int(settings.megabytes * 1e6), contact
        )
        title, text = await _extract(page)
        if not text.strip():
            raise ToolError("The page has no readable text; it may need JavaScript or a login. Do not guess.")
        if page.is_cut:
            text += f"\n[Only the first {settings.megabytes:g} MB of the page were read.]"
        result = part_of(f"{title}\n{text}".strip(), part or 1)
        context.cite(title or page.url, page.url)
        return result

    return replace(read_url, may_repeat_arguments=False)  # A page may link to a part of its own address.


def _find_supplied_url(asked: str, urls: Collection[str]) -> str:
    """Return the supplied URL that the model means. Its own spelling could carry data out."""
    known = {normalize_url(form): form for url in urls for form in url_variants(url)}
    link = MARKDOWN_TARGET.search(asked)
    for form in url_variants(link[1] if link else asked.strip().lstrip("<\"'`([")):
        if found := known.get(normalize_url(form)):
            return found if re.match("https?://", found, re.IGNORECASE) else f"https://{found}"
    raise ToolError(
        "Only a link that the user or a tool result gave can be read. Copy it exactly, or search."
    )


async def _extract(page: "Page") -> tuple[str, str]:
    """Return the page's title and text."""
    if page.data.startswith(b"%PDF-"):
        return "", await _pdf_text(page)
    if re.match("(image|audio|video|font)/", page.media_type) or b"\0\0\0" in page.data[:2000]:
        raise ToolError(
            f"The link leads to a file ({one_line(page.media_type, 60, whole_words=True)}) that is not text."
        )
    arguments = page.data, page.charset, page.media_type, page.url
    if _is_ordinary(page.data):
        return await asyncio.to_thread(read_page, *arguments)
    return await run_in_sandbox(read_page, *arguments, seconds=PARSING_SECONDS, megabytes=MAX_MEGABYTES)


def _is_ordinary(data: bytes) -> bool:
    """Tell whether a page costs less to parse here than the half second that a child needs to start."""
    return len(data) <= ORDINARY_BYTES and data.count(b"<") <= ORDINARY_TAGS and not WIDE_CELL.search(data)


async def _pdf_text(page: "Page") -> str:
    if page.is_cut:
        raise ToolError("The PDF is larger than the limit for a page.")
    [document] = await read_file("page.pdf", "application/pdf", page.data, seconds=PARSING_SECONDS)
    return paragraphs(*document.notes, document.text)
