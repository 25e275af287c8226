"""Which records are one article, and what its row is made of. docs/nightly.md states the rules."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec
import numpy as np
import xxhash
from msgspec.structs import replace

from mainloc_core.archive.dates import day_of
from mainloc_core.arrays import Ints

ID_HASHES = 1 << 31
_OPENING = 20
RecordKind = Literal["new", "row", "repeat", "replaced"]


class IndexedRecord(msgspec.Struct, gc=False, eq=False):
    """A record as this run staged it, or as the index has it. Times are in microseconds."""

    record: int  # its number; what is read later has a higher one
    article: int  # the number of its article's first record
    seen: int  # its number when its file first held it, or 0 if that is not known
    updated: int | None  # in a row with values of several records, the latest `seen` of those
    key: int  # a digest of its id and text; with no id, of its text and date
    opening: int  # a digest of its title and first 20 characters, or 0 if it lacks one or an id
    values_hash: int  # a digest of its own `values`, whatever its row has taken from others
    id_hash: int
    family: int  # a digest of its id and title, which all the records of an article share
    file: str
    vanished: bool  # its file no longer holds it
    correction: str | None  # the label of the place that a person gave
    place: str | None
    partition: str
    id: str
    source_file: str
    source_row: int
    added: int | None
    story: str | None
    values: tuple[Any, ...]  # published, outlet, url and the kept columns
    part: str | None
    kind: RecordKind = "new"
    has_ended: bool = False  # its file held it until this run read the file again
    was_misread: bool = False  # and the bytes are the same, so the new reading supersedes it
    is_outdated: bool = False
    is_deleted: bool = False  # its file has gone

    @property
    def published(self) -> int | None:
        return self.values[0]

    @property
    def outlet(self) -> str | None:
        return self.values[1]

    @property
    def position(self) -> tuple[str, int]:
        return self.source_file, self.source_row

    @property
    def is_held(self) -> bool:
        return self.kind != "replaced" and not (self.vanished or self.has_ended)


def id_hash_of(id_: str) -> int:
    """Spaces round an id are left out, as a spreadsheet of corrections loses them."""
    return xxhash.xxh32_intdigest(id_.strip().encode()) % ID_HASHES


def family_of(id_hash: int, title: str) -> int:
    """Line breaks and control characters are left out, as a spreadsheet changes them."""
    printed = title if title.isprintable() else "".join(filter(str.isprintable, title))
    return xxhash.xxh32_intdigest(printed.encode(), id_hash)


def digests_of(ids: Sequence[str], titles: Sequence[str], bodies: Sequence[str]) -> dict[str, Ints]:
    """`id_hash`, `family` and `opening`, from text without its markup."""
    id_hashes = list(map(id_hash_of, ids))
    openings = (
        xxhash.xxh3_64_intdigest(f"{title}\0{body[:_OPENING]}".encode()) if title and body else 0
        for title, body in zip(titles, bodies, strict=True)
    )
    return {
        "id_hash": np.array(id_hashes, np.int32),
        "family": np.fromiter(map(family_of, id_hashes, titles), np.uint32),
        "opening": np.fromiter(openings, np.uint64),
    }


@dataclass(eq=False)
class MatchedArticle:
    """`row` is the record that had its row before this run. A version's records share a key."""

    number: int
    outlet: str | None = None
    row: IndexedRecord | None = None
    records: list[IndexedRecord] = field(default_factory=list)
    versions: dict[int, list[IndexedRecord]] = field(default_factory=lambda: defaultdict(list))

    def add(self, record: IndexedRecord) -> None:
        self.records.append(record)
        self.versions[record.key].append(record)
        self.outlet = self.outlet or record.outlet
        if record.kind == "row":
            self.row = record

    def latest_version(self) -> list[IndexedRecord]:
        """An earlier version that turns up again counts if it has a later time than it had, or if
        its file has undone the edit."""
        keys, row = list(filter(self._is_news, self.versions)), self.row
        if row:
            in_its_file = [e.key for e in self.records if e.kind == "new" and e.file == row.file]
            is_held = any(each.is_held for each in self.versions[row.key])
            keys += in_its_file if in_its_file and not is_held else [row.key]
        return self.versions[keys[0] if len(keys) == 1 else max(keys, key=self._lateness)]

    def revisions(self, latest_key: int) -> list[IndexedRecord]:
        """New repeats of earlier versions, each with only the values that it changes.

        So a retraction that comes with an old text counts, and a stale copy does not. The time is
        left out, as it belongs to that version.
        """
        revisions = []
        for key, (first, *repeats) in self.versions.items():
            for repeat in repeats if key != latest_key else ():
                pairs = zip(first.values[1:], repeat.values[1:], strict=True)
                changes = [new if old and new != old else None for old, new in pairs]
                if repeat.seen == repeat.record and repeat.kind == "new" and any(changes):
                    revisions.append(replace(repeat, key=latest_key, values=(None, *changes)))
        return revisions

    def _is_news(self, key: int) -> bool:
        """Whether this run brought the version, or its latest time."""
        records = self.versions[key]
        newest = max(records, key=lambda each: each.published or 0)
        return records[0].kind == "new" or newest.kind == "new"

    def _lateness(self, key: int) -> tuple[int, int]:
        records = self.versions[key]
        published = merged_values(contributors(records, key) or records)[0]
        return published or 0, min((each.seen for each in records if each.seen), default=0)


