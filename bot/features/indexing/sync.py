"""One sync of one source. It stores a batch before noting its stamps, so a kill costs only that batch."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from bot.core.digests import digest_of
from bot.features.indexing.ledger import SourceState, SyncLedger
from bot.features.indexing.reading import BATCH_SECONDS, Text, read_all
from bot.features.indexing.source import Content, Listing, Skipped, Source, clean_path, count_of, size_of
from bot.knowledge.documents import Document
from bot.knowledge.library import Library
from bot.store.locks import Fence
from tools.core.text import fix_surrogates, one_line

log = logging.getLogger(__name__)
BATCH_FILES, BATCH_BYTES = 200, 4_000_000
MAX_REASON_CHARACTERS = 500
Progress = Callable[[str, int, int], None]  # It is told a source's name, the items done, and of how many.


@dataclass
class Report:
    added: int = 0
    changed: int = 0
    removed: int = 0
    problems: dict[str, str] = field(default_factory=dict)  # those that are new, by path
    error: str = ""  # why the sync did not end

    def changes(self) -> str:
        counts = {"added": self.added, "changed": self.changed, "removed": self.removed}
        said = [f"{count_of(number, 'document')} {verb}" for verb, number in counts.items() if number]
        return ", ".join(said)


class Sync:
    def __init__(
        self, library: Library, name: str, fence: Fence, state: SourceState, progress: Progress
    ) -> None:
        self._library, self._ledger, self._name, self._fence = library, SyncLedger(library), name, fence
        self.state, self.report, self._progress = state, Report(), progress
        self._versions: dict[str, str] = {}
        self._problems: dict[str, str] = {}

    async def run(self, source: Source, fingerprint: str, *, full: bool = False) -> None:
        """Bring the library in step. With `full`, read every item again, changed or not."""
        self._versions, self._problems = await asyncio.gather(
            self._library.versions(self._name), self._ledger.problems(self._name)
        )
        stamps, cursor = await self._ledger.stamps(self._name), self.state.cursor
        known = await asyncio.to_thread(self._known, stamps)
        starts_over = full or fingerprint != self.state.fingerprint
        if starts_over or len(known) < len(stamps):
            cursor = ""
        listing = await source.list(dict.fromkeys(known, "") if starts_over else known, cursor)
        if starts_over:
            await self._ledger.forget_stamps(self._name, self._fence)
        wanted, gone = await asyncio.to_thread(self._compare, listing, {} if starts_over else known)
        await self.save(fingerprint=fingerprint, cursor="", done=0, total=len(wanted))
        await self._remove(gone)
        await self._store(
            [], [Skipped(it, "", why, is_temporary=True) for it, why in listing.unlisted.items()]
        )
        async for batch in _batches(source.fetch(wanted)):
            await self._read(batch, full)
        await self.save(cursor=listing.cursor, synced_at=time.time(), error="", done=0, total=0)

    async def save(self, **changes: object) -> None:
        self.state = self.state.model_copy(update={"tried_at": time.time(), **changes})
        await self._ledger.save(self._name, self.state, self._fence)

    def _known(self, stamps: Mapping[str, str]) -> dict[str, str]:
        """Return the stamp of each item that was indexed or skipped. It is empty if none was noted."""
        return {path: stamps.get(path, "") for path in self._versions | self._problems}

    def _compare(self, listing: Listing, known: Mapping[str, str]) -> tuple[list[str], list[str]]:
        """Return the items to fetch and the paths to remove. Updates come first, since room may run out."""
        listed = {self._clean(path): path for path in listing.stamps}
        stale = [it for it, path in listed.items() if listing.stamps[path] != (known.get(it) or None)]
        stale.sort(key=lambda path: (path not in self._versions, path))
        unlisted = tuple(map(self._clean, listing.unlisted))
        absent = (self._versions.keys() | self._problems.keys()) - listed.keys()
        return [listed[path] for path in stale], [path for path in absent if not path.startswith(unlisted)]

    async def _remove(self, paths: Sequence[str]) -> None:
        await self._delete_documents(paths)
        await self._ledger.note(self._name, [(path, None, None) for path in paths], self._fence)

    async def _delete_documents(self, paths: Sequence[str]) -> None:
        indexed = [path for path in paths if path in self._versions]
        await self._library.delete(self._name, indexed, self._fence)
        self.report.removed += len(indexed)

    async def _read(self, batch: Sequence[Content | Skipped], full: bool) -> None:
        files = [replace(it, path=self._clean(it.path)) for it in batch if isinstance(it, Content)]
        versions = await asyncio.to_thread(lambda: {file.path: _version(file) for file in files})
        same = {
            path for path, version in versions.items() if self._versions.get(path) == version and not full
        }
        skipped = [item for item in batch if isinstance(item, Skipped)]
        await self._store([file for file in files if file.path in same], skipped)
        await self._advance(len(same) + len(skipped))
        async for results in read_all([file for file in files if file.path not in same]):
            texts = [(file, result) for file, result in results if isinstance(result, Text)]
            documents = [
                Document(self._name, it.path, title, it.url, text, versions[it.path], it.labels)
                for it, (title, text) in texts
            ]
            await self._library.put(documents, self._fence)
            self.report.added += sum(it.path not in self._versions for it in documents)
            self.report.changed += sum(
                self._versions.get(it.path, it.version) != it.version for it in documents
            )
            await self._store([it for it, _ in texts], [it for _, it in results if isinstance(it, Skipped)])
            await self._advance(len(results))

    async def _store(self, indexed: Sequence[Content], skipped: Sequence[Skipped]) -> None:
        """Note the stamps of items that are done with, and report each problem that is new."""
        notes: list[tuple[str, str | None, str | None]] = [(it.path, it.stamp, None) for it in indexed]
        for item in skipped:
            path = self._clean(item.path)
            reason = one_line(self._library.mask(fix_surrogates(item.reason)), MAX_REASON_CHARACTERS)
            notes.append((path, "" if item.is_temporary else item.stamp, reason))
            if reason and reason != self._problems.get(path):
                log.warning("Skipped %s/%s: %s", self._name, path, reason)
                self.report.problems[path] = reason
        await self._delete_documents([self._clean(it.path) for it in skipped if not it.is_temporary])
        await self._ledger.note(self._name, notes, self._fence)

    async def _advance(self, items: int) -> None:
        if items:
            await self.save(done=self.state.done + items)
            self._progress(self._name, self.state.done, self.state.total)

    def _clean(self, path: str) -> str:
        return clean_path(path, self._library.mask)


def _version(file: Content) -> str:
    return digest_of(repr((file.url, file.title, file.labels)).encode() + file.data)


async def _batches(items: AsyncIterator[Content | Skipped]) -> AsyncIterator[list[Content | Skipped]]:
    batch: list[Content | Skipped] = []
    size, started = 0, time.monotonic()
    async for item in items:
        batch.append(item)
        size += size_of(item)
        if len(batch) >= BATCH_FILES or size >= BATCH_BYTES or time.monotonic() - started > BATCH_SECONDS:
            yield batch
            batch, size, started = [], 0, time.monotonic()
    if batch:
        yield batch
