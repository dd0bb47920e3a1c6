"""This machine's files and standard input, as attachments."""

import asyncio
import fcntl
import mimetypes
import os
import select
import stat
import sys
import termios
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO
from urllib.parse import unquote_to_bytes
from uuid import uuid4

from bot.core.messages import File
from bot.core.platform import PlatformError
from bot.settings.files import MEGABYTE
from ponderbot.text import decode
from tools.core.config import SettingsError
from tools.core.delimiters import is_plainly_table

STANDARD_INPUT = "-"
SAMPLE_BYTES = 100_000


class CannotAttach(SettingsError):
    """A file cannot be attached. Like any wrong option, this ends a command with the status 2."""


class LocalFiles:
    """The attachments. A file is read when its run needs it, but a pipe at once, as it cannot be reread."""

    def __init__(self) -> None:
        self._piped: dict[str, bytes] = {}
        self._attached: set[str] = set()

    def attach(self, paths: Sequence[str], megabytes: float) -> list[File]:
        """Describe each path as a File. Raise CannotAttach if it is unreadable or a pipe over the limit."""
        return [self._attach(path, megabytes) for path in paths]

    def _attach(self, path: str, megabytes: float) -> File:
        try:
            if path == STANDARD_INPUT:
                with open(0, "rb", closefd=False) as pipe:
                    return self._read_pipe("stdin", pipe, megabytes)
            file = Path(os.path.expanduser(path)).absolute()  # noqa: PTH111 - Path.expanduser can raise
            with file.open("rb") as opened:
                if not stat.S_ISREG((status := os.fstat(opened.fileno())).st_mode):
                    return self._read_pipe(file.name, opened, megabytes)
        except OSError as error:
            raise CannotAttach(f"{path} cannot be attached: {error.strerror}.") from None
        media_type, compression = mimetypes.guess_type(file.name)
        media_type = "" if compression else media_type or ""
        self._attached.add(key := _id_of(file))
        return File(id=key, name=file.name, media_type=media_type, size=status.st_size)

    async def download(self, file: File, max_bytes: int) -> bytes:
        if (data := self._piped.get(file.id)) is None:
            # A log may grow after it is attached, but a picture of the history must be the same one.
            data = await asyncio.to_thread(_read, file, max_bytes, may_change=file.id in self._attached)
        if len(data) > max_bytes:
            raise PlatformError(f"It is larger than {max_bytes:,} bytes.")
        return data

    def _read_pipe(self, name: str, pipe: BinaryIO, megabytes: float) -> File:
        max_bytes = int(megabytes * MEGABYTE)
        if len(data := pipe.read(max_bytes + 1)) > max_bytes:
            limit = f"{megabytes:g} MB (limits.file_megabytes)"
            raise CannotAttach(f"{name} cannot be attached: it is larger than {limit}.")
        if "." not in name and is_plainly_table(decode(data[:SAMPLE_BYTES])):
            name += ".csv"  # Only a file with such a name becomes an SQL table.
        self._piped[key := uuid4().hex] = data
        return File(id=key, name=name, size=len(data))


def has_unread_input() -> bool:
    """Say whether something is, or may yet be, piped in. It reads nothing and never waits."""
    try:
        if os.isatty(0):
            return False
        is_ready = select.select([0], [], [], 0)[0]
        return not is_ready or int.from_bytes(fcntl.ioctl(0, termios.FIONREAD, bytes(4)), sys.byteorder) > 0
    except OSError:  # It is closed, or a device such as /dev/null.
        return False


def _id_of(path: Path) -> str:
    """Return an id that changes with the file, so that an earlier copy is not taken for it."""
    status = path.stat()
    return f"{status.st_ctime_ns}-{status.st_size} {path.as_uri()}"


def _read(file: File, max_bytes: int, *, may_change: bool) -> bytes:
    path = Path(os.fsdecode(unquote_to_bytes(file.id.partition(" file://")[2])))
    try:
        if not (path.is_file() and (may_change or _id_of(path) == file.id)):
            raise PlatformError("It is no longer there.")
        with path.open("rb") as opened:
            return opened.read(max_bytes + 1)
    except OSError as error:
        raise PlatformError(f"{error.strerror}.") from None
