"""Ask a server for the size of a model and for its context window."""

import asyncio
import logging
import math
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from bot.settings.model import api_roots
from ponderbot.types import Json

log = logging.getLogger(__name__)

REQUEST_SECONDS = 4
FIRST_RETRY_SECONDS, MAX_RETRY_SECONDS = 5, 600
OLLAMA_DEFAULT_WINDOW = 4096  # It serves this with less than 24 GB of video memory.
# An entry of /models may have the window at these paths. If it has several, the smallest counts.
WINDOW_FIELDS = (
    ("meta", "n_ctx"),  # llama.cpp
    ("max_model_len",),  # vLLM, SGLang
    ("context_length",),  # OpenRouter, Together, Fireworks, Moonshot
    ("top_provider", "context_length"),  # OpenRouter
    ("context_window",),  # Groq
    ("max_context_length",),  # Mistral
    ("max_input_tokens",),  # Anthropic, LiteLLM
)
UNITS = {"K": 1e3, "M": 1e6, "B": 1e9, "T": 1e12}

# This gets the JSON at a path, by POST if there is a body. It returns None if the server has nothing there,
# and raises if the server could not answer.
Fetch = Callable[[str, Json | None], Awaitable[Any]]


@dataclass(frozen=True)
class ModelInfo:
    """A model's size and context window. Each is None if it is unknown."""

    parameters: int | None = None  # in total, also for a mixture of experts
    context_tokens: int | None = None

    def with_defaults(self, other: "ModelInfo") -> "ModelInfo":
        return ModelInfo(self.parameters or other.parameters, self.context_tokens or other.context_tokens)


class ModelInspector:
    """A cache of one model's info. If the server could not answer, it asks again after a growing pause."""

    def __init__(self, fetch: Fetch, root: str, name: str) -> None:
        self._fetch, self._root, self._name = fetch, root, name
        self._info = ModelInfo()
        self._lock = asyncio.Lock()
        self._next_request_at = 0.0
        self._pause = FIRST_RETRY_SECONDS
        self._failed = False
        self._window_is_assumed = False

    async def info(self) -> ModelInfo:
        if time.monotonic() < self._next_request_at:
            return self._info
        async with self._lock:
            if time.monotonic() >= self._next_request_at:
                self._failed = False
                self._info = (await self._ask()).with_defaults(self._info)
                self._next_request_at = time.monotonic() + self._pause if self._failed else math.inf
                self._pause = min(2 * self._pause, MAX_RETRY_SECONDS)
            return self._info

    async def refresh_assumed_window(self) -> None:
        """Ask once more if the window was assumed, since a server that has loaded the model knows it."""
        if self._window_is_assumed:
            self._window_is_assumed, self._next_request_at = False, 0
            await self.info()
            self._window_is_assumed = False

    async def _ask(self) -> ModelInfo:
        for root in api_roots(self._root):
            if (listing := await self._get(f"{root}/models")) is not None or self._failed:
                break
        models = _as_list(listing) or _as_list(_at(listing, "data"))
        # llama.cpp serves its only model under any name.
        entry = models[0] if len(models) == 1 and _at(models[0], "meta") else self._find(models)
        windows = [window for path in WINDOW_FIELDS if (window := _positive(_at(entry, *path)))]
        info = ModelInfo(_positive(_at(entry, "meta", "n_params")), min(windows, default=None))
        if info.context_tokens or self._failed:
            return info
        base = self._root.removesuffix("/v1")
        for found in await asyncio.gather(self._llama_cpp(base), self._ollama(base), self._lm_studio(base)):
            info = info.with_defaults(found)
        return info.with_defaults(ModelInfo(context_tokens=_positive(_at(entry, "meta", "n_ctx_train"))))

    async def _llama_cpp(self, base: str) -> ModelInfo:
        props = await self._get(f"{base}/props")
        return ModelInfo(context_tokens=_positive(_at(props, "default_generation_settings", "n_ctx")))

    async def _ollama(self, base: str) -> ModelInfo:
        """Return the window that Ollama serves, which is usually far below the model's longest."""
        shown = await self._get(f"{base}/api/show", {"model": self._name})
        facts, details = _at(shown, "model_info"), _at(shown, "details")
        if not (facts or details):
            return ModelInfo()
        counted = _positive(_at(facts, "general.parameter_count"))
        parameters = counted or _parse_size(_at(details, "parameter_size"))
        trained = _positive(_at(facts, f"{_at(facts, 'general.architecture')}.context_length"))
        if _at(shown, "remote_host") or self._name.endswith("cloud"):  # These get their whole window.
            return ModelInfo(parameters, trained)
        if configured := re.search(r"^num_ctx\s+(\d{1,9})$", str(_at(shown, "parameters")), re.MULTILINE):
            served = _positive(int(configured[1]))
        else:
            loaded = self._find(_as_list(_at(await self._get(f"{base}/api/ps"), "models")))
            served = _positive(_at(loaded, "context_length"))
        self._window_is_assumed = not served
        served = served or OLLAMA_DEFAULT_WINDOW
        return ModelInfo(parameters, min(served, trained or served))

    async def _lm_studio(self, base: str) -> ModelInfo:
        entry = self._find(_as_list(_at(await self._get(f"{base}/api/v1/models"), "models")))
        loaded = next(iter(_as_list(_at(entry, "loaded_instances"))), None)
        served = _positive(_at(loaded, "config", "context_length"))
        self._window_is_assumed |= bool(entry and not served)
        window = served or _positive(_at(entry, "max_context_length"))
        return ModelInfo(_parse_size(_at(entry, "params_string")), window)

    def _find(self, entries: list[Any]) -> Any:
        """Return the model's entry. Ollama adds `:latest` to a name, and OpenRouter has routing suffixes."""
        for wanted in (self._name, f"{self._name}:latest", re.sub(":(nitro|floor|online)$", "", self._name)):
            for entry in entries:
                names = [_at(entry, key) for key in ("id", "key", "model", "name")]
                if wanted in names + _as_list(_at(entry, "aliases")):
                    return entry
        return None

    async def _get(self, path: str, body: Json | None = None) -> Any:
        try:
            async with asyncio.timeout(REQUEST_SECONDS):
                return await self._fetch(path, body)
        except Exception as error:  # A run can do without these facts.
            log.info("Could not ask %s about %s: %s", path, self._name, type(error).__name__)
            self._failed = True
            return None


def _at(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _positive(value: Any) -> int | None:
    return value if type(value) is int and value > 0 else None


def _parse_size(text: Any) -> int | None:
    """Parse a number of parameters such as `3.2B`. Of `30B-A3B` it takes the total, and `8x7B` is 56B."""
    found = re.match(r"(?:(\d{1,4})X)?(\d{1,4}(?:\.\d+)?)([KMBT])\b", str(text).upper())
    return _positive(round(int(found[1] or 1) * float(found[2]) * UNITS[found[3]])) if found else None
