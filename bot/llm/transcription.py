"""Turn speech into text with a server's `/audio/transcriptions`."""

import asyncio
import re
from functools import partial
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from bot.core.i18n import join_phrases, phrase
from bot.llm.errors import BAD_KEY, NO_CREDIT, NO_MODEL, ProviderError
from bot.llm.side_server import MAX_PAUSE_SECONDS, SideServer, TransientError, body_of, with_retries
from bot.settings.model import EndpointSettings
from bot.settings.transcription import TranscriptionSettings
from tools.core.config import SettingsError
from tools.core.http_client import http_client
from tools.core.phrases import Phrase
from tools.core.text import fix_surrogates

if TYPE_CHECKING:
    import httpx

OPENAI_MODEL, USUAL_MODEL = "gpt-transcribe", "whisper-1"
MAX_SECONDS = 300
RETRY_PAUSES = (0.5, 2)
TYPE_IT = phrase("Please type it instead.")
NO_SERVER = join_phrases(
    " ",
    [
        phrase("I have no server that transcribes speech."),
        TYPE_IT,
        phrase("Whoever runs me can name one under [transcription]."),
    ],
)
# OpenAI goes by a file's ending, which platforms leave out or get wrong, so the first bytes decide it.
FORMATS = {
    rb"OggS": ("ogg", "audio/ogg"),
    rb"....ftypM4A": ("m4a", "audio/mp4"),
    rb"....ftyp": ("mp4", "video/mp4"),
    rb"\x1a\x45\xdf\xa3": ("webm", "audio/webm"),
    rb"RIFF....WAVE": ("wav", "audio/wav"),
    rb"fLaC": ("flac", "audio/flac"),
    rb"ID3|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]": ("mp3", "audio/mpeg"),
}


class TranscriptionError(Exception):
    """A recording was not transcribed. The text tells its sender the cause and the remedy."""


class _Transient(TranscriptionError, TransientError):
    pass


class Transcriber:
    def __init__(self, settings: TranscriptionSettings, model: EndpointSettings) -> None:
        self._side = side = SideServer("transcription", settings.base_url, settings.api_key, model)
        self._has_own_server = bool(settings.base_url)
        self.model = settings.name or (OPENAI_MODEL if side.is_openai else USUAL_MODEL)
        self.server = side.host  # It is empty if there is none.

    async def transcribe(self, name: str, data: bytes) -> str:
        """Return the words of a recording, which may be none. Raises TranscriptionError."""
        import httpx

        if not self.server:
            raise TranscriptionError(NO_SERVER)
        headers, timeout = self._side.headers, httpx.Timeout(None, connect=10)
        try:
            async with asyncio.timeout(MAX_SECONDS), http_client(headers=headers, timeout=timeout) as client:
                return await self._find_api(client, _upload(name, data))
        except TimeoutError:
            text = phrase(
                "Transcribing it took over {seconds} seconds. Please send a shorter recording.",
                seconds=MAX_SECONDS,
            )
        except (httpx.HTTPError, SettingsError):
            cause = phrase("The transcription server at {server} could not be reached.", server=self.server)
            text = _with_remedy(cause, phrase("Whoever runs me can check it."))
        raise TranscriptionError(text)

    async def _find_api(self, client: "httpx.AsyncClient", upload: tuple[str, bytes, str]) -> str:
        for url in self._side.urls("/audio/transcriptions"):
            response = await with_retries(partial(self._post, client, url, upload), RETRY_PAUSES)
            body = body_of(response)
            if response.is_success and isinstance(body, dict) and isinstance(body.get("text"), str):
                return fix_surrogates(body["text"]).strip()
            # whisper.cpp reports an error with the status 200.
            error = ProviderError(body, response.status_code)
            if error.status not in (404, 405, 501) or "model" in error.text:
                raise TranscriptionError(self._explain(error))
        if self._has_own_server:
            cause = phrase("The server at {server} has no /audio/transcriptions.", server=self.server)
            raise TranscriptionError(_with_remedy(cause, _check("transcription.base_url")))
        raise TranscriptionError(NO_SERVER)

    async def _post(
        self, client: "httpx.AsyncClient", url: str, upload: tuple[str, bytes, str]
    ) -> "httpx.Response":
        response = await client.post(url, data={"model": self.model}, files={"file": upload})
        if response.status_code in (429, 500, 502, 503, 504) and not NO_CREDIT.search(response.text):
            error = ProviderError(body_of(response), response.status_code, response.headers)
            if (wait := error.retry_after()) <= MAX_PAUSE_SECONDS:  # An earlier try would be refused again.
                raise _Transient(self._explain(error), wait)
        return response

    def _explain(self, error: ProviderError) -> str:
        status, key_setting, said = error.status, self._side.key_setting, self._side.quote(error)
        if status == 402 or NO_CREDIT.search(error.text):
            cause = phrase("The account behind {setting} has no credit left.", setting=key_setting)
            return _with_remedy(cause, phrase("Whoever runs me can add some."))
        if status == 404 or NO_MODEL.search(error.text):
            cause = phrase("The transcription server does not offer the model {model}.", model=self.model)
            return _with_remedy(cause, phrase("Whoever runs me can set transcription.name."))
        if status == 401 or BAD_KEY.search(error.text):
            return _with_remedy(phrase("The transcription server refused the key."), _check(key_setting))
        if status == 413:
            return phrase("It is too large for the transcription server. Please send a shorter recording.")
        if status == 429:
            return phrase("The transcription server is limiting our requests. Please try again later.")
        if status in (200, 400, 415, 422):
            return phrase(
                "The transcription server could not read it{said}. Please send it as MP3 or WAV, or type it.",
                said=said,
            )
        cause = phrase("The transcription server failed with HTTP {status}{said}.", status=status, said=said)
        return _with_remedy(cause, phrase("Whoever runs me can run ponder doctor."))


def _with_remedy(cause: str, remedy: str) -> Phrase:
    return join_phrases(" ", [cause, TYPE_IT, remedy])


def _check(setting: str) -> str:
    return phrase("Whoever runs me can check {setting}.", setting=setting)


def _upload(name: str, data: bytes) -> tuple[str, bytes, str]:
    """Return the name, the bytes and the media type to send. The file's own name stays here."""
    known = (kind for start, kind in FORMATS.items() if re.match(start, data, re.DOTALL))
    ending, media_type = next(known, (PurePosixPath(name.lower()).suffix[1:], "application/octet-stream"))
    return f"recording.{ending}", data, media_type
