"""One process's copy of the library, in SQLite with FTS5. Every call blocks, and one thread makes them."""

import json
import sqlite3
import weakref
from collections.abc import Collection, Iterable, Mapping
from itertools import accumulate
from typing import NamedTuple

from bot.core.digests import digest_of
from bot.knowledge.documents import Hit, StoredDocument
from bot.knowledge.terms import index_terms, match_all, match_any

# `passages` is kept narrow, because a search reads a row of it for every match.
SCHEMA = """
PRAGMA journal_mode = OFF;
PRAGMA secure_delete = ON;
PRAGMA cache_size = -16000;
CREATE TABLE documents (number INTEGER PRIMARY KEY, id TEXT UNIQUE, digest TEXT, title TEXT, url TEXT);
CREATE TABLE passages (number INTEGER PRIMARY KEY, document INTEGER, label_set INTEGER);
CREATE INDEX passages_by_document ON passages (document);
CREATE TABLE texts (number INTEGER PRIMARY KEY, digest TEXT, part INTEGER, heading TEXT, text TEXT);
CREATE VIRTUAL TABLE terms USING fts5(headings, text, content = '', tokenize = 'porter ascii');
"""
SEARCH = """
SELECT passages.number, document, -bm25(terms, :heading_weight, 1) AS score
FROM terms CROSS JOIN passages ON passages.number = terms.rowid
WHERE terms MATCH :query AND label_set IN (SELECT value FROM json_each(:label_sets))
AND (:shortlist IS NULL OR +terms.rowid IN (SELECT rowid FROM terms WHERE terms MATCH :shortlist))
ORDER BY score DESC LIMIT :limit
"""
HIT = """
SELECT id, documents.digest, title, url, heading, text, label_set, part
FROM passages JOIN texts USING (number) JOIN documents ON documents.number = document
WHERE passages.number = ?
"""
HEADING_WEIGHT = 2
SHORTLIST_PASSAGES = 6000  # Scoring is most of a search's cost, and this many take about 15 ms.


class Match(NamedTuple):
    passage: int
    document: int
    score: float


class KeywordIndex:
    def __init__(self) -> None:
        # SQLite unlinks a nameless database's file as it opens it, so not even a kill leaves text behind.
        self._db = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._db.close)
        self._db.executescript(SCHEMA)
        self._label_sets: list[tuple[str, ...]] = []

    def digests(self, ids: Collection[str] | None) -> dict[str, str]:
        """Return the digests of those of these documents that are here, or else of all."""
        if ids is None:
            return dict(self._db.execute("SELECT id, digest FROM documents"))
        query = "SELECT id, digest FROM documents WHERE id = ?"
        return dict(row for id in ids for row in self._db.execute(query, [id]))

    def update(self, documents: Mapping[str, bytes | None]) -> None:
        """Take documents as they are stored, and remove those that are None."""
        for id in documents:
            self._remove(id)
        for id, packed in documents.items():
            if packed and (document := StoredDocument.unpack(packed)):
                self._add(id, digest_of(packed), document)
        self._db.commit()

    def label_sets_within(self, allowed: Collection[str]) -> list[int]:
        return [n for n, labels in enumerate(self._label_sets) if all(it in allowed for it in labels)]

    def search(self, terms: list[str], label_sets: list[int], limit: int) -> list[Match]:
        if not (terms and label_sets):
            return []
        values = {"query": match_any(terms), "label_sets": json.dumps(label_sets), "limit": limit}
        values |= {"heading_weight": HEADING_WEIGHT, "shortlist": self._shortlist(terms)}
        rows = self._db.execute(SEARCH, values).fetchall()
        if values["shortlist"] and len(rows) < limit:
            rows = self._db.execute(SEARCH, values | {"shortlist": None}).fetchall()
        return [Match(*row) for row in rows]

    def passages(self) -> Iterable[tuple[int, int, int, str]]:
        """Yield each passage's number, document and label set, and the digest that names its vector."""
        query = "SELECT number, document, label_set, digest FROM passages JOIN texts USING (number)"
        return self._db.execute(query)

    def hit(self, match: Match) -> tuple[Hit, str]:
        """Return a match in full, and the digest of the document that it came from."""
        id, digest, title, url, heading, text, labels, part = self._db.execute(
            HIT, [match.passage]
        ).fetchone()
        return Hit(id, title, url, heading, text, match.score, self._label_sets[labels], part), digest

    def _shortlist(self, terms: list[str]) -> str | None:
        """Return a query for the passages worth scoring: those with a rarer term, or with all the others."""
        if (self._db.execute("SELECT max(number) FROM passages").fetchone()[0] or 0) <= SHORTLIST_PASSAGES:
            return None
        query = "SELECT count(*) FROM terms WHERE terms MATCH ?"
        counts = {term: self._db.execute(query, [match_any([term])]).fetchone()[0] for term in terms}
        rarest_first = sorted((term for term in terms if counts[term]), key=counts.__getitem__)
        totals = accumulate(counts[term] for term in rarest_first)
        cut = max(1, sum(total <= SHORTLIST_PASSAGES for total in totals))
        rare, common = rarest_first[:cut], rarest_first[cut:]
        if len(common) > 1:
            return f"{match_any(rare)} OR ({match_all(common)})"
        return match_any(rare) if common else None

    def _add(self, id: str, digest: str, document: StoredDocument) -> None:
        run = self._db.execute
        if document.labels not in self._label_sets:
            self._label_sets.append(document.labels)
        label_set = self._label_sets.index(document.labels)
        owner = run(
            "INSERT INTO documents VALUES (NULL, ?, ?, ?, ?)", [id, digest, document.title, document.url]
        )
        for passage in document.passages:
            number = run("INSERT INTO passages VALUES (NULL, ?, ?)", [owner.lastrowid, label_set]).lastrowid
            text = passage.text_in(document.text)
            vector = digest_of(document.embedding_input(passage).encode())
            run(
                "INSERT INTO texts VALUES (?, ?, ?, ?, ?)",
                [number, vector, passage.part, passage.heading, text],
            )
            columns = _columns(document.title, passage.heading, text)
            run("INSERT INTO terms (rowid, headings, text) VALUES (?, ?, ?)", [number, *columns])

    def _remove(self, id: str) -> None:
        run = self._db.execute
        for owner, title in run("SELECT number, title FROM documents WHERE id = ?", [id]).fetchall():
            query = "SELECT number, heading, text FROM passages JOIN texts USING (number) WHERE document = ?"
            for number, heading, text in run(query, [owner]).fetchall():
                # FTS5 keeps no text here, so it must be told which terms to forget.
                forget = "INSERT INTO terms (terms, rowid, headings, text) VALUES ('delete', ?, ?, ?)"
                run(forget, [number, *_columns(title, heading, text)])
                run("DELETE FROM texts WHERE number = ?", [number])
            run("DELETE FROM passages WHERE document = ?", [owner])
            run("DELETE FROM documents WHERE number = ?", [owner])


def _columns(title: str, heading: str, text: str) -> tuple[str, str]:
    return index_terms(f"{title}\n{heading}"), index_terms(text)
