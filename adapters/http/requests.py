"""Read the token and the body of a request that anybody may have sent."""

import asyncio
import base64
import hmac
import zlib

from aiohttp import web
from pydantic import SecretStr

READ_SECONDS = 30
GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


def has_token(request: web.Request, token: SecretStr) -> bool:
    """Tell whether a request has the token, as a bearer token or as the password of basic authentication."""
    scheme, _, credentials = request.headers.get("Authorization", "").partition(" ")
    given = credentials.strip().encode(errors="replace")
    if scheme.lower() == "basic":
        try:
            given = base64.b64decode(credentials).partition(b":")[2]
        except ValueError:
            return False
    return hmac.compare_digest(given, token.get_secret_value().encode())


async def read_body(request: web.Request) -> bytes:
    """Return the body, decompressed. Raise 413 as soon as it is known to be too large in either form."""
    limit = request.client_max_size
    if (request.content_length or 0) > limit:
        raise web.HTTPRequestEntityTooLarge(limit, request.content_length or 0)
    encoding = request.headers.get("Content-Encoding", "identity").lower()
    if encoding not in ("identity", "gzip", "deflate"):
        raise web.HTTPUnsupportedMediaType(text="Send the body plain, or with gzip or deflate.\n")
    try:
        body = await asyncio.wait_for(request.read(), READ_SECONDS)
    except TimeoutError:
        raise web.HTTPRequestTimeout(text=f"The body did not arrive within {READ_SECONDS} s.\n") from None
    except (ConnectionError, web.RequestPayloadError):
        raise web.HTTPBadRequest(text="The body broke off.\n") from None
    return body if encoding == "identity" else _decompress(body, limit)


def _decompress(data: bytes, limit: int) -> bytes:
    stream = zlib.decompressobj(GZIP_OR_ZLIB)
    try:
        body = stream.decompress(data, limit + 1)
    except zlib.error:
        body = b""
    if len(body) > limit:
        raise web.HTTPRequestEntityTooLarge(limit, len(body))
    if not stream.eof or stream.unused_data:
        raise web.HTTPBadRequest(text="The body is not one whole compressed stream.\n")
    return body
