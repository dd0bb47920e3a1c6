"""Turn texts into vectors with a server's `/embeddings`."""

import asyncio
from collections.abc import Sequence
from functools import cached_property
from ssl import SSLContext
from typing import TYPE_CHECKING

from pydantic import BaseModel, Field, FiniteFloat, ValidationError

from bot.llm.errors import BAD_KEY, NO_CREDIT, NO_MODEL, OVERFLOW, ProviderError
from bot.llm.side_server import SideServer, TransientError, body_of, with_retries
from bot.settings.embeddings import EmbeddingsSettings
from bot.settings.model import EndpointSettings
from tools.core.config import SettingsError
from tools.core.http_client import http_client

if TYPE_CHECKING:
    import httpx

Vector = list[float]
MAX_SECONDS = 120
MAX_DIMENSIONS = 8192
RETRY_PAUSES = (1, 4, 15)
MIN_CHARACTERS = 200  # A text that is refused at this length is not refused for its length.
PROBE = "Ponder"


class EmbeddingError(Exception):
    """No vectors were made. The text tells the operator the cause."""


class InputRefused(EmbeddingError):
    """The server refused the input, but may accept fewer or shorter texts."""


class _Transient(EmbeddingError, TransientError):
    pass


class _Embedding(BaseModel):
    index: int = 0
    embedding: list[FiniteFloat] = Field(min_length=1, max_length=MAX_DIMENSIONS)


class _Reply(BaseModel):
    data: list[_Embedding]


class Embedder:
    def __init__(self, settings: EmbeddingsSettings, model: EndpointSettings) -> None:
        self._server = SideServer("embeddings", settings.base_url, settings.api_key, model)
        self.model, self.host = settings.name, self._server.host
        self._urls = self._server.urls("/embeddings")

    async def embed(self, text: str) -> Vector:
        """Ask once, as suits a query that somebody waits for. Raises EmbeddingError."""
        return (await self._request([text]))[0]

    async def embed_all(self, texts: Sequence[str]) -> list[Vector]:
        """Retry, and send less at a time if need be. A text that is refused even so gets an empty vector."""
        try:
            return await self._request_with_retries(texts)
        except InputRefused:
            if half := len(texts) // 2:
                return await self.embed_all(texts[:half]) + await self.embed_all(texts[half:])
            if len(texts[0]) > MIN_CHARACTERS:
                return await self.embed_all([texts[0][: len(texts[0]) // 2]])
        await self._request_with_retries([PROBE])  # This raises if the server refuses every text.
        return [[]]

    async def _request_with_retries(self, texts: Sequence[str]) -> list[Vector]:
        return await with_retries(lambda: self._request(texts), RETRY_PAUSES)

    async def _request(self, texts: Sequence[str]) -> list[Vector]:
        import httpx

        if not self.host:
            raise EmbeddingError("No embeddings server is named: set embeddings.base_url.")
        options = {"headers": self._server.headers, "timeout": httpx.Timeout(None, connect=10)}
        try:
            async with asyncio.timeout(MAX_SECONDS), http_client(verify=self._tls, **options) as client:
                for url in self._urls:
                    response = await client.post(url, json={"model": self.model, "input": list(texts)})
                    if response.is_success:
                        self._urls = [url, *(other for other in self._urls if other != url)]
                        return _vectors(response.content, len(texts))
                    if response.status_code not in (404, 405, 501) or "model" in response.text.lower():
                        raise self._explain(response)
            cause = "has no /embeddings"
        except TimeoutError:
            cause = f"took over {MAX_SECONDS} seconds"
        except (httpx.HTTPError, SettingsError):
            cause = "could not be reached"
        raise EmbeddingError(f"The embeddings server at {self.host} {cause}: check embeddings.base_url.")

    @cached_property
    def _tls(self) -> SSLContext:
        """Load the certificates once, since that costs more than a search."""
        import httpx

        return httpx.create_ssl_context()

    def _explain(self, response: "httpx.Response") -> EmbeddingError:
        error = ProviderError(body_of(response), response.status_code, response.headers)
        status, key_setting, server = error.status, self._server.key_setting, "The embeddings server"
        if status == 402 or NO_CREDIT.search(error.text):
            return EmbeddingError(f"The account behind {key_setting} has no credit left.")
        if status == 404 or NO_MODEL.search(error.text):
            return EmbeddingError(f"{server} does not offer the model {self.model}: set embeddings.name.")
        if status == 401 or BAD_KEY.search(error.text):
            return EmbeddingError(f"{server} refused the key: check {key_setting}.")
        text = f"{server} answered HTTP {status}{self._server.quote(error)}."
        if status in (400, 413, 422) or OVERFLOW.search(error.text):
            return InputRefused(text)
        if status == 429 or status >= 500:
            return _Transient(text, error.retry_after())
        return EmbeddingError(text)


def _vectors(body: bytes, count: int) -> list[Vector]:
    try:
        data = sorted(_Reply.model_validate_json(body).data, key=lambda item: item.index)
    except ValidationError:
        data = []
    if len(data) != count or len({len(item.embedding) for item in data}) != 1:
        raise EmbeddingError("The embeddings server's reply does not hold one vector for each text.")
    return [item.embedding for item in data]
