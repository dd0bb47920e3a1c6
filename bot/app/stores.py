"""Open the store and the library. This does not import the App, so that `ponder knowledge` starts quickly."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from bot.core.secrets import Mask
from bot.core.tasks import in_background
from bot.knowledge.library import Library
from bot.knowledge.searcher import Searcher
from bot.llm.embeddings import Embedder
from bot.local.locks import is_locked
from bot.local.server import data_folder, embedded_redis
from bot.settings.load import Config
from bot.settings.schema import Settings
from bot.store.connection import Store, open_store
from tools.core.config import SettingsError

log = logging.getLogger(__name__)
WATCH_SECONDS, MAX_PAUSE_SECONDS = 0.5, 30


@asynccontextmanager
async def connect_store(settings: Settings) -> AsyncIterator[Store]:
    async with AsyncExitStack() as stack:
        if settings.server.redis_url:
            url = settings.server.redis_url.get_secret_value()
        else:
            folder = data_folder(settings.server.data_dir)
            url = await stack.enter_async_context(embedded_redis(folder))
            await stack.enter_async_context(in_background(asyncio.create_task(_keep_running(folder))))
        yield await stack.enter_async_context(open_store(url))


async def _keep_running(folder: Path) -> None:
    """Start the embedded server again whenever it has died. Joining it does that, once for all its users."""
    pause = WATCH_SECONDS
    while True:
        await asyncio.sleep(pause)
        try:
            if is_locked(folder / "server.lock"):
                pause = WATCH_SECONDS
                continue
            log.error("The embedded Redis has stopped, and is being started again")
            async with embedded_redis(folder):
                pass
        except (SettingsError, OSError) as error:
            log.error("The embedded Redis could not be started again: %s", error)
        pause = min(2 * pause, MAX_PAUSE_SECONDS)


@asynccontextmanager
async def open_library(config: Config) -> AsyncIterator[tuple[Library, Searcher]]:
    async with connect_store(config.settings) as store:
        yield build_library(config.settings, store, config.mask)


def build_library(settings: Settings, store: Store, mask: Mask) -> tuple[Library, Searcher]:
    library = Library(store, settings.limits.knowledge_megabytes, mask)
    embedder = Embedder(settings.embeddings, settings.model) if settings.embeddings else None
    return library, Searcher(library, embedder)
