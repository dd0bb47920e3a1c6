"""Send a declared HTTP request once, and tell a refusal from a lost answer."""

import asyncio
import re
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

import httpx
from pydantic import SecretStr
from pydantic_core import to_jsonable_python

from ponderbot.definition import Effect, ToolError
from ponderbot.types import Json
from tools.core.http_client import UnusableProxy, http_client, user_agent
from tools.core.phrases import phrase
from tools.ops.errors import interruption_error
from tools.ops.output import OutputBuffer
from tools.ops.settings import CommandSettings, RequestSettings
from tools.ops.templates import fill, map_leaves, placeholders, sole_placeholder

# The server may have acted before it redirected, or before a proxy gave up on it.
OUTCOME_UNKNOWN_STATUSES = (302, 303, 502, 504)


def build_request(http: RequestSettings, values: Json) -> httpx.Request:
    """Build the request. Refuse a value that would reach beyond its place in the path or a header."""
    url = http.url.get_secret_value()
    for segment in filter(placeholders, url.partition("?")[0].split("/")):
        # Slashes are encoded, but some proxies decode them and then resolve the dots.
        if not (text := fill(segment, values)) or {".", ".."} & set(re.split(r"[/\\]", text)):
            raise ToolError(f'{placeholders(segment)[0]} must not be empty or hold "." or ".." as a path')
    headers = {name: fill(value.get_secret_value(), values).strip() for name, value in http.headers.items()}
    for name, value in headers.items():
        if not (value.isascii() and value.isprintable()):
            raise ToolError(f"the value for the {name} header must be one line of ASCII")

    def fill_leaf(leaf: object) -> object:
        if not isinstance(leaf, SecretStr):
            return to_jsonable_python(leaf)
        name = sole_placeholder(leaf.get_secret_value())
        return values[name] if name else fill(leaf.get_secret_value(), values)

    try:
        return httpx.Request(
            http.method or ("GET" if http.body is None and http.form is None else "POST"),
            fill(url, values, lambda value: quote(value, safe="")),
            headers=headers,
            json=map_leaves(http.body, fill_leaf),
            data=map_leaves(http.form, fill_leaf),
        )
    except httpx.InvalidURL:
        raise ToolError("The URL is not valid, or too long, with these values.") from None


async def send_request(
    command: CommandSettings, http: RequestSettings, values: Json, output: OutputBuffer
) -> str:
    request = build_request(http, values)
    try:
        async with stream_response(
            request, command.timeout_seconds, http.ca_file, command.effect
        ) as response:
            async for text in response.aiter_text():
                output.add(text)
    except ToolError as error:
        raise type(error)(f"{error}\n{await output.text()}".rstrip()) from None
    if response.is_success:
        return await output.text() or status_line(response)
    redirect = " Redirects are not followed." if response.is_redirect else ""
    problem = f"{status_line(response)}.{redirect}\n{await output.text()}".rstrip()
    raise status_error(response, command.effect, problem)


def status_error(response: httpx.Response, effect: Effect, problem: str) -> ToolError:
    is_unknown = response.status_code in OUTCOME_UNKNOWN_STATUSES
    return interruption_error(effect, problem) if is_unknown else ToolError(problem)


def status_line(response: httpx.Response) -> str:
    return f"HTTP {response.status_code} {httpx.codes.get_reason_phrase(response.status_code)}".rstrip()


@asynccontextmanager
async def stream_response(
    request: httpx.Request, seconds: float, ca_file: Path | None, effect: Effect = "read"
) -> AsyncIterator[httpx.Response]:
    """Yield the response, to be read within the same time limit. Errors omit the URL, a possible secret."""
    sent = False

    async def watch(event: str, _: Any) -> None:
        nonlocal sent
        sent = sent or event.endswith("send_request_headers.started")

    request.extensions["trace"] = watch
    request.headers.setdefault("User-Agent", user_agent())
    try:
        async with asyncio.timeout(seconds), http_client(verify=ssl_context(ca_file), timeout=None) as client:
            yield await client.send(request, stream=True)
    except (httpx.HTTPError, TimeoutError, UnusableProxy) as error:
        late = phrase("no answer within {seconds:g} s", seconds=seconds)
        why = late if isinstance(error, TimeoutError) else _cause(error)
        if not sent or isinstance(error, httpx.ConnectError | httpx.ProxyError):
            raise ToolError(phrase("Could not connect: {why}.", why=why)) from None
        raise interruption_error(
            effect, phrase("The request was sent, but its answer did not arrive: {why}.", why=why)
        ) from None


def _cause(error: BaseException) -> str:
    return str(error).rstrip(".") or type(error).__name__


@cache
def ssl_context(ca_file: Path | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=ca_file) if ca_file else httpx.create_ssl_context()
    except OSError as error:
        raise ToolError(f"ca_file {ca_file} could not be read: {error.strerror}.") from None
