"""Rows under a header: CSV, TSV and xlsx."""

import csv
import warnings
import zipfile
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, repeat
from typing import IO, Any

from mainloc_core.archive.columns import header_score, is_position
from mainloc_core.archive.content import check_expansion
from mainloc_core.archive.discovery import InputFile
from mainloc_core.archive.options import ReadOptions
from mainloc_core.archive.records import LONGEST_RECORD, Fault, Record
from mainloc_core.errors import UnreadableFileError

DELIMITERS = ",\t;|"
ROWS_ABOVE_HEADER = 20
_LONGEST_NOTE = 150
_WORKBOOK_ERRORS = (zipfile.BadZipFile, LookupError, SyntaxError, TypeError, ValueError)

Cells = Sequence[Any]
Rows = Iterable[tuple[int, Cells]]


def find_header(rows: Sequence[Cells], options: ReadOptions) -> int | None:
    """The first row with the most column names that we know.

    One such word below a row as wide as its own is more likely a value, such as a category.
    """
    scores = [header_score(row, options) for row in rows]
    if not any(scores):
        return None
    best = scores.index(max(scores))
    widths = [sum(map(bool, row)) for row in rows[: best + 1]]
    by_position = any(map(is_position, options.named_columns.values()))
    if scores[best] == 1 and by_position and max(widths[:best], default=0) >= widths[best]:
        return None
    return best


def table_records(rows: Rows, options: ReadOptions, delimiter: str = "") -> Iterator[Record]:
    """Without a header, columns are named by position. Only delimited rows can be ragged."""
    filled = (row for row in rows if not _is_blank(row[1]))
    top = list(islice(filled, ROWS_ABOVE_HEADER))
    header_at = find_header([cells for _, cells in top], options)
    if header_at is None:
        widths = Counter(len(cells) for _, cells in top)
        header: Any = [""] * max(widths, key=widths.__getitem__, default=0)
    else:
        header, top = top[header_at][1], top[header_at + 1 :]
    names = _distinct_names(header)
    needed = max((n for n, name in enumerate(header, 1) if name), default=len(header))
    for row, cells in chain(top, filled):
        if delimiter and (len(cells) < needed or not _is_blank(cells[len(names) :])):
            reason = f"ragged row: {len(cells)} fields where there are {len(names)} columns"
            yield row, Fault.of(reason, delimiter.join(cells))
        elif cells != header:
            yield row, dict(zip(names, chain(cells, repeat(None)), strict=False))


def delimited_rows(text: IO[str], delimiter: str) -> Rows:
    """A row is numbered by the line on which it starts."""
    csv.field_size_limit(LONGEST_RECORD)
    lines = _Lines(text)
    while True:
        try:
            for cells in csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True):
                yield lines.finish_row(), cells
            return
        except csv.Error as error:
            # A stray quotation mark must not swallow the rows after its own.
            line, truncated = lines.taken[0].rstrip("\n"), "end of data" in str(error)
            row = lines.give_back_all_but_first()
            if truncated and delimiter != "\t":
                raise UnreadableFileError(
                    f"it ends inside the quotes that row {row} opens"
                ) from error
            yield row, line.split(delimiter)


class _Lines:
    """Lines of a bounded length, remembered until their row is finished."""

    def __init__(self, text: IO[str]) -> None:
        self.taken: list[str] = []
        self._text, self._returned, self._row = text, deque[str](), 1

    def __iter__(self) -> Iterator[str]:
        while (
            line := self._returned.popleft()
            if self._returned
            else self._text.readline(LONGEST_RECORD)
        ):
            if len(line) == LONGEST_RECORD:
                raise UnreadableFileError(f"row {self._row} has over {LONGEST_RECORD:,} characters")
            self.taken.append(line)
            yield line

    def finish_row(self) -> int:
        row, self._row = self._row, self._row + len(self.taken)
        self.taken.clear()
        return row

    def give_back_all_but_first(self) -> int:
        self._returned.extendleft(self.taken[:0:-1])
        del self.taken[1:]
        return self.finish_row()


def workbook_records(file: InputFile, stream: IO[bytes], options: ReadOptions) -> Iterator[Record]:
    """Every sheet that holds articles, with the rows numbered on from sheet to sheet."""
    sheets = _sheets(file, stream)
    tops = [list(islice(_sheet_rows(sheet), ROWS_ABOVE_HEADER)) for sheet in sheets]
    headed = [
        s for s, top in zip(sheets, tops, strict=True) if find_header(top, options) is not None
    ]
    for sheet, top in zip(sheets, tops, strict=True):
        has_prose = any(len(str(cell)) > _LONGEST_NOTE for cells in top for cell in cells)
        if headed and has_prose and sheet not in headed:
            raise UnreadableFileError(
                f"the sheet {sheet.title} has long texts but no header that names them"
            )
    rows_before = 0
    for sheet in headed or sheets:
        row = rows_before
        for row, content in table_records(enumerate(_sheet_rows(sheet), rows_before + 1), options):
            yield row, content
        rows_before = row


def _sheets(file: InputFile, stream: IO[bytes]) -> list[Any]:
    import openpyxl  # slow to import, and seldom needed

    try:
        check_expansion(file, sum(part.file_size for part in zipfile.ZipFile(stream).infolist()))
        with warnings.catch_warnings(action="ignore"):
            return openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets
    except _WORKBOOK_ERRORS as error:
        raise UnreadableFileError(f"it is not a whole xlsx workbook: {error}") from error


def _sheet_rows(sheet: Any) -> Iterator[Cells]:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # some programs state them wrongly
    try:
        for cells in sheet.iter_rows(values_only=True):
            yield [unescape(cell) if isinstance(cell, str) else cell for cell in cells]
    except _WORKBOOK_ERRORS as error:
        raise UnreadableFileError(f"the sheet {sheet.title} is damaged: {error}") from error


def _is_blank(cells: Cells) -> bool:
    return not any(cell and not (isinstance(cell, str) and cell.isspace()) for cell in cells)


def _distinct_names(header: Cells) -> list[str]:
    """A column with no name, or with one that is taken, goes by its position."""
    names: list[str] = []
    for position, cell in enumerate(header, 1):
        name = "" if cell is None else str(cell).strip()
        names.append(name if name and name not in names else f"#{position}")
    return names
