"""One process's disposable copy of the library, which catches up with Redis off the event loop."""

import asyncio
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, TypeVar, TypeVarTuple

from bot.knowledge.documents import Hit
from bot.knowledge.fusion import best_of, fuse, normalize
from bot.knowledge.index import KeywordIndex
from bot.knowledge.library import Library
from bot.knowledge.terms import query_terms
from bot.knowledge.vectors import Vectors, vector_name

if TYPE_CHECKING:
    from bot.knowledge.vector_index import VectorIndex

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")
DEPTH = 100  # This many passages of each kind of search are fused.
DEEPER = 20  # If too few documents hold those, the search goes this many times as deep.


class Replica:
    """The keyword and vector indexes. One thread works on them, so a search never sees half a change."""

    def __init__(self, library: Library, model: str | None) -> None:
        self._library, self._stored_vectors, self._model = library, Vectors(library), model
        self._thread, self._lock = ThreadPoolExecutor(1, "knowledge"), asyncio.Lock()
        self._keywords, self._cursor = KeywordIndex(), ""
        self._vectors: VectorIndex | None = None
        self._vector_cursor = ""

    @property
    def has_vectors(self) -> bool:
        return bool(self._vectors and self._vectors.rows)

    async def catch_up(self, suspects: Collection[str] = ()) -> None:
        """Apply what the log says has changed, and compare the suspected documents too.

        If this is cancelled, the next call keeps what was done.
        """
        async with self._lock:
            cursor, ids = await self._library.changes.since(self._cursor)
            if ids is None or ids or suspects:
                await self._copy_documents(None if ids is None else ids.union(suspects))
            self._cursor = cursor
            if self._model:
                cursor, names = await self._stored_vectors.changes.since(self._vector_cursor)
                await self._copy_vectors(self._model, names)
                self._vector_cursor = cursor

    async def find(
        self, query: str, vector: bytes, allowed: Collection[str], limit: int, per_document: int
    ) -> list[tuple[Hit, str]]:
        """Return the best hits, each with the digest of the document that it came from."""
        return await self._run(self._find, query, vector, allowed, limit, per_document)

    async def _copy_documents(self, ids: set[str] | None) -> None:
        heads, known = await self._library.heads(ids), await self._run(self._keywords.digests, ids)
        if gone := known.keys() - heads.keys():
            await self._run(self._update_keywords, dict.fromkeys(gone))
        stale = {id: head for id, head in heads.items() if known.get(id) != head.digest}
        async for batch in self._library.read_packed(stale):
            await self._run(self._update_keywords, batch)

    async def _copy_vectors(self, model: str, names: set[str] | None) -> None:
        if names is None:  # A name says what was embedded, so only those that came or went are read.
            known = await self._run(lambda: set(self._vectors.rows if self._vectors else ()))
            names = await self._stored_vectors.names() ^ known
        own = [name for name in names if name == vector_name(model, name.rpartition(" ")[2])]
        async for batch in self._stored_vectors.read(own):
            await self._run(self._update_vectors, model, batch)

    def _update_keywords(self, documents: dict[str, bytes | None]) -> None:
        self._keywords.update(documents)
        if self._vectors:
            self._vectors.unlink()

    def _update_vectors(self, model: str, vectors: dict[str, bytes | None]) -> None:
        from bot.knowledge.vector_index import VectorIndex

        self._vectors = self._vectors or VectorIndex(model)
        self._vectors.update(vectors)

    def _find(
        self, query: str, vector: bytes, allowed: Collection[str], limit: int, per_document: int
    ) -> list[tuple[Hit, str]]:
        terms, label_sets = query_terms(query), self._keywords.label_sets_within(allowed)
        vectors, depth = self._vectors if vector else None, max(DEPTH, 2 * limit)
        if vectors and not vectors.is_linked:
            vectors.link(self._keywords.passages())
        while True:
            matches = normalize(self._keywords.search(terms, label_sets, depth), depth)
            if vectors and (nearest := normalize(vectors.search(vector, label_sets, depth), depth)):
                matches = fuse(matches, nearest, vectors.lacking([match.passage for match in matches]))
            chosen = best_of(matches, limit, per_document)
            if len(chosen) == limit or len(matches) < depth:
                return [self._keywords.hit(match) for match in chosen]
            depth *= DEEPER

    async def _run(self, work: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)
