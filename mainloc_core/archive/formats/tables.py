"""Rows under a header. Every row is a record, a header, blank, or reported as skipped."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, repeat
from typing import Any

from mainloc_core.archive.cells import cell_text
from mainloc_core.archive.chinese import is_prose
from mainloc_core.archive.column_names import (
    LONGEST_NAME,
    USUAL_NAMES,
    is_position,
    role_of,
    simplified,
)
from mainloc_core.archive.options import ReadOptions
from mainloc_core.archive.records import Fault, Fields, Record, Skip

TOP_ROWS = 20  # in which the header is looked for
TEXT_ROLES = frozenset(("title", "body", "summary"))
_LONGEST_UNKNOWN_NAME = 16

Cells = Sequence[Any]
NumberedCells = tuple[int, Cells]


class LastCells(list[str]):
    """A last row with no line break after it. `is_cut`: it is plainly unfinished."""

    is_cut = False


def roles_in(cells: Cells, options: ReadOptions) -> set[str]:
    """The roles that a row names. One that holds a sentence is no header, and names none."""
    words = [cell for cell in cells if cell and isinstance(cell, str)]
    names = [word for word in words if len(word) <= LONGEST_NAME]
    roles = set(filter(None, map(role_of, names)))
    for role, name in options.named_columns.items():
        if not is_position(name) and simplified(name) in map(simplified, names):
            roles.add(role)
    return set() if len(roles) < 3 and any(map(is_prose, words)) else roles


def find_header(top: Sequence[Cells], options: ReadOptions) -> int | None:
    """The first row that names a text and something more, or else the best that names anything.

    One known word below a row as wide as its own is more likely a value, such as a category.
    """
    named = [roles_in(cells, options) for cells in top]
    for number, roles in enumerate(named):
        if len(roles) > 1 and roles & TEXT_ROLES:
            return number
    widths = [width_of(cells) for cells in top]
    likely = [
        number
        for number, roles in enumerate(named)
        if len(roles) > 1
        or (roles and widths[number] > max(widths[:number], default=0) and _is_alone(top, number))
    ]
    return max(likely, key=lambda number: (len(named[number]), widths[number]), default=None)


def width_of(cells: Cells) -> int:
    """As far as the last cell that is filled."""
    return max(
        (number for number, cell in enumerate(cells, 1) if cell not in ("", None)), default=0
    )


def is_blank(cells: Cells) -> bool:
    return not any(cell and not (isinstance(cell, str) and cell.isspace()) for cell in cells)


class Table:
    """Without a header, columns are named by position. A later header replaces the one before.

    Only the rows of a text file, which has a `delimiter`, can be ragged.
    """

    def __init__(self, options: ReadOptions, delimiter: str = "", header: Cells = ()) -> None:
        self._options, self._delimiter = options, delimiter
        self._use_header(header)

    def records(self, rows: Iterable[NumberedCells]) -> Iterator[Record]:
        rows = iter(rows)
        if not self.header:
            top = list(islice((row for row in rows if not is_blank(row[1])), TOP_ROWS))
            notes, top = self.read_top(top)
            yield from notes
            rows = chain(top, rows)
        for row, cells in rows:
            text = cells[self._text_at] if len(cells) == len(self._names) else None
            if type(cells) is list and type(text) is str and len(text) > _LONGEST_UNKNOWN_NAME:
                yield row, dict(zip(self._names, cells, strict=False))
            elif is_blank(cells):
                continue
            elif self._is_header(cells):
                self._use_header(cells)
            else:
                yield row, self._odd_record(row, cells)

    def read_top(self, top: list[NumberedCells]) -> tuple[list[Record], list[NumberedCells]]:
        """Take the header from the first rows. Gives the notes above it, and the other rows."""
        unit = "line" if self._delimiter else "row"
        at = find_header([cells for _, cells in top], self._options)
        if at is not None:
            self._use_header(top[at][1])
            above = [row for row in top[:at] if self._is_like_a_record(row[1])]
            notes = [row for row, cells in top[:at] if not self._is_like_a_record(cells)]
            skips = [(row, Skip(f"{unit} {row}", "above the header")) for row in notes]
            return [*skips], above + top[at + 1 :]
        if has_header_of_unknown_names([cells for _, cells in top]):
            row, header = top[0]
            self._use_header(header)
            return [(row, Skip(f"{unit} {row}", "taken for a header"))], top[1:]
        widths = Counter(len(cells) for _, cells in top)
        self._use_header([""] * max(widths, key=widths.__getitem__, default=0))
        return [], top

    def _use_header(self, cells: Cells) -> None:
        self.header = tuple(
            (cell_text(cell) or "").lstrip("\ufeff").strip(' \t"') for cell in cells
        )
        self._names = _distinct_names(self.header)
        self._needed = width_of(self.header) or len(cells)
        self._known = USUAL_NAMES.union(filter(None, self.header))
        roles = list(map(role_of, self.header))
        texts = [roles.index(role) for role in ("body", "summary", "title") if role in roles]
        self._text_at = texts[0] if texts else -1

    def _is_header(self, cells: Cells) -> bool:
        """The same one again, as in files that were joined, or another."""
        names = [cell.lstrip("\ufeff").strip(' \t"') for cell in cells if isinstance(cell, str)]
        if self._known.isdisjoint(names):
            return False
        roles = roles_in(cells, self._options)
        is_same = list(filter(None, names)) == list(filter(None, self.header))
        return is_same or (
            len(roles) > 1 and not roles.isdisjoint(TEXT_ROLES) and _are_words(cells)
        )

    def _is_like_a_record(self, cells: Cells) -> bool:
        is_full = len(cells) == len(self._names) and width_of(cells) == self._needed > 1
        return is_full and is_prose(str(cells[self._text_at]))

    def _odd_record(self, row: int, cells: Cells) -> Fields | Fault | Skip:
        is_short = self._delimiter and len(cells) < self._needed
        if isinstance(cells, LastCells) and (is_short or cells.is_cut):
            return Skip.unfinished(row)
        if is_short or (self._delimiter and not is_blank(cells[len(self._names) :])):
            reason = f"ragged row: {len(cells)} fields where there are {len(self._names)} columns"
            return Fault.of(reason, self._delimiter.join(cells))
        return dict(zip(self._names, chain(cells, repeat(None)), strict=False))


def _is_alone(top: Sequence[Cells], number: int) -> bool:
    """Whether a row's known word is a name: a value is seen again, or has numbers beside it."""
    known = [cell for cell in top[number] if isinstance(cell, str) and role_of(cell)]
    again = (cells for cells in top if cells != top[number] and any(k in cells for k in known))
    return _are_words(top[number]) and next(again, None) is None


def _are_words(cells: Cells) -> bool:
    filled = [cell for cell in cells if cell not in ("", None)]
    return all(isinstance(cell, str) and not cell[0].isdigit() for cell in filled)


def has_header_of_unknown_names(top: Sequence[Cells]) -> bool:
    """Short words above a column of sentences."""
    if len(top) < 2 or not _are_words(top[0]) or len(top[0]) != len(top[1]):
        return False
    is_short = all(len(cell or "") <= _LONGEST_UNKNOWN_NAME and "。" not in cell for cell in top[0])
    return is_short and all(any(is_prose(str(cell)) for cell in cells) for cells in top[1:4])


def _distinct_names(header: Sequence[str]) -> list[str]:
    """A column with no name, or with one that is taken, goes by its position."""
    names: dict[str, None] = {}
    for position, name in enumerate(header, 1):
        names[name if name and name not in names else f"#{position}"] = None
    return list(names)
