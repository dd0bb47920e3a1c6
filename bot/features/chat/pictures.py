"""Show a conversation's recent pictures again. An attached one is not stored, so it is downloaded anew."""

import asyncio
import logging
from collections.abc import Sequence
from itertools import takewhile

from bot.core.agent_io import Exchange, Image
from bot.core.messages import File
from bot.core.platform import PlatformError
from bot.core.retry import retry
from bot.files.errors import FileGone
from bot.runs.attachments import STORED_PICTURE
from bot.runs.run import Run
from tools.documents.reader import image_type

log = logging.getLogger(__name__)

MAX_TURNS = 3
MAX_PICTURES = 4
MAX_BYTES = 10 * 2**20
PICTURE_TOKENS = 1000  # This is rough, since providers count pictures in different ways.


def recent(history: Sequence[Exchange], tokens: int) -> list[File]:
    """Choose the latest pictures within the limits, back to the last run whose images the model refused."""
    exchanges = takewhile(lambda exchange: not exchange.images_dropped, reversed(history[-MAX_TURNS:]))
    files = {file.id: file for exchange in exchanges for file in reversed(exchange.pictures)}
    chosen, room = [], MAX_BYTES
    for file in files.values():
        if file.size <= room:
            chosen.append(file)
            room -= file.size
    return chosen[: max(1, min(MAX_PICTURES, tokens // PICTURE_TOKENS))]


async def download(run: Run, files: Sequence[File]) -> dict[str, Image]:
    """Return the pictures by their files' ids, less those that can no longer be had."""

    async def one(file: File) -> Image | None:
        try:
            data = await _fetch(run, file)
        except (PlatformError, FileGone) as error:
            log.info("An earlier picture is not shown again: %s", error)
            return None
        return Image(media_type, data) if (media_type := image_type(data)) else None

    images = await asyncio.gather(*map(one, files))
    return {file.id: image for file, image in zip(files, images, strict=True) if image}


async def _fetch(run: Run, file: File) -> bytes:
    if not file.id.startswith(STORED_PICTURE):
        return await retry(lambda: run.platform.download(file, file.size), tries=2)
    for stored in await run.files.list():
        if file.id == STORED_PICTURE + stored.blob.id:
            return await run.files.data(stored.blob)
    raise FileGone
