"""An Excel workbook of one sheet, written a row at a time."""

import logging
import re
import tempfile
from collections.abc import Callable
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.worksheet import Worksheet

from mainloc_core.analysis.headers import EXPORTED_PLACE
from mainloc_core.analysis.sheet import Sheet, wall_clock, width_of

log = logging.getLogger(__name__)
_LONGEST_CELL, _FIRST_YEAR = 32_767, 1901
_LONGEST_LINK, _MOST_LINKS = 2_000, 65_530
_WEB_LINK = re.compile(r"https?://\w[^\s\x00-\x1f]*", re.IGNORECASE)
_WIDTHS = {
    **dict.fromkeys(("title", "excerpt", "body"), 60),
    **dict.fromkeys(("id", "published", "added", "outlet", "evidence", "url", EXPORTED_PLACE), 20),
}
_USUAL_WIDTH, _FILTER_BUTTON = 13, 3
_SLICE_ROWS, _MANY_ROWS = 5_000, 100_000


def write(sheet: Sheet, path: Path) -> int:
    with tempfile.TemporaryDirectory() as scratch:
        book = Workbook(path, {"constant_memory": True, "tmpdir": scratch, "use_zip64": True})
        page = book.add_worksheet("mainloc")
        bold = book.add_format({"bold": True})
        for column, (field, header) in enumerate(zip(sheet.schema, sheet.headers, strict=True)):
            width = max(_WIDTHS.get(field.name, _USUAL_WIDTH), width_of(header) + _FILTER_BUTTON)
            style = book.add_format({"num_format": _number_format(field.type)})
            page.set_column(column, column, width, style)
            page.write_string(0, column, header, bold)
        rows = _write_rows(sheet, page)
        page.freeze_panes(1, 0)
        page.autofilter(0, 0, rows, len(sheet.schema) - 1)
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from error
    return rows


def _write_rows(sheet: Sheet, page: Worksheet) -> int:
    writers = [_cell_writer(page, field) for field in sheet.schema]
    texts = [n for n, field in enumerate(sheet.schema) if pa.types.is_string(field.type)]
    row = cut = 0
    for batch in sheet.batches():
        if row < _MANY_ROWS <= row + len(batch):
            log.info("A workbook this long may take minutes; .csv takes seconds.")
        cut += sum(
            pc.sum(pc.greater(pc.utf8_length(batch[n]), _LONGEST_CELL)).as_py() or 0 for n in texts
        )
        for start in range(0, len(batch), _SLICE_ROWS):
            columns = batch.slice(start, _SLICE_ROWS).columns
            for values in zip(*(wall_clock(column).to_pylist() for column in columns), strict=True):
                row += 1
                for column, value in enumerate(values):
                    if value is not None:
                        writers[column](row, column, value)
    if cut:
        log.warning(
            "Excel ends a cell at %s characters, which cut %d; .csv and .dta keep them whole.",
            f"{_LONGEST_CELL:,}",
            cut,
        )
    return row


def _number_format(kind: pa.DataType) -> str:
    if pa.types.is_string(kind):
        return "@"  # so that it also stays text when a person edits it
    if pa.types.is_timestamp(kind):
        return "yyyy-mm-dd hh:mm:ss"
    return "yyyy-mm-dd" if pa.types.is_date(kind) else "General"


def _cell_writer(page: Worksheet, field: pa.Field) -> Callable[..., object]:
    def write_text(row: int, column: int, text: str) -> None:
        text = text[:_LONGEST_CELL]
        if text.startswith("<r>") and text.endswith("</r>"):  # XlsxWriter would take it for XML
            page.write_rich_string(row, column, text[:1], text[1:2], text[2:])
        else:
            page.write_string(row, column, text)

    def write_link(row: int, column: int, text: str) -> None:
        if row <= _MOST_LINKS and len(text.encode()) <= _LONGEST_LINK and _WEB_LINK.fullmatch(text):
            page.write_url(row, column, text)
        else:
            write_text(row, column, text)

    def write_date(row: int, column: int, moment: date) -> None:
        if moment.year < _FIRST_YEAR:
            page.write_string(row, column, str(moment))
        else:
            page.write_datetime(row, column, moment)

    if pa.types.is_string(field.type):
        return write_link if field.name == "url" else write_text
    if pa.types.is_temporal(field.type):
        return write_date
    return page.write_boolean if pa.types.is_boolean(field.type) else page.write_number
