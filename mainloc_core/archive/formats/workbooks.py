"""Workbooks: xlsx, xls, xlsb and ods. Every sheet is read or reported as skipped."""

import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any
from xml.etree.ElementTree import iterparse

from mainloc_core.archive.chinese import chinese_in
from mainloc_core.archive.column_names import role_of
from mainloc_core.archive.formats.tables import (
    TEXT_ROLES,
    TOP_ROWS,
    NumberedCells,
    Table,
    find_header,
    is_blank,
    roles_in,
)
from mainloc_core.archive.options import ReadOptions
from mainloc_core.archive.records import Record, Skip
from mainloc_core.archive.sources import Source
from mainloc_core.errors import UnreadableFileError

_LABEL, _LONGEST_NOTE = 10, 50  # Chinese characters
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"

Merge = tuple[tuple[int, int], tuple[int, int]]  # the row and column of its first and last cells


class Worksheet:
    """Its rows are numbered on from those of the sheets that were read before it."""

    def __init__(self, cells: Any, merges: Sequence[Merge], is_hidden: bool) -> None:
        self.name: str = cells.name
        self.height: int = cells.end[0] + 1 if cells.end else 0
        self.is_hidden, self._cells = is_hidden, cells
        self._merges = defaultdict(list)  # the column and the last row, by the first row
        for (row, column), (last, _) in merges:
            self._merges[row].append((column, last))
        self.top = [cells for _, cells in islice(self.rows(0), TOP_ROWS)]
        columns = list(zip(*self.top, strict=True))
        amounts = [median(chinese_in(str(cell)) for cell in cells[-3:]) for cells in columns]
        # The Chinese in a usual cell of the fullest column, and which column that is.
        self.chinese = max(amounts, default=0)
        self._shape = (len(columns), amounts and amounts.index(self.chinese))
        # A legend names the title and the body too, but down a column.
        named = ({role_of(str(cell)) for cell in cells} for cells in columns)
        self.is_legend = any({"title", "body"} <= roles for roles in named)

    def has_news_header(self, options: ReadOptions) -> bool:
        at = find_header(self.top, options)
        names_a_text = at is not None and bool(roles_in(self.top[at], options) & TEXT_ROLES)
        return names_a_text and not (self.is_legend and self.chinese < _LONGEST_NOTE)

    def goes_on_from(self, other: "Worksheet") -> bool:
        is_alike = self._shape == other._shape and self.chinese > other.chinese / 2
        return is_alike and not self.is_legend and find_header(self.top, ReadOptions()) is None

    def rows(self, rows_before: int) -> Iterator[NumberedCells]:
        """Those that are not blank. Cells merged down a column all have the first one's value."""
        margin = [""] * (self._cells.start[1] if self._cells.start else 0)
        merged: dict[int, tuple[Any, int]] = {}  # the value and the last row, by column
        for row, some in enumerate(self._cells.iter_rows()):
            cells = margin + some
            if is_blank(cells):
                continue
            for column, (value, last) in merged.items():
                if row <= last:
                    cells[column] = value
            for column, last in self._merges.get(row, ()):
                if column < len(cells):
                    merged[column] = cells[column], last
            yield rows_before + row + 1, cells


def sheets_of(source: Source) -> Iterator[Worksheet]:
    """One at a time, because the library holds a whole sheet in memory."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        with Path(source.on_disk()).open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)  # by content, whatever the extension
        is_ods = b"opendocument" in source.start[:200]
        merges = _ods_merges(source.on_disk()) if is_ods else {}
        for about in book.sheets_metadata:
            if about.typ == SheetTypeEnum.WorkSheet:
                cells = book.get_sheet_by_name(about.name, load_merged_cells=not is_ods)
                own = merges.get(about.name) if is_ods else cells.merged_cell_ranges
                yield Worksheet(cells, own or (), about.visible != SheetVisibleEnum.Visible)
    except CalamineError as error:
        raise UnreadableFileError(
            f"it is not a whole workbook, or it has a password ({error}); save it again as xlsx"
        ) from error


def _ods_merges(path: str) -> dict[str, list[Merge]]:
    """By sheet, those that go down a column. The library does not tell them for ods."""
    merges: dict[str, list[Merge]] = {}
    with zipfile.ZipFile(path) as book:
        content = book.read("content.xml")
    if not re.search(rb'number-rows-spanned="(?!1")', content):
        return merges
    own: list[Merge] = []
    row = 0
    for _, element in iterparse(io.BytesIO(content)):
        if element.tag == f"{_ODS_TABLE}table":
            merges[element.attrib[f"{_ODS_TABLE}name"]], own, row = own, [], 0
        elif element.tag == f"{_ODS_TABLE}table-row":
            column = 0
            for cell in element:
                if (rows := int(cell.get(f"{_ODS_TABLE}number-rows-spanned", 1))) > 1:
                    own.append(((row, column), (row + rows - 1, column)))
                column += int(cell.get(f"{_ODS_TABLE}number-columns-repeated", 1))
            row += int(element.get(f"{_ODS_TABLE}number-rows-repeated", 1))
            element.clear()
    return merges


def workbook_records(source: Source, options: ReadOptions) -> Iterator[Record]:
    """A sheet without a header goes on from the one before, if its text is in the same column."""
    rows_before, names = 0, []
    headless: list[Worksheet] = []
    table, last = Table(options), None
    for sheet in sheets_of(source):
        names.append(sheet.name)
        if not sheet.top:
            continue
        if sheet.name != options.table and (options.table or sheet.is_hidden):
            reason = "--table names another" if options.table else "hidden; --table reads it"
            yield rows_before, Skip(f"sheet {sheet.name}", reason)
            continue
        if options.table or sheet.has_news_header(options):
            table, last = Table(options), sheet
        elif not (last and sheet.goes_on_from(last)):
            headless.append(sheet)
            continue
        yield from table.records(sheet.rows(rows_before))
        rows_before += sheet.height
    if options.table and options.table not in names:
        raise UnreadableFileError(f"it has no sheet {options.table}, only {', '.join(names)}")
    most = max((sheet.chinese for sheet in headless), default=0)
    usual = last.chinese if last else most
    for sheet in headless:
        if not last and sheet.chinese >= most / 2:
            yield from Table(options).records(sheet.rows(rows_before))
            rows_before += sheet.height
        elif not sheet.is_legend and sheet.chinese > max(_LABEL, min(usual / 2, _LONGEST_NOTE)):
            raise UnreadableFileError(
                f"the sheet {sheet.name} has texts but no header that names them; give it one, "
                "or read one sheet with --table"
            )
        else:
            yield rows_before, Skip(f"sheet {sheet.name}", "no header names a title or a text")
