"""Workbooks: xlsx, xls, xlsb and ods. Every sheet is read or reported as skipped."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import iterparse

from mainloc_core.archive.chinese import chinese_in, is_prose
from mainloc_core.archive.column_names import role_of
from mainloc_core.archive.formats.tables import (
    TEXT_ROLES,
    TOP_ROWS,
    Cells,
    NumberedCells,
    Table,
    find_header,
    has_header_of_unknown_names,
    is_blank,
    roles_in,
    width_of,
)
from mainloc_core.archive.options import ReadOptions
from mainloc_core.archive.records import Record, Skip
from mainloc_core.archive.sources import Source
from mainloc_core.errors import UnreadableFileError

_LONGEST_LABEL, _LONGEST_NOTE, _MOST_NOTES = 10, 150, 5
_ODS_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"

Merge = tuple[tuple[int, int], tuple[int, int]]  # the row and column of its first and last cells


class Sheet:
    """Its rows are numbered on from those of the sheets that were read before it."""

    def __init__(self, cells: Any, merges: Sequence[Merge]) -> None:
        self.name: str = cells.name
        self.height: int = cells.end[0] + 1 if cells.end else 0
        self._cells = cells
        self._last_rows = {start: end[0] for start, end in merges}
        self.top = [cells for _, cells in islice(self.rows(0), TOP_ROWS)]

    def rows(self, rows_before: int) -> Iterator[NumberedCells]:
        """Those that are not blank. Cells merged down a column all have the first one's value."""
        margin = [""] * (self._cells.start[1] if self._cells.start else 0)
        last_rows = self._last_rows
        merging_rows = {row for row, _ in last_rows}
        merged: dict[int, tuple[Any, int]] = {}  # the value and the last row, by column
        for row, some in enumerate(self._cells.iter_rows()):
            cells = margin + some
            if is_blank(cells):
                continue
            for column, (value, last) in merged.items():
                if row <= last:
                    cells[column] = value
            if row in merging_rows:
                starting = (column for column in range(len(cells)) if (row, column) in last_rows)
                merged |= {at: (cells[at], last_rows[row, at]) for at in starting}
            yield rows_before + row + 1, cells


def sheets_of(source: Source) -> Iterator[Sheet]:
    """One at a time, because the library holds a whole sheet in memory."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

    try:
        with Path(source.on_disk()).open("rb") as stream:
            book = CalamineWorkbook.from_filelike(stream)  # by content, whatever the extension
        is_ods = b"opendocument" in source.start[:200]
        merges = _ods_merges(source.on_disk()) if is_ods else {}
        for about in book.sheets_metadata:
            if about.typ == SheetTypeEnum.WorkSheet:
                cells = book.get_sheet_by_name(about.name, load_merged_cells=not is_ods)
                own = merges.get(about.name) if is_ods else cells.merged_cell_ranges
                yield Sheet(cells, own or ())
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
    """A sheet without a header goes on from the one before, if its rows are like that one's."""
    rows_before, names = 0, []
    headless: list[Sheet] = []
    last: tuple[Table, Sheet] | None = None
    for sheet in sheets_of(source):
        names.append(sheet.name)
        if not sheet.top or options.table not in (None, sheet.name):
            if sheet.top:
                yield rows_before, Skip(f"sheet {sheet.name}", "--table names another")
            continue
        if options.table or _has_news_header(sheet.top, options):
            table = Table(options)
            last = (table, sheet)
        elif last and _goes_on(sheet, *last):
            table = last[0]
        else:
            headless.append(sheet)
            continue
        yield from table.records(sheet.rows(rows_before))
        rows_before += sheet.height
    if options.table and options.table not in names:
        raise UnreadableFileError(f"it has no sheet {options.table}, only {', '.join(names)}")
    has_prose = any(_has_prose(sheet.top) for sheet in headless)
    for sheet in headless:
        if not last and (_has_prose(sheet.top) or not has_prose):
            yield from Table(options).records(sheet.rows(rows_before))
            rows_before += sheet.height
        elif last and _holds_articles(sheet.top, last[1].top):
            raise UnreadableFileError(
                f"the sheet {sheet.name} has texts but no header that names them; give it the "
                f"header of the sheet {last[1].name}, or read one sheet with --table"
            )
        else:
            yield rows_before, Skip(f"sheet {sheet.name}", "no header names a title or a text")


def _has_news_header(top: Sequence[Cells], options: ReadOptions) -> bool:
    """A legend names the title and the body too, but down a column."""
    at = find_header(top, options)
    if at is None or roles_in(top[at], options).isdisjoint(TEXT_ROLES):
        return False
    columns = ({role_of(str(cell)) for cell in column} for column in zip(*top, strict=True))
    is_legend = any({"title", "body"} <= roles for roles in columns)
    return not is_legend or any(is_prose(str(cell)) for cell in chain(*top[at + 1 : at + 2]))


def _goes_on(sheet: Sheet, table: Table, before: Sheet) -> bool:
    """As wide, and with about as much Chinese in the column that has most."""

    def amounts(top: Sequence[Cells]) -> list[float]:
        columns = zip(*top, strict=True)
        return [sum(chinese_in(str(cell)) for cell in cells) / len(top) for cells in columns]

    own, earlier = amounts(sheet.top), amounts(before.top)
    fullest = earlier.index(max(earlier))
    is_as_wide = fullest < len(own) and max(map(width_of, sheet.top)) == width_of(table.header)
    is_legend = any(role_of(str(cells[0])) in TEXT_ROLES for cells in sheet.top)
    if is_legend or has_header_of_unknown_names(sheet.top):
        return False
    return is_as_wide and len(own) > 1 and own[fullest] > earlier[fullest] / 2


def _has_prose(top: Sequence[Cells]) -> bool:
    return any(is_prose(str(cell)) for cell in chain(*top))


def _holds_articles(top: Sequence[Cells], news: Sequence[Cells]) -> bool:
    """A long text, many texts, or in every row about as much Chinese as the `news` has."""

    def fullest(rows: Sequence[Cells]) -> list[str]:
        return [max(map(str, cells), key=chinese_in) for cells in rows]

    texts = fullest(top)
    if max(map(len, texts)) > _LONGEST_NOTE:
        return True
    if any(role_of(str(cell)) in TEXT_ROLES for cell in chain(*top)):
        return False  # a legend
    usual = min(map(chinese_in, fullest(news[-3:])[1:]), default=0)
    is_table = width_of(top[-1]) > 1 or width_of(news[-1]) == 1
    amounts = list(map(chinese_in, texts[1:]))
    is_like_news = is_table and min(amounts, default=0) > max(usual / 2, _LONGEST_LABEL)
    return is_like_news or sum(map(is_prose, texts)) > _MOST_NOTES
