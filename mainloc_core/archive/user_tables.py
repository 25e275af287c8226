"""The small tables that users keep by hand: aliases, outlets and corrections."""

from collections.abc import Iterator, Sequence
from contextlib import closing

from mainloc_core.archive.cells import cell_text
from mainloc_core.archive.discovery import look_at
from mainloc_core.archive.formats.delimited import delimited_rows
from mainloc_core.archive.formats.detection import layout_of
from mainloc_core.archive.formats.tables import NumberedCells
from mainloc_core.archive.formats.workbooks import sheets_of
from mainloc_core.archive.options import ReadOptions
from mainloc_core.archive.records import cause_of
from mainloc_core.archive.sources import OpenFile, Source
from mainloc_core.errors import UnreadableFileError, UsageError
from mainloc_core.storage import Location, canonical
from mainloc_core.text.folding import printable


def read_table(path: Location, headings: Sequence[str] = ()) -> list[tuple[int, list[str]]]:
    """The number and the stripped cells of each row of a CSV, TSV or workbook that is not blank.

    A header is a row like any other. `headings` are names that it may have, which help to tell
    the delimiter.
    """
    try:
        with closing(OpenFile(look_at(canonical(path)))) as source:
            rows = [
                (row, [(cell_text(cell) or "").lstrip("\ufeff").strip() for cell in cells])
                for row, cells in _rows(source, headings)
            ]
    except Exception as error:
        raise UsageError(f"{path} cannot be read: {cause_of(error)}") from error
    for row, cells in rows:
        if any(printable(cell) != cell for cell in cells):
            raise UsageError(f"{path}: row {row}: it has bytes that are not text; save it as UTF-8")
    return [(row, cells) for row, cells in rows if any(cells)]


def _rows(source: Source, headings: Sequence[str]) -> Iterator[NumberedCells]:
    first, second, *_ = *headings, None, None
    layout = layout_of(source, ReadOptions(format="csv", title_column=first, body_column=second))
    if layout.text:
        yield from delimited_rows(layout.text, layout.delimiter)
    elif layout.format == "xlsx":
        rows_before = 0
        for sheet in sheets_of(source):
            yield from sheet.rows(rows_before)
            rows_before += sheet.height
    else:
        raise UnreadableFileError(f"it is {layout.format}; save it as CSV or xlsx")
