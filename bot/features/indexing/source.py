"""What a sync asks of each kind of source."""

import re
import unicodedata
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from bot.core.secrets import Mask
from tools.core.text import fix_surrogates

MAX_FILES = 200_000
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


class SourceError(Exception):
    """The source cannot be reached, so what is indexed stays. The text is a sentence that says why."""


@dataclass
class Listing:
    """All that a source holds. A stamp changes when its item does, and an empty one means "ask each time"."""

    stamps: dict[str, str] = field(default_factory=dict)  # by path
    unlisted: dict[str, str] = field(default_factory=dict)  # why a folder, as `PATH/`, could not be listed
    cursor: str = ""  # The next sync gets it back if this one ends well.


@dataclass(frozen=True)
class Content:
    path: str
    stamp: str
    data: bytes
    name: str  # Its ending chooses the reader.
    url: str | None = None
    title: str = ""  # If it is empty, the text or the name gives one.
    labels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Skipped:
    """An item that gives no document. With no reason, that is not worth a report."""

    path: str
    stamp: str
    reason: str = ""
    is_temporary: bool = False  # Its last version stays, and the next sync tries again.


class Source(Protocol):
    async def list(self, known: Mapping[str, str], cursor: str) -> Listing:
        """List the items, or raise SourceError. `known` has the stamps of those that were read before."""

    def fetch(self, paths: Sequence[str]) -> AsyncIterator[Content | Skipped]:
        """Yield the listed items with these paths. One that turns out to be unchanged is left out."""

    async def check(self) -> str:
        """Try the source without reading it all, and describe it or raise SourceError."""


def clean_path(path: str, mask: Mask) -> str:
    """Return the path under which an item is stored: one line of valid text, with no secret in it."""
    if not (path.isascii() and path.isprintable()):
        path = CONTROL.sub(" ", unicodedata.normalize("NFC", fix_surrogates(path)))
    return mask(path)


def size_of(item: Content | Skipped) -> int:
    return len(item.data) if isinstance(item, Content) else 0


def too_large(megabytes: float) -> str:
    return f"It is larger than limits.file_megabytes, which is {megabytes:g}."


def check_count(files: int) -> None:
    if files > MAX_FILES:
        raise SourceError(f"It has over {MAX_FILES:,} files, which is the limit. Set include or exclude.")


def count_of(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
