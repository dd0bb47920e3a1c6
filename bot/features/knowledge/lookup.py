"""Find a document by its id, however a model has written that."""

import asyncio
import re
from collections.abc import Sequence
from urllib.parse import unquote

from bot.core.steps import Source
from bot.core.tokens import fold
from bot.features.knowledge.scope import Scope
from bot.knowledge.documents import Document
from bot.knowledge.library import Library

MAX_ID_CHARACTERS = 2000
MAX_MATCHES = 10
WRAPPING = " \t\n\"'`“”<>[]*"
ENDING = re.compile(r"\.[a-z0-9]{1,5}$")


async def find_documents(
    library: Library, scope: Scope, written: str, seen: Sequence[Source]
) -> list[Document]:
    """Return the documents that an id can mean. Closed ones play no part, so nothing shows that they exist.

    `seen` are the hits of this run, which can also be named by their title or their link.
    """
    if found := await _open(library, scope, [written]):
        return found
    name = _normalize(written[:MAX_ID_CHARACTERS])
    named = [it.id for it in seen if name and name in map(_normalize, (it.id, it.url, it.title))]
    if found := await _open(library, scope, list(dict.fromkeys(named))):
        return found
    ids = [f"{source}/{path}" for source in scope.sources for path in await library.versions(source)]
    for candidates in await asyncio.to_thread(_candidates, name, ids):
        heads = await library.heads(candidates)
        if allowed := sorted(id for id, head in heads.items() if scope.covers(head.labels)):
            return await _open(library, scope, allowed)
    return []


async def _open(library: Library, scope: Scope, ids: Sequence[str]) -> list[Document]:
    documents = [await library.get(id) for id in ids[:MAX_MATCHES]]
    return [it for it in documents if it and scope.covers(it.labels)]


def _candidates(name: str, ids: Sequence[str]) -> list[list[str]]:
    """Return the ids that equal the name, those that end with it, and those that do with any extension."""
    paths, stem = {id: f"/{_normalize(id)}" for id in ids}, ENDING.sub("", name)
    return [
        [id for id, path in paths.items() if path == f"/{name}"],
        [id for id, path in paths.items() if path.endswith(f"/{name}")],
        [id for id, path in paths.items() if ENDING.sub("", path).endswith((f"/{name}", f"/{stem}"))],
    ]


def _normalize(written: str) -> str:
    text = fold(unquote(written)).strip(WRAPPING)
    text = re.sub(r"^id\s*[:=]\s*|\].*|(?<=\w)#[^/]*$", "", text).strip(WRAPPING)
    return re.sub(r"[\\/:]+", "/", text).removeprefix("./").strip("/")
