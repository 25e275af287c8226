"""CSV and TSV: rows of cells, however carelessly they were quoted."""

import csv
import re
from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial

from mainloc_core.archive.decoding import Text
from mainloc_core.archive.formats.tables import CUT, TOP_ROWS, LastCells, NumberedCells, roles_in
from mainloc_core.archive.options import ReadOptions
from mainloc_core.archive.records import LONGEST_ARTICLE, LONGEST_RECORD
from mainloc_core.errors import UnreadableFileError

_DELIMITERS, _IN_PROSE = ",\t;|\x01", ",;"  # the last is Hive's
_VALUE = re.compile(r'\s*([!-~]+|\d[-\d/.:年月日 ]+|".*")\s*')  # an id, a link, a date, or quoted
_LONGEST_HEADER, _FEWEST_ROWS, _SEEN_AT_A_CUT = 4000, 4, 1 << 17


def delimiter_of(text: Text, options: ReadOptions, usual: str) -> str:
    """The one that reveals a header or, without one, that most lines have."""
    lines = _top_lines(text)

    def evidence(mark: str) -> tuple[int, bool, bool, bool]:
        is_in_all = all(mark in line.strip() for line in lines[:-1] or lines)
        # A tab before any comma counts for more than the file's name.
        is_tabbed = mark == "\t" and mark in text.opening.partition(",")[0]
        return _roles_named(lines, mark, options), is_in_all, is_tabbed, mark == usual

    return max(_DELIMITERS, key=evidence)


def table_delimiter(text: Text, options: ReadOptions) -> str | None:
    """Where the name does not say, a table has a header, tabs in all lines, or as many commas.

    Prose has commas and semicolons too, so those need a column that is not words.
    """
    doubtful = ""
    for mark in filter(text.opening[:300].__contains__, _DELIMITERS):
        lines = _top_lines(text)
        if _roles_named(lines[:5], mark, options) > 1:
            return mark
        rows = [line.strip().split(mark) for line in lines[: max(2, len(lines) - 1)]]
        widths = set(map(len, rows))
        is_regular = lines[1:] if mark == "\t" else len(lines) >= _FEWEST_ROWS and len(widths) == 1
        if is_regular and 1 not in widths:
            if mark not in _IN_PROSE or options.body_column or _has_column_of_values(rows):
                return mark
            doubtful = mark
    if doubtful:
        raise UnreadableFileError(
            f'it may be prose or a table, as every line has "{doubtful}": --format article reads '
            "it as one article, --format lines as one a line, and --format csv as a table"
        )
    return None


def _has_column_of_values(rows: Sequence[Sequence[str]]) -> bool:
    """Below the first row, which may be a header."""
    return any(all(map(_VALUE.fullmatch, column)) for column in zip(*rows[1:], strict=True))


def _top_lines(text: Text) -> list[str]:
    return [line for line in text.opening.split("\n", TOP_ROWS)[:TOP_ROWS] if line.strip()]


def _roles_named(lines: Sequence[str], mark: str, options: ReadOptions) -> int:
    headers = (line[:_LONGEST_HEADER] for line in lines if mark in line and "。" not in line)
    return max((len(roles_in(line.split(mark), options)) for line in headers), default=0)


def delimited_rows(text: Text, delimiter: str, first_row: int = 1) -> Iterator[NumberedCells]:
    """A row is numbered by the line on which it starts."""
    csv.field_size_limit(LONGEST_RECORD)
    reader = partial(csv.reader, delimiter=delimiter, strict=True, skipinitialspace=True)
    lines, taken, returned = text.lines(), list[str](), deque[str]()
    row, escaped_row, width = first_row, 0, 0
    most_rows = 0.5 if delimiter == "\t" else 0.99  # as a share of the lines within quotes

    def feed() -> Iterator[str]:
        """Lines are remembered until their row is finished."""
        taken.clear()
        while line := returned.popleft() if returned else next(lines, ""):
            taken.append(line)
            yield line.replace('\\"', '""') if escaped_row == row else line

    while True:
        try:
            for cells in reader(feed()):
                if len(taken) > 1 and _share_of_rows(taken, delimiter, width) > most_rows:
                    break
                yield row, cells if taken[-1][-1] == "\n" else LastCells(cells)
                row, width = row + len(taken), len(cells) or width
                taken.clear()
            else:
                return
        except csv.Error as error:
            if escaped_row != row and '\\"' in taken[-1]:  # as Spark and MySQL write a quote
                escaped_row = row
                returned.extendleft(reversed(taken))
                continue
            is_stray = _share_of_rows(taken, delimiter, width) > 0.5
            # The writers of TSV seldom quote, so there a last line may be whole as it is.
            if "end of data" in str(error) and not is_stray and (delimiter != "\t" or taken[1:]):
                if sum(map(len, taken)) > LONGEST_ARTICLE:
                    raise UnreadableFileError(f"row {row} has an open quotation mark") from error
                yield row, LastCells([taken[0] + CUT])
                return
        # A stray quotation mark must not swallow the rows after its own.
        returned.extendleft(reversed(taken[1:]))
        yield row, taken[0].rstrip("\n").split(delimiter)
        row += 1


def starts_row(data: bytes, at: int, delimiter: str, width: int) -> bool:
    """Whether whole rows follow, and the next quotation mark that is not doubled closes no cell."""
    mark, inside = re.escape(delimiter), '(?:[^"]++|"")*+'
    cell = rf'(?:"{inside}"|(?!")[^{mark}\r\n]*+)'
    rows = rf"(?:{cell}(?:{mark}{cell}){{{width - 1}}}[\r\n]++){{{_FEWEST_ROWS}}}"
    pattern = re.compile(rf'(?={rows})(?!{inside}"[{mark}\r\n])'.encode())
    return bool(pattern.match(data, at, at + _SEEN_AT_A_CUT))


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
