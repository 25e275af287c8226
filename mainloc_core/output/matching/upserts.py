"""From the articles of each id to what becomes of their rows."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from msgspec.structs import astuple, replace

from mainloc_core.archive.dates import day_of
from mainloc_core.output.manifest import FileStates
from mainloc_core.output.matching.corrections import Corrector
from mainloc_core.output.matching.identity import (
    IndexedRecord,
    MatchedArticle,
    answerer_of,
    articles_among,
    contributors,
    merged_values,
    source_of,
)


class Upsert(NamedTuple):
    """What becomes of a staged or stored row. One that has no upsert stays as it is."""

    target: IndexedRecord
    fate: Literal["row", "replaced", "dropped"]
    written_as: IndexedRecord
    is_repeat: bool = False


class Upserter:
    """`repeats` are the records that are in a file and have no row, and are not yet stored so."""

    def __init__(self, files: FileStates, corrector: Corrector) -> None:
        self._files, self._corrector = files, corrector
        self.upserts: list[Upsert] = []
        self.repeats: list[IndexedRecord] = []
        self.counts = Counter[str]()

    def settle(self, records: Sequence[IndexedRecord]) -> None:
        """Take the records that share an id. A corrected row is never dropped for a new reading,
        unless that takes over its correction."""
        standing, misread = [], {}
        read_again = {each.position for each in records if each.kind == "new"}
        for article in articles_among(records):
            row = article.row
            if not row or any(each.is_held for each in article.records):
                standing.append(article)
            elif row.was_misread and (row.position in read_again or not row.correction):
                misread[row.position] = row
                self._drop(article, "replaced")
            elif row.file in self._files.prunable:
                self._drop(article, "pruned")
            else:
                self.counts["vanished"] += any(each.has_ended for each in article.records)
                standing.append(article)
        corrected = self._corrector.places_for(standing)
        self.counts["corrected"] += len(corrected)
        for article in standing:
            before = article.row or misread.pop(article.records[0].position, None)
            self._write(article, before, corrected.get(article.number))

    def _drop(self, article: MatchedArticle, count: str) -> None:
        self.counts[count] += 1
        self.upserts += (Upsert(each, "dropped", each) for each in article.records)

    def _write(
        self, article: MatchedArticle, before: IndexedRecord | None, correction: str | None
    ) -> None:
        """`before` is the old row whose story, correction and time of arrival go on."""
        latest, row = article.latest_version(), article.row
        source = source_of(latest, row)
        written = _written(article, source, before)
        moved_here = (each.correction for each in article.records if each.kind == "new")
        written.correction = correction or next(filter(None, moved_here), written.correction)
        answerer = answerer_of(latest, written.values)
        if answerer is row:
            if astuple(written) != astuple(row):
                self.upserts.append(Upsert(row, "row", written))
        else:
            is_repeat = source is row and row.is_held and not row.is_outdated
            self.upserts.append(Upsert(answerer, "row", written, is_repeat))
            self.counts["repeats"] += is_repeat
            self.counts["replaced"] += bool(row and not is_repeat)
        if row and source is row:
            self.counts["updated"] += written.values != row.values

        for each in article.records:
            if each.is_held and each is not source and each.kind != "repeat":
                self.repeats.append(each)
            if each is not answerer:
                self._set_aside(article, each, source, written)

    def _set_aside(
        self,
        article: MatchedArticle,
        record: IndexedRecord,
        source: IndexedRecord,
        written: IndexedRecord,
    ) -> None:
        """Each version but the latest has one row in `_replaced`."""
        version, is_latest = article.versions[record.key], record.key == source.key
        is_new = record.kind == "new"
        stands_for_it = record.kind == "row" or (is_new and record is version[0])
        is_replaced = stands_for_it and not is_latest
        if is_replaced and (not record.was_misread or any(each.is_held for each in version)):
            story = record.story or written.story
            self.upserts.append(Upsert(record, "replaced", replace(record, story=story)))
            self.counts["edited"] += 1
            self.counts["replaced"] += is_new
        elif is_new or record.kind == "row":
            self.upserts.append(Upsert(record, "dropped", record))
            self.counts["repeats"] += is_new
        elif record is source or (record.kind == "replaced" and is_latest):
            self.upserts.append(Upsert(record, "dropped", record))


def _written(
    article: MatchedArticle, source: IndexedRecord, before: IndexedRecord | None
) -> IndexedRecord:
    """The article's entry in the index. Without a story, writing finds it one."""
    records = [*article.records, *article.revisions(source.key)]
    giving = contributors(records, source.key) or [article.row or source]
    values = merged_values(giving)
    is_merged = any(each.updated or each.values_hash != source.values_hash for each in giving)
    updated = max(each.updated or each.seen for each in giving) if is_merged else None
    written = replace(source, values=values, updated=updated, vanished=not source.is_held)
    if before:
        written.added, written.correction = before.added, before.correction
        is_same_day = day_of(before.published) == day_of(written.published)
        written.story = before.story if before.seen and is_same_day else None
        written.place = before.place
    return written
