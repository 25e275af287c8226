"""The rows of an output folder that a selection chooses, a batch at a time."""

import logging
import operator
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mainloc_core.analysis.areas import Areas
from mainloc_core.analysis.selection import Selection
from mainloc_core.arrays import Flags, Ints
from mainloc_core.database import Database
from mainloc_core.errors import UsageError
from mainloc_core.output.output import open_output
from mainloc_core.storage import Location

log = logging.getLogger(__name__)
_BATCH_ROWS, _BATCH_BYTES = 100_000, 32 << 20
_RECODED = ("province", "city", "county", "code", "city_code")
# Columns that a caller may ask for beside the folder's own. No kept column has such a name.
AREA, DAY = pa.field("__area", pa.int64()), pa.field("__day", pa.date32())


class Scanned(NamedTuple):
    """Rows with what decides whether each is chosen. `is_match` covers the topics too."""

    rows: pa.Table
    areas: Ints
    is_within: Flags
    is_match: Flags


class ChosenRows:
    def __init__(self, folder: Location, selection: Selection) -> None:
        self.folder, self.selection, self.output = folder, selection, open_output(str(folder))
        self.areas = Areas(selection)
        self.undated = 0  # what the latest pass left out for want of a date
        self.searched = ["title", *self.output.kept] if selection.match else []
        self._check_topics()

    def database(self, columns: Sequence[str]) -> Database:
        """One in which a query can read `rows`, the chosen rows with these columns, once.

        Among the columns may be `area`, the row's number in `areas.all`, and `day`, its date.
        """
        database = Database()
        names = [{"area": AREA.name, "day": DAY.name}.get(name, name) for name in columns]
        schema = pa.schema(map(pa.Field.with_name, self.schema_of(names), columns))
        renamed = (rows.rename_columns(columns) for rows in self.batches(names))
        database.add_stream("rows", schema, renamed)
        return database

    def schema_of(self, columns: Sequence[str]) -> pa.Schema:
        return pa.schema(map(pa.schema([*self.output.schema, AREA, DAY]).field, columns))

    def batches(self, columns: Sequence[str]) -> Iterator[pa.Table]:
        """The chosen rows, on the chosen boundaries. No batch is empty."""
        self.undated = 0
        stored = [name for name in columns if name not in (AREA.name, DAY.name)]
        for rows, areas, is_within, is_match in self.scan([*stored, "published"]):
            chosen = is_within & is_match
            if self.selection.has_dates:
                is_dated = rows["published"].is_valid().to_numpy()
                self.undated += int((chosen & ~is_dated).sum())
                chosen &= is_dated
            if chosen.any():
                rows = self._recoded(rows if chosen.all() else rows.filter(chosen), areas[chosen])
                rows = rows.append_column(AREA, pa.array(areas[chosen]))
                if DAY.name in columns:
                    rows = rows.append_column(DAY, days_of(rows["published"]))
                yield rows.select(columns)

    def scan(self, columns: Sequence[str], everywhere: bool = False) -> Iterator[Scanned]:
        """Rows as they are stored, with those of no date, of other subjects and of other places.

        Provinces that hold no chosen row may be passed over, unless `everywhere` is set.
        """
        topics = ["topics"] if self.selection.topics else []
        needed = list(dict.fromkeys([*columns, *self.areas.columns, *self.searched, *topics]))
        stored = self.output.batches(needed, self._filter(), self._provinces(everywhere))
        for rows in joined(pa.table(batch) for batch in stored):
            areas, is_within = self.areas.of_rows(rows)
            is_match = np.full(len(rows), not self.searched)
            for name in self.searched:
                is_match |= self.selection.matches(rows[name]).to_numpy(zero_copy_only=False)
            if topics:
                is_match &= self.selection.has_topic(rows["topics"]).to_numpy()
            yield Scanned(rows, areas, is_within, is_match)

    @cached_property
    def days(self) -> list[date]:
        """Those on which the folder has any article, chosen or not, in order."""
        found: set[date] = set()
        for rows in joined(map(pa.table, self.output.batches(["published"]))):
            found.update(days_of(rows["published"]).unique().drop_null().to_pylist())
        return sorted(found)

    def tell_of_gaps(self) -> None:
        """After a pass, log what a user might not expect to be missing."""
        if self.undated:
            log.warning("Left out for having no date: %s.", articles_in_words(self.undated))
        if self.selection.added_since and (unknown := self._count_of_unknown_arrival()):
            log.warning(
                "--added-since leaves out what an earlier release wrote: %s.",
                articles_in_words(unknown),
            )
        if self.searched:
            log.warning(
                "--match searched only the %s. To search whole articles, give extract "
                "--topic NAME=REGEX, and then choose --topic NAME.",
                " and ".join(self.searched),
            )

    def _count_of_unknown_arrival(self) -> int:
        return sum(map(len, self.output.batches(["added"], pc.field("added").is_null())))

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

    def _provinces(self, everywhere: bool) -> list[str] | None:
        # Partitions are today's provinces, which in another year may have held other land.
        if everywhere or not self.areas.within or self.selection.boundaries is not None:
            return None
        return [self.areas.within.province]

    def _recoded(self, rows: pa.Table, areas: Ints) -> pa.Table:
        if self.selection.boundaries is None:
            return rows
        for name in _RECODED:
            position = rows.column_names.index(name)
            rows = rows.set_column(position, name, self.areas.spelled(areas, name))
        return rows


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
        if count >= _BATCH_ROWS or (count and size >= _BATCH_BYTES):
            yield pa.concat_tables(held)
            held, count, size = [], 0, 0
    if count:
        yield pa.concat_tables(held)


def articles_in_words(count: int) -> str:
    return "1 article" if count == 1 else f"{count:,} articles"
