"""What the services beside the model, transcription and embeddings, share: a server, a key and retries."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlsplit

from pydantic import SecretStr

from bot.llm.errors import ProviderError
from bot.settings.model import OPENAI_URL, EndpointSettings, api_roots
from tools.core.text import fix_surrogates, one_line

if TYPE_CHECKING:
    import httpx

T = TypeVar("T")
MAX_PAUSE_SECONDS = 60


class TransientError(Exception):
    """The server is busy or failing, so the request is worth sending again."""

    def __init__(self, text: str, retry_after: float) -> None:
        super().__init__(text)
        self.retry_after = retry_after


async def with_retries(request: Callable[[], Awaitable[T]], pauses: Sequence[float]) -> T:
    """Try again after each of the pauses, or after as long as the server asks for."""
    for pause in pauses:
        try:
            return await request()
        except TransientError as error:
            await asyncio.sleep(min(error.retry_after or pause, MAX_PAUSE_SECONDS))
    return await request()


class SideServer:
    """A server for embeddings or speech, by default the model's. The model's key goes to no other."""

    def __init__(
        self, table: str, base_url: str | None, api_key: SecretStr | None, model: EndpointSettings
    ) -> None:
        model_url = model.base_url or (OPENAI_URL if model.api_key else "")
        self._url = urlsplit(base_url or model_url)
        is_model_server = self._url[:2] == urlsplit(model_url)[:2]
        key = api_key or (model.api_key if is_model_server else None)
        if key and not self._url.netloc:  # As in `[model]`, a key with no address is OpenAI's.
            self._url = urlsplit(OPENAI_URL)
        self.key = key.get_secret_value() if key else ""
        self.key_setting = "OPENAI_API_KEY" if key and not api_key else f"{table}.api_key"
        self.is_openai = (self._url.hostname or "").endswith("api.openai.com")
        self.host = self._url.netloc.rpartition("@")[2]  # It is empty if there is no server.
        self.headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        if self.key and "api-version=" in self._url.query:  # Azure's dated APIs read the key from here.
            self.headers["api-key"] = self.key

    def urls(self, path: str) -> list[str]:
        """Return the addresses at which a route may be, the likeliest first."""
        return [self._url._replace(path=root + path).geturl() for root in api_roots(self._url.path)]

    def quote(self, error: ProviderError) -> str:
        """Return a colon and what the server said, without the key. A web page is not quoted."""
        message = fix_surrogates(error.message.replace(self.key, "…") if self.key else error.message)
        return f": {one_line(message, 300).rstrip('.')}" if message and not message.startswith("<") else ""


def body_of(response: "httpx.Response") -> Any:
    try:
        return response.json()
    except ValueError:
        return response.text
