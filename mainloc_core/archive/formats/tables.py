"""Rows under a header. Every row is a record, a header, blank, or reported as skipped."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice, repeat
from statistics import mode
from typing import Any

from mainloc_core.archive.cells import cell_text
from mainloc_core.archive.chinese import is_prose
from mainloc_core.archive.column_names import LONGEST_NAME, USUAL_NAMES, role_of, simplified
from mainloc_core.archive.options import ReadOptions
from mainloc_core.archive.records import Fault, Fields, Record, Skip

TOP_ROWS = 20  # in which the header is looked for
TEXT_ROLES = frozenset(("title", "body", "summary"))
CUT = "\udc80"  # from here to U+DCFF: what is left of a character that was cut in two
_WORD = re.compile(r"(?!\d|.*://)([ -~]{1,60}|[^。]{1,20})")

RowCells = Sequence[Any]
NumberedCells = tuple[int, RowCells]


class LastCells(list[str]):
    """A last row with no line break after it, which may be unfinished."""


def roles_in(cells: RowCells, options: ReadOptions) -> set[str]:
    """The roles that a row names. One that holds a sentence is no header, and names none."""
    words = [cell for cell in cells if cell and isinstance(cell, str)]
    names = [word for word in words if len(word) <= LONGEST_NAME]
    roles = set(filter(None, map(role_of, names)))
    for role, name in options.named_columns.items():
        if not name.lstrip("#").isdecimal() and simplified(name) in map(simplified, names):
            roles.add(role)
    return set() if len(roles) < 3 and any(map(is_prose, words)) else roles


def find_header(top: Sequence[RowCells], options: ReadOptions) -> int | None:
    """The first row that names a text and more, or two other roles.

    Or else the first full row, if it is all words, and one is a usual name or sentences follow.
    """
    named = [roles_in(cells, options) for cells in top]
    if several := [number for number, roles in enumerate(named) if len(roles) > 1]:
        return next((number for number in several if named[number] & TEXT_ROLES), several[0])
    if not (widths := list(map(_width_of, top))):
        return None
    at = widths.index(max(widths))
    has_prose = [any(is_prose(str(cell)) for cell in cells) for cells in top[at + 1 : at + 4]]
    return at if _are_words(top[at]) and (named[at] or (has_prose and all(has_prose))) else None


def is_blank(cells: RowCells) -> bool:
    return not any(cell and not (isinstance(cell, str) and cell.isspace()) for cell in cells)


class Table:
    """Without a header, columns are named by position. A later header replaces the one before.

    Only the rows of a text file, which has a `delimiter`, can be ragged.
    """

    def __init__(self, options: ReadOptions, delimiter: str = "", header: RowCells = ()) -> None:
        self._options, self._delimiter = options, delimiter
        self._use_header(header)

    def records(self, rows: Iterable[NumberedCells]) -> Iterator[Record]:
        rows = iter(rows)
        if not self._names:
            top = list(islice((row for row in rows if not is_blank(row[1])), TOP_ROWS))
            at = find_header([cells for _, cells in top], self._options)
            width = mode([len(cells) for _, cells in top] or [0])
            self._use_header([""] * width if at is None else top[at][1])
            unit = "line" if self._delimiter else "row"
            if at is not None and not roles_in((header := top.pop(at))[1], self._options):
                yield header[0], Skip(f"{unit} {header[0]}", "taken for a header")
            for row, cells in top[: at or 0]:
                if _width_of(cells) < max(2, self._needed) or _are_words(cells):
                    top.remove((row, cells))
                    yield row, Skip(f"{unit} {row}", "above the header")
            rows = chain(top, rows)
        for row, cells in rows:
            text = cells[self._text_at] if len(cells) == len(self._names) else None
            if type(cells) is list and type(text) is str and len(text) > 20:
                yield row, dict(zip(self._names, cells, strict=False))
            elif self._is_header(cells):
                self._use_header(cells)
            elif not is_blank(cells):
                yield row, self._odd_record(row, cells)

    def _use_header(self, cells: RowCells) -> None:
        """A column with no name goes by its position, which is added to a name that is taken."""
        header, names = _stripped(cells), dict[str, None]()
        for position, name in enumerate(header, 1):
            names[f"{name}(#{position})" if name in names else name or f"#{position}"] = None
        self.header, self._names = header, list(names)
        self._needed = _width_of(header) or len(cells)
        self._known = USUAL_NAMES.union(filter(None, header))
        self._text_at = next((n for n, name in enumerate(header) if role_of(name) == "body"), -1)

    def _is_header(self, cells: RowCells) -> bool:
        """The same one again, as in files that were joined, or another."""
        names = _stripped(cells)
        if self._known.isdisjoint(names):
            return False
        roles = roles_in(cells, self._options)
        return names == self.header or (
            len(roles) > 1 and bool(roles & TEXT_ROLES) and _are_words(cells)
        )

    def _odd_record(self, row: int, cells: RowCells) -> Fields | Fault | Skip:
        is_short = self._delimiter and len(cells) < self._needed
        if isinstance(cells, LastCells) and (is_short or CUT <= "".join(cells)[-1:] <= "\udcff"):
            return Skip.unfinished(row)
        if is_short or (self._delimiter and not is_blank(cells[len(self._names) :])):
            reason = f"ragged row: {len(cells)} fields where there are {len(self._names)} columns"
            return Fault.of(reason, self._delimiter.join(cells))
        return dict(zip(self._names, chain(cells, repeat(None)), strict=False))


def _stripped(cells: RowCells) -> tuple[str, ...]:
    return tuple((cell_text(cell) or "").lstrip("\ufeff").strip(' \t"') for cell in cells)


def _width_of(cells: RowCells) -> int:
    """As far as the last cell that is filled."""
    return max((n for n, cell in enumerate(cells, 1) if cell not in ("", None)), default=0)


def _are_words(cells: RowCells) -> bool:
    return all(_WORD.fullmatch(name) for name in _stripped(cells) if name)
