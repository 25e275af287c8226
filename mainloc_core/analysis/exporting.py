"""`mainloc export`, for the command and for Python."""

import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING, Unpack

import pyarrow as pa
import pyarrow.compute as pc

from mainloc_core.analysis.destination import checked_destination
from mainloc_core.analysis.headers import (
    BOUNDARIES,
    CHECKED,
    DRAWN_WITHIN,
    EXPORTED_PLACE,
    STRATUM_SIZE,
    TOPIC_WRONG,
    check_language,
    headers_of,
    in_chinese,
)
from mainloc_core.analysis.rows import ChosenRows, joined
from mainloc_core.analysis.sampling import LARGEST_SAMPLE, draw_sample
from mainloc_core.analysis.selection import Selection, SelectionFlags
from mainloc_core.analysis.sheet import NamedArrays, Sheet
from mainloc_core.analysis.writers import (
    MOST_XLSX_ROWS,
    SPREADSHEETS,
    check_fits_a_worksheet,
    format_of,
    write_sheet,
)
from mainloc_core.errors import UsageError
from mainloc_core.gazetteer.boundaries import RECODED_COLUMNS
from mainloc_core.storage import Location

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)
# What a person reads and mends comes first. The kept columns follow, and then the rest.
_FIRST = (
    *("id", "published", "title", "province", "city", "county", "country", "confidence"),
    *(CHECKED, TOPIC_WRONG, "evidence", "excerpt", "outlet", "topics", "url", "body"),
)
# What `evaluate` and `extract --corrections` read besides. Ids may repeat, so they need the source.
_FOR_CHECKING = (
    *("source_file", "source_row", "weight", STRATUM_SIZE, DRAWN_WITHIN),
    *(BOUNDARIES, EXPORTED_PLACE),
)
_ORDER = [(name, "ascending") for name in ("code", "province", "published", "id")]


def export(
    folder: Location,
    output: Location | None = None,
    *,
    sample: int | None = None,
    seed: int = 0,
    lang: str = "en",
    all_columns: bool = False,
    **flags: Unpack[SelectionFlags],
) -> "pd.DataFrame":
    """The chosen rows, which are also written to `output` if it is given.

    The arguments are the flags of `mainloc export`. Unlike the command, this holds every chosen
    row in memory. `published` is in China's time, without a zone.
    """
    job = Export(ChosenRows(folder, Selection(**flags)), output, sample, seed, lang, all_columns)
    sheet = job.sheet().held()
    if output is not None:
        job.write(sheet)
    job.tell_of_gaps()
    return sheet.frame()


class Export:
    def __init__(
        self,
        chosen: ChosenRows,
        output: Location | None,
        sample: int | None,
        seed: int,
        lang: str,
        all_columns: bool,
    ) -> None:
        check_language(lang)
        if sample is not None and sample not in range(1, LARGEST_SAMPLE + 1):
            raise UsageError(f"--sample {sample}: give a number from 1 to {LARGEST_SAMPLE:,}")
        self._path = None if output is None else checked_destination(output, chosen.folder)
        self._format = self._path and format_of(self._path)
        self._chosen, self._sample, self._seed, self._lang = chosen, sample, seed, lang
        self._is_short = lang == "zh" and self._format in SPREADSHEETS and not all_columns
        self._found_any = False
        # Counting takes a moment, and finding out while writing would take minutes.
        if self._format == "xlsx" and not sample and chosen.output.row_count > MOST_XLSX_ROWS:
            check_fits_a_worksheet(sum(map(len, chosen.batches(["province"]))))

    def sheet(self) -> Sheet:
        schema = self._chosen.output.schema
        columns = [field.name for field in schema if not pa.types.is_nested(field.type)]
        if self._sample:
            rows, drawn = draw_sample(self._chosen, columns, self._sample, self._seed)
            sample, headers = self._laid_out(rows, drawn)
            return Sheet(sample.schema, headers, lambda: iter([sample]))

        def batches() -> Iterator[pa.Table]:
            for rows in joined(self._chosen.batches(columns)):
                yield self._laid_out(rows, {})[0]

        empty, headers = self._laid_out(schema.empty_table().select(columns), {})
        return Sheet(empty.schema, headers, batches)

    def write(self, sheet: Sheet) -> int:
        assert self._path, "there is no output"
        return write_sheet(sheet, self._path)

    def tell_of_gaps(self) -> None:
        if not self._found_any and self._chosen.selection.has_dates and (days := self._chosen.days):
            log.warning("Nothing was chosen. The folder runs from %s to %s.", days[0], days[-1])
        self._chosen.tell_of_gaps()

    def _laid_out(self, rows: pa.Table, drawn: NamedArrays) -> tuple[pa.Table, list[str]]:
        """The sheet's columns, and their headers. `drawn` has those that a sample adds."""
        self._found_any |= len(rows) > 0
        output, selection = self._chosen.output, self._chosen.selection
        own = {name: rows[name] for name in rows.column_names if name not in output.kept}
        own |= drawn | self._place_columns(rows)
        order = None if drawn else pc.sort_indices(pa.table(own), _ORDER)
        if drawn and (selection.has_subject or output.topics):
            own[TOPIC_WRONG] = own[CHECKED]
        if self._lang == "zh":
            own = {name: in_chinese(name, column) for name, column in own.items()}
        if self._is_short:
            if "excerpt" in own:
                del own["evidence"]
            if not output.topics:
                del own["topics"]
            own = {name: own[name] for name in (*_FIRST, *_FOR_CHECKING) if name in own}
        first = [name for name in _FIRST if name in own]
        rest = [name for name in own if name not in first]
        names = [*first, *output.kept, *rest]
        are_kept = range(len(first), len(first) + len(output.kept))
        columns = [*map(own.get, first), *rows.select(output.kept).columns, *map(own.get, rest)]
        table = pa.table(columns, names=headers_of(names, "en", are_kept))
        table = table if order is None else table.take(order)
        return table, headers_of(names, self._lang, are_kept)

    def _place_columns(self, rows: pa.Table) -> NamedArrays:
        """On the chosen boundaries, with their year, and the place by which changes are told."""
        areas, columns = self._chosen.areas, {}
        numbers, _ = areas.of_rows(rows)
        if self._chosen.selection.boundaries is not None:
            columns = {name: areas.spelled(numbers, name) for name in RECODED_COLUMNS}
            years = pc.year(rows["published"]).to_pylist()
            columns[BOUNDARIES] = pa.array(map(areas.year_of, years), pa.int64())
        if self._format in (None, *SPREADSHEETS):
            columns[EXPORTED_PLACE] = areas.spelled(numbers, "path")
        return columns
