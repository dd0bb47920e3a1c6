"""A document, the form in which it is stored, and what a search finds in it."""

import logging
from dataclasses import dataclass, field
from itertools import pairwise

import zstandard
from pydantic import ValidationError

from bot.core.records import Stored
from bot.core.roles import KNOWLEDGE
from bot.core.secrets import Mask
from bot.knowledge.passages import Passage, split_passages
from tools.core.text import fix_surrogates, one_line, paragraphs

log = logging.getLogger(__name__)
MAX_TITLE_CHARACTERS = 300


@dataclass(frozen=True)
class Document:
    source: str
    path: str
    title: str
    url: str | None
    text: str
    version: str  # It is whatever tells the source that the document has changed.
    labels: tuple[str, ...]  # A reader needs all of them.
    passages: tuple[Passage, ...] = field(default=(), compare=False, repr=False)  # The library sets them.

    @property
    def id(self) -> str:
        return f"{self.source}/{self.path}"

    def parts(self) -> list[str]:
        """Return the whole text in the parts that `Hit.part` counts from 1. No passage lies across two."""
        passages = self.passages or split_passages(self.path, self.title, self.text)
        cuts = [last.end for last, first in pairwise(passages) if last.part != first.part]
        return [self.text[start:end] for start, end in pairwise([0, *cuts, len(self.text)])]


@dataclass(frozen=True)
class Hit:
    id: str
    title: str
    url: str | None
    heading: str  # such as `Leave > Parents` or `Page 3`; it is empty above the first heading
    text: str
    score: float  # It is at most 1, and compares only the hits of one search.
    labels: tuple[str, ...]
    part: int


class StoredDocument(Stored):
    """A document with its passages, which are stored so that processes of any version agree on them."""

    title: str
    url: str | None = None
    text: str
    labels: tuple[str, ...]
    passages: tuple[Passage, ...]

    @classmethod
    def of(cls, document: Document, mask: Mask) -> "StoredDocument":
        title = one_line(mask(fix_surrogates(document.title)), MAX_TITLE_CHARACTERS)
        text = mask(fix_surrogates(document.text))
        return cls(
            title=title,
            url=document.url and mask(fix_surrogates(document.url)),
            text=text,
            labels=tuple(dict.fromkeys([*document.labels, KNOWLEDGE + document.source])),
            passages=tuple(split_passages(document.path, title, text)),
        )

    @classmethod
    def unpack(cls, packed: bytes | None) -> "StoredDocument | None":
        """Return None for a document that is missing or damaged, so that it harms no other."""
        try:
            return cls.model_validate_json(zstandard.decompress(packed)) if packed else None
        except (zstandard.ZstdError, ValidationError):
            log.warning("A stored document cannot be read, and is skipped")
            return None

    def pack(self) -> bytes:
        # The bytes that the compressor returns can hold on to a far larger buffer, so they are copied.
        return bytes(memoryview(zstandard.compress(self.dump().encode())))

    def embedding_input(self, passage: Passage) -> str:
        return paragraphs(self.title, passage.heading, passage.text_in(self.text))
