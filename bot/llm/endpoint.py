"""Call one model on one server, with retries, and adapt requests to what the server accepts."""

import asyncio
import hashlib
import json
import logging
import random
from collections.abc import Callable
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

import aiohttp
from pydantic_core import to_json

from bot.core.i18n import phrase
from bot.llm import chat, responses
from bot.llm.call_ids import with_portable_ids
from bot.llm.errors import ModelError, ProviderError
from bot.llm.http import ModelServer, Unreachable
from bot.llm.info import ModelInfo, ModelInspector
from bot.llm.profile import PORTABLE_IDS, ModelProfile, ProfileCache, adapt_profile, adapt_request
from bot.llm.spans import traced_completion
from bot.llm.wire import INTERRUPTED, Completion, Delta, DeltaHandler, EventParser, Request, sanitize_json
from bot.settings.model import OPENAI_URL, EndpointSettings, api_roots
from ponderbot.types import Json
from tools.core.text import fix_surrogates

log = logging.getLogger(__name__)

MAX_WAIT_SECONDS = 60
MAX_ADAPTATIONS = 8
UNEXPECTED_SHAPE = (AttributeError, LookupError, TypeError, ValueError)
Accumulator = chat.Accumulator | responses.Accumulator


class Endpoint:
    def __init__(
        self, settings: EndpointSettings, http: aiohttp.ClientSession, cache: ProfileCache, key_setting: str
    ) -> None:
        self.settings = settings
        self.name = settings.name or ""
        self._url = urlsplit(settings.base_url or OPENAI_URL)
        self.is_openai = (self._url.hostname or "").endswith("api.openai.com")
        self.id = hashlib.sha256(f"{self._url.geturl()} {self.name}".encode()).hexdigest()[:16]
        self._key = settings.api_key.get_secret_value() if settings.api_key else ""
        self._key_setting = key_setting
        self._cache = cache
        self._profile: ModelProfile | None = None
        self._profile_lock = asyncio.Lock()
        self._inspector = ModelInspector(self._fetch, self._url.path, self.name)
        self._server = ModelServer(http, self._url, self._key, settings.silence_seconds)

    async def profile(self) -> ModelProfile:
        return self._profile or await self._load_profile()

    async def _load_profile(self) -> ModelProfile:
        async with self._profile_lock:
            if self._profile is None:
                try:
                    stored = await self._cache.load(f"model:{self.id}")
                    self._profile = ModelProfile.model_validate_json(stored or "{}")
                except Exception as error:  # The server's errors will teach it all again.
                    log.warning("Could not load the profile of %s: %s", self.name, type(error).__name__)
                    self._profile = ModelProfile()
            return self._profile

    async def info(self) -> ModelInfo:
        """Return the model's size and window. A window in the settings wins, and this never fails."""
        configured = ModelInfo(context_tokens=self.settings.context_tokens)
        # OpenAI reports neither.
        return configured if self.is_openai else configured.with_defaults(await self._inspector.info())

    async def _fetch(self, path: str, body: Json | None) -> Any:
        try:
            async with self._server.request(path, None if body is None else to_json(body)) as response:
                return json.loads(await response.read())
        except ProviderError as error:
            if error.status in (408, 429) or error.status >= 500:
                raise
        except ValueError:
            log.debug("%s is not JSON", path)
        return None

    async def update_profile(self, **changes: Any) -> None:
        known = await self.profile()
        self._profile = known.model_copy(update=changes)
        if self._profile != known:
            try:
                await self._cache.save(f"model:{self.id}", self._profile.dump())
            except Exception as error:
                log.warning("Could not save the profile of %s: %s", self.name, type(error).__name__)

    async def complete(
        self, request: Request, new_handler: Callable[[], DeltaHandler], deadline: float
    ) -> Completion:
        """Return the reply, or raise ModelError. Only this retries, each time with a new handler."""
        return await traced_completion(self.settings, request, self._complete(request, new_handler, deadline))

    async def _complete(
        self, request: Request, new_handler: Callable[[], DeltaHandler], deadline: float
    ) -> Completion:
        profile = known = await self.profile()
        retries = adaptations = 0
        clock = asyncio.get_running_loop().time
        while True:
            sent, started = self._build_body(request, profile), clock()
            try:
                completion = await self._send(sent, profile, new_handler())
            except ModelError as error:
                log.info("%s: %s", self.name, error)
                if adaptations < MAX_ADAPTATIONS and (retried := adapt_request(request, error)):
                    request, adaptations = retried, adaptations + 1
                    continue
                if adaptations < MAX_ADAPTATIONS and (adapted := adapt_profile(profile, error, sent)):
                    profile, adaptations = adapted, adaptations + 1
                    continue
                wait = max(min(0.5 * 2**retries, 8) * random.uniform(0.75, 1), error.retry_after)
                # A slow failure is not repeated unless that would still leave as long again for a fallback.
                time_left = min(deadline - clock() - 2 * (clock() - started), MAX_WAIT_SECONDS)
                if error.cause != "transient" or retries >= self.settings.retries or wait > time_left:
                    raise
                retries += 1
                await asyncio.sleep(wait)
            else:
                if adaptations:
                    await self.update_profile(
                        **{name: new for name, new in profile if new != getattr(known, name)}
                    )
                await self._inspector.refresh_assumed_window()
                return completion

    def _build_body(self, request: Request, profile: ModelProfile) -> Json:
        api = self.settings.api
        if api == "auto":
            api = profile.api or ("responses" if self.is_openai else "chat")
        portable = with_portable_ids(request.messages, None if PORTABLE_IDS in profile.demanded else self.id)
        messages = [self._filter_provider_data(m, profile) if "provider_data" in m else m for m in portable]
        build = chat.build_body if api == "chat" else responses.build_body
        temperature = request.temperature if self.settings.temperature is None else self.settings.temperature
        body: Json = {"model": self.name, "stream": True, "temperature": temperature}
        body |= build(replace(request, messages=messages), self.settings, profile.demanded)
        refused = profile.refused | {"stream_options"} if "stream" in profile.refused else profile.refused
        if "reasoning" in body:
            options = body["reasoning"].items()
            body["reasoning"] = {k: v for k, v in options if v and f"reasoning.{k}" not in refused} or None
        kept = {name: value for name, value in body.items() if value is not None and name not in refused}
        return kept | self.settings.extra_body

    def _filter_provider_data(self, message: Json, profile: ModelProfile) -> Json:
        """Keep only this endpoint's own data, since one provider demands the fields that another refuses."""
        own = message["provider_data"] if message["provider_data"].get("by") == self.id else {}
        return message | {"provider_data": {k: v for k, v in own.items() if k not in profile.refused}}

    async def _send(self, body: Json, profile: ModelProfile, handler: DeltaHandler) -> Completion:
        api = chat if "messages" in body else responses
        root = api_roots(self._url.path)[2 if profile.openai_root else profile.other_root]
        content = to_json(body)
        if log.isEnabledFor(logging.DEBUG):
            log.debug("Request to %s: %s", self.name, content.decode())
        try:
            async with self._server.request(root + api.PATH, content) as response:
                return await self._read(response, api.Accumulator(), handler)
        except ProviderError as error:
            failure = error
        except (Unreachable, aiohttp.ClientError, OSError) as error:
            raise self._connection_error(error) from None
        except UNEXPECTED_SHAPE:
            log.debug("The reply had an unexpected shape", exc_info=True)
            raise ModelError(
                phrase("The model's server sent a reply that could not be read."), "transient"
            ) from None
        raise failure.to_model_error(self.name, self._key, self._key_setting) from None

    async def _read(
        self, response: aiohttp.ClientResponse, reply: Accumulator, handler: DeltaHandler
    ) -> Completion:
        deltas = await _read_deltas(response.content, reply, handler)
        completion = reply.finish()
        completion.text = fix_surrogates("".join([delta.text for delta in deltas]))
        completion.reasoning = fix_surrogates("".join([delta.reasoning for delta in deltas])).strip()
        completion.provider_data = sanitize_json(completion.provider_data) | {"by": self.id}
        return completion

    def _connection_error(self, error: Exception) -> ModelError:
        if isinstance(error, aiohttp.SocketTimeoutError):
            text = phrase(
                "The model sent nothing for {seconds:g} seconds.", seconds=self.settings.silence_seconds
            )
        elif isinstance(error, Unreachable):
            text = phrase(
                "The model's server at {server} could not be reached: check {setting}.",
                server=self._server.address,
                setting="OPENAI_BASE_URL",
            )
        else:
            text = INTERRUPTED
        return ModelError(text, "transient")


async def _read_deltas(
    stream: aiohttp.StreamReader, reply: Accumulator, handler: DeltaHandler
) -> list[Delta]:
    """Add the stream's events to the reply, until it ends or the handler has had enough."""
    parser, deltas = EventParser(), []
    while True:
        chunk = await stream.readany()
        for delta in filter(any, map(reply.feed, parser.feed(chunk))):
            deltas.append(delta)
            if handler(delta):
                return deltas
        if not chunk:
            break
    if not reply.ended:
        raise ModelError(INTERRUPTED, "transient")
    return deltas
