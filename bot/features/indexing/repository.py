"""A git repository as a source. Its files are read from a shallow, bare clone, and never checked out."""

import asyncio
import os
import re
import shutil
import tempfile
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from bot.core.batches import batched
from bot.features.indexing.git import Git
from bot.features.indexing.links import forge_template, link_to
from bot.features.indexing.selection import Selection
from bot.features.indexing.source import Content, Listing, Skipped, SourceError, check_count, too_large
from bot.settings.files import MEGABYTE
from bot.settings.knowledge import KnowledgeSource
from bot.store.connection import DAY

CLONE_PREFIX = "ponder-git-"
BATCH_FILES, BATCH_BYTES = 500, 4_000_000
# A regular file in the output of `ls-tree`. Links and submodules have other modes.
FILE = re.compile(rb"100\d{3} blob (\w+) +(\d+)\t(.*)", re.DOTALL)
LFS_POINTER = b"version https://git-lfs.github.com/spec/"


class Repository:
    def __init__(self, git: Git, settings: KnowledgeSource, selection: Selection, megabytes: float) -> None:
        self._git, self._settings, self._selection, self._megabytes = git, settings, selection, megabytes
        self._clone, self._link = "", settings.link
        self._files: dict[str, tuple[str, int]] = {}  # Each path has its blob and its size.

    async def list(self, known: Mapping[str, str], cursor: str) -> Listing:
        branch, commit = await self._head()
        if commit == cursor and known and all(known.values()):
            return Listing(dict(known), cursor=cursor)
        self._link = self._link or forge_template(self._git.address, branch, self._settings.subfolder)
        self._clone = await asyncio.to_thread(_make_folder)
        options = ["--quiet", "--bare", "--depth=1", "--no-tags", "--no-local", "--template="]
        options += [f"--branch={branch}"] if self._settings.branch else []
        await self._git.run("clone", *options, "--", self._git.address, self._clone)
        prefix = f"{self._settings.subfolder}/".lstrip("/")
        tree = await self._in_clone("ls-tree", "-r", "-l", "-z", "HEAD", "--", prefix or ".")
        if prefix and not tree:
            raise SourceError(f"The branch {branch} has no folder {prefix}.")
        await asyncio.to_thread(self._choose_files, tree, prefix)
        return Listing({path: blob for path, (blob, _) in self._files.items()}, cursor=commit)

    async def fetch(self, paths: Sequence[str]) -> AsyncIterator[Content | Skipped]:
        readable = []
        for path in paths:
            blob, size = self._files[path]
            if size > self._megabytes * MEGABYTE:
                yield Skipped(path, blob, too_large(self._megabytes))
            else:
                readable.append(path)
        for batch in batched(readable, BATCH_FILES, BATCH_BYTES, lambda path: self._files[path][1]):
            async for item in self._read(batch):
                yield item

    async def check(self) -> str:
        branch, commit = await self._head()
        return f"{branch} of {self._git.address} is at {commit[:10]}"

    async def aclose(self) -> None:
        if self._clone:
            await asyncio.to_thread(shutil.rmtree, self._clone, ignore_errors=True)

    async def _head(self) -> tuple[str, str]:
        """Return the branch's name and its commit, without a clone."""
        branch = self._settings.branch
        refs = [f"refs/heads/{branch}", f"refs/tags/{branch}"] if branch else ["HEAD"]
        output = os.fsdecode(await self._git.run("ls-remote", "--symref", "--", self._git.address, *refs))
        if not (commit := re.search(r"^([0-9a-f]{40,})\t", output, re.MULTILINE)):
            raise SourceError(
                f"{self._git.address} has no {f'branch {branch}' if branch else 'default branch'}."
            )
        default = re.match(r"ref: refs/heads/(\S+)\tHEAD", output)
        return branch or (default[1] if default else "HEAD"), commit[1]

    async def _in_clone(self, *arguments: str, feed: bytes = b"") -> bytes:
        return await self._git.run(f"--git-dir={self._clone}", *arguments, feed=feed)

    def _choose_files(self, tree: bytes, prefix: str) -> None:
        for found in filter(None, map(FILE.fullmatch, tree.split(b"\0"))):
            if self._selection.wants(path := os.fsdecode(found[3]).removeprefix(prefix)):
                self._files[path] = found[1].decode(), int(found[2])
        check_count(len(self._files))

    async def _read(self, paths: Sequence[str]) -> AsyncIterator[Content | Skipped]:
        blobs = "".join(f"{self._files[path][0]}\n" for path in paths)
        output, end = await self._in_clone("cat-file", "--batch", feed=blobs.encode()), -1
        for path in paths:  # Each blob has a line before it, and a line break after it.
            blob, size = self._files[path]
            start = output.index(b"\n", end + 1) + 1
            if (data := output[start : (end := start + size)]).startswith(LFS_POINTER):
                yield Skipped(path, blob, "It is kept in Git LFS, which is not fetched.")
            else:
                yield Content(path, blob, data, path.rpartition("/")[2], link_to(self._link, path))


def _make_folder() -> str:
    """Make a folder for a clone, and remove those that killed processes left behind."""
    try:
        for old in Path(tempfile.gettempdir()).glob(f"{CLONE_PREFIX}*"):
            with suppress(OSError):
                if old.stat().st_mtime < time.time() - DAY:
                    shutil.rmtree(old)
        return tempfile.mkdtemp(prefix=CLONE_PREFIX)
    except OSError as error:
        raise SourceError(f"A clone needs a temporary folder: {error.strerror}.") from None
