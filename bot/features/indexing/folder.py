"""A folder as a source."""

import asyncio
import errno
import os
import re
import socket
import stat
import time
from collections.abc import AsyncIterator, Collection, Iterator, Mapping, Sequence
from pathlib import Path

from bot.core.batches import batched
from bot.features.indexing.links import link_to
from bot.features.indexing.selection import Selection
from bot.features.indexing.source import (
    Content,
    Listing,
    Skipped,
    SourceError,
    check_count,
    count_of,
    size_of,
    too_large,
)
from bot.settings.files import MEGABYTE

BATCH_FILES, BATCH_BYTES = 200, 2_000_000
SETTLING_SECONDS = 2  # Some file systems give two writes within this time the same timestamp.
# Kubernetes mounts each file of a ConfigMap as a link into a hidden folder such as `..2027_01_31_09_00_00.1`.
KUBERNETES_FOLDER = re.compile(r"^\.\.\d{4}_[\d_.]+/")


class Folder:
    def __init__(
        self, root: Path, selection: Selection, link: str | None, megabytes: float, avoided: Collection[Path]
    ) -> None:
        """`avoided` has files and folders that are not indexed if they lie inside this one."""
        self._root, self._selection, self._link, self._megabytes = root, selection, link, megabytes
        self._avoided = avoided
        self._files: dict[str, tuple[str, int]] = {}  # Each path has its real place and its inode.
        self._listing = Listing()

    async def list(self, known: Mapping[str, str], cursor: str) -> Listing:
        listing = await asyncio.to_thread(self._walk)
        # A mount point with nothing mounted is empty, and is not the same folder as the one that was read.
        if known and not listing.stamps and listing.cursor != cursor:
            raise SourceError(
                f"{self._root} has no documents now, and may not be mounted. "
                "If it is meant to be empty, take the source out of the settings."
            )
        return listing

    async def fetch(self, paths: Sequence[str]) -> AsyncIterator[Content | Skipped]:
        batches = batched(map(self._read, paths), BATCH_FILES, BATCH_BYTES, size_of)
        while batch := await asyncio.to_thread(lambda: next(batches, None)):
            for item in batch:
                yield item

    async def check(self) -> str:
        if not (files := len((await self.list({}, "")).stamps)):
            raise SourceError(f"{self._root} has no file that would be indexed.")
        return f"{count_of(files, 'file')} in {self._root}"

    def _walk(self) -> Listing:
        self._real_root = os.path.realpath(self._root).rstrip("/") + "/"
        inside = (os.path.realpath(path) + "/" for path in self._avoided)
        self._closed = tuple(it for it in inside if it.startswith(self._real_root) and it != self._real_root)
        self._settled = time.time() - SETTLING_SECONDS
        try:
            about = self._root.stat()
            self._listing = Listing(cursor=f"{socket.gethostname()} {about.st_dev} {about.st_ino}")
            waiting = [*self._scan("", self._real_root)]
        except OSError as error:
            raise SourceError(f"The folder {self._root} cannot be read: {error.strerror}.") from None
        while waiting:
            folder, place = waiting.pop()
            try:
                waiting += self._scan(folder, place)
            except OSError as error:
                self._listing.unlisted[folder] = f"It cannot be listed: {error.strerror}."
        return self._listing

    def _scan(self, folder: str, place: str) -> Iterator[tuple[str, str]]:
        """List a folder's files, and yield the path and the real place of each folder in it."""
        with os.scandir(place) as scan:
            entries = [*scan]
        if folder and any(entry.name == "pyvenv.cfg" for entry in entries):
            return
        for entry in entries:
            path = folder + entry.name
            real = self._follow(entry, path) if entry.is_symlink() else entry.path
            if not real or f"{real}/".startswith(self._closed):
                continue
            if entry.is_dir():
                if self._selection.enters(path):
                    yield f"{path}/", real
            elif entry.is_file() and self._selection.wants(path):
                self._add(path, real, entry)
        check_count(len(self._files))

    def _follow(self, link: os.DirEntry[str], path: str) -> str | None:
        """Return a link's target if that is a wanted file in this folder, or a Kubernetes mount of it."""
        real = os.path.realpath(link.path)
        if not real.startswith(self._real_root) or not os.path.exists(link.path):  # noqa: PTH110
            return None
        target = KUBERNETES_FOLDER.sub("", real.removeprefix(self._real_root))
        return real if target == path or (link.is_file() and self._selection.wants(target)) else None

    def _add(self, path: str, real: str, entry: os.DirEntry[str]) -> None:
        try:
            about = entry.stat()
        except FileNotFoundError:
            return
        self._files[path] = real, about.st_ino
        # The time of the last change of status also tells of a copy that kept its date, and of a `chmod`.
        stamp = f"{about.st_size:x} {about.st_mtime_ns:x} {about.st_ctime_ns:x}"
        self._listing.stamps[path] = stamp if about.st_ctime < self._settled else ""

    def _read(self, path: str) -> Content | Skipped:
        (real, inode), stamp = self._files[path], self._listing.stamps[path]
        try:
            with os.fdopen(os.open(real, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
                about = os.fstat(file.fileno())
                if about.st_ino != inode or not stat.S_ISREG(about.st_mode):  # It has been replaced since.
                    return Skipped(path, stamp, is_temporary=True)
                if about.st_size > self._megabytes * MEGABYTE:
                    return Skipped(path, stamp, too_large(self._megabytes))
                data = file.read(about.st_size)
        except FileNotFoundError:
            return Skipped(path, stamp, is_temporary=True)
        except OSError as error:
            return Skipped(path, stamp, f"It cannot be read: {error.strerror}.", error.errno != errno.EACCES)
        return Content(path, stamp, data, path.rpartition("/")[2], link_to(self._link, path))
