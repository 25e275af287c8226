"""A sheet of places that a person has checked: an export that they mended, or their own table."""

import re
from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from mainloc_core.analysis.headers import BOUNDARIES, CHINESE, EXPORTED_PLACE, TELL_AN_EXPORT
from mainloc_core.analysis.place_cells import (
    PLACE_COLUMNS,
    mended_area,
    place_of_columns,
    says_nowhere,
)
from mainloc_core.archive.columns import named_column
from mainloc_core.archive.dates import read_date
from mainloc_core.archive.user_tables import read_table
from mainloc_core.errors import UsageError
from mainloc_core.gazetteer.aliases import place_named
from mainloc_core.gazetteer.boundaries import areas_of_year, nearest_year
from mainloc_core.gazetteer.history import place_numbers
from mainloc_core.gazetteer.places import NOWHERE_NAME, Area, load_places
from mainloc_core.storage import Location

_OTHER_HEADERS = {
    "id": ("文章id", "新闻id", "docid", "url", "链接"),
    "province": ("省", "省级"),
    "city": ("市", "地市", "地级市"),
    "county": ("县", "县区", "区"),
}
_READ = (
    *("id", "title", *PLACE_COLUMNS, "code", "scope", "confidence", "source_file", "source_row"),
    *("published", "outlet", "weight", *TELL_AN_EXPORT),
)
_ID_HEADERS = {"id", CHINESE["id"], *_OTHER_HEADERS["id"]}
_FORMULA_STARTS = tuple("=+-@")
_MOST_LISTED = 20
OTHER_BOUNDARIES = "it is on another year's boundaries; export it without --boundaries"


class SheetCorrection(NamedTuple):
    """The fields after `place`, where the sheet has them, tell apart articles that share an id."""

    row: int
    id: str
    place: int
    source_file: str | None = None
    source_row: int | None = None
    title: str | None = None
    published: int | None = None
    outlet: str | None = None


class SheetRow(NamedTuple):
    """`exported` is the place that the row had before a person saw it, where the sheet says."""

    id: str
    title: str
    place: Area
    exported: Area | None

    @property
    def is_unchanged(self) -> bool:
        return self.exported is not None and self.place.path == self.exported.path


def read_corrections(path: Location) -> list[SheetCorrection]:
    """Every row of a plain table. Of an export, only the rows whose place was changed."""
    corrections: dict[tuple, SheetCorrection] = {}
    placeless = []
    for row, cells in _rows_under_headers(path):
        try:
            if BOUNDARIES in cells:
                raise ValueError(OTHER_BOUNDARIES)
            if is_a_note(cells) or (mended := sheet_row(cells)).is_unchanged:
                continue
            if not mended.id:
                raise ValueError("it has no id")
            if mended.place.province == NOWHERE_NAME and not says_nowhere(cells):
                placeless.append(row)
            file, title = cells.get("source_file") or None, mended.title or None
            source = (
                file,
                whole_number(cells, "source_row"),
                title,
                read_date(cells.get("published")),
                cells.get("outlet") or None,
            )
            correction = SheetCorrection(row, mended.id, mended.place.number, *source)
            first = corrections.setdefault((mended.id, *source), correction)
            if first.place != correction.place:
                raise ValueError(f"row {first.row} gives the id {mended.id} another place")
        except ValueError as error:
            raise UsageError(f"{path}: row {row}: {error}") from error
    if placeless:
        rows = ", ".join(f"row {row}" for row in placeless[:_MOST_LISTED])
        raise UsageError(
            f"{path}: {rows}: no place is given. Give one, delete the row, or write "
            f"{NOWHERE_NAME} as the province of an article that has none"
        )
    return list(corrections.values())


def sheet_columns(headers: tuple[str, ...]) -> dict[str, str]:
    """The header of each column that is read. An export's kept columns are never taken for ours."""
    if CHINESE[EXPORTED_PLACE] in headers:
        return {name: CHINESE[name] for name in _READ if CHINESE[name] in headers}
    found = {}
    for name in _READ:
        others = () if EXPORTED_PLACE in headers else (CHINESE[name], *_OTHER_HEADERS.get(name, ()))
        spelled = (named_column(headers, spelling) for spelling in (name, *others))
        if header := next(filter(None, spelled), None):
            found[name] = header
    return found


def is_a_note(cells: Mapping[str, str]) -> bool:
    """A line that a person added to an export, such as a total or a signature."""
    return EXPORTED_PLACE in cells and not any(map(cells.get, (EXPORTED_PLACE, *PLACE_COLUMNS)))


def sheet_row(cells: Mapping[str, str]) -> SheetRow:
    """From cells by our names for their columns. Raises ValueError for a place that is wrong."""
    cells = {**cells, "code": _digits(cells.get("code", ""))}
    year = whole_number(cells, BOUNDARIES)
    exported = _area_at(cells[EXPORTED_PLACE], year) if cells.get(EXPORTED_PLACE) else None
    if exported:
        place = mended_area(cells, exported, year)
    elif coded := place_numbers().get(cells["code"]):
        # In rows that came from the folder by other means, the code tells which cells are stale.
        place = mended_area(cells, load_places().areas[coded], year)
    else:
        place = load_places().areas[place_of_columns(**{n: cells.get(n) for n in PLACE_COLUMNS})]
    id_, title = (_as_written(cells.get(name, "")) for name in ("id", "title"))
    return SheetRow(id_, title, place, exported)


def whole_number(cells: Mapping[str, str], name: str) -> int | None:
    written = _digits(cells.get(name, ""))
    return int(written) if written.isdecimal() else None


@cache
def _area_at(path: str, year: int | None) -> Area:
    """A unit that was abolished in the course of a year is in the table of the year before."""
    for then in (year, year - 1) if year else ():
        for area in areas_of_year(nearest_year(then)):
            if area.path == path:
                return area
    return load_places().areas[place_named(path)]


def _digits(cell: str) -> str:
    """A whole number may be saved as 330782.0, as 330782,00 or as 330,782."""
    return re.sub(r"[.,]00?$|,", "", cell)


def _as_written(cell: str) -> str:
    """Without the apostrophe by which a CSV file keeps a text from being a formula."""
    is_guarded = cell.startswith("'") and cell[1:].lstrip().startswith(_FORMULA_STARTS)
    return cell[1:] if is_guarded else cell


def _rows_under_headers(path: Location) -> list[tuple[int, dict[str, str]]]:
    """Notes above the header are passed over, and each sheet of a workbook may have its own."""
    rows: list[tuple[int, dict[str, str]]] = []
    positions: dict[str, int] = {}
    for row, cells in read_table(path, ("id", "province")):
        may_be_header = any(cell.lower() in _ID_HEADERS for cell in cells)
        columns = sheet_columns(tuple(cells)) if may_be_header else {}
        if "id" in columns and any(name in columns for name in PLACE_COLUMNS):
            positions = {name: cells.index(header) for name, header in columns.items()}
        elif positions:
            filled = dict(enumerate(cells))
            rows.append((row, {name: filled.get(n, "") for name, n in positions.items()}))
    if not positions:
        raise UsageError(
            f"{path} has no header with the columns id and province, city or county "
            "(or 编号 and 省份, 城市 or 区县)"
        )
    return rows
