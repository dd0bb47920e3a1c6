"""Define a model's request and reply for both APIs, and parse the stream of events."""

import json
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic_core import from_json

from bot.core.i18n import phrase
from bot.llm.errors import ModelError, ProviderError
from ponderbot.types import Json
from tools.core.text import fix_surrogates

MAX_BYTES = 64 << 20
MAX_DEPTH = 40
DONE: Json = {"type": "done"}
OBJECT_ARGUMENTS = re.compile(r'"arguments"\s*:\s*(?=\{)')
INTERRUPTED = phrase("The model's reply broke off.")
FILTERED = "Its content filter stopped the reply."


class Delta(NamedTuple):
    """The text and the reasoning that one event adds to a reply."""

    text: str = ""
    reasoning: str = ""


DeltaHandler = Callable[[Delta], bool]  # It returns True to end the reply at this delta.


@dataclass(frozen=True)
class Request:
    # These have the form of Chat Completions. An assistant's may hold the `provider_data` of its Completion.
    messages: Sequence[Json]
    tools: Sequence[Json] = ()  # each with name, description and parameters
    schema: Json | None = None  # a JSON schema for the reply
    reply_tokens: int | None = None  # a cap for this request, in place of the one in the settings
    temperature: float | None = None  # It holds unless the settings have one.


@dataclass
class RawCall:
    id: str = ""
    name: str = ""
    arguments: str = ""  # JSON, unless the model made a mistake


@dataclass
class Completion:
    text: str = ""
    reasoning: str = ""  # from the provider's own fields; reasoning between tags is still in the text
    calls: list[RawCall] = field(default_factory=list)
    provider_data: Json = field(default_factory=dict)  # to send back with this reply, such as signatures
    truncated: bool = False  # The reply reached the cap on its length.
    input_tokens: int = 0  # 0 if the server did not say
    output_tokens: int = 0
    cached_tokens: int = 0  # These are among the input tokens.


class EventParser:
    """Parses a stream into its events. If the server ignored `stream`, its whole reply is one event.

    httpx2's SSE decoder loses an event that no blank line follows, so it is not used.
    """

    def __init__(self) -> None:
        self._size = 0
        self._pending: list[bytes] = []  # the pieces of an unfinished line
        self._data = b""  # the lines of an unfinished event
        self._unstreamed: list[bytes] | None = []  # It is None once the reply has proved to be a stream.

    def feed(self, chunk: bytes) -> Iterator[Json]:
        """Yield the events that a chunk completes. An empty chunk ends the stream."""
        for line in self._split_lines(chunk):
            if line.startswith(b"data:"):
                self._unstreamed = None
                self._data += line[5:].strip()
                if event := DONE if self._data == b"[DONE]" else _parse_event(self._data):
                    self._data = b""
                    yield event
                elif self._data in (b"{}", b"null"):
                    self._data = b""
            elif self._data and not line.strip():
                raise ModelError(phrase("The model's server sent a damaged reply."), "transient")
            elif self._unstreamed is not None:
                self._unstreamed.append(line)
        if not chunk and self._unstreamed is not None:
            yield _parse_whole_reply(b"\n".join(self._unstreamed))
            yield DONE

    def _split_lines(self, chunk: bytes) -> list[bytes]:
        """Return the lines that a chunk completes, as bytes: text would also split at a U+2028 in JSON."""
        self._size += len(chunk)
        if self._size > MAX_BYTES:
            raise ModelError(phrase("The model's reply did not end."))
        self._pending.append(chunk)
        if chunk and b"\n" not in chunk:
            return []
        lines = b"".join(self._pending).removeprefix(b"\xef\xbb\xbf").split(b"\n")
        self._pending = [lines.pop()] if chunk else []
        return lines


def _quote_arguments(event: str) -> str:
    """Quote the arguments that a server sent as an object, since decoding would turn 1.10 into 1.1."""
    parts: list[str] = []
    end = 0
    while found := OBJECT_ARGUMENTS.search(event, end):
        before, end = event[end : found.end()], json.JSONDecoder().raw_decode(event, found.end())[1]
        parts += before, json.dumps(event[found.end() : end])
    return "".join(parts) + event[end:]


def _parse_event(data: bytes) -> Json | None:
    """Return the event, or None if the data is no complete JSON object. Raise the error that it holds."""
    try:
        if b'"arguments"' in data:
            data = _quote_arguments(data.decode(errors="replace")).encode()
        try:
            value = from_json(data)
        except ValueError:  # The slower parser also takes broken UTF-8 and half of a surrogate pair.
            value = json.loads(data.decode(errors="replace"))
    except (ValueError, RecursionError):
        return None
    event = value[0] if value and isinstance(value, list) else value
    if not isinstance(event, dict):
        return None
    if b"error" in data or "base_resp" in event:  # Nearly every event is spared the closer look.
        _raise_if_error(event)
    return event


def _raise_if_error(event: Json) -> None:
    if event.get("error") or "error" in (event.get("object"), event.get("type")):
        raise ProviderError(event)
    if isinstance(status := event.get("base_resp"), dict) and status.get("status_code"):  # MiniMax
        raise ProviderError(status)


def _parse_whole_reply(body: bytes) -> Json:
    if reply := _parse_event(body):
        return reply
    if body.lstrip().startswith(b"<"):
        raise ModelError(
            phrase("A web page came back instead of the model: check {setting}.", setting="OPENAI_BASE_URL"),
            "address",
        )
    raise ModelError(INTERRUPTED, "transient")


def sanitize_json(value: Any, depth: int = 0) -> Any:
    """Make decoded JSON safe to encode again. Raise ValueError if it is nested too deeply."""
    if depth > MAX_DEPTH:
        raise ValueError("nested too deeply")
    if isinstance(value, dict):
        return {fix_surrogates(key): sanitize_json(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list):
        return [sanitize_json(item, depth + 1) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return fix_surrogates(value) if isinstance(value, str) else value


def ignore_deltas() -> DeltaHandler:
    """Return a handler for a reply that is not shown while it is written."""
    return lambda _: False
