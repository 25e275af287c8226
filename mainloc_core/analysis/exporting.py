"""`mainloc export`, for the command and for Python."""

import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mainloc_core.analysis.destination import checked_destination
from mainloc_core.analysis.distinct import Hashes, hashes_of, mixed
from mainloc_core.analysis.headers import BOUNDARIES, EXPORTED_PLACE, check_language, headers_of
from mainloc_core.analysis.rows import ChosenRows, articles_in_words, joined
from mainloc_core.analysis.selection import Moment, Selection
from mainloc_core.analysis.sheet import Sheet
from mainloc_core.analysis.writers import (
    FORMATS,
    MOST_XLSX_ROWS,
    SPREADSHEETS,
    check_fits_a_worksheet,
    format_of,
    write_sheet,
)
from mainloc_core.errors import UsageError
from mainloc_core.storage import Location

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)
# What a person reads and mends comes first. The kept columns follow, and then the rest.
_FIRST = (
    *("id", "published", "title", "province", "city", "county", "country"),
    *("confidence", "evidence", "outlet"),
)
_ORDER = [
    ("code", "ascending"),
    ("province", "ascending"),
    ("published", "ascending"),
    ("id", "ascending"),
]


def export(
    folder: Location,
    output: Location | None = None,
    *,
    within: str | int | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    match: str | None = None,
    boundaries: int | str | None = None,
    sample: int | None = None,
    seed: int = 0,
    lang: str = "en",
) -> "pd.DataFrame":
    """The chosen rows, which are also written to `output` if it is given.

    The arguments are the flags of `mainloc export`. Unlike the command, this holds every chosen
    row in memory. `published` is in China's time, without a zone.
    """
    selection = Selection.of(within, since, until, match, boundaries)
    job = Export(folder, selection, output, sample, seed, lang)
    sheet = job.sheet().held()
    if output is not None:
        job.write(sheet)
    job.tell_of_gaps()
    return sheet.frame()


class Export:
    def __init__(
        self,
        folder: Location,
        selection: Selection,
        output: Location | None,
        sample: int | None = None,
        seed: int = 0,
        lang: str = "en",
    ) -> None:
        check_language(lang)
        if sample is not None and sample < 1:
            raise UsageError(f"--sample {sample}: give 1 or more")
        self._path = None if output is None else checked_destination(output, folder)
        self._format = self._path and format_of(self._path, FORMATS)
        self._sample, self._seed, self._lang = sample, seed, lang
        self._chosen, self._found_any = ChosenRows(folder, selection), False
        if self._format == "xlsx":
            self._check_fits()

    def sheet(self) -> Sheet:
        stored, kept = self._chosen.output.schema, self._chosen.output.kept
        flat = [field.name for field in stored if not pa.types.is_nested(field.type)]
        columns = list(dict.fromkeys([*_FIRST, *kept, *flat]))
        fields = [stored.field(name) for name in columns]
        if self._chosen.selection.boundaries is not None:
            fields.append(pa.field(BOUNDARIES, pa.int64()))
        elif self._format in (None, *SPREADSHEETS):
            fields.append(pa.field(EXPORTED_PLACE, pa.string()))
        names = [field.name for field in fields]
        are_kept = range(len(_FIRST), len(_FIRST) + len(kept))
        english = headers_of(names, "en", are_kept)
        schema = pa.schema(map(pa.Field.with_name, fields, english))

        def batches() -> Iterator[pa.Table]:
            for rows in self._rows(columns):
                self._found_any = True
                added = [self._added_column(rows)] if len(fields) > len(columns) else []
                yield pa.table([*rows.columns, *added], schema=schema)

        return Sheet(schema, headers_of(names, self._lang, are_kept), batches)

    def write(self, sheet: Sheet) -> int:
        assert self._path, "there is no output"
        return write_sheet(sheet, self._path)

    def tell_of_gaps(self) -> None:
        selection = self._chosen.selection
        if (
            not self._found_any
            and (selection.since or selection.until)
            and (days := self._chosen.days)
        ):
            log.warning("Nothing was chosen. The folder runs from %s to %s.", days[0], days[-1])
        self._chosen.tell_of_gaps()

    def _check_fits(self) -> None:
        """Counting takes a moment, and finding out while writing would take minutes."""
        most = min(self._chosen.output.row_count, self._sample or self._chosen.output.row_count)
        if most > MOST_XLSX_ROWS:
            chosen = sum(len(rows) for rows in self._chosen.batches(["province"]))
            check_fits_a_worksheet(min(most, chosen))

    def _rows(self, columns: list[str]) -> Iterator[pa.Table]:
        if self._sample:
            yield from self._drawn(columns, self._sample)
        else:
            yield from (rows.sort_by(_ORDER) for rows in joined(self._chosen.batches(columns)))

    def _drawn(self, columns: list[str], size: int) -> Iterator[pa.Table]:
        """The rows with the lowest lots, lowest first, so that any first few are a sample too."""
        held: list[pa.Table] = []
        lots, limit = np.empty(0, np.uint64), np.uint64(np.iinfo(np.uint64).max)

        def keep_the_lowest() -> None:
            nonlocal held, lots
            lowest = np.argsort(lots, kind="stable")[:size]
            held, lots = [pa.concat_tables(held).take(lowest)], lots[lowest]

        for rows in self._chosen.batches(columns):
            drawn = _lots(rows, self._seed)
            if (is_low := drawn <= limit).any():
                held.append(rows.filter(is_low))
                lots = np.append(lots, drawn[is_low])
            if len(lots) >= 2 * size:
                keep_the_lowest()
                limit = lots[-1]
        if len(lots) < size:
            log.warning("The sample is all that was chosen: %s.", articles_in_words(len(lots)))
        if held:
            keep_the_lowest()
            yield held[0]

    def _added_column(self, rows: pa.Table) -> pa.Array:
        """The year of the boundaries, or else the place, by which a person's changes are told."""
        areas = self._chosen.areas
        if self._chosen.selection.boundaries is None:
            return areas.spelled(areas.of_rows(rows)[0], "path")
        years = pc.dictionary_encode(pc.year(rows["published"]).combine_chunks(), "encode")
        serving = [areas.year_of(year) for year in years.dictionary.to_pylist()]
        return pa.array(serving, pa.int64()).take(years.indices)


def _lots(rows: pa.Table, seed: int) -> Hashes:
    """From the row itself, so that the sample does not depend on how the folder's files lie."""
    lots = hashes_of(rows["id"]) ^ mixed(np.array([(seed + 1) % 2**64], np.uint64))
    for name in ("published", "source_row"):  # ids may repeat
        lots = mixed(lots ^ rows[name].cast(pa.int64()).fill_null(0).to_numpy().view(np.uint64))
    return lots
