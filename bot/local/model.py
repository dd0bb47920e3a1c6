"""Sets up the model for `--local`: Ponder's own choice on llama.cpp, or one that the user named on Ollama."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import httpx
from platformdirs import user_cache_path
from pydantic import SecretStr

from bot.core.tasks import consume_exception, in_background
from bot.local.catalog import DEFAULT_MODEL, LocalModel
from bot.local.llama_package import find_llama
from bot.local.llama_server import llama_server
from bot.local.machine import check_memory
from bot.local.ollama import ollama_with
from bot.local.progress import SetupProgress
from bot.local.ready import LoadingModel, Ready
from bot.local.saved_prompts import SavedPrompts
from bot.local.weights import ensure_weights
from bot.settings.load import Config
from bot.settings.model import ModelSettings
from ponderbot.types import Json
from tools.core.config import SettingsError
from tools.core.http_client import http_client

SILENCE_SECONDS = 600  # A CPU reads a long prompt for minutes.


@asynccontextmanager
async def start_local_model(config: Config, progress: SetupProgress) -> AsyncIterator[LoadingModel]:
    """Set the model up in the background, so that the rest of Ponder can start meanwhile."""
    opening = local_model(config.settings.model, config.environment.get("OLLAMA_HOST"), progress)
    async with AsyncExitStack() as stack:
        task = asyncio.create_task(stack.enter_async_context(opening))
        task.add_done_callback(consume_exception)  # Nobody awaits it if something else fails first.
        async with in_background(task):
            yield task


@asynccontextmanager
async def local_model(
    settings: ModelSettings, ollama_host: str | None, progress: SetupProgress
) -> AsyncIterator[Ready]:
    """Yield the settings for a local model that is ready to answer, or raise SettingsError."""
    cache = user_cache_path("ponder") / "local-model"
    # The key and the fallbacks are dropped, so that nothing leaves this machine.
    settings = _with_defaults(settings, {"silence_seconds": SILENCE_SECONDS}).model_copy(
        update={"api_key": None, "api": "chat", "fallbacks": ()}
    )
    async with AsyncExitStack() as stack:
        try:
            cache.mkdir(parents=True, exist_ok=True)
            if settings.name:
                url = await stack.enter_async_context(
                    ollama_with(settings.name, ollama_host, cache, progress)
                )
                ready: Ready = settings.model_copy(update={"base_url": f"{url}/v1"}), None
            else:
                ready = await _start_llama(stack, DEFAULT_MODEL, settings, cache, progress)
        except (OSError, httpx.HTTPError) as error:
            cause = str(error) or type(error).__name__
            raise SettingsError(f"Could not set up the local model: {cause}.") from error
        yield ready


async def _start_llama(
    stack: AsyncExitStack, model: LocalModel, settings: ModelSettings, cache: Path, progress: SetupProgress
) -> Ready:
    model = model.with_window(settings.context_tokens or model.context_tokens)
    check_memory(model.memory_bytes)
    llama = await find_llama(progress)
    weights = await ensure_weights(model, llama, cache, progress)
    with progress.stage(f"Loading {model.name}"):
        server = await stack.enter_async_context(llama_server(model, llama, weights))
    # The server drops a connection after a stream without saying so, which would fail the next request.
    headers = {"Authorization": f"Bearer {server.key}", "Connection": "close"}
    http = http_client(base_url=server.url, headers=headers, timeout=settings.silence_seconds)
    await stack.enter_async_context(http)
    address = {"name": model.name, "base_url": f"{server.url}/v1", "api_key": SecretStr(server.key)}
    settings = _with_defaults(settings, {"temperature": 0, "reply_tokens": 1024})
    # The server reports its true window.
    return settings.model_copy(update=address | {"context_tokens": None}), SavedPrompts(
        server, http, progress
    )


def _with_defaults(settings: ModelSettings, defaults: Json) -> ModelSettings:
    unset = {name: value for name, value in defaults.items() if name not in settings.model_fields_set}
    return settings.model_copy(update=unset)
