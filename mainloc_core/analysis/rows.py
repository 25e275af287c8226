"""The rows of an output folder that a selection chooses, a batch at a time."""

import logging
import operator
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from functools import cached_property, reduce
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mainloc_core.analysis.areas import Areas
from mainloc_core.analysis.selection import Selection
from mainloc_core.archive.sources import MEMBER_MARK
from mainloc_core.arrays import Flags
from mainloc_core.errors import UsageError
from mainloc_core.output.output import Output, open_output
from mainloc_core.storage import Location

log = logging.getLogger(__name__)
_BATCH_ROWS, _BATCH_BYTES = 100_000, 32 << 20
# Columns that `batches` can give beside the folder's own: a row's number in `areas.all`, and the
# number by which `rows_numbered` finds it again.
AREA, NUMBER = "__area", "__number"


class Scanned(NamedTuple):
    """Rows with what decides whether each is chosen. `is_match` covers the topics too."""

    rows: pa.Table
    is_within: Flags
    is_match: Flags


class ChosenRows:
    def __init__(self, folder: Location, selection: Selection) -> None:
        self.folder, self.selection, self.output = folder, selection, open_output(str(folder))
        self.areas = Areas(selection)
        self.undated = 0  # what the latest pass left out for want of a date
        self.searched = ["title", *self.output.kept] if selection.match else []
        self._check_topics()
        self._unsearched_files, self._vanished = self.output.unsearched(selection.topics)
        self._unsearched = 0  # rows of those files, in the latest pass

    def batches(self, columns: Sequence[str]) -> Iterator[pa.Table]:
        """At least one, which may be empty."""
        self.undated = 0
        for rows, is_within, is_match in self.scan(columns):
            is_chosen = is_within & is_match
            if self.selection.has_dates:
                is_dated = rows["published"].is_valid().to_numpy()
                self.undated += int((is_chosen & ~is_dated).sum())
                is_chosen &= is_dated
            rows = rows.select(columns)
            yield rows if is_chosen.all() else rows.filter(is_chosen)

    def rows_numbered(self, numbers: pa.ChunkedArray, columns: Sequence[str]) -> pa.Table:
        """Stored columns of a few rows, in the order of `numbers`."""
        rows = pa.concat_tables(
            rows.filter(pc.is_in(rows[NUMBER], numbers)) for rows in self._numbered(columns)
        )
        return rows.select(columns).take(pc.index_in(numbers, rows[NUMBER]))

    def scan(self, columns: Sequence[str], everywhere: bool = False) -> Iterator[Scanned]:
        """The chosen rows among others: those of no date, of other subjects and of other places.

        Provinces that hold no chosen row may be passed over, unless `everywhere` is set.
        """
        topics = ["topics"] if self.selection.topics else []
        places = self.areas.columns if AREA in columns or self.selection.within else []
        sources = ["source_file"] if self._unsearched_files else []
        needed = [*columns, "published", *places, *self.searched, *topics, *sources]
        self._unsearched = 0
        for rows in self._numbered(needed, everywhere):
            if sources:
                rows = self._searched_rows(rows)
            is_within = np.ones(len(rows), bool)
            if places:
                areas, is_within = self.areas.of_rows(rows)
                rows = rows.append_column(AREA, pa.array(areas))
            is_match = np.full(len(rows), not self.searched)
            for name in self.searched:
                is_match |= self.selection.matches(rows[name]).to_numpy(zero_copy_only=False)
            if topics:
                is_match &= self.selection.has_topic(rows["topics"]).to_numpy()
            yield Scanned(rows, is_within, is_match)

    @cached_property
    def days(self) -> list[date]:
        """Those on which the folder has any article, chosen or not, in order."""
        found: set[date] = set()
        for rows in stored_rows(self.output, ["published"]):
            found.update(days_of(rows["published"]).unique().drop_null().to_pylist())
        return sorted(found)

    def tell_of_gaps(self) -> None:
        """After a pass, log what a user might not expect to be missing."""
        if self.undated:
            log.warning("Left out for having no date: %s.", articles_in_words(self.undated))
        if self._unsearched:
            log.warning(
                "Left out, as their files were last read before the topic was given: %s. "
                "Give extract those files again, such as %s.",
                articles_in_words(self._unsearched),
                self._unsearched_files[0],
            )
        if self._vanished:
            told = articles_in_words(self._vanished)
            log.warning("No file holds %s any more, which may predate the topic.", told)
        if self.selection.added_since:
            self._tell_of_arrivals(self.selection.added_since)
        if self.searched:
            log.warning(
                "--match searched only these columns: %s. To search whole articles, give extract "
                "--topic NAME=REGEX, and then choose --topic NAME.",
                ", ".join(self.searched),
            )

    def _searched_rows(self, rows: pa.Table) -> pa.Table:
        """The others would count in a total as if they were off the topic."""
        files = pc.list_element(pc.split_pattern(rows["source_file"], MEMBER_MARK), 0)
        is_searched = pc.invert(pc.is_in(files, pa.array(self._unsearched_files)))
        kept = rows.filter(pc.or_(is_searched, self.selection.has_topic(rows["topics"])))
        self._unsearched += len(rows) - len(kept)
        return kept

    def _tell_of_arrivals(self, since: datetime) -> None:
        unknown, arrivals = 0, set[datetime]()
        for rows in stored_rows(self.output, ["added"]):
            unknown += rows["added"].null_count
            arrivals.update(rows["added"].unique().drop_null().to_pylist())
        if unknown:
            told = articles_in_words(unknown)
            log.warning("--added-since leaves out what an earlier release wrote: %s.", told)
        if arrivals and max(arrivals) < since:
            log.warning("Nothing has been added since %s.", f"{max(arrivals):%Y-%m-%d %H:%M}")

    def _check_topics(self) -> None:
        known = self.output.topics
        if unknown := [name for name in self.selection.topics if name not in known]:
            has = f"has {', '.join(known)}" if known else "has none"
            raise UsageError(
                f"--topic {unknown[0]}: the folder {has}. "
                f"Add it with extract --topic '{unknown[0]}=REGEX'"
            )

    def _filter(self) -> pc.Expression | None:
        """Rows with no date pass, so that they can be counted as left out."""
        selection, published = self.selection, pc.field("published")
        moment = self.output.schema.field("published").type
        tests = []
        if selection.since:
            tests.append((published >= pa.scalar(selection.since, moment)) | published.is_null())
        if selection.until:
            tests.append((published <= pa.scalar(selection.until, moment)) | published.is_null())
        if selection.added_since:
            tests.append(pc.field("added") >= pa.scalar(selection.added_since, moment))
        if selection.min_confidence:
            tests.append(pc.field("confidence") >= selection.min_confidence)
        return reduce(operator.and_, tests) if tests else None

    def _numbered(self, columns: Sequence[str], everywhere: bool = False) -> Iterator[pa.Table]:
        within, provinces = self.areas.within, None
        # Partitions are today's provinces, which in another year may have held other land.
        if within and not everywhere and self.selection.boundaries is None:
            provinces = [within.province]
        stored = [name for name in dict.fromkeys(columns) if name not in (AREA, NUMBER)]
        done = 0
        for rows in stored_rows(self.output, stored, self._filter(), provinces):
            yield rows.append_column(NUMBER, pa.array(np.arange(done, done + len(rows))))
            done += len(rows)


def stored_rows(
    output: Output,
    columns: Sequence[str],
    filter: pc.Expression | None = None,
    provinces: Sequence[str] | None = None,
) -> Iterator[pa.Table]:
    """At least one table, so that even an empty folder's columns are known."""
    empty = output.schema.empty_table().select(columns)
    return joined(chain([empty], map(pa.table, output.batches(columns, filter, provinces))))


def days_of(moments: pa.ChunkedArray) -> pa.ChunkedArray:
    """The date in China of each moment."""
    return pc.local_timestamp(moments).cast(pa.date32())


def joined(tables: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Few and large, because each costs some Python and a nightly folder has many small files."""
    held: list[pa.Table] = []
    count = size = 0
    for table in tables:
        held.append(table)
        count, size = count + len(table), size + table.get_total_buffer_size()
        if count >= _BATCH_ROWS or size >= _BATCH_BYTES:
            yield pa.concat_tables(held)
            held, count, size = [], 0, 0
    if held:
        yield pa.concat_tables(held)


def articles_in_words(count: int) -> str:
    return "1 article" if count == 1 else f"{count:,} articles"
