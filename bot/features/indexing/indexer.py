"""Sync sources and fill in vectors, each under its lock, and remove the sources that nobody names now."""

import math
import os
import socket
import time
from collections.abc import Callable, Mapping

from bot.core.digests import digest
from bot.core.platform import Platform
from bot.features.indexing.ledger import SourceState, SyncLedger
from bot.features.indexing.local_sources import is_local
from bot.features.indexing.locking import holding
from bot.features.indexing.opening import excluded_from, open_source, settings_file
from bot.features.indexing.source import SourceError
from bot.features.indexing.sync import MAX_REASON_CHARACTERS, Progress, Report, Sync
from bot.knowledge.library import Library
from bot.knowledge.searcher import Searcher
from bot.knowledge.space import LibraryFull
from bot.llm.embeddings import EmbeddingError
from bot.settings.load import Config
from bot.store.connection import DAY
from bot.store.locks import LockLost
from tools.core.text import fix_surrogates, one_line
from tools.ops.fields import reveal

VECTORS = "(vectors)"  # No source can have this name.
ABANDONED_SECONDS = 30 * DAY
TAKEN_OVER = "This process was held up for so long that it lost the sync's lock."


class Indexer:
    def __init__(
        self, config: Config, library: Library, searcher: Searcher, platforms: Mapping[str, Platform]
    ) -> None:
        self._config, self._library, self._searcher, self._platforms = config, library, searcher, platforms
        self.sources, self.ledger = config.settings.knowledge, SyncLedger(library)
        self.settings_file = fix_surrogates(str(settings_file(config)))

    async def sync(
        self,
        name: str,
        progress: Progress,
        on_wait: Callable[[], None] | None = None,
        *,
        unless_since: float = math.inf,
        full: bool = False,
    ) -> Report | None:
        """Sync a source, or return None if it was synced after `unless_since`.

        If another process is syncing it, call `on_wait` and wait. Without `on_wait`, return None.
        """
        async with holding(self._library.store, name, on_wait) as fence:
            if not fence or (state := await self.ledger.state(name)).synced_at > unless_since:
                return None
            sync = Sync(self._library, name, fence, state, progress)
            try:
                await self._run(sync, name, full)
            except (LockLost, LibraryFull) as error:
                sync.report.error = str(error) or TAKEN_OVER
            return sync.report

    async def _run(self, sync: Sync, name: str, full: bool) -> None:
        ours = {
            "settings_file": "" if is_local(name) else self.settings_file,
            "host": socket.gethostname(),
            "sync_seconds": self.sources[name].sync_seconds,
        }
        earlier = sync.state.model_dump(include={*ours}, exclude_defaults=True)
        sync.state = sync.state.model_copy(update=ours)
        try:
            async with open_source(self._config, name, self._platforms) as source:
                await sync.run(source, self._fingerprint(name), full=full)
        except (SourceError, LibraryFull) as error:
            sync.report.error = one_line(
                self._library.mask(fix_surrogates(str(error))), MAX_REASON_CHARACTERS
            )
            await sync.save(error=sync.report.error, **earlier)  # A failure does not make the source ours.

    async def fill_vectors(self, progress: Progress, on_wait: Callable[[], None] | None = None) -> Report:
        """Embed the passages that have no vector. The report counts them as added."""
        async with holding(self._library.store, VECTORS, on_wait) as fence:
            try:
                if not fence:
                    return Report()
                return Report(await self._searcher.fill_vectors(fence, lambda *at: progress(VECTORS, *at)))
            except (EmbeddingError, LibraryFull, LockLost) as error:
                return Report(error=self._library.mask(str(error)) or TAKEN_OVER)

    async def remove_unnamed(self, is_given_up: Callable[[SourceState], bool] = lambda _: True) -> list[str]:
        """Remove the sources that were taken out of our settings file, and any that lay unused for a month.

        Other settings on the same Redis name other sources, so a source that is merely not ours stays.
        """
        removed = []
        has_file = os.path.isfile(self.settings_file)  # noqa: ASYNC240, PTH113 - Path.is_file can raise
        for name, state in (await self.ledger.states()).items():
            was_ours = has_file and state.settings_file == self.settings_file and is_given_up(state)
            is_abandoned = time.time() - state.tried_at > ABANDONED_SECONDS + state.sync_seconds
            if name not in self.sources and (was_ours or is_abandoned):
                async with holding(self._library.store, name, None) as fence:
                    if fence:
                        await self._library.delete(name, await self._library.versions(name), fence)
                        await self.ledger.remove(name, fence)
                        removed.append(name)
        return removed

    def _fingerprint(self, name: str) -> str:
        """Return a digest of the settings whose change makes the stamps worthless."""
        it, megabytes = self.sources[name], self._config.settings.limits.file_megabytes
        place = it.path, self._library.mask(str(reveal(it.git))), it.branch, it.subfolder
        exclude = excluded_from(self._config, name)
        return digest((it.kind, place, it.link, it.include, exclude, megabytes))
