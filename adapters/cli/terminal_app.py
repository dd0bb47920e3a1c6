"""Open the app behind a session in the terminal."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from adapters.cli.indexing import sync_before_questions
from adapters.terminal.platform import TerminalPlatform
from adapters.terminal.session import Session
from bot.app.connections import ModelUse, open_app
from bot.features.indexing.indexer import Indexer
from bot.local.ready import LoadingModel
from bot.settings.load import Config


@asynccontextmanager
async def open_terminal_app(
    config: Config,
    platform: TerminalPlatform,
    user: str,
    conversation: str | None,
    local: LoadingModel | None,
    *,
    needs_model: bool,
) -> AsyncIterator[Session]:
    model: ModelUse = "required"
    if not needs_model:
        model = "optional" if config.settings.model.name else "none"
    opening = open_app(config, {platform.name: platform}, model, local=local, shared=False)
    async with opening as app, app.working():
        if needs_model and config.settings.knowledge:
            await sync_before_questions(Indexer(config, app.library, app.searcher, {}))
        try:
            yield Session(app, platform, user, conversation)
        finally:
            platform.screen.settle()