def articles_among(records: Sequence[IndexedRecord]) -> list[MatchedArticle]:
    """From records that share an id, in the order of their numbers."""
    _recognise(records)
    articles: dict[int, MatchedArticle] = {}
    by_outlet: dict[object, dict[str | None, MatchedArticle]] = defaultdict(dict)
    for record in records:
        likenesses: list[object] = [record.key]  # a repeat, or else an edit
        if record.opening and (day := day_of(record.published)) is not None:
            likenesses.append((record.opening, day))
        alike = [by_outlet[likeness] for likeness in likenesses]
        is_unmatched = record.kind == "new" and record.article == record.record
        if is_unmatched and (earlier := _first_that_agrees(alike, record.outlet)):
            record.article = earlier.number
        if record.article not in articles:
            articles[record.article] = MatchedArticle(record.article)
        articles[record.article].add(record)
        for each in alike:
            each.setdefault(record.outlet, articles[record.article])
    return list(articles.values())


def _first_that_agrees(
    alike: Iterable[dict[str | None, MatchedArticle]], outlet: str | None
) -> MatchedArticle | None:
    """An empty outlet agrees with any, and different outlets never do."""
    for articles in filter(None, alike):
        first = next(iter(articles.values()))
        for article in filter(None, (articles.get(outlet), articles.get(None), first)):
            if not outlet or article.outlet in (None, outlet):
                return article
    return None


def _recognise(records: Sequence[IndexedRecord]) -> None:
    """A record that is only read again is no later than it was, and of the same article."""
    ended = [each for each in records if each.has_ended and each.seen]
    by_row = {each.position: each for each in ended if each.was_misread}
    by_content = {(each.file, each.key, each.values_hash): each for each in ended}
    openings = {each.key: each.opening for each in records if each.opening}
    for record in records:
        record.opening = openings.get(record.key, 0)  # which the index may not know
        content = record.file, record.key, record.values_hash
        earlier = by_row.get(record.position) or by_content.get(content)
        if earlier and record.kind == "new":
            record.seen = earlier.seen
            if record.key == earlier.key and not record.outlet:  # so it might agree with several
                record.article = earlier.article


def contributors(records: Iterable[IndexedRecord], latest_key: int) -> list[IndexedRecord]:
    """Those that give values to the row, the latest last. The old row speaks for earlier nights."""
    giving = (each for each in records if each.kind == "new" or _has_values_that_stand(each))
    return sorted(giving, key=lambda each: (each.key == latest_key, each.updated or each.seen))


def _has_values_that_stand(record: IndexedRecord) -> bool:
    """A new reading supersedes a row's own values, but not those that other records gave it."""
    return record.kind == "row" and (bool(record.updated) or not record.was_misread)


def merged_values(records: Sequence[IndexedRecord]) -> tuple[Any, ...]:
    """The later record gives every value that it has."""
    values = records[0].values
    for record in records[1:]:
        if record.values != values:
            pairs = zip(values, record.values, strict=True)
            values = tuple(old if new in (None, "") else new for old, new in pairs)
    return values


def source_of(version: Sequence[IndexedRecord], row: IndexedRecord | None) -> IndexedRecord:
    """The record that the row points to. One that a file still holds comes first, then one that
    is up to date, then the row's own."""
    own_file = row.file if row and row.key == version[0].key else None
    return min(
        (each for each in version if each.kind != "replaced"),
        key=lambda each: (
            not each.is_held,
            each.is_outdated or each.is_deleted,
            each is not row,
            each.file != own_file,
        ),
    )


def answerer_of(version: Sequence[IndexedRecord], values: tuple[Any, ...]) -> IndexedRecord:
    """The record whose answer the row shows. An answer depends on the outlet, date and url."""
    return min(
        (each for each in version if each.kind in ("new", "row")),
        key=lambda each: (
            each.is_outdated,
            each.outlet != values[1],
            not each.is_held,
            each.values[:3] != values[:3],
        ),
    )
