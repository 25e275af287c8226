"""CSV and TSV: rows of cells, however carelessly they were quoted."""

import csv
import re
from collections import deque
from collections.abc import Iterator, Sequence
from functools import lru_cache

from mainloc_core.archive.decoding import Text
from mainloc_core.archive.formats.tables import TOP_ROWS, LastCells, NumberedCells, roles_in
from mainloc_core.archive.options import ReadOptions
from mainloc_core.archive.records import LONGEST_ARTICLE, LONGEST_RECORD
from mainloc_core.errors import UnreadableFileError

DELIMITERS = ",\t;|"
_LONGEST_HEADER = 4000
_ROWS_AT_A_CUT, _SEEN_AT_A_CUT = 4, 1 << 17


def top_lines(text: Text) -> list[str]:
    return [line for line in text.opening.split("\n", TOP_ROWS)[:TOP_ROWS] if line.strip()]


def delimiter_of(text: Text, options: ReadOptions, usual: str) -> str:
    """The one that reveals a header or, without one, that most lines have."""
    lines = top_lines(text)

    def evidence(delimiter: str) -> tuple[int, bool, bool, bool]:
        rows = [line[:_LONGEST_HEADER].split(delimiter) for line in lines]
        named = max((len(roles_in(cells, options)) for cells in rows if len(cells) > 1), default=0)
        is_in_all = all(delimiter in line for line in lines[:-1] or lines)
        # A tab is seldom part of a text, so one in the first line counts for more than the name.
        is_tabbed = delimiter == "\t" and any(len(cells) > 1 for cells in rows[:1])
        return named, is_in_all, is_tabbed, delimiter == usual

    return max(DELIMITERS, key=evidence)


def delimited_rows(text: Text, delimiter: str, first_row: int = 1) -> Iterator[NumberedCells]:
    """A row is numbered by the line on which it starts."""
    csv.field_size_limit(LONGEST_RECORD)
    lines, width = _Lines(text, first_row), 0
    taken = lines.taken
    most_rows = 0.5 if delimiter == "\t" else 0.99  # as a share of the lines within quotes
    while True:
        try:
            for cells in csv.reader(lines, delimiter=delimiter, strict=True, skipinitialspace=True):
                if len(taken) > 1 and _share_of_rows(taken, delimiter, width) > most_rows:
                    break
                if taken[-1][-1] != "\n":
                    cells = _last(cells, text.is_cut_short())
                width = len(cells) or width
                yield lines.finish_row(), cells
            else:
                return
        except csv.Error as error:
            if lines.try_backslashes():
                continue
            is_stray = _share_of_rows(taken, delimiter, width) > 0.5
            if "end of data" in str(error) and not is_stray:
                yield _open_row(lines, delimiter, width)
                return
        # A stray quotation mark must not swallow the rows after its own.
        line = taken[0]
        cells = line.rstrip("\n").split(delimiter)
        if line[-1] != "\n":
            cells = _last(cells, text.is_cut_short())
        yield lines.give_back_all_but_first(), cells


def starts_row(data: bytes, at: int, delimiter: str, width: int) -> bool:
    """Whether a line starts a row, and is not inside a quoted cell, judged by what follows it."""
    return bool(_rows_pattern(delimiter, width).match(data, at, at + _SEEN_AT_A_CUT))


@lru_cache
def _rows_pattern(delimiter: str, width: int) -> re.Pattern[bytes]:
    """Some whole rows, where the next quotation mark that is not doubled does not close a cell."""
    mark = re.escape(delimiter)
    inside = '(?:[^"]++|"")*+'
    cell = rf'(?:"{inside}"|(?!")[^{mark}\r\n]*+)'
    rows = rf"(?:{cell}(?:{mark}{cell}){{{width - 1}}}[\r\n]++){{{_ROWS_AT_A_CUT}}}"
    return re.compile(rf'(?={rows})(?!{inside}"[{mark}\r\n])'.encode())


def _share_of_rows(lines: Sequence[str], delimiter: str, width: int) -> float:
    """Of the lines that a quotation mark has joined to the first, how many are rows like it."""
    marks = lines[0].count(delimiter)
    if not marks or (width and marks != width - 1):
        return 0
    later = [line for line in lines[1:] if not line.isspace()]
    is_ascii = lines[0].partition(delimiter)[0].isascii()
    if len(later) == 1 and delimiter != "\t" and not is_ascii:
        return 0  # as likely a second paragraph with a comma in it

    own = lines[0].split(delimiter)
    quoted = next((n for n, cell in enumerate(own) if cell.lstrip().startswith('"')), 0)

    def is_row(line: str) -> bool:
        cells = line.split(delimiter)
        if len(cells) != len(own) or not cells[0] or cells[0].isascii() != is_ascii:
            return False
        # Text has commas too, so there it takes a closer likeness.
        shorter, longer = sorted((len(cells[0]), len(own[0])))
        is_alike = longer <= 2 * shorter + 2 and cells[quoted].isascii() == own[quoted].isascii()
        return is_alike or delimiter == "\t"

    return sum(map(is_row, later)) / max(len(later), 1)


def _open_row(lines: "_Lines", delimiter: str, width: int) -> NumberedCells:
    """The file ends inside quotes. In a TSV, whose writers seldom quote, one line may be whole."""
    first, size = lines.taken[0], sum(map(len, lines.taken))
    cells = first.rstrip("\n").split(delimiter)
    is_whole = delimiter == "\t" and len(first) == size and len(cells) >= width
    row = lines.finish_row()
    if size > LONGEST_ARTICLE:
        raise UnreadableFileError(f"the quotation mark in row {row} is never closed")
    return row, _last(cells, not is_whole)


def _last(cells: list[str], is_cut: bool) -> LastCells:
    last = LastCells(cells)
    last.is_cut = is_cut
    return last


class _Lines:
    """Lines that are remembered until their row is finished."""

    def __init__(self, text: Text, first_row: int) -> None:
        self.taken: list[str] = []
        self._lines, self._returned, self._row = text.lines(), deque[str](), first_row
        self._escaped_row = 0

    def __iter__(self) -> Iterator[str]:
        while line := self._returned.popleft() if self._returned else next(self._lines, ""):
            if len(line) > LONGEST_RECORD:
                raise UnreadableFileError(f"row {self._row} has over {LONGEST_RECORD:,} characters")
            self.taken.append(line)
            yield line.replace('\\"', '""') if self._escaped_row == self._row else line

    def try_backslashes(self) -> bool:
        """Whether to read the row again as Spark and MySQL write it, with \\" for a quote."""
        if self._escaped_row == self._row or '\\"' not in self.taken[-1]:
            return False
        self._escaped_row = self._row
        self._returned.extendleft(reversed(self.taken))
        self.taken.clear()
        return True

    def finish_row(self) -> int:
        row, self._row = self._row, self._row + len(self.taken)
        self.taken.clear()
        return row

    def give_back_all_but_first(self) -> int:
        self._returned.extendleft(self.taken[:0:-1])
        del self.taken[1:]
        return self.finish_row()
